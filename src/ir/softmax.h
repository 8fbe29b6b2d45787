// The forms of softmax, in one place so that a pass can know them again.
#pragma once

#include <limits>

#include "ir/builder.h"
#include "ir/op.h"

namespace plait::ir {

inline Expr softmax(Expr x) {
  const Expr weight = exp(x - reduce(Opcode::maximum, x));
  return weight * (1 / sum(weight));
}

/// Softmax, but zeros where every score is minus infinity.
inline Expr attention_weights(Expr scores) {
  const double lowest = scores.dtype() == float64 ? std::numeric_limits<double>::lowest()
                                                  : std::numeric_limits<float>::lowest();
  const Expr weight = exp(scores - maximum(reduce(Opcode::maximum, scores), lowest));
  return weight * (1 / maximum(sum(weight), 1));
}

inline Expr softmax(Expr scores, EmptyRows empty_rows) {
  if (empty_rows == EmptyRows::zero_if_masked) return attention_weights(scores);
  const Expr plain = softmax(scores);
  return empty_rows == EmptyRows::nan ? plain : where(is_nan(plain), scores.like(0), plain);
}

}  // namespace plait::ir

// Operands of 8 and 16 bits as words of 32, each with consecutive terms of a sum. A product of
// words is laid out, cut up and windowed just as one of float32 is.
#pragma once

#include "backend/cpu/lower.h"
#include "base/isa.h"

namespace plait::cpu {

inline bool takes_words(const ir::Summing& op) {
  return op.terms == ir::Summing::Terms::integers || op.terms == ir::Summing::Terms::rounded;
}

/// What the words of an operand of this type hold. Without an instruction for bytes they are
/// widened beforehand, since the one that AVX2 has would saturate.
inline DType terms_for(DType operand) {
  if (is_floating(operand)) return bfloat16;
  return has_byte_dots() ? operand : int16;
}

/// The region cast to its terms, as words along this axis. If that takes a copy, it has its axes in
/// this order, and is padded with zeros.
Region in_words(Schedule& schedule, const Region& region, size_t axis, const Ints& order,
                bool must_copy = false);

/// As `pack_panels`, with words along the last axis of the depth.
Region pack_words(Schedule& schedule, const Region& b, size_t leading_axes);

}  // namespace plait::cpu

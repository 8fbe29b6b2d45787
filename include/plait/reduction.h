// Reductions. Sums are pairwise along any axis, and do not depend on the thread count.
#pragma once

#include <plait/arguments.h>

namespace plait {

// `sum` and `prod` of integers give 64-bit integers. `min` and `max` give NaN if they meet one.
#define PLAIT_REDUCTIONS(X) X(sum) X(prod) X(min) X(max) X(mean) X(all) X(any) X(logsumexp)

#define PLAIT_DECLARE(name) \
  Tensor name(const Tensor& x, const Axes& axis = {}, bool keepdims = false);
PLAIT_REDUCTIONS(PLAIT_DECLARE)
#undef PLAIT_DECLARE

/// The position of the first largest element or NaN; with no axis, in the flattened tensor.
Tensor argmax(const Tensor& x, std::optional<std::int64_t> axis = {}, bool keepdims = false);
Tensor argmin(const Tensor& x, std::optional<std::int64_t> axis = {}, bool keepdims = false);

}  // namespace plait

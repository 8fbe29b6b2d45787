// Looking at tensors. These read elements or addresses, so they cannot be recorded.
#pragma once

#include <plait/tensor.h>

namespace plait {

/// Whether the ranges of memory that the two span overlap.
bool may_share_memory(const Tensor& a, const Tensor& b);
/// Whether some element of one is, or is part of, an element of the other.
bool shares_memory(const Tensor& a, const Tensor& b);

struct Comparison {
  /// How many elements differ.
  std::int64_t count = 0;
  /// One row of indices for each of them.
  Tensor places;
  /// A sentence that gives the count, and the first few places with both values.
  std::string summary;
};

/// Where two tensors of one shape differ by more than `atol + rtol * abs(b)`. NaN equals NaN.
Comparison compare(const Tensor& a, const Tensor& b, double rtol = 0, double atol = 0);

}  // namespace plait

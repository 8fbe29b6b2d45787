// Selecting elements. Negative indices count from the end; one out of range is an error.
#pragma once

#include <plait/arguments.h>

#include <span>

namespace plait {

/// A view, selected as by Python's `x[...]`. `Tensor::operator()` is the short form.
Tensor index(const Tensor& x, std::span<const Index> entries);
/// A view of one position along an axis, without that axis.
Tensor select(const Tensor& x, std::int64_t axis, Size index);
/// A view of `length` positions from `start`.
Tensor narrow(const Tensor& x, std::int64_t axis, Size start, Size length);

/// The slices at `indices`, whose axes take the place of `axis`. No axis means the flattened `x`.
Tensor take(const Tensor& x, const Tensor& indices, std::optional<std::int64_t> axis = {});
/// One element of `x` for each index. On the other axes, the two broadcast together.
Tensor take_along_axis(const Tensor& x, const Tensor& indices, std::int64_t axis = -1);

/// The matrices with zeros above their `k`-th diagonal.
Tensor tril(const Tensor& x, const Operand& k = 0);
/// The matrices with zeros below their `k`-th diagonal.
Tensor triu(const Tensor& x, const Operand& k = 0);

}  // namespace plait

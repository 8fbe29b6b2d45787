// Selecting and writing elements. Negative indices count from the end; one out of range is an
// error, and nothing is written then.
#pragma once

#include <plait/arguments.h>

#include <span>

namespace plait {

/// Python's `x[...]`: a view, unless an entry is a mask or a tensor of indices. `x(...)` is the
/// short form.
Tensor index(const Tensor& x, std::span<const Index> entries);
/// Python's `x[...] = value`. Where an index repeats, its last value stays.
void assign(const Tensor& x, std::span<const Index> entries, const Operand& value);

// Reading

/// One position along an axis, without that axis. It is a view unless `index` is a recorded tensor.
Tensor select(const Tensor& x, std::int64_t axis, const Operand& index);
/// `length` positions from `start`. It is a view unless `start` is a recorded tensor.
Tensor narrow(const Tensor& x, std::int64_t axis, const Operand& start, Size length);
/// The slices at `indices`, whose axes take the place of `axis`. No axis means the flattened `x`.
Tensor take(const Tensor& x, const Tensor& indices, std::optional<std::int64_t> axis = {});
/// One element of `x` for each index. On the other axes, the two broadcast together.
Tensor take_along_axis(const Tensor& x, const Tensor& indices, std::int64_t axis = -1);
/// One element of `x` for each index. On the other axes, `index` may be shorter than `x`.
Tensor gather(const Tensor& x, std::int64_t axis, const Tensor& index);
/// A vector of the elements where the mask is true. The two broadcast together.
Tensor masked_select(const Tensor& x, const Tensor& mask);
/// The matrices with zeros above their `k`-th diagonal.
Tensor tril(const Tensor& x, const Operand& k = 0);
/// The matrices with zeros below their `k`-th diagonal.
Tensor triu(const Tensor& x, const Operand& k = 0);

// Copies with some elements changed

/// `x` with `src` written where `gather` would read. Where an index repeats, its last value stays.
Tensor scatter(const Tensor& x, std::int64_t axis, const Tensor& index, const Operand& src);
/// `x` with `src` added where `gather` would read, in order.
Tensor scatter_add(const Tensor& x, std::int64_t axis, const Tensor& index, const Operand& src);

enum class Reduce : std::uint8_t { sum, prod, amax, amin };

/// `x` with `src` combined into it where `gather` would read, in order.
Tensor scatter_reduce(const Tensor& x, std::int64_t axis, const Tensor& index, const Operand& src,
                      Reduce reduce);
/// `x` with `alpha` times the slices of `source` added at a vector of indices, in order.
Tensor index_add(const Tensor& x, std::int64_t axis, const Tensor& index, const Tensor& source,
                 const Scalar& alpha = 1);
/// `x` with `src` at one position along an axis.
Tensor select_scatter(const Tensor& x, const Tensor& src, std::int64_t axis, const Operand& index);
/// `x` with `src` in a slice along an axis.
Tensor slice_scatter(const Tensor& x, const Tensor& src, std::int64_t axis = 0,
                     std::optional<Size> start = {}, std::optional<Size> end = {},
                     std::int64_t step = 1);
/// `x` with `value` where the mask is true.
Tensor masked_fill(const Tensor& x, const Tensor& mask, const Operand& value);
/// `x` with the elements of `source`, one after another, where the mask is true.
Tensor masked_scatter(const Tensor& x, const Tensor& mask, const Tensor& source);

}  // namespace plait

// Sparse and ragged tensors. They are Tensors, and the usual functions take them. One that has no
// form for a layout says so: nothing is made dense unless you ask.
#pragma once

#include <plait/arguments.h>

namespace plait {

/// "dense", "coo", "csr", "csc" or "ragged".
std::string to_string(LayoutKind layout);
/// The elements of a sparse tensor, with its zeros. A dense one is returned as it is.
Tensor to_dense(const Tensor& x);
/// The same elements in a dense or a sparse layout: `x` itself, if it has that one.
Tensor to_layout(const Tensor& x, LayoutKind layout);

namespace sparse {

/// A sparse tensor over these buffers. `indices` is [ndim, nnz], or a vector for each axis. Entries
/// may come in any order, and those at one position add up.
Tensor coo(const Tensor& indices, const Tensor& values, const Shape& shape);
Tensor coo(const std::vector<Tensor>& indices, const Tensor& values, const Shape& shape);
/// A sparse matrix over these buffers. Row `i` has the entries from `indptr[i]` up to
/// `indptr[i + 1]`, and `indices` has their columns.
Tensor csr(const Tensor& indptr, const Tensor& indices, const Tensor& values, const Shape& shape);
/// The same by columns: `indices` has the entries' rows.
Tensor csc(const Tensor& indptr, const Tensor& indices, const Tensor& values, const Shape& shape);
/// The elements that are not zero.
Tensor from_dense(const Tensor& x, LayoutKind layout = LayoutKind::coo);

}  // namespace sparse

namespace ragged {

/// Rows of different lengths, over these buffers. Row `i` is `values[offsets[i]:offsets[i + 1]]`.
/// The shape is [rows, the longest row, further axes of the values...].
Tensor from_offsets(const Tensor& values, const Tensor& offsets);
/// A copy of rows that differ only in their first axis.
Tensor from_rows(const std::vector<Tensor>& rows);

struct Padded;
/// The rows, each made up with `fill` to `length` or to the longest, and a mask of their elements.
Padded to_padded(const Tensor& x, const Scalar& fill = 0, std::optional<std::int64_t> length = {});

}  // namespace ragged

}  // namespace plait

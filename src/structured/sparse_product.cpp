// A sparse matrix or vector times a dense tensor.
#include <plait/creation.h>
#include <plait/operators.h>

#include <bit>

#include "backend/cpu/schedule.h"
#include "base/thread_pool.h"
#include "kernels/sparse.h"
#include "ops/compose.h"
#include "structured/sparse.h"

namespace plait::structured {
namespace {

/// For the types that have no kernel. A chunk's products take about as much room as the result.
Tensor composed_sparse_product(const Tensor& x, const Tensor& dense) {
  const DType dtype = dense.dtype() == bool_ ? int64 : dense.dtype();
  const Entries all = entries_of(x);
  Tensor sums = zeros({x.shape(0), dense.shape(1)}, dtype);
  const int64_t chunk = std::max<int64_t>(x.shape(0), 1 << 12);
  for (int64_t first = 0; first < x.nnz(); first += chunk) {
    const Slice part = slice(first, first + chunk);
    const Tensor terms = all.values(part, newaxis) * take(dense, all.positions[1](part), 0);
    sums = index_add(sums, 0, all.positions[0](part), astype(terms, dtype));
  }
  return sums;
}

/// The first row before which this much work is done. A row costs as much as a few entries.
template <class Position>
int64_t row_after_work(const void* offsets, int64_t rows, int64_t work) {
  int64_t low = 0;
  while (low < rows) {
    const int64_t middle = (low + rows) / 2;
    if (static_cast<const Position*>(offsets)[middle] + 4 * middle < work) {
      low = middle + 1;
    } else {
      rows = middle;
    }
  }
  return low;
}

/// The matrix as [strips, rows, columns]. If its rows are read often enough to repay a copy, each
/// starts on a cache line, and a strip is narrow enough to stay in the second-level cache.
Tensor in_strips(const Tensor& dense, int64_t reads) {
  constexpr int64_t cached_bytes = 1 << 19;
  constexpr int64_t line_bytes = 64;
  const int64_t depth = dense.shape(0);
  const int64_t width = dense.shape(1);
  const int64_t item = itemsize(dense.dtype());
  if (reads <= 8 * depth || width * item < line_bytes)
    return expand_dims(ascontiguousarray(dense), 0);
  const auto fitting = static_cast<int64_t>(
      std::bit_floor<std::uint64_t>(cached_bytes / std::max<int64_t>(depth, 1)));
  const int64_t whole = round_up(width * item, line_bytes);
  const int64_t each = (fitting >= 2 * line_bytes ? std::min(fitting, whole) : whole) / item;
  Tensor strips = empty({ceil_div(width, each), depth, each}, dense.dtype());
  for (int64_t first = 0; first < width; first += each) {
    const int64_t count = std::min(each, width - first);
    strips(first / each, slice(), slice(0, count)) = narrow(dense, 1, first, count);
  }
  return strips;
}

Tensor matrix_times_matrix(const Tensor& x, const Tensor& given) {
  if (!is_floating(given.dtype())) return composed_sparse_product(x, given);
  const DType dtype = kernels::register_type(given.dtype());
  const bool by_rows = x.layout() == LayoutKind::csr;
  Tensor rows = by_rows ? x.offsets() : x.indices(0);
  Tensor columns = x.indices(1);
  if (rows.dtype() != columns.dtype()) {
    rows = astype(rows, int64);
    columns = astype(columns, int64);
  }
  const Tensor values = ascontiguousarray(astype(x.values(), dtype));
  const Tensor dense = astype(given, dtype);
  const int64_t height = x.shape(0);
  const int64_t width = dense.shape(1);
  Tensor result = by_rows ? empty({height, width}, dtype) : zeros({height, width}, dtype);
  if (height == 0 || width == 0) return result;
  const Tensor strips = in_strips(dense, by_rows ? x.nnz() : 0);
  const int64_t strip_width = strips.shape(2);
  const kernels::SparseKernels& kernels = kernels::sparse_kernels(dtype, rows.dtype());
  const int64_t work = x.nnz() + 4 * height;
  const auto row_bytes = static_cast<double>(strip_width * itemsize(dtype));
  int64_t tasks = cpu::task_count(static_cast<double>(work) * (0.5 + row_bytes / 100));
  // Without offsets each task looks at every entry, which pays only for wide rows.
  if (!by_rows) tasks = row_bytes < 128 ? 1 : std::min<int64_t>(tasks, available_threads());
  const auto row_after =
      rows.dtype() == int32 ? row_after_work<std::int32_t> : row_after_work<int64_t>;
  const auto first_row = [&](int64_t share) {
    if (share == tasks) return height;
    return by_rows ? row_after(rows.raw_data(), height, work / tasks * share)
                   : height / tasks * share;
  };
  const kernels::SparseProduct whole{
      rows.raw_data(), columns.raw_data(),  values.array().data,
      x.nnz(),         x.shape(1),          {strips.array().data, strip_width},
      width,           result.array().data, width};
  parallel_for(strips.shape(0) * tasks, [&](int64_t task) {
    const int64_t corner = task / tasks * strip_width;
    kernels::SparseProduct job = whole;
    job.dense.data += corner * job.depth * itemsize(dtype);
    job.result += corner * itemsize(dtype);
    job.width = std::min(strip_width, width - corner);
    const auto kernel = by_rows ? kernels.by_rows : kernels.by_entries;
    if (!kernel(job, first_row(task % tasks), first_row(task % tasks + 1)))
      fail(ErrorKind::index, "matmul: a sparse tensor's indices have changed since it was made");
  });
  return result;
}

}  // namespace

Tensor sparse_product(const Tensor& x, const Tensor& dense, bool is_first) {
  if (x.ndim() > 2) fail_layout("matmul", x);
  if (!is_among(x.dtype(), inexact) && x.dtype() != dense.dtype()) {
    // Entries at one position add up in their own type, before they are widened.
    return sparse_product(astype(x, dense.dtype()), dense, is_first);
  }
  const Tensor matrix = x.ndim() == 1 ? expand_dims(x, 0) : is_first ? x : matrix_transpose(x);
  // The axis that is summed goes first, and the others make the columns.
  const int64_t summed = dense.ndim() == 1 ? 0 : std::ssize(dense.shape()) - (is_first ? 2 : 1);
  const Tensor moved = moveaxis(labelled(dense, {}), summed, 0);
  Shape shape = moved.shape();
  const Size columns = element_count(shape.part(1, shape.size()));
  const Tensor sums = matrix_times_matrix(matrix, reshape(moved, {shape[0], columns}));
  if (x.ndim() == 1) return reshape(sums, shape.part(1, shape.size()));
  shape[0] = matrix.shape(0);
  return ascontiguousarray(moveaxis(reshape(sums, shape), 0, summed));
}

}  // namespace plait::structured

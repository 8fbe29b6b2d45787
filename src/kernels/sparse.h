// A sparse matrix times a dense one, whose rows are contiguous.
#pragma once

#include "kernels/register_tile.h"

namespace plait::kernels {

/// Positions are all int32 or all int64. They are the caller's, and may have changed since they
/// were checked, so the kernels return false for one that is out of range.
struct SparseProduct {
  const void* rows;  ///< offsets for `by_rows`, and each entry's row for `by_entries`
  const void* columns;
  const std::byte* values;
  int64_t entries;
  int64_t depth;
  Rows dense;
  int64_t width;
  std::byte* result;
  int64_t result_stride;
};

struct SparseKernels {
  /// Writes the rows from `first` up to `end`.
  bool (*by_rows)(const SparseProduct&, int64_t first, int64_t end);
  /// Adds to them, and passes over the entries of all others.
  bool (*by_entries)(const SparseProduct&, int64_t first, int64_t end);
};

/// For float32 or float64.
const SparseKernels& sparse_kernels(DType values, DType positions);

}  // namespace plait::kernels

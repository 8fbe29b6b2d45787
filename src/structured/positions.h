// The vectors of positions and of offsets that sparse and ragged tensors keep.
#pragma once

#include <algorithm>

#include "tensor/extras.h"

namespace plait::structured {

/// A Tensor that stores this. It is read-only if the values are.
Tensor assemble(LayoutKind layout, const Shape& shape, std::shared_ptr<const Structure> structure);

/// An error that names `op` and `what` unless `x` has elements on the CPU.
void require_plain(const char* op, const char* what, const Tensor& x);
/// A contiguous vector of int32 or int64: the same memory, if it is one.
Tensor as_positions(const char* op, const char* what, const Tensor& vector);
/// The same, checked to rise from 0 to `total`.
Tensor as_offsets(const char* op, const char* what, const Tensor& vector, int64_t total);

/// For each value, the row that these offsets give it, in their type.
Tensor rows_of_values(const Tensor& offsets, int64_t total);
Tensor offsets_of_lengths(const Tensor& lengths);

/// Some rows that follow one another: their own offsets, and where their values lie.
struct RowRange {
  RowRange(const Tensor& all, int64_t first_row, int64_t rows);

  Tensor of(const Tensor& values) const { return narrow(values, 0, first, count); }

  int64_t first;
  int64_t count;
  Tensor offsets;
};

}  // namespace plait::structured

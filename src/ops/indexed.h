// Reading and writing at lists of indices, which indexing and its kin share.
#pragma once

#include "ops/compose.h"

namespace plait {

/// Indices for some axes of a tensor. They broadcast together.
struct IndexLists {
  Ints axes;
  std::vector<Tensor> indices;

  /// Adds an axis, whose indices must be integers.
  void add(const char* op, std::size_t axis, const Tensor& list);
  /// That of the indices.
  Shape shape(const char* op) const;
  /// The sizes of the tensor's other axes.
  Shape others(const Tensor& x) const;
};

/// The elements at the indices, whose axes come after `place` of the others.
Tensor gather_at(const Tensor& x, const IndexLists& lists, std::size_t place);

/// `x` with the updates, which broadcast to the indices' shape followed by the other axes.
Tensor scatter_at(const char* op, const Tensor& x, const IndexLists& lists, const Operand& updates,
                  std::optional<Opcode> combines = {});
/// The same in place.
void scatter_into(const char* op, const Tensor& x, const IndexLists& lists, const Operand& updates);

/// The row-major positions of the true elements of a bool tensor.
Tensor true_positions(const Tensor& mask);

/// `index` for entries with no arrays, as one view primitive after another.
Tensor index_by_views(const Tensor& x, std::span<const Index> entries);

}  // namespace plait

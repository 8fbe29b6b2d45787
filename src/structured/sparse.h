// What the files on sparse tensors share.
#pragma once

#include "structured/positions.h"

namespace plait::structured {

/// A sparse tensor of any layout, as a list.
struct Entries {
  Shape shape;
  std::vector<Tensor> positions;  ///< a vector for each axis
  Tensor values;
};

/// Puts positions in the order of a layout, each once.
class Merger {
 public:
  Merger(std::vector<Tensor> given, LayoutKind layout);

  /// The values in that order, with those at one position added up.
  Tensor merged(const Tensor& values) const;

  std::vector<Tensor> positions;

 private:
  Tensor order_;   ///< none if they were in order
  Tensor places_;  ///< none if they differed
};

Entries entries_of(const Tensor& x);
/// Merged, as any op that is not linear needs them.
Entries canonical(const Entries& entries, LayoutKind layout);
/// For CSR and CSC, the entries must be in order along the axis that gets the offsets.
Tensor from_entries(const Entries& entries, LayoutKind layout);
/// Of parts that are known to be sound. `indices` has no tensor for the axis with offsets.
Tensor make_sparse(LayoutKind layout, const Shape& shape, Tensor offsets,
                   std::vector<Tensor> indices, Tensor values);

/// The axis that has offsets.
inline size_t major_axis(LayoutKind layout) { return layout == LayoutKind::csc ? 1 : 0; }
/// Where each entry lies in a row-major tensor of this shape, to whose axes of size 1 all go.
Tensor flat_positions(const Entries& entries, const Shape& shape);

// The forms of ops. Each gives no tensor where there is none.
Tensor sparse_view(const Tensor& x, const ir::Op& op);
Tensor sparse_program(const Tensor& x, const ir::Tile& tile, Inputs inputs);
Tensor sparse_product(const Tensor& x, const Tensor& dense, bool is_first);

}  // namespace plait::structured

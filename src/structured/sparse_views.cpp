// Transposing, slicing and reshaping a sparse tensor.
#include <plait/creation.h>
#include <plait/operators.h>

#include "structured/sparse.h"

namespace plait::structured {
namespace {

Tensor sparse_permuted(const Tensor& x, const Ints& order) {
  const Structure& own = structure_of(x);
  std::vector<Tensor> indices;
  for (const int64_t axis : order) indices.push_back(own.indices[axis]);
  LayoutKind layout = x.layout();
  if (layout != LayoutKind::coo && order[0] == 1)
    layout = layout == LayoutKind::csr ? LayoutKind::csc : LayoutKind::csr;
  return make_sparse(layout, detail::permuted(x.shape(), order), own.offsets, indices, own.values);
}

Tensor sparse_narrowed(const Tensor& x, const ir::Narrow& narrow) {
  const auto [first, count, step] = narrow.stretch;
  const Shape shape = ir::view_shape(narrow, x.shape());
  const bool has_offsets = x.layout() != LayoutKind::coo && narrow.axis == major_axis(x.layout());
  if (has_offsets && step == 1) {
    const RowRange range(x.offsets(), first, count);
    // A copy: another library that pruned a shared part would spoil the whole.
    std::vector<Tensor> indices(2);
    indices[1 - narrow.axis] = copy(range.of(x.indices()));
    return make_sparse(x.layout(), shape, copy(range.offsets), indices, copy(range.of(x.values())));
  }
  Entries entries = entries_of(x);
  Tensor& along = entries.positions[narrow.axis];
  const Tensor distance = astype(along, int64) - first;
  const Tensor place = step == 1 ? distance : floor_divide(distance, step);
  Tensor is_kept = (place >= 0) & (place < count);
  if (step != 1) is_kept = is_kept & (place * step == distance);
  along = count <= INT32_MAX ? astype(place, along.dtype()) : place;
  for (Tensor& positions : entries.positions) positions = masked_select(positions, is_kept);
  entries.values = masked_select(entries.values, is_kept);
  entries.shape = shape;
  return from_entries(has_offsets && step < 0 ? canonical(entries, x.layout()) : entries,
                      x.layout());
}

Tensor sparse_reshaped(const Tensor& x, const Shape& shape) {
  if (shape.empty()) return sum(x.values(), {}, false, x.dtype());
  const Entries old = entries_of(x);
  Entries entries{shape, std::vector<Tensor>(shape.size()), copy(old.values)};
  Tensor flat = flat_positions(old, x.shape());
  for (size_t axis = shape.size(); axis-- > 1;) {
    entries.positions[axis] = remainder(flat, larger(shape[axis], 1));
    flat = floor_divide(flat, larger(shape[axis], 1));
  }
  entries.positions[0] = flat;
  return from_entries(entries, LayoutKind::coo);
}

}  // namespace

Tensor sparse_view(const Tensor& x, const ir::Op& op) {
  if (const auto* permute = std::get_if<ir::Permute>(&op))
    return sparse_permuted(x, permute->order);
  if (const auto* narrow = std::get_if<ir::Narrow>(&op)) return sparse_narrowed(x, *narrow);
  if (const auto* reshape = std::get_if<ir::Reshape>(&op))
    return sparse_reshaped(x, reshape->shape);
  return {};
}

}  // namespace plait::structured

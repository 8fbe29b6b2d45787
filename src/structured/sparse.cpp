// Making sparse tensors, and changing their layout.
#include "structured/sparse.h"

#include <plait/creation.h>
#include <plait/operators.h>
#include <plait/sorting.h>

#include "ops/indexed.h"
#include "shape/symbols.h"

namespace plait::structured {
namespace {

using enum LayoutKind;

struct SparseStructure final : Structure {
  Tensor apply(const Tensor& x, const ir::Op& op, Inputs inputs) const override {
    const auto* tile = std::get_if<ir::Tile>(&op);
    return tile != nullptr ? sparse_program(x, *tile, inputs) : sparse_view(x, op);
  }

  Tensor index(const Tensor& x, std::span<const Index> entries) const override {
    if (std::ranges::any_of(entries, &Index::array)) fail_layout("an array of indices", x);
    const auto takes_an_axis = [](const Index& entry) { return entry.kind <= Index::Kind::slice; };
    if (x.layout() != csc || entries.size() != 2 || !std::ranges::all_of(entries, takes_an_axis))
      return index_by_views(x, entries);
    // The columns are quick to find, so they go first.
    const Tensor columns = index_by_views(x, std::array{Index(slice()), entries[1]});
    return index_by_views(columns, entries.first(1));
  }

  Tensor multiply(const Tensor& x, const Tensor& other, bool is_first) const override {
    return sparse_product(x, other, is_first);
  }

  Tensor positions(const Tensor& /*x*/, size_t axis) const override {
    return indices[axis].defined() ? indices[axis] : rows_of_values(offsets, values.size());
  }
};

Tensor as_values(const char* op, const Tensor& values, const Shape& shape) {
  require_plain(op, "values", values);
  require_kind(op, values.dtype(), arithmetic);
  if (values.ndim() != 1)
    fail(ErrorKind::value, "{}: expected a vector of values, but got shape {}", op, values.shape());
  detail::require_valid(op, shape);
  detail::require(!shape.empty() && is_static(shape),
                  {op, "one axis or more, of known sizes", &shape});
  return labelled(values, {});
}

Tensor as_indices_within(const char* op, const Tensor& vector, const Tensor& values,
                         const Shape& shape, size_t axis) {
  Tensor indices = as_positions(op, "indices", vector);
  if (indices.size() != values.size()) {
    fail(ErrorKind::value, "{}: expected an index for each of {} values, but got {}", op,
         values.size(), indices.size());
  }
  if (indices.size() == 0) return indices;
  for (const Tensor& extreme : {min(indices), max(indices)}) {
    if (const auto index = extreme.item<int64_t>(); index < 0 || index >= shape[axis]) {
      fail(ErrorKind::index, "{}: index {} is out of range for axis {} of shape {}", op, index,
           axis, shape);
    }
  }
  return indices;
}

Tensor make_compressed(const char* op, LayoutKind layout, const Tensor& indptr,
                       const Tensor& indices, const Tensor& given, const Shape& shape) {
  const Tensor values = as_values(op, given, shape);
  detail::require(shape.size() == 2, {op, "the shape of a matrix", &shape});
  const size_t major = major_axis(layout);
  const Tensor offsets = as_offsets(op, "offsets in indptr", indptr, values.size());
  if (offsets.size() - 1 != shape[major]) {
    fail(ErrorKind::value, "{}: expected {} offsets in indptr for shape {}, but got {}", op,
         shape[major] + 1, shape, offsets.size());
  }
  std::vector<Tensor> by_axis(2);
  by_axis[1 - major] = as_indices_within(op, indices, values, shape, 1 - major);
  return make_sparse(layout, shape, offsets, by_axis, values);
}

/// Whether each entry comes after the one before it.
Tensor follows(const std::vector<Tensor>& keys) {
  Tensor after = asarray(false);
  for (auto key = keys.rbegin(); key != keys.rend(); ++key) {
    const Tensor earlier = (*key)(slice({}, -1));
    const Tensor later = (*key)(slice(1));
    after = (earlier < later) | ((earlier == later) & after);
  }
  return after;
}

Tensor added_at(Size count, const Tensor& places, const Tensor& values) {
  IndexLists lists;
  lists.add("to_dense", 0, places);
  const Tensor none = broadcast_to(zeros({}, values.dtype()), {count});
  return scatter_at("to_dense", none, lists, values,
                    values.dtype() == bool_ ? Opcode::maximum : Opcode::add);
}

}  // namespace

Tensor make_sparse(LayoutKind layout, const Shape& shape, Tensor offsets,
                   std::vector<Tensor> indices, Tensor values) {
  auto own = std::make_shared<SparseStructure>();
  own->offsets = std::move(offsets);
  own->indices = std::move(indices);
  own->values = std::move(values);
  return assemble(layout, shape, std::move(own));
}

Entries entries_of(const Tensor& x) {
  Entries entries{x.shape(), {}, x.values()};
  for (int64_t axis = 0; axis < std::ssize(x.shape()); ++axis)
    entries.positions.push_back(x.indices(axis));
  return entries;
}

Merger::Merger(std::vector<Tensor> given, LayoutKind layout) : positions(std::move(given)) {
  std::vector<Tensor> keys = positions;
  if (layout == csc) std::ranges::reverse(keys);
  if (all(follows(keys)).item<bool>()) return;
  order_ = argsort(keys.back());
  for (auto key = keys.rbegin() + 1; key != keys.rend(); ++key)
    order_ = take(order_, argsort(take(*key, order_)));
  for (Tensor& key : keys) key = take(key, order_);
  if (const Tensor after = follows(keys); !all(after).item<bool>()) {
    const Tensor is_first = concat({asarray({true}), after});
    for (Tensor& key : keys) key = masked_select(key, is_first);
    places_ = offsets_of_lengths(after);
  }
  if (layout == csc) std::ranges::reverse(keys);
  positions = std::move(keys);
}

Tensor Merger::merged(const Tensor& values) const {
  const Tensor sorted = order_.defined() ? take(values, order_) : values;
  return places_.defined() ? added_at(positions[0].size(), places_, sorted) : sorted;
}

Entries canonical(const Entries& entries, LayoutKind layout) {
  const Merger merger(entries.positions, layout);
  return {entries.shape, merger.positions, merger.merged(entries.values)};
}

Tensor from_entries(const Entries& entries, LayoutKind layout) {
  // A result shares no positions with its source, whose owner may sort or prune them.
  const bool is_small =
      std::ranges::max(entries.shape, {}, [](Size size) { return int64_t{size}; }) <= INT32_MAX &&
      entries.values.size() <= INT32_MAX;
  const DType dtype = is_small && entries.positions.back().dtype() == int32 ? int32 : int64;
  const size_t major = major_axis(layout);
  std::vector<Tensor> indices(entries.shape.size());
  for (size_t axis = 0; axis < indices.size(); ++axis) {
    const Tensor& own = entries.positions[axis];
    if (layout == coo || axis != major)
      indices[axis] = own.dtype() == dtype ? copy(own) : astype(own, dtype);
  }
  Tensor offsets;
  if (layout != coo)
    offsets = astype(
        searchsorted(entries.positions[major], arange(0, entries.shape[major] + 1, 1, dtype)),
        dtype);
  return make_sparse(layout, entries.shape, offsets, indices, entries.values);
}

Tensor flat_positions(const Entries& entries, const Shape& shape) {
  byte_count(uint8, shape);
  Tensor flat = zeros(entries.values.shape(), int64);
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 1) continue;
    multiply(flat, shape[axis], flat);
    add(flat, entries.positions[axis], flat);
  }
  return flat;
}

}  // namespace plait::structured

namespace plait {

Tensor sparse::coo(const std::vector<Tensor>& indices, const Tensor& values, const Shape& shape) {
  const char* op = "sparse.coo";
  const Tensor own = structured::as_values(op, values, shape);
  if (indices.size() != shape.size()) {
    fail(ErrorKind::value, "{}: expected indices for each axis of {}, but got them for {}", op,
         shape, indices.size());
  }
  std::vector<Tensor> by_axis;
  for (const Tensor& vector : indices)
    by_axis.push_back(structured::as_indices_within(op, vector, own, shape, by_axis.size()));
  return structured::make_sparse(LayoutKind::coo, shape, {}, by_axis, own);
}

Tensor sparse::coo(const Tensor& indices, const Tensor& values, const Shape& shape) {
  require_rank("sparse.coo", "the indices", indices, 2, 2);
  if (indices.shape(0) != shape.size()) {
    fail(ErrorKind::value,
         "sparse.coo: expected indices of shape [{}, nnz] for shape {}, but got {}", shape.size(),
         shape, indices.shape());
  }
  Tensor x = coo(unstack(indices), values, shape);
  if (x.indices(0).raw_data() != indices.raw_data()) return x;
  auto own = std::make_shared<structured::SparseStructure>(
      static_cast<const structured::SparseStructure&>(structure_of(x)));
  own->stacked_indices = indices;
  return structured::assemble(LayoutKind::coo, shape, std::move(own));
}

Tensor sparse::csr(const Tensor& indptr, const Tensor& indices, const Tensor& values,
                   const Shape& shape) {
  return structured::make_compressed("sparse.csr", LayoutKind::csr, indptr, indices, values, shape);
}

Tensor sparse::csc(const Tensor& indptr, const Tensor& indices, const Tensor& values,
                   const Shape& shape) {
  return structured::make_compressed("sparse.csc", LayoutKind::csc, indptr, indices, values, shape);
}

Tensor sparse::from_dense(const Tensor& x, LayoutKind layout) {
  if (layout == LayoutKind::dense) fail(ErrorKind::value, "from_dense: expected a sparse layout");
  return to_layout(x, layout);
}

Tensor to_dense(const Tensor& x) { return to_layout(x, LayoutKind::dense); }

Tensor to_layout(const Tensor& x, LayoutKind layout) {
  using namespace structured;
  require_defined("to_layout", x);
  if (x.layout() == layout) return x;
  if (x.layout() == LayoutKind::ragged)
    fail_layout(layout == LayoutKind::dense ? "to_dense" : "to_layout", x);
  if (layout == LayoutKind::ragged)
    fail(ErrorKind::value, "to_layout: a ragged tensor is made by from_offsets or from_rows");
  if (layout == LayoutKind::dense) {
    const Entries entries = entries_of(x);
    return reshape(added_at(x.size(), flat_positions(entries, x.shape()), entries.values),
                   x.shape());
  }
  require_rank("to_layout", "x", x, layout == LayoutKind::coo ? 1 : 2,
               layout == LayoutKind::coo ? max_rank : 2);
  if (!x.is_dense()) {
    Entries entries = canonical(entries_of(x), layout);
    entries.values = detached(std::move(entries.values));
    return from_entries(entries, layout);
  }
  require_plain("to_layout", "tensor", x);
  require_kind("to_layout", x.dtype(), arithmetic);
  if (layout == LayoutKind::csc)
    return matrix_transpose(to_layout(matrix_transpose(x), LayoutKind::csr));
  const Tensor plain = labelled(x, {});
  const Tensor is_stored = astype(plain, bool_);
  return from_entries({x.shape(), nonzero(is_stored), masked_select(plain, is_stored)}, layout);
}

}  // namespace plait

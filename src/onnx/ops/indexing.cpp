#include "onnx/node.h"

namespace plait::onnx {
namespace {

using detail::normalize_axis;

/// Going backwards from before the first element, ONNX takes that element; Python takes none.
Size backward_start(Size start, Size size) {
  if (!start.is_number()) return larger(start, -size);
  // Files write the lowest integer for "far before", which would overflow a size's arithmetic.
  constexpr int64_t far_before = INT64_MIN / 4;
  if (start <= far_before) return 0;
  return start < 0 ? larger(start + size, 0) : start;
}

Tensor slice_op(Node& node) {
  const Tensor& x = node[0];
  const Shape starts = node.sizes("starts", 1, 10).value_or(Shape());
  const Shape ends = node.sizes("ends", 2, 10).value_or(Shape());
  const Ints axes = node.known("axes", 3, 10).value_or(row_major_order(starts.size()));
  const Ints steps = node.known("steps", 4, 10).value_or(Ints(starts.size(), 1));
  detail::require(
      ends.size() == starts.size() && axes.size() == starts.size() && steps.size() == starts.size(),
      {"slice", "as many ends, axes and steps as starts"});
  detail::axis_mask("slice", axes, x.ndim());
  std::vector<Index> entries(x.ndim(), slice());
  for (size_t i = 0; i < axes.size(); ++i) {
    const size_t axis = normalize_axis("slice", axes[i], x.ndim());
    const Size start = steps[i] < 0 ? backward_start(starts[i], x.shape()[axis]) : starts[i];
    entries[axis] = slice(start, ends[i], steps[i]);
  }
  return index(x, entries);
}

Tensor gather(Node& node) {
  const int64_t axis = node.integer("axis", 0);
  const Tensor& indices = node[1];
  // One known position is a view, which moves nothing.
  if (indices.ndim() == 0 && !indices.is_recorded() && is_integer(indices.dtype())) {
    return select(node[0], axis, indices.item<int64_t>());
  }
  return take(node[0], indices, axis);
}

Tensor gather_elements(Node& node) {
  Tensor x = node[0];
  const Tensor& indices = node[1];
  const size_t axis = normalize_axis("gather", node.integer("axis", 0), x.ndim());
  for (size_t i = 0; i < std::min(x.ndim(), indices.ndim()); ++i) {
    if (i != axis) x = narrow(x, static_cast<int64_t>(i), 0, indices.shape()[i]);
  }
  return take_along_axis(x, indices, static_cast<int64_t>(axis));
}

Tensor gather_nd(Node& node) {
  const Tensor& x = node[0];
  const Tensor& indices = node[1];
  const int64_t batch_axes = node.integer("batch_dims", 0);
  const int64_t depth = indices.shape(-1);
  detail::require(
      batch_axes >= 0 && batch_axes < std::ssize(indices.shape()) && depth >= 1 &&
          depth <= std::ssize(x.shape()) - batch_axes,
      {"gather", "index tuples that fit the data's axes", &indices.shape(), &x.shape()});
  // The batch positions and each tuple make one index into the leading axes, flattened.
  const Shape batch = x.shape().part(0, batch_axes);
  Shape spread = batch;
  spread.resize(indices.ndim() - 1, 1);
  Tensor flat = reshape(arange(element_count(batch)), spread);
  for (int64_t i = 0; i < depth; ++i) {
    const Size size = x.shape(batch_axes + i);
    // Looking each part up checks its range, and counts a negative one from the end.
    flat = flat * size + take(arange(size), select(indices, -1, i));
  }
  return take(flatten(x, 0, batch_axes + depth - 1), flat, 0);
}

Tensor trilu(Node& node) {
  const Tensor k = node.optional(1).defined() ? node[1] : asarray(0);
  return node.flag("upper", true) ? triu(node[0], k) : tril(node[0], k);
}

}  // namespace

void add_indexing_ops(OpTable& table) {
  table["Slice"] = slice_op;
  table["Gather"] = gather;
  table["GatherElements"] = gather_elements;
  table["GatherND"] = gather_nd;
  table["Trilu"] = trilu;
}

}  // namespace plait::onnx

#include <plait/sorting.h>

#include <algorithm>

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

/// The position that each index tuple gives among the axes of `x` from `first`, flattened. `flat`
/// is the position among those before.
Tensor tuple_positions(const Tensor& x, const Tensor& indices, int64_t first, int64_t depth,
                       Tensor flat) {
  detail::require(
      first >= 0 && first < std::ssize(indices.shape()) && depth <= std::ssize(x.shape()) - first,
      {"indexing", "index tuples that fit the data's axes", &indices.shape(), &x.shape()});
  for (int64_t i = 0; i < depth; ++i) {
    const Size size = x.shape(first + i);
    // Looking each part up checks its range, and counts a negative one from the end.
    flat = flat * size + take(arange(size), select(indices, -1, i));
  }
  return broadcast_to(flat, indices.shape().part(0, indices.ndim() - 1));
}

/// With its first `count` axes as one.
Tensor with_leading_merged(const Tensor& x, int64_t count) {
  return count == 0 ? expand_dims(x) : flatten(x, 0, count - 1);
}

Tensor gather_nd(Node& node) {
  const Tensor& x = node[0];
  const Tensor& indices = node[1];
  const int64_t batch_axes =
      std::clamp<int64_t>(node.integer("batch_dims", 0), -1, std::ssize(x.shape()));
  const int64_t depth = node.known(indices.shape(-1), "length of the index tuples");
  Shape spread = x.shape().part(0, std::max<int64_t>(batch_axes, 0));
  const Size batch = element_count(spread);
  spread.resize(std::max(indices.ndim() - 1, spread.size()), 1);
  const Tensor positions =
      tuple_positions(x, indices, batch_axes, depth, reshape(arange(batch), spread));
  return take(with_leading_merged(x, batch_axes + depth), positions, 0);
}

enum Combining : std::uint8_t { overwrite, by_sum, by_product, by_maximum, by_minimum, by_mean };

Combining read_combining(Node& node) {
  return static_cast<Combining>(
      node.choice("reduction", {"none", "add", "mul", "max", "min", "mean"}));
}

Tensor scattered(const Tensor& x, int64_t axis, const Tensor& index, const Tensor& updates,
                 Combining reduction) {
  if (reduction == overwrite) return scatter(x, axis, index, updates);
  if (reduction != by_mean)
    return scatter_reduce(x, axis, index, updates, static_cast<Reduce>(reduction - 1));
  const Tensor total =
      scatter_add(is_floating(x.dtype()) ? widened(x) : astype(x, float64), axis, index, updates);
  const Tensor average = total / scatter_add(ones_like(total), axis, index, 1);
  return astype(is_floating(x.dtype()) ? average : floor(average), x.dtype());
}

Tensor scatter_nd(Node& node) {
  const Tensor& x = node[0];
  const Combining reduction = read_combining(node);
  const int64_t depth = node.known(node[1].shape(-1), "length of the index tuples");
  const Tensor positions = flatten(tuple_positions(x, node[1], 0, depth, asarray(0)));
  const Tensor rows = with_leading_merged(x, depth);
  Shape shape = rows.shape();
  shape[0] = positions.size();
  const Tensor updates = reshape(node[2], shape);
  if (reduction == by_sum) return reshape(index_add(rows, 0, positions, updates), x.shape());
  Shape column(shape.size(), 1);
  column[0] = shape[0];
  return reshape(
      scattered(rows, 0, broadcast_to(reshape(positions, column), shape), updates, reduction),
      x.shape());
}

Tensor tensor_scatter(Node& node) {
  const Tensor& cache = node[0];
  const Tensor& update = node[1];
  const size_t axis = normalize_axis("scatter", node.integer("axis", -2), cache.ndim());
  const bool wraps = node.choice("mode", {"linear", "circular"}) == 1;
  const auto own = static_cast<int64_t>(axis);
  Shape shape(cache.ndim(), 1);
  shape[axis] = update.shape(own);
  Tensor places = reshape(arange(shape[axis]), shape);
  shape[axis] = 1;
  shape[0] = cache.shape(0);
  if (node.has_input(2)) places = places + reshape(node[2], shape);
  return scatter(cache, own,
                 broadcast_to(wraps ? places % cache.shape(own) : places, update.shape()), update);
}

Tensor compress(Node& node) {
  const Tensor positions = nonzero(node[1])[0];
  return node.has("axis") ? take(node[0], positions, node.integer("axis"))
                          : take(node[0], positions);
}

Tensor one_hot_op(Node& node) {
  const Size depth = larger(to_sizes(astype(reshape(node[1], {}), int64))[0], 0);
  const Tensor indices = expand_dims(astype(node[0], int64), -1);
  const Tensor hot = where(indices < 0, indices + depth, indices) == arange(depth);
  return where(moveaxis(hot, -1, node.integer("axis", -1)), select(node[2], 0, 1),
               select(node[2], 0, 0));
}

Tensor reverse_sequence(Node& node) {
  const Ints axes = {node.integer("time_axis", 0), node.integer("batch_axis", 1)};
  const Tensor x = moveaxis(node[0], axes, {0, 1});
  const Tensor times = expand_dims(arange(x.shape(0)), 1);
  Shape shape = x.shape().part(0, 2);
  shape.resize(x.ndim(), 1);
  const Tensor sources = reshape(where(times < node[1], node[1] - 1 - times, times), shape);
  return moveaxis(take_along_axis(x, sources, 0), {0, 1}, axes);
}

Results top_k(Node& node) {
  node.ignore("sorted");
  const Size count = node.opset() < 10 ? Size(node.integer("k")) : node.size(1);
  detail::require_at_least(count, 0, {"topk", "a count that is not negative"});
  const auto [values, indices] =
      topk(node[0], larger(count, 0), node.integer("axis", -1), node.flag("largest", true));
  return std::vector{values, indices};
}

/// A number for each slice along the first axis, which orders them as their elements do.
Tensor slice_ranks(const Tensor& x) {
  if (x.ndim() == 1) return x;
  const auto refine = [](const Tensor& ranks, const Tensor& column) {
    return unique_inverse(ranks * ranks.size() + unique_inverse(column).inverse_indices)
        .inverse_indices;
  };
  return scan(refine, zeros({x.shape(0)}, int64), matrix_transpose(flatten(x, 1)));
}

Results unique_op(Node& node) {
  const int64_t axis = node.integer("axis", 0);
  const Tensor x = node.has("axis") ? node[0] : flatten(node[0]);
  auto [values, first, inverse, counts] = unique_all(slice_ranks(moveaxis(x, axis, 0)));
  if (!node.flag("sorted", true)) {
    const Tensor order = argsort(first);
    first = take(first, order);
    counts = take(counts, order);
    inverse = take(argsort(order), inverse);
  }
  return std::vector{take(x, first, axis), first, inverse, counts};
}

Tensor trilu(Node& node) {
  const Tensor k = node.has_input(1) ? node[1] : asarray(0);
  return node.flag("upper", true) ? triu(node[0], k) : tril(node[0], k);
}

}  // namespace

void add_indexing_ops(OpTable& table) {
  table["Slice"] = slice_op;
  table["Gather"] = gather;
  table["GatherElements"] = gather_elements;
  table["GatherND"] = gather_nd;
  table["Trilu"] = trilu;
  table["Scatter"] = table["ScatterElements"] = [](Node& node) {
    return scattered(node[0], node.integer("axis", 0), node[1], node[2], read_combining(node));
  };
  table["ScatterND"] = scatter_nd;
  table["TensorScatter"] = tensor_scatter;
  table["Compress"] = compress;
  table["NonZero"] = [](Node& node) {
    return matrix_transpose(argwhere(node[0].dtype() == string ? node[0] != asarray("") : node[0]));
  };
  table["OneHot"] = one_hot_op;
  table["ReverseSequence"] = reverse_sequence;
  table["TopK"] = top_k;
  table["Unique"] = unique_op;
}

}  // namespace plait::onnx

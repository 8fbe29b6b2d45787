// Ops that make constants, read shapes or rearrange elements.
#include <plait/detail/composed_shapes.h>
#include <plait/sorting.h>

#include <algorithm>

#include "onnx/node.h"

namespace plait::onnx {
namespace {

using detail::is_negative;
using detail::normalize_axis;

Tensor constant(Node& node) {
  if (node.has("value_float")) return asarray(node.real("value_float"), float32);
  if (node.has("value_floats")) return asarray(node.reals("value_floats"));
  if (node.has("value_int")) return asarray(node.integer("value_int"));
  if (node.has("value_ints")) return asarray(std::span<const int64_t>(node.integers("value_ints")));
  if (node.has("value_string")) return asarray(node.text("value_string"));
  if (node.has("value_strings")) return asarray(node.texts("value_strings"));
  if (node.has("sparse_value")) return node.tensor("sparse_value");
  if (!node.has("value")) node.require_attributes_read();
  return node.tensor("value");
}

Tensor constant_of_shape(Node& node) {
  return broadcast_to(node.has("value") ? reshape(node.tensor("value"), {}) : asarray(0.0F),
                      node.sizes(0));
}

Tensor range(Node& node) {
  node.ignore("stash_type");
  const DType dtype = node[0].dtype();
  if (!is_floating(dtype)) {
    const Size start = node.size(0);
    const Size stop = node.size(1);
    return arange(start, stop, node.size(2), dtype);
  }
  const DType wide = result_type(dtype, float32);
  const Tensor start = reshape(astype(node[0], wide), {});
  const Tensor step = reshape(astype(node[2], wide), {});
  const Size count = larger(to_sizes(astype(ceil((node[1] - start) / step), int64))[0], 0);
  return astype(arange(count, wide) * step + start, dtype);
}

Tensor shape(Node& node) {
  const Shape& sizes = node[0].shape();
  const detail::Stretch part = detail::resolve_slice(
      {node.integer("start", 0), node.integer("end", INT64_MAX)}, sizes.size());
  return from_sizes(sizes.part(part.first, part.first + part.count));
}

/// For a shape that is computed from data, in which any entry may turn out to be 0 or -1.
Shape resolve_at_run_time(const Tensor& x, const Tensor& target, bool zero_copies) {
  Shape own = x.shape();
  own.resize(target.size(), 0);
  const Tensor asked = zero_copies ? where(target == 0, from_sizes(own), target) : target;
  Shape sizes = to_sizes(where(asked == -1, floor_divide(x.size(), abs(prod(asked))), asked));
  detail::require_valid("reshape", sizes);
  for (Size& size : sizes) size = larger(size, 0);
  return sizes;
}

Tensor reshape_op(Node& node) {
  const Tensor& x = node[0];
  const bool zero_copies = !node.flag("allowzero");
  Shape target = node.sizes(1);
  const auto may_be_negative = [](Size size) {
    return !size.is_number() && !is_negative(size).is(0);
  };
  if (std::ranges::any_of(target, may_be_negative))
    return reshape(x, resolve_at_run_time(x, reshape(node[1], {target.size()}), zero_copies));
  for (size_t i = 0; i < target.size() && zero_copies; ++i) {
    if (target[i].is(0)) target[i] = x.shape(static_cast<int64_t>(i));
  }
  return reshape(x, target);
}

Tensor flatten_op(Node& node) {
  const Shape& sizes = node[0].shape();
  const int64_t axis = node.integer("axis", 1);
  const size_t cut =
      axis == std::ssize(sizes) ? sizes.size() : normalize_axis("flatten", axis, sizes.size());
  return reshape(node[0], detail::matrix_shape(sizes, cut));
}

Tensor transpose(Node& node) {
  Ints reversed = row_major_order(node[0].ndim());
  std::ranges::reverse(reversed);
  return permute_dims(node[0], node.integers("perm", reversed));
}

Tensor squeeze_op(Node& node) {
  const std::optional<Ints> axes = node.known("axes", 1, 13);
  if (axes && !axes->empty()) return squeeze(node[0], *axes);
  const Tensor is_one = node.known(from_sizes(node[0].shape()) == 1, "sizes of 1");
  return squeeze(node[0], nonzero(is_one)[0].to_vector<int64_t>());
}

Tensor unsqueeze(Node& node) {
  const std::optional<Ints> axes = node.known("axes", 1, 13);
  if (!axes) fail(ErrorKind::value, "its axes are missing");
  return expand_dims(node[0], *axes);
}

Results split(Node& node) {
  const int64_t axis = node.integer("axis", 0);
  std::optional<Shape> lengths = node.sizes("split", 1, 13);
  const int64_t parts = node.integer("num_outputs", node.output_count());
  if (parts != static_cast<int64_t>(node.output_count()) || parts == 0) {
    fail(ErrorKind::value, "it is to make {} parts, but has {} outputs", parts,
         node.output_count());
  }
  if (!lengths || lengths->empty()) {
    const Size size = node[0].shape(axis);
    lengths = Shape(parts, (size + parts - 1) / parts);
    lengths->back() = size - (*lengths)[0] * (parts - 1);
  }
  return split_sizes(node[0], *lengths, axis);
}

/// ONNX's default order has the block's position before the channel, and PyTorch's has it after.
Tensor swap_channel_factors(const Tensor& x, Size first) {
  detail::require(x.ndim() == 4 && !first.is(0),
                  {"blocks", "four axes, and a block size above zero", &x.shape()});
  return swapaxes(reshape(x, {x.shape(0), first, x.shape(1) / first, x.shape(2), x.shape(3)}), 1, 2)
      .flatten(1, 2);
}

Tensor depth_to_space(Node& node) {
  const Size block = node.integer("blocksize");
  const bool channel_last = node.choice("mode", {"DCR", "CRD"}) == 0;
  return nn::pixel_shuffle(channel_last ? swap_channel_factors(node[0], block * block) : node[0],
                           block);
}

Tensor space_to_depth(Node& node) {
  const Tensor result = nn::pixel_unshuffle(node[0], node.integer("blocksize"));
  return node.choice("mode", {"DCR", "CRD"}) == 0 ? swap_channel_factors(result, node[0].shape(1))
                                                  : result;
}

}  // namespace

void add_shape_ops(OpTable& table) {
  table["Constant"] = constant;
  table["ConstantOfShape"] = constant_of_shape;
  table["Range"] = range;
  table["Shape"] = shape;
  table["Size"] = [](Node& node) { return asarray(node[0].size()); };
  table["Reshape"] = reshape_op;
  table["Flatten"] = flatten_op;
  table["Transpose"] = transpose;
  table["Squeeze"] = squeeze_op;
  table["Unsqueeze"] = unsqueeze;
  table["Expand"] = [](Node& node) {
    return broadcast_to(node[0], detail::broadcast_shape("expand", node[0].shape(), node.sizes(1)));
  };
  table["Tile"] = [](Node& node) { return tile(node[0], node.sizes(1)); };
  table["Concat"] = [](Node& node) { return concat(node.inputs(), node.integer("axis")); };
  table["Split"] = split;
  table["EyeLike"] = [](Node& node) {
    return eye(node[0].shape(0), node[0].shape(1), node.integer("k", 0),
               node.type("dtype", node[0].dtype()));
  };
  table["DepthToSpace"] = depth_to_space;
  table["SpaceToDepth"] = space_to_depth;
}

}  // namespace plait::onnx

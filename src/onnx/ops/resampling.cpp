// Pad, Resize and Upsample.
#include "onnx/node.h"

namespace plait::onnx {
namespace {

using detail::normalize_axis;

Tensor pad_op(Node& node) {
  Tensor x = node[0];
  const Shape pads = node.sizes("pads", 1, 11).value_or(Shape());
  const Ints axes = node.known("axes", 3, 11).value_or(row_major_order(x.ndim()));
  detail::require(pads.size() == 2 * axes.size(),
                  {"pad", "two amounts for each axis", &pads, &x.shape()});
  const auto mode =
      static_cast<PadMode>(node.choice("mode", {"constant", "edge", "reflect", "wrap"}));
  std::vector<PadWidth> widths(x.ndim());
  for (size_t i = 0; i < axes.size(); ++i) {
    widths[normalize_axis("pad", axes[i], x.ndim())] = {pads[i], pads[axes.size() + i]};
  }
  return pad(x, widths, mode,
             node.optional(2).defined() ? node[2] : asarray(node.real("value", 0), x.dtype()));
}

Sampling read_sampling(Node& node) {
  using Coordinates = Sampling::Coordinates;
  Sampling sampling;
  sampling.filter =
      static_cast<Sampling::Filter>(node.choice("mode", {"nearest", "linear", "cubic"}));
  if (node.opset() < 11)
    return {sampling.filter, Coordinates::asymmetric, Sampling::Rounding::floor};
  sampling.coordinates = static_cast<Coordinates>(node.choice(
      "coordinate_transformation_mode",
      {"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners", "asymmetric"}));
  sampling.rounding = static_cast<Sampling::Rounding>(
      node.choice("nearest_mode", {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"}));
  sampling.cubic_coefficient = node.real("cubic_coeff_a", -0.75F);
  sampling.exclude_outside = node.flag("exclude_outside");
  node.ignore("extrapolation_value");  // only for tf_crop_and_resize
  node.choice("keep_aspect_ratio_policy", {"stretch"});
  if (node.flag("antialias")) fail(ErrorKind::unsupported, "antialiasing is not supported");
  return sampling;
}

/// `all` with the entries for `axes` replaced.
template <class List>
List placed(List all, const Ints& axes, const List& given) {
  if (given.size() != axes.size())
    fail(ErrorKind::value, "expected {} sizes or scales, but got {}", axes.size(), given.size());
  for (size_t i = 0; i < axes.size(); ++i)
    all[normalize_axis("resize", axes[i], all.size())] = given[i];
  return all;
}

Tensor resize(Node& node) {
  const Tensor& x = node[0];
  const Sampling sampling = read_sampling(node);
  const Ints axes = node.integers("axes", row_major_order(x.ndim()));
  if (node.optional(3).defined() && !node[3].size().is(0)) {
    return nn::resize(x, placed(x.shape(), axes, to_sizes(node[3])), {}, sampling);
  }
  const Tensor scales = node.has("scales") ? asarray(node.reals("scales"))
                                           : node.known_input("scales", node.opset() < 11 ? 1 : 2);
  return nn::resize(
      x, {}, placed(std::vector<double>(x.ndim(), 1), axes, scales.to_vector<double>()), sampling);
}

}  // namespace

void add_resampling_ops(OpTable& table) {
  table["Pad"] = pad_op;
  table["Resize"] = resize;
  table["Upsample"] = resize;
}

}  // namespace plait::onnx

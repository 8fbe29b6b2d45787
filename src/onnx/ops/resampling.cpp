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
    PadWidth width{pads[i], pads[axes.size() + i]};
    const size_t axis = normalize_axis("pad", axes[i], x.ndim());
    // What a negative amount removes is not there to be reflected or wrapped.
    if (mode == PadMode::reflect || mode == PadMode::wrap) {
      const Size front = larger(-width.before, 0);
      const Size back = larger(-width.after, 0);
      if (!front.is(0) || !back.is(0))
        x = narrow(x, axes[i], front, x.shape()[axis] - front - back);
      width = {larger(width.before, 0), larger(width.after, 0)};
    }
    widths[axis] = width;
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

/// Before opset 11, the nearest element is the next one along an axis that shrinks.
Tensor old_nearest(const Tensor& x, const std::vector<double>& scales, Sampling sampling) {
  std::vector<double> down = scales;
  std::vector<double> up = scales;
  for (size_t i = 0; i < scales.size(); ++i) (scales[i] < 1 ? up : down)[i] = 1;
  if (up == scales) return nn::resize(x, {}, up, sampling);
  const Tensor shrunk =
      nn::resize(x, {}, down, {sampling.filter, sampling.coordinates, Sampling::Rounding::ceil});
  return down == scales ? shrunk : nn::resize(shrunk, {}, up, sampling);
}

Tensor resize(Node& node) {
  const Tensor& x = node[0];
  const Sampling sampling = read_sampling(node);
  const Ints axes = node.integers("axes", row_major_order(x.ndim()));
  if (node.optional(3).defined() && !node[3].size().is(0)) {
    return nn::resize(x, placed(x.shape(), axes, to_sizes(node[3])), {}, sampling);
  }
  const Tensor given = node.has("scales") ? asarray(node.reals("scales"))
                                          : node.known_input("scales", node.opset() < 11 ? 1 : 2);
  const auto scales = placed(std::vector<double>(x.ndim(), 1), axes, given.to_vector<double>());
  if (node.opset() < 11 && sampling.filter == Sampling::Filter::nearest)
    return old_nearest(x, scales, sampling);
  return nn::resize(x, {}, scales, sampling);
}

}  // namespace

void add_resampling_ops(OpTable& table) {
  table["Pad"] = pad_op;
  table["Resize"] = resize;
  table["Upsample"] = resize;
}

}  // namespace plait::onnx

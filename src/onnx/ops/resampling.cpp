// Pad, Resize and their kin.
#include <algorithm>
#include <cmath>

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
             node.has_input(2)     ? node[2]
             : x.dtype() == string ? asarray("")
                                   : asarray(node.real("value", 0), x.dtype()));
}

Sampling read_sampling(Node& node) {
  using Coordinates = Sampling::Coordinates;
  Sampling sampling;
  sampling.filter =
      static_cast<Sampling::Filter>(node.choice("mode", {"nearest", "linear", "cubic"}));
  if (node.opset() < 11)
    return {sampling.filter, Coordinates::asymmetric, Sampling::Rounding::floor};
  sampling.coordinates = static_cast<Coordinates>(
      node.choice("coordinate_transformation_mode",
                  {"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners",
                   "asymmetric", "tf_half_pixel_for_nn", "tf_crop_and_resize"}));
  sampling.rounding = static_cast<Sampling::Rounding>(
      node.choice("nearest_mode", {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"}));
  sampling.cubic_coefficient = node.real("cubic_coeff_a", -0.75F);
  sampling.exclude_outside = node.flag("exclude_outside");
  sampling.antialias = node.flag("antialias");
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

/// Each axis has a region of its own, so they are resized one by one.
Tensor crop_and_resize(Node& node, const Ints& axes, const Shape& shape, Sampling sampling) {
  const auto region = node.known(node[1], "region").to_vector<double>();
  detail::require(region.size() == 2 * axes.size(),
                  {"resize", "a start and an end for each axis", &node[1].shape()});
  const Tensor outside = asarray(node.real("extrapolation_value", 0));
  Tensor x = node[0];
  for (size_t i = 0; i < axes.size(); ++i) {
    sampling.crop_start = region[i];
    sampling.crop_end = region[axes.size() + i];
    const Size from = x.shape(axes[i]);
    const Size to = shape[normalize_axis("resize", axes[i], x.ndim())];
    if (same(from, to) && sampling.crop_start == 0 && sampling.crop_end == 1) continue;
    x = swapaxes(x, axes[i], -1);
    Shape own = x.shape();
    own.back() = to;
    const Tensor shares = where(asarray(to) == 1, 0.5, arange(to, float64) / larger(to - 1, 1));
    const Tensor points =
        (sampling.crop_start + shares * (sampling.crop_end - sampling.crop_start)) * (from - 1);
    x = where((points < 0) | (points > from - 1), astype(outside, x.dtype()),
              nn::resize(x, own, {}, sampling));
    x = swapaxes(x, axes[i], -1);
  }
  return x;
}

/// One scale for all the axes, so that the result just fits inside `sizes` or just covers them.
Tensor keep_aspect(Node& node, const Ints& axes, const Shape& sizes, bool covers,
                   const Sampling& sampling) {
  const Tensor& x = node[0];
  Shape both;
  for (const int64_t axis : axes) both.push_back(x.shape(axis));
  both.append(sizes);
  const auto numbers = node.known(from_sizes(both), "sizes").to_vector<double>();
  std::vector<double> ratios;
  for (size_t i = 0; i < axes.size(); ++i)
    ratios.push_back(numbers.at(axes.size() + i) / numbers[i]);
  const double scale = covers ? std::ranges::max(ratios) : std::ranges::min(ratios);
  Shape kept;
  for (size_t i = 0; i < axes.size(); ++i)
    kept.push_back(Scalar(std::floor(scale * numbers[i] + 0.5)).as<int64_t>());
  return nn::resize(x, placed(x.shape(), axes, kept),
                    placed(std::vector<double>(x.ndim(), 1), axes, std::vector(axes.size(), scale)),
                    sampling);
}

Tensor resize(Node& node) {
  const Tensor& x = node[0];
  const Sampling sampling = read_sampling(node);
  const Ints axes = node.integers("axes", row_major_order(x.ndim()));
  const size_t policy =
      node.choice("keep_aspect_ratio_policy", {"stretch", "not_larger", "not_smaller"});
  const bool crops = sampling.coordinates == Sampling::Coordinates::tf_crop_and_resize;
  node.ignore("extrapolation_value");
  if (node.has_input(3) && !node[3].size().is(0)) {
    const Shape sizes = node.sizes(3);
    const Shape shape = placed(x.shape(), axes, sizes);
    if (crops) return crop_and_resize(node, axes, shape, sampling);
    return policy == 0 || axes.empty() ? nn::resize(x, shape, {}, sampling)
                                       : keep_aspect(node, axes, sizes, policy == 2, sampling);
  }
  const Tensor given = node.has("scales") ? asarray(node.reals("scales"))
                                          : node.known(node[node.opset() < 11 ? 1 : 2], "scales");
  const auto scales = placed(std::vector<double>(x.ndim(), 1), axes, given.to_vector<double>());
  if (crops) return crop_and_resize(node, axes, nn::resize(x, {}, scales, {}).shape(), sampling);
  if (node.opset() < 11 && sampling.filter == Sampling::Filter::nearest)
    return old_nearest(x, scales, sampling);
  return nn::resize(x, {}, scales, sampling);
}

Tensor center_crop_pad(Node& node) {
  const Tensor& x = node[0];
  const Shape shape =
      placed(x.shape(), node.integers("axes", row_major_order(x.ndim())), node.sizes(1));
  std::vector<PadWidth> widths;
  for (size_t axis = 0; axis < x.ndim(); ++axis) {
    const Size growth = shape[axis] - x.shape()[axis];
    const Size before = larger(growth, 0) / 2 - larger(-growth, 0) / 2;
    widths.push_back({before, growth - before});
  }
  return pad(x, widths);
}

}  // namespace

void add_resampling_ops(OpTable& table) {
  table["Pad"] = pad_op;
  table["Resize"] = resize;
  table["Upsample"] = resize;
  table["CenterCropPad"] = center_crop_pad;
}

}  // namespace plait::onnx

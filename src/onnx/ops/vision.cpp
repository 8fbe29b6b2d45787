// Boxes, regions and sampling grids.
#include <plait/sorting.h>

#include <algorithm>
#include <cmath>

#include "onnx/node.h"

namespace plait::onnx {
namespace {

/// Each class of each image is one group of a single suppression.
Tensor non_max_suppression(Node& node) {
  const Tensor& scores = node[1];
  detail::require(scores.ndim() == 3 && node[0].ndim() == 3,
                  {"nms", "boxes and scores with three axes", &node[0].shape(), &scores.shape()});
  const Tensor one = node[0](ellipsis, slice(0, 2));
  const Tensor other = node[0](ellipsis, slice(2, 4));
  const Tensor boxes = node.flag("center_point_box")
                           ? nn::box_convert(node[0], nn::BoxFormat::cxcywh, nn::BoxFormat::xyxy)
                           : concat({minimum(one, other), maximum(one, other)}, -1);
  const Tensor most = node.has_input(2) ? reshape(node[2], {}) : asarray(0);
  const double overlap = node.has_input(3) ? node.known(node[3], "threshold").item<double>() : 0;
  const Tensor candidates =
      argwhere(node.has_input(4) ? scores > reshape(node[4], {}) : ~isnan(scores));
  const Tensor image = select(candidates, 1, 0);
  const Tensor label = select(candidates, 1, 1);
  const Tensor box = select(candidates, 1, 2);
  const Tensor groups = image * scores.shape(1) + label;
  Tensor kept = nn::batched_nms(boxes(image, box), scores(image, label, box), groups, overlap);
  kept = take(kept, argsort(take(groups, kept)));
  const Tensor kept_groups = take(groups, kept);
  const Tensor place_in_group = arange(kept.size()) - searchsorted(kept_groups, kept_groups);
  return take(candidates, masked_select(kept, place_in_group < most), 0);
}

/// The greatest of the weighted corners of any sample, which is what the op means by "max".
Tensor roi_align_maxima(const Tensor& x, const Tensor& regions, const Shape& bins,
                        const nn::RoiOptions& options) {
  if (options.sampling_ratio <= 0)
    fail(ErrorKind::unsupported, "the mode \"max\" needs a sampling_ratio");
  // Each is [regions, bins, both corners of each sample].
  const auto taps = [&](int64_t axis) {
    const Tensor low = select(regions, 1, 2 - axis) * options.spatial_scale;
    const Tensor extent = select(regions, 1, 4 - axis) * options.spatial_scale - low;
    const Size samples = bins[axis] * options.sampling_ratio;
    const Tensor step = expand_dims(options.aligned ? extent : maximum(extent, 1), 1) / samples;
    const Tensor points = expand_dims(expand_dims(low, 1) - (options.aligned ? 0.5 : 0) +
                                          (arange(samples, x.dtype()) + 0.5) * step,
                                      2);
    const Size last = x.shape(axis + 2) - 1;
    const Tensor inside = clip(points, 0, last);
    const Tensor pixels = floor(inside) + arange(2, x.dtype());
    const Shape shape = {regions.shape(0), bins[axis], 2 * options.sampling_ratio};
    return std::array{
        reshape(astype(minimum(pixels, last), int64), shape),
        reshape(where((points >= -1) & (points <= last + 1), 1 - abs(inside - pixels), 0), shape)};
  };
  const auto [rows, row_weights] = taps(0);
  const auto [columns, column_weights] = taps(1);
  const Tensor images = expand_dims(astype(select(regions, 1, 0), int64), {1, 2, 3, 4});
  const Tensor corners =
      x(images, slice(), expand_dims(rows, {3, 4}), expand_dims(columns, {1, 2}));
  const Tensor weights =
      expand_dims(row_weights, {3, 4, 5}) * expand_dims(column_weights, {1, 2, 5});
  return moveaxis(max(corners * weights, {2, 4}), -1, 1);
}

Tensor roi_align_op(Node& node) {
  const Tensor regions =
      concat({expand_dims(astype(node[2], widened(node[1]).dtype()), 1), widened(node[1])}, 1);
  const Shape bins = {node.integer("output_height", 1), node.integer("output_width", 1)};
  const bool aligned =
      node.choice("coordinate_transformation_mode", {"half_pixel", "output_half_pixel"}) == 0 &&
      node.opset() >= 16;
  const nn::RoiOptions options{node.real("spatial_scale", 1), node.integer("sampling_ratio", 0),
                               aligned};
  if (node.choice("mode", {"avg", "max"}) == 0)
    return nn::roi_align(node[0], regions, bins, options);
  return astype(roi_align_maxima(widened(node[0]), regions, bins, options), node[0].dtype());
}

Tensor max_roi_pool(Node& node) {
  const Tensor& x = node[0];
  const Ints bins = node.integers("pooled_shape");
  detail::require(bins.size() == 2 && x.ndim() == 4,
                  {"roi_pool", "images, and two pooled sizes", &x.shape()});
  const double scale = node.real("spatial_scale", 1);
  const auto pool_one = [&](const std::vector<Tensor>& given) {
    const Tensor scaled = widened(given[0]) * scale;
    const Tensor corners = trunc(scaled + copysign(0.5, scaled));
    Tensor part = select(x, 0, astype(given[0](0), int64));
    for (const int64_t axis : {1, 0}) {
      const Tensor step = maximum(corners(4 - axis) - corners(2 - axis) + 1, 1) / bins[axis];
      const Tensor bin = expand_dims(arange(bins[axis], corners.dtype()), 1);
      const Tensor pixels = arange(part.shape(-1)) - corners(2 - axis);
      const Tensor inside = (pixels >= floor(bin * step)) & (pixels < ceil((bin + 1) * step));
      part = matrix_transpose(max(where(inside, expand_dims(part, -2), -HUGE_VAL), -1));
    }
    return detail::to_named_tensors(where(part == -HUGE_VAL, 0, part));
  };
  return scan(TensorFunction(pool_one), std::vector<Tensor>(), std::vector{node[1]})[0];
}

Tensor grid_sample_op(Node& node) {
  const size_t mode =
      node.choice("mode", {"linear", "nearest", "cubic", "bilinear", "", "bicubic"});
  const auto padding =
      static_cast<nn::GridPadding>(node.choice("padding_mode", {"zeros", "border", "reflection"}));
  const auto sample = [&](const Tensor& x, const Tensor& grid) {
    return nn::grid_sample(x, grid, static_cast<nn::GridMode>(mode % 3), padding,
                           node.flag("align_corners"));
  };
  if (node[0].ndim() != 3) return sample(node[0], node[1]);
  return squeeze(sample(expand_dims(node[0], 2), expand_dims(nn::pad(node[1], {0, 1}), 1)), 2);
}

Tensor affine_grid(Node& node) {
  Shape shape = node.sizes(1);
  detail::require(shape.size() > 2, {"affine_grid", "a size with spatial axes", &shape});
  for (Size& size : shape) size = larger(size, 0);
  const bool align_corners = node.flag("align_corners");
  const Tensor theta = widened(node[0]);
  std::vector<Tensor> lines;
  for (const Size size : shape.part(2, shape.size())) {
    const Tensor places = arange(size, theta.dtype());
    lines.push_back(align_corners ? places * 2 / larger(size - 1, 1) - 1
                                  : (places * 2 + 1) / size - 1);
  }
  std::vector<Tensor> points = meshgrid(lines, Indexing::ij);
  std::ranges::reverse(points);
  points.push_back(ones_like(points[0]));
  shape.erase(1);
  shape.push_back(lines.size());
  return astype(reshape(matmul(flatten(stack(points, -1), 0, -2), matrix_transpose(theta)), shape),
                node[0].dtype());
}

Tensor col2im(Node& node) {
  const Tensor& x = node[0];
  Shape image = node.sizes(1);
  const Ints block = node.known(node[2], "block shape").to_vector<int64_t>();
  const size_t axes = block.size();
  const Ints strides = node.integers("strides", Ints(axes, 1));
  const Ints dilations = node.integers("dilations", Ints(axes, 1));
  const Ints pads = node.integers("pads", Ints(2 * axes, 0));
  detail::require(
      image.size() == axes && strides.size() == axes && dilations.size() == axes &&
          pads.size() == 2 * axes && x.ndim() == 3,
      {"col2im", "three axes, and a size, a stride, a dilation and pads for each spatial one",
       &x.shape()});
  // The place in the padded image of each [tap, window].
  Tensor places = zeros({1, 1}, int64);
  std::vector<PadWidth> margins(2);
  for (size_t i = 0; i < axes; ++i) {
    image[i] = larger(image[i], 0) + pads[i] + pads[axes + i];
    const Size windows = (image[i] - (Size(block[i]) - 1) * dilations[i] - 1) / strides[i] + 1;
    const Tensor along =
        expand_dims(arange(block[i]) * dilations[i], {1, 2}) + arange(windows) * strides[i];
    places = flatten(flatten(expand_dims(places, {1, 3}) * image[i] + along, 2), 0, 1);
    margins.push_back({-pads[i], -pads[axes + i]});
  }
  Shape shape = {x.shape(0), x.shape(1) / element_count(block)};
  const Tensor columns = reshape(x, {shape[0], shape[1], places.size()});
  const Tensor sums = index_add(zeros({shape[0], shape[1], element_count(image)}, x.dtype()), 2,
                                flatten(places), columns);
  shape.append(image);
  return pad(reshape(sums, shape), margins);
}

/// Each tap is sampled where its offset says, and then the taps are summed as by a convolution.
Tensor deform_conv(Node& node) {
  // A grid runs from -1 to 1, where float32 would lose the offsets' last digits.
  const Tensor x = astype(node[0], float64);
  const Window window = read_window(node, node[1]);
  if (x.ndim() != 4) fail(ErrorKind::unsupported, "only two spatial axes are supported");
  const Shape result = detail::windowed_shape("conv", x.shape(), window);
  const Size groups = node.integer("offset_group", 1);
  const Size planes = x.shape(0) * groups;
  const Size taps = element_count(window.size);
  const Size pixels = result[2] * result[3];
  const Tensor offsets = reshape(astype(node[2], float64),
                                 {planes, window.size[0], window.size[1], 2, result[2], result[3]});
  std::vector<Tensor> coordinates;
  for (const int64_t axis : {1, 0}) {
    const Tensor tap = arange(window.size[axis]) * window.dilation[axis] - window.pad_before[axis];
    const Tensor origin = arange(result[axis + 2]) * window.stride[axis];
    const Tensor plain = axis == 0 ? expand_dims(tap, {1, 2, 3}) + expand_dims(origin, 1)
                                   : expand_dims(tap, {1, 2}) + origin;
    coordinates.push_back(((select(offsets, 3, axis) + plain) * 2 + 1) / x.shape(axis + 2) - 1);
  }
  Tensor samples =
      astype(nn::grid_sample(reshape(x, {planes, x.shape(1) / groups, x.shape(2), x.shape(3)}),
                             reshape(stack(coordinates, -1), {planes, taps, pixels, 2})),
             node[0].dtype());
  if (node.has_input(4)) samples = samples * reshape(node[4], {planes, 1, taps, pixels});
  const Tensor columns = reshape(samples, {x.shape(0), x.shape(1) * taps, result[2], result[3]});
  return astype(nn::conv2d(columns, expand_dims(flatten(node[1], 1), {2, 3}), node.optional(3), 1,
                           0, 1, node.integer("group", 1)),
                node[0].dtype());
}

}  // namespace

void add_vision_ops(OpTable& table) {
  table["NonMaxSuppression"] = non_max_suppression;
  table["RoiAlign"] = roi_align_op;
  table["MaxRoiPool"] = max_roi_pool;
  table["GridSample"] = grid_sample_op;
  table["AffineGrid"] = affine_grid;
  table["Col2Im"] = col2im;
  table["DeformConv"] = deform_conv;
}

}  // namespace plait::onnx

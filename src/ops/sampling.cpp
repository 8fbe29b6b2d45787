// Sampling images at points that are data.
#include <plait/creation.h>
#include <plait/nn.h>
#include <plait/operators.h>

#include "ops/taps.h"

namespace plait::nn {
namespace {

using ir::Expr;

/// The taps along one axis of `size` pixels, for coordinates [batch, points] from -1 to 1.
Taps grid_taps(const Tensor& coordinates, Size size, GridMode mode, GridPadding padding,
               bool align_corners) {
  const DType dtype = coordinates.dtype();
  const size_t key = ((static_cast<size_t>(mode) * 3 + static_cast<size_t>(padding)) * 2 +
                      (align_corners ? 1 : 0)) *
                         2 +
                     (dtype == float64 ? 1 : 0);
  const ir::ProgramRef& program = cached_program<36>(key, [&](ir::Builder& builder) {
    const Expr last = builder.load(1, dtype);
    const Expr span = align_corners ? last : last + 1;
    const double edge = align_corners ? 0 : -0.5;
    const auto clipped = [&](Expr x) { return minimum(maximum(x, 0), last); };
    const auto folded = [&](Expr x) {
      if (padding == GridPadding::reflection) {
        const Expr period = maximum(2 * span, 1);
        const Expr phase = x - edge - floor((x - edge) / period) * period;
        x = minimum(phase, period - phase) + edge;
      }
      return padding == GridPadding::zeros ? x : clipped(x);
    };
    const Expr point = (builder.load(0, dtype) + 1) * (span * 0.5) + edge;
    Expr pixel = round(folded(point));
    Expr weight = point.like(1);
    if (mode == GridMode::bilinear) {
      pixel = floor(folded(point)) + builder.load(2, dtype);
      weight = linear_weight(folded(point) - pixel);
    } else if (mode == GridMode::bicubic) {
      pixel = floor(point) + (builder.load(2, dtype) - 1);
      weight = cubic_weight(point - pixel, -0.75);
      pixel = folded(pixel);
    }
    return builder.finish("grid_sample",
                          {{cast(clipped(pixel), int64)},
                           {where(equal(pixel, clipped(pixel)), weight, weight.like(0))}});
  });
  const Tensor last = asarray(size - 1, dtype);
  const int count = mode == GridMode::nearest ? 1 : mode == GridMode::bilinear ? 2 : 4;
  const Tensor offsets = along_axis(beside(coordinates, arange(count, dtype)), 2);
  return Taps::from(program, {&coordinates, &last, &offsets});
}

/// The taps [taps, boxes, bins] along one axis of `size` pixels, for boxes from `low` to `high`.
Taps bin_taps(const Tensor& low, const Tensor& high, Size bins, Size size,
              const RoiOptions& options) {
  const DType dtype = low.dtype();
  const Tensor start = expand_dims(low * options.spatial_scale - (options.aligned ? 0.5 : 0), 1);
  const Tensor extent = expand_dims((high - low) * options.spatial_scale, 1);
  const Tensor bin = (options.aligned ? extent : maximum(extent, 1)) / bins;
  const Tensor origins = start + beside(low, arange(bins, dtype)) * bin;
  const bool adapts = options.sampling_ratio <= 0;
  const Tensor samples = adapts ? ceil(bin) : asarray(options.sampling_ratio, dtype);
  const Tensor step = bin / samples;
  Tensor first = asarray(0, dtype);
  Size most = options.sampling_ratio;
  if (adapts) {
    // Several samples are over half a pixel apart, which bounds how many fall in the image.
    first = where(samples > 1, maximum(floor((-1 - origins) / step - 0.5), 0), 0);
    const Tensor counts = concat({flatten(astype(samples, int64)), ones({1}, int64)});
    most = larger(to_sizes(minimum(max(counts), 2 * size + 6))[0], 0);
  }
  const ir::ProgramRef& program = cached_program(dtype, [&](ir::Builder& builder) {
    const Expr count = builder.load(2, dtype);
    const Expr sample = builder.load(3, dtype);
    const Expr last = builder.load(5, dtype);
    const Expr point = builder.load(0, dtype) + (sample + 0.5) * builder.load(1, dtype);
    const Expr inside = minimum(maximum(point, 0), last);
    const Expr pixel = floor(inside) + builder.load(4, dtype);
    const Expr counts = (sample < count) & (-1 <= point) & (point <= last + 1);
    return builder.finish("roi_align",
                          {{cast(minimum(pixel, last), int64)},
                           {where(counts, linear_weight(inside - pixel) / count, point.like(0))}});
  });
  const Tensor sample = first + along_axis(beside(low, arange(most, dtype)), 3);
  const Tensor offsets = along_axis(beside(low, arange(2, dtype)), 2);
  const Tensor last = asarray(size - 1, dtype);
  const Taps taps = Taps::from(program, {&origins, &step, &samples, &sample, &offsets, &last});
  return {flatten(taps.positions, 0, 1), flatten(taps.weights, 0, 1)};
}

DType sampling_type(const char* op, const Tensor& input) {
  require_kind(op, input.dtype(), floats);
  for (const Size size : input.shape().part(2, input.ndim())) {
    detail::require_at_least(size, 1, {op, "an input with no empty spatial axis", &input.shape()});
  }
  return kernels::register_type(input.dtype());
}

}  // namespace

Tensor grid_sample(const Tensor& input, const Tensor& grid, GridMode mode, GridPadding padding_mode,
                   bool align_corners) {
  const char* op = "grid_sample";
  require_rank(op, "input", input, 4, mode == GridMode::bicubic ? 4 : 5);
  require_rank(op, "grid", grid, input.ndim(), input.ndim());
  require_kind(op, grid.dtype(), floats);
  const int64_t axes = std::ssize(input.shape()) - 2;
  detail::require_equal(
      {grid.shape(0), grid.shape(-1)}, {input.shape(0), axes},
      {op, "a grid with the input's batch size, and a coordinate for each spatial axis",
       &grid.shape(), &input.shape()});
  const DType wide = sampling_type(op, input);
  const Tensor points = flatten(astype(grid, wide), 1, axes);
  Taps taps;
  for (int64_t axis = 0; axis < axes; ++axis) {
    const Size size = input.shape(axis + 2);
    const Taps own =
        grid_taps(select(points, 2, axes - 1 - axis), size, mode, padding_mode, align_corners);
    taps = axis == 0 ? own : taps.crossed(own, size);
  }
  Shape shape = input.shape().part(0, 2);
  shape.append(grid.shape().part(1, grid.ndim() - 1));
  const Tensor planes = flatten(astype(input, wide), 2);
  // With enough channels, a tap moves them all as one row.
  constexpr int64_t many_channels = 8;
  if (shape[1].is_number() && shape[1] < many_channels) {
    return astype(reshape(blend(expand_dims(planes, 2), taps.expanded(2)), shape), input.dtype());
  }
  const Tensor pixels = matrix_transpose(ascontiguousarray(matrix_transpose(planes)));
  const Tensor sampled = blend(expand_dims(pixels, 1), taps.expanded(3));
  return astype(reshape(ascontiguousarray(matrix_transpose(sampled)), shape), input.dtype());
}

Tensor roi_align(const Tensor& input, const Tensor& boxes, const Sizes& output_size,
                 const RoiOptions& options) {
  const char* op = "roi_align";
  require_rank(op, "input", input, 4, 4);
  require_rank(op, "boxes", boxes, 2, 2);
  require_kind(op, boxes.dtype(), reals);
  detail::require_equal(boxes.shape(1), 5,
                        {op, "boxes with an image's index and four coordinates", &boxes.shape()});
  const Shape& bins = output_size.sizes;
  const detail::Why why{op, "one or two output sizes above zero", &bins};
  detail::require(bins.size() == 1 || bins.size() == 2, why);
  detail::require_at_least(smaller(bins[0], bins.back()), 1, why);
  const DType wide = sampling_type(op, input);
  const Size height = input.shape(2);
  const Size width = input.shape(3);
  const std::vector<Tensor> parts = unstack(narrow(astype(boxes, wide), 1, 0, 5), 1);
  Taps rows = bin_taps(parts[2], parts[4], bins[0], height, options);
  const Tensor starts =
      take(beside(input, arange(input.shape(0))) * height, astype(parts[0], int64));
  rows.positions = rows.positions + expand_dims(starts, 1);
  const Taps columns = bin_taps(parts[1], parts[3], bins.back(), width, options);
  const Tensor pixels = flatten(ascontiguousarray(moveaxis(astype(input, wide), 1, -1)), 0, 2);
  const Tensor pooled = blend(matrix_transpose(pixels),
                              rows.expanded({3, 4}).crossed(columns.expanded({2, 4}), width));
  return astype(ascontiguousarray(moveaxis(pooled, -1, 1)), input.dtype());
}

Tensor roi_align(const Tensor& input, const std::vector<Tensor>& boxes, const Sizes& output_size,
                 const RoiOptions& options) {
  std::vector<Tensor> rows = {beside(input, zeros({0, 5}))};
  for (size_t image = 0; image < boxes.size(); ++image) {
    require_rank("roi_align", "each image's boxes", boxes[image], 2, 2);
    detail::require_equal(boxes[image].shape(1), 4,
                          {"roi_align", "boxes with four coordinates", &boxes[image].shape()});
    rows.push_back(
        concat({beside(input, full({boxes[image].shape(0), 1}, image, float32)), boxes[image]}, 1));
  }
  return roi_align(input, concat(rows), output_size, options);
}

}  // namespace plait::nn

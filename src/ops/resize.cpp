// Changing an image's resolution.
#include <plait/creation.h>
#include <plait/nn.h>
#include <plait/operators.h>

#include <cmath>

#include "base/fail.h"
#include "ops/taps.h"

namespace plait::nn {
namespace {

/// floor(size * scale). In single precision, a scale such as 0.7f gives the size that was meant.
Size scaled_size(Size size, double scale) {
  if (!(scale > 0 && scale < 0x1p31))
    fail(ErrorKind::value, "resize: expected scales above zero, but got {}", scale);
  constexpr int64_t fine = 1 << 10;
  if (const double steps = scale * fine; steps == std::floor(steps))
    return size * static_cast<int64_t>(steps) / fine;
  const DType precision = static_cast<float>(scale) == scale ? float32 : float64;
  const Size result = to_sizes(astype(asarray(size, precision) * scale, int64))[0];
  return larger(result, 0);
}

Sampling torch_sampling(const InterpolateOptions& options) {
  using enum Sampling::Coordinates;
  using enum Sampling::Filter;
  if (options.mode == Mode::nearest) return {nearest, asymmetric, Sampling::Rounding::floor};
  if (options.mode == Mode::nearest_exact)
    return {nearest, half_pixel, Sampling::Rounding::round_prefer_ceil};
  return {options.mode == Mode::bicubic ? cubic : linear,
          options.align_corners ? align_corners : half_pixel};
}

/// Equal weights over the windows that cut `from` elements into `to` parts.
Taps area_taps(Size from, Size to, DType dtype) {
  const Size parts = larger(to, 1);
  const Size longest = (from + parts - 1) / parts + smaller(from % parts, 1);
  const ir::ProgramRef& program = cached_program(dtype, [&](ir::Builder& builder) {
    const ir::Expr size = builder.load(2, int64);
    const ir::Expr windows = builder.load(3, int64);
    const ir::Expr edge = builder.load(0, int64) * size;
    const ir::Expr first = compute(Opcode::floor_divide, edge, windows);
    const ir::Expr end = compute(Opcode::floor_divide, edge + (size + windows - 1), windows);
    const ir::Expr pixel = first + builder.load(1, int64);
    const ir::Expr weight = 1 / cast(end - first, dtype);
    return builder.finish(
        "area", {{minimum(pixel, size - 1)}, {where(pixel < end, weight, weight.like(0))}});
  });
  const Tensor places = arange(to);
  const Tensor tap = expand_dims(arange(longest), 1);
  const Tensor size = asarray(from);
  const Tensor windows = asarray(parts);
  return Taps::from(program, {&places, &tap, &size, &windows});
}

/// A filter that is stretched by as much as the axis shrinks. `scale` is 0 for `to / from`.
Taps stretched_taps(Size from, Size to, double scale, const InterpolateOptions& options,
                    DType dtype) {
  const bool is_cubic = options.mode == Mode::bicubic;
  const ir::ProgramRef& program = cached_program<2>(is_cubic ? 1 : 0, [&](ir::Builder& builder) {
    const ir::Expr step = builder.load(2, float64);
    const ir::Expr last = builder.load(3, float64);
    const ir::Expr stretch = maximum(step, 1);
    const ir::Expr centre = (builder.load(0, float64) + 0.5) * step;
    const ir::Expr pixel =
        maximum(floor(centre - stretch * (is_cubic ? 2 : 1) + 0.5), 0) + builder.load(1, float64);
    const ir::Expr distance = (pixel + 0.5 - centre) / stretch;
    const ir::Expr weight = is_cubic ? cubic_weight(distance, -0.5) : linear_weight(distance);
    return builder.finish("interpolate", {{cast(minimum(pixel, last), int64)},
                                          {where(pixel <= last, weight, weight.like(0))}});
  });
  const int64_t inset = options.align_corners ? 1 : 0;
  const Size span = (from - inset) * smaller(larger(to - inset, 0), 1);
  const Size parts = larger(to - inset, 1);
  const int64_t width = is_cubic ? 4 : 2;
  const Tensor places = arange(to, float64);
  const Tensor tap = expand_dims(
      arange(smaller(larger((width * span + parts - 1) / parts, width) + 1, from), float64), 1);
  const Tensor step =
      scale > 0 && inset == 0 ? asarray(1 / scale, float64) : asarray(span, float64) / parts;
  const Tensor last = asarray(from - 1, float64);
  const Taps taps = Taps::from(program, {&places, &tap, &step, &last});
  return {taps.positions, astype(taps.weights / sum(taps.weights, 0), dtype)};
}

/// Resizes each axis in turn, by the taps that `taps_for(axis, type)` gives.
template <class TapsFor>
Tensor filtered(const char* op, const Tensor& input, const Shape& shape, TapsFor taps_for) {
  require_kind(op, input.dtype(), reals);
  detail::require_valid(op, shape);
  const DType wide = kernels::register_type(floating(input.dtype()));
  Tensor x = astype(input, wide);
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (same(x.shape()[axis], shape[axis])) continue;
    detail::require_at_least(x.shape()[axis], 1,
                             {op, "no empty axis among those that it fills", &input.shape()});
    const Taps taps = taps_for(axis, wide);
    x = blend_along(x, axis, {beside(x, taps.positions), beside(x, taps.weights)});
  }
  return same(input.shape(), shape)
             ? copy(input)
             : astype(is_integer(input.dtype()) ? round(x) : x, input.dtype());
}

Tensor area_means(const char* op, const Tensor& input, const Shape& shape) {
  return filtered(op, input, shape, [&](size_t axis, DType dtype) {
    return area_taps(input.shape()[axis], shape[axis], dtype);
  });
}

/// Splits the last three axes of `input` into `parts`, reorders those, and merges them as `merged`.
Tensor rearranged(const Tensor& input, const Shape& parts, const Ints& order, const Shape& merged) {
  const size_t leading = input.ndim() - 3;
  Shape split = input.shape().part(0, leading);
  Shape result = split;
  split.append(parts);
  result.append(merged);
  Ints all = row_major_order(leading);
  for (const int64_t axis : order) all.push_back(axis + static_cast<int64_t>(leading));
  return reshape(permute_dims(reshape(input, split), all), result);
}

}  // namespace

Tensor resize(const Tensor& input, const Shape& shape, const std::vector<double>& scales,
              const Sampling& sampling) {
  require_defined("resize", input);
  const auto fits = [&](size_t entries) { return entries == 0 || entries == input.ndim(); };
  if (!fits(shape.size()) || !fits(scales.size()) || shape.size() + scales.size() < input.ndim()) {
    fail(ErrorKind::value,
         "resize: expected a size or a scale for each axis of {}, but got {} and {}", input.shape(),
         shape.size(), scales.size());
  }
  ir::Tile tile{nullptr, shape};
  for (size_t axis = 0; axis < input.ndim(); ++axis) {
    const Size from = input.shape()[axis];
    const double scale = scales.empty() ? 0 : scales[axis];
    const Size scaled = scales.empty() ? from : scaled_size(from, scale);
    if (shape.empty()) tile.domain.push_back(scaled);
    const bool crops =
        axis + 1 == input.ndim() && (sampling.crop_start != 0 || sampling.crop_end != 1);
    if (same(from, tile.domain[axis]) && (scale == 0 || scale == 1) && !crops) continue;
    detail::require_at_least(from, smaller(tile.domain[axis], 1),
                             {"resize", "no empty axis among those that it fills", &input.shape()});
    tile.maps.push_back({0, axis, from, tile.domain[axis], ir::AxisMap::Resize{sampling, scale}});
  }
  detail::require_valid("resize", tile.domain);

  const DType dtype = input.dtype();
  const bool blends = sampling.filter != Sampling::Filter::nearest && !tile.maps.empty();
  const size_t key = 2 * static_cast<size_t>(dtype) + (blends ? 1 : 0);
  tile.program = cached_program<2 * dtype_count>(key, [&](ir::Builder& builder) {
    const bool needs_double = dtype == float64 || (is_integer(dtype) && itemsize(dtype) >= 4);
    ir::Expr value = builder.load(0, !blends ? dtype : needs_double ? float64 : float32);
    if (blends && !is_floating(dtype)) value = compute(Opcode::round, value);
    return builder.finish("resize", cast(value, dtype));
  });
  return apply(tile, {&input});
}

Tensor interpolate(const Tensor& input, const InterpolateOptions& options) {
  const Mode mode = options.mode;
  const size_t fixed = mode == Mode::linear      ? 3
                       : mode == Mode::trilinear ? 5
                       : mode >= Mode::bilinear  ? 4
                                                 : 0;
  require_rank("interpolate", "input", input, fixed != 0 ? fixed : 3, fixed != 0 ? fixed : 5);
  const size_t spatial = input.ndim() - 2;
  const size_t given = options.size.size() + options.scale_factor.size();
  if (options.size.empty() == options.scale_factor.empty() || (given != 1 && given != spatial)) {
    fail(ErrorKind::value,
         "interpolate: expected either size or scale_factor, with 1 or {} entries", spatial);
  }
  Shape shape;
  std::vector<double> scales;
  if (options.size.empty()) {
    scales = {1, 1};
    for (size_t i = 0; i < spatial; ++i) scales.push_back(options.scale_factor[i % given]);
  } else {
    shape = input.shape().part(0, 2);
    for (size_t i = 0; i < spatial; ++i) shape.push_back(options.size[i % given]);
  }
  detail::require(!options.align_corners || mode >= Mode::linear,
                  {"interpolate", "no align_corners with a nearest or area mode"});
  detail::require(!options.antialias || mode == Mode::bilinear || mode == Mode::bicubic,
                  {"interpolate", "antialias only with a bilinear or bicubic mode"});
  if (mode != Mode::area && !options.antialias && !options.recompute_scale_factor) {
    return resize(input, shape, scales, torch_sampling(options));
  }
  for (size_t axis = 0; axis < scales.size(); ++axis)
    shape.push_back(scaled_size(input.shape()[axis], scales[axis]));
  if (mode == Mode::area)
    return spatial == 2 ? adaptive_avg_pool2d(input, shape.part(2, 4))
                        : area_means("interpolate", input, shape);
  if (!options.antialias) return resize(input, shape, {}, torch_sampling(options));
  return filtered("interpolate", input, shape, [&](size_t axis, DType dtype) {
    const double scale = scales.empty() || options.recompute_scale_factor ? 0 : scales[axis];
    return stretched_taps(input.shape()[axis], shape[axis], scale, options, dtype);
  });
}

Tensor adaptive_avg_pool2d(const Tensor& input, const Sizes& output_size) {
  const char* op = "adaptive_avg_pool2d";
  require_rank(op, "input", input, 3, 4);
  const Shape& sizes = output_size.sizes;
  detail::require(sizes.size() == 1 || sizes.size() == 2, {op, "one or two output sizes", &sizes});
  Shape shape = input.shape().part(0, input.ndim() - 2);
  shape.append(Shape{sizes[0], sizes.back()});
  if (!is_floating(input.dtype())) return area_means(op, input, shape);
  if (sizes[0].is(1) && sizes.back().is(1)) return mean(input, {-2, -1}, true);
  Ints window;
  for (size_t axis = input.ndim() - 2; axis < input.ndim(); ++axis) {
    const Size from = input.shape()[axis];
    const Size to = shape[axis];
    if (!from.is_number() || !to.is_number() || to <= 0 || from < to || from % to != 0)
      return area_means(op, input, shape);
    window.push_back(from / to);
  }
  return avg_pool2d(input, window);
}

Tensor pixel_shuffle(const Tensor& input, int64_t upscale_factor) {
  require_rank("pixel_shuffle", "input", input, 3);
  const Size factor = upscale_factor;
  const detail::Why why{"pixel_shuffle", "channels that divide by the square of a positive factor",
                        &input.shape()};
  detail::require(factor > 0, why);
  detail::require_equal(input.shape(-3) % (factor * factor), 0, why);
  const Size channels = input.shape(-3) / (factor * factor);
  return rearranged(input, {channels, factor, factor, input.shape(-2), input.shape(-1)},
                    {0, 3, 1, 4, 2},
                    {channels, input.shape(-2) * factor, input.shape(-1) * factor});
}

Tensor pixel_unshuffle(const Tensor& input, int64_t downscale_factor) {
  require_rank("pixel_unshuffle", "input", input, 3);
  const Size factor = downscale_factor;
  const detail::Why why{"pixel_unshuffle", "a height and a width that divide by a positive factor",
                        &input.shape()};
  detail::require(factor > 0, why);
  detail::require_equal({input.shape(-2) % factor, input.shape(-1) % factor}, {0, 0}, why);
  const Size height = input.shape(-2) / factor;
  const Size width = input.shape(-1) / factor;
  return rearranged(input, {input.shape(-3), height, factor, width, factor}, {0, 2, 4, 1, 3},
                    {input.shape(-3) * factor * factor, height, width});
}

}  // namespace plait::nn

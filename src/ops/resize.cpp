// Changing an image's resolution.
#include <plait/creation.h>
#include <plait/nn.h>
#include <plait/operators.h>

#include <cmath>

#include "base/fail.h"
#include "ops/compose.h"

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
  const bool is_nearest = options.mode == Mode::nearest || options.mode == Mode::nearest_exact;
  detail::require(!is_nearest || !options.align_corners,
                  {"interpolate", "no align_corners with a nearest mode"});
  if (options.mode == Mode::nearest) return {nearest, asymmetric, Sampling::Rounding::floor};
  if (is_nearest) return {nearest, half_pixel, Sampling::Rounding::round_prefer_ceil};
  return {options.mode == Mode::bicubic ? cubic : linear,
          options.align_corners ? align_corners : half_pixel};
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
  if (shape.size() + scales.size() != input.ndim() || (!shape.empty() && !scales.empty())) {
    fail(ErrorKind::value,
         "resize: expected a size or else a scale for each axis of {}, but got {} and {}",
         input.shape(), shape.size(), scales.size());
  }
  ir::Tile tile{nullptr, shape};
  for (size_t axis = 0; axis < input.ndim(); ++axis) {
    const Size from = input.shape()[axis];
    const double scale = scales.empty() ? 0 : scales[axis];
    if (!scales.empty()) tile.domain.push_back(scaled_size(from, scale));
    if (scales.empty() ? same(from, shape[axis]) : scale == 1) continue;
    detail::require_at_least(from, smaller(tile.domain[axis], 1),
                             {"resize", "no empty axis among those that it fills", &input.shape()});
    tile.maps.push_back({0, axis, from, tile.domain[axis], ir::AxisMap::Resize{sampling, scale}});
  }
  detail::require_valid("resize", tile.domain);

  const DType dtype = input.dtype();
  const bool blends = sampling.filter != Sampling::Filter::nearest && !tile.maps.empty();
  const size_t key = 2 * static_cast<size_t>(dtype) + (blends ? 1 : 0);
  tile.program = cached_program<2 * all_dtypes.size()>(key, [&](ir::Builder& builder) {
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
  return resize(input, shape, scales, torch_sampling(options));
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

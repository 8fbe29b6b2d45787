#include "images.h"

#include <plait/plait.h>

#include <algorithm>
#include <cmath>

#include "text.h"

namespace plait::cli {
namespace {

/// How a tensor holds images.
struct ImageLayout {
  std::optional<Size> batch;
  bool channels_first = false;
  int channels = 0;
  Size height;
  Size width;
};

bool is_channel_count(Size size) { return size.is(1) || size.is(3) || size.is(4); }

/// Hugging Face's exporter leaves even "num_channels" open, for networks that take RGB.
Size with_channels_fixed(Size size) {
  const bool names_channels = to_string(size).contains("channel");
  return names_channels ? Size(3) : size;
}

/// `refusal` starts the message if the shape does not say where the channels are.
ImageLayout layout_of(const Shape& shape, const std::string& refusal) {
  if (shape.size() != 3 && shape.size() != 4) {
    fail("{}: expected channels, height and width, with or without a batch axis", refusal);
  }
  const std::size_t first = shape.size() - 3;
  const Size a = with_channels_fixed(shape[first]);
  const Size b = shape[first + 1];
  const Size c = with_channels_fixed(shape[first + 2]);
  if (is_channel_count(a) == is_channel_count(c)) {
    fail("{}: {} axis {} {} axis {} has a fixed size of 1, 3 or 4, so the channels are ambiguous",
         refusal, is_channel_count(a) ? "each of" : "neither", first,
         is_channel_count(a) ? "and" : "nor", first + 2);
  }
  const std::optional<Size> batch = first == 1 ? std::optional(shape[0]) : std::nullopt;
  if (is_channel_count(a)) return {batch, true, static_cast<int>(a), b, c};
  return {batch, false, static_cast<int>(c), a, b};
}

/// Resizes one axis of float [height, width, channels] with a triangle filter. The filter widens
/// when it shrinks, as in Pillow: `nn::interpolate` would skip most pixels of a photograph.
Tensor resize_axis(const Tensor& pixels, std::int64_t axis, std::int64_t size) {
  const std::int64_t old_size = pixels.shape(axis);
  if (old_size == size) return pixels;
  const double scale = static_cast<double>(old_size) / static_cast<double>(size);
  const double radius = std::max(scale, 1.0);
  const auto taps = static_cast<std::int64_t>(std::ceil(2 * radius)) + 1;

  const Tensor centres = (arange(size, float64).expand_dims(1) + 0.5) * scale - 0.5;
  const Tensor sources = ceil(centres - radius) + arange(taps, float64);
  const Tensor inside = clip(sources, 0, old_size - 1);
  Tensor weights = where(inside == sources, maximum(radius - abs(sources - centres), 0), 0);
  weights = (weights / weights.sum(1, true)).astype(float32);
  weights = weights.expand_dims(axis == 0 ? Axes{2, 3} : Axes(2));
  return (take(pixels, inside.astype(int64), axis) * weights).sum(axis + 1);
}

Tensor read_fitted(const std::string& path, const ImageLayout& layout,
                   std::vector<std::string>& notes) {
  Tensor pixels = image::read(path, layout.channels);
  const std::int64_t old_height = pixels.shape(0);
  const std::int64_t old_width = pixels.shape(1);
  const std::int64_t height = layout.height.is_number() ? layout.height : pixels.shape(0);
  const std::int64_t width = layout.width.is_number() ? layout.width : pixels.shape(1);
  if (height == old_height && width == old_width) return pixels;
  if (height == 0 || width == 0) fail("cannot resize {} to no pixels", quote(path));
  notes.push_back(fmt::format("resized {} from {}x{} to {}x{}", quote(path), old_width, old_height,
                              width, height));
  const Tensor resized = resize_axis(resize_axis(pixels.astype(float32), 0, height), 1, width);
  return round(resized).astype(uint8);
}

Tensor per_channel(const char* option, const std::vector<float>& values, int channels) {
  if (values.size() != 1 && std::ssize(values) != channels) {
    fail("{} has {} values, but the model takes {}", option, values.size(),
         counted(static_cast<std::size_t>(channels), "channel"));
  }
  if (!std::ranges::all_of(values, [](float value) { return std::isfinite(value); })) {
    fail("{} must be finite", option);
  }
  return asarray(values);
}

Tensor to_floats(const Tensor& pixels, DType dtype, const Normalization& normalization) {
  const auto& [mean, deviation] = normalization;
  const auto channels = static_cast<int>(pixels.shape(-1));
  if (std::ranges::count(deviation, 0.0F) > 0) fail("--std must not be zero");
  Tensor values = pixels.astype(result_type(dtype, float32)) / 255;
  if (!mean.empty()) values = values - per_channel("--mean", mean, channels);
  if (!deviation.empty()) values = values / per_channel("--std", deviation, channels);
  return values.astype(dtype);
}

}  // namespace

Tensor fit_images(const std::vector<std::string>& paths, const Spec& spec,
                  const Normalization& normalization, std::vector<std::string>& notes) {
  const std::string refusal =
      fmt::format("cannot fit {} as an image to input {}", quote(paths[0]), to_string(spec));
  const ImageLayout layout = layout_of(spec.shape, refusal);
  if (spec.dtype != uint8 && !is_floating(spec.dtype)) {
    fail("{}: expected uint8 or a float type", refusal);
  }
  if (spec.dtype == uint8 && normalization.is_given()) {
    fail("--mean and --std need a float input, but the model takes {}", to_string(spec));
  }
  const Size batch = layout.batch.value_or(1);
  if (batch.is_number() && batch != paths.size()) {
    fail("input {} takes {}, but got {}", to_string(spec),
         counted(static_cast<std::size_t>(batch), "image"), paths.size());
  }

  std::vector<Tensor> images;
  for (const std::string& path : paths) {
    images.push_back(read_fitted(path, layout, notes));
    if (same(images.back().shape(), images[0].shape())) continue;
    fail("the images of a batch must have one size, but {} is {} and {} is {}", quote(paths[0]),
         to_string(images[0].shape()), quote(path), to_string(images.back().shape()));
  }
  Tensor fitted = stack(images);
  if (spec.dtype != uint8) fitted = to_floats(fitted, spec.dtype, normalization);
  if (layout.channels_first) fitted = fitted.permute_dims({0, 3, 1, 2});
  return layout.batch ? fitted : fitted.squeeze(0);
}

Tensor to_pixels(const std::string& name, const Tensor& output) {
  const std::string refusal = fmt::format("cannot write output {} as an image",
                                          to_string(Spec{output.dtype(), output.shape(), name}));
  Tensor pixels = output;
  if (output.ndim() != 2) {
    const ImageLayout layout = layout_of(output.shape(), refusal);
    if (layout.batch.value_or(1) != 1) fail("{}: a file holds one image, not a batch", refusal);
    if (layout.batch) pixels = pixels.squeeze(0);
    if (layout.channels_first) pixels = pixels.permute_dims({1, 2, 0});
  }
  if (!is_integer(pixels.dtype())) return round(pixels.astype(float32) * 255).astype(uint8);
  if (pixels.dtype() != uint8 && any(pixels.astype(uint8) != pixels).item<bool>()) {
    fail("{}: it has integers outside 0 to 255", refusal);
  }
  return pixels.astype(uint8);
}

}  // namespace plait::cli

// Network functions, with the names, argument order and defaults of torch.nn.functional.
// Images are [batch, channels, height, width].
#pragma once

#include <plait/tensor.h>

namespace plait::nn {

// Activations

#define PLAIT_ACTIVATIONS(X) \
  X(relu) X(relu6) X(sigmoid) X(silu) X(mish) X(hardsigmoid) X(hardswish) X(softsign)

#define PLAIT_DECLARE(name) Tensor name(const Tensor& input);
PLAIT_ACTIVATIONS(PLAIT_DECLARE)
#undef PLAIT_DECLARE

enum class Approximate : std::uint8_t { none, tanh };

Tensor leaky_relu(const Tensor& input, double negative_slope = 0.01);
/// `weight` has one slope, or one for each channel.
Tensor prelu(const Tensor& input, const Tensor& weight);
Tensor elu(const Tensor& input, double alpha = 1.0);
Tensor gelu(const Tensor& input, Approximate approximate = Approximate::none);
Tensor softplus(const Tensor& input, double beta = 1.0, double threshold = 20.0);
Tensor softmax(const Tensor& input, std::int64_t axis = -1);
Tensor log_softmax(const Tensor& input, std::int64_t axis = -1);

// Normalisation

/// Normalises each channel by its stored statistics, as at inference.
Tensor batch_norm(const Tensor& input, const Tensor& running_mean, const Tensor& running_var,
                  const Tensor& weight = {}, const Tensor& bias = {}, double eps = 1e-5);
Tensor layer_norm(const Tensor& input, const Shape& normalized_shape, const Tensor& weight = {},
                  const Tensor& bias = {}, double eps = 1e-5);
Tensor group_norm(const Tensor& input, Size num_groups, const Tensor& weight = {},
                  const Tensor& bias = {}, double eps = 1e-5);

// Layers

/// `input @ weight.T + bias`.
Tensor linear(const Tensor& input, const Tensor& weight, const Tensor& bias = {});
/// The rows of `weight` at the indices in `input`.
Tensor embedding(const Tensor& input, const Tensor& weight);

/// One number for all the spatial axes, or one for each.
struct PerAxis : Ints {
  using Ints::Ints;
  PerAxis(const Ints& values) : Ints(values) {}
  template <std::integral T>
  PerAxis(T value) : Ints{static_cast<std::int64_t>(value)} {}
};

/// Zeros around a convolution's input: a number, one for each axis, or `Padding::same()`.
struct Padding : PerAxis {
  using PerAxis::PerAxis;
  /// As much as keeps the input's size.
  static Padding same() {
    Padding padding = 0;
    padding.keeps_size = true;
    return padding;
  }
  bool keeps_size = false;
};

// conv1d, conv2d and conv3d, and the pools likewise. An input may leave out its batch axis.
// A pool's stride is by default its kernel size.
#define PLAIT_WINDOWED_LAYERS(N)                                                        \
  Tensor conv##N##d(const Tensor& input, const Tensor& weight, const Tensor& bias = {}, \
                    const PerAxis& stride = 1, const Padding& padding = 0,              \
                    const PerAxis& dilation = 1, std::int64_t groups = 1);              \
  Tensor max_pool##N##d(const Tensor& input, const PerAxis& kernel_size,                \
                        const PerAxis& stride = {}, const PerAxis& padding = 0,         \
                        const PerAxis& dilation = 1, bool ceil_mode = false);           \
  Tensor avg_pool##N##d(const Tensor& input, const PerAxis& kernel_size,                \
                        const PerAxis& stride = {}, const PerAxis& padding = 0,         \
                        bool ceil_mode = false, bool count_include_pad = true);
PLAIT_WINDOWED_LAYERS(1)
PLAIT_WINDOWED_LAYERS(2)
PLAIT_WINDOWED_LAYERS(3)
#undef PLAIT_WINDOWED_LAYERS

// The general forms of those layers, for padding that differs between the two ends.
Tensor conv(const Tensor& input, const Tensor& weight, const Tensor& bias, const Window& window,
            std::int64_t groups = 1);
Tensor max_pool(const Tensor& input, const Window& window);
Tensor avg_pool(const Tensor& input, const Window& window, bool count_include_pad = true);

// Vision

enum class Mode : std::uint8_t { nearest, nearest_exact, linear, bilinear, trilinear, bicubic };

/// Give either `size` or `scale_factor`, with one entry or one for each spatial axis.
struct InterpolateOptions {
  Shape size = {};
  std::vector<double> scale_factor = {};
  Mode mode = Mode::nearest;
  bool align_corners = false;
};
Tensor interpolate(const Tensor& input, const InterpolateOptions& options);

/// The general form of `interpolate`, over any axes. Give either `shape` or `scales`, with an
/// entry for every axis. With `scales`, coordinates follow them and not the rounded sizes.
Tensor resize(const Tensor& input, const Shape& shape, const std::vector<double>& scales,
              const Sampling& sampling);

/// PyTorch's `pad`: before and after the last axis, then the one before it, and so on.
Tensor pad(const Tensor& input, const Shape& pad, PadMode mode = PadMode::constant,
           const Scalar& value = 0);
Tensor pixel_shuffle(const Tensor& input, std::int64_t upscale_factor);
Tensor pixel_unshuffle(const Tensor& input, std::int64_t downscale_factor);

}  // namespace plait::nn

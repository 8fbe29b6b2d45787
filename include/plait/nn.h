// Network functions, with the names, argument order and defaults of torch.nn.functional and
// torchvision.ops. Images are [batch, channels, height, width].
#pragma once

#include <plait/tensor.h>

namespace plait::nn {

// Activations

/// `max(x, 0)`.
Tensor relu(const Tensor& input);
/// `min(max(x, 0), 6)`.
Tensor relu6(const Tensor& input);
/// `x`, times `negative_slope` where it is negative.
Tensor leaky_relu(const Tensor& input, double negative_slope = 0.01);
/// `leaky_relu` with a `weight` of one slope, or one for each channel.
Tensor prelu(const Tensor& input, const Tensor& weight);
/// `x` where it is positive, else `alpha * (exp(x) - 1)`.
Tensor elu(const Tensor& input, double alpha = 1.0);
/// `x` where it is positive, else `alpha * (exp(x / alpha) - 1)`.
Tensor celu(const Tensor& input, double alpha = 1.0);
/// `1.0507 * elu(x, 1.6733)`, which keeps a mean of 0 and a variance of 1.
Tensor selu(const Tensor& input);

enum class Approximate : std::uint8_t { none, tanh };

/// `x` times the normal distribution function of `x`, or its approximation by `tanh`.
Tensor gelu(const Tensor& input, Approximate approximate = Approximate::none);
/// `x * sigmoid(x)`.
Tensor silu(const Tensor& input);
/// `x * tanh(softplus(x))`.
Tensor mish(const Tensor& input);
/// `1 / (1 + exp(-x))`.
Tensor sigmoid(const Tensor& input);
/// `relu6(x + 3) / 6`.
Tensor hardsigmoid(const Tensor& input);
/// `x * hardsigmoid(x)`.
Tensor hardswish(const Tensor& input);
/// `log(1 + exp(beta * x)) / beta`, or `x` where `beta * x` is above `threshold`.
Tensor softplus(const Tensor& input, double beta = 1.0, double threshold = 20.0);
/// `x / (1 + abs(x))`.
Tensor softsign(const Tensor& input);
/// `exp(x)` over its sum along an axis, with no overflow on the way.
Tensor softmax(const Tensor& input, std::int64_t axis = -1);
/// The logarithm of `softmax`, with no underflow on the way.
Tensor log_softmax(const Tensor& input, std::int64_t axis = -1);

// Normalisation

/// Normalises each channel by its stored statistics, as at inference.
Tensor batch_norm(const Tensor& input, const Tensor& running_mean, const Tensor& running_var,
                  const Tensor& weight = {}, const Tensor& bias = {}, double eps = 1e-5);
/// Normalises each channel of each sample by its own statistics, or else by the stored ones. Those
/// are never updated.
Tensor instance_norm(const Tensor& input, const Tensor& running_mean = {},
                     const Tensor& running_var = {}, const Tensor& weight = {},
                     const Tensor& bias = {}, bool use_input_stats = true, double eps = 1e-5);
/// Gives the last axes, which have `normalized_shape`, a mean of 0 and a variance of 1.
Tensor layer_norm(const Tensor& input, const Shape& normalized_shape, const Tensor& weight = {},
                  const Tensor& bias = {}, double eps = 1e-5);
/// Gives each group of a sample's channels a mean of 0 and a variance of 1.
Tensor group_norm(const Tensor& input, Size num_groups, const Tensor& weight = {},
                  const Tensor& bias = {}, double eps = 1e-5);
/// Divides the last axes by their root mean square. `eps` is by default the machine epsilon of
/// float32, or of float64 for that type.
Tensor rms_norm(const Tensor& input, const Shape& normalized_shape, const Tensor& weight = {},
                std::optional<double> eps = {});
/// `x / (k + alpha * m) ** beta`, where `m` is the mean square over `size` neighbouring channels.
Tensor local_response_norm(const Tensor& input, std::int64_t size, double alpha = 1e-4,
                           double beta = 0.75, double k = 1.0);
/// Divides by the `p`-norm along some axes, or by `eps` if that is larger.
Tensor normalize(const Tensor& input, double p = 2.0, const Axes& axis = 1, double eps = 1e-12);

// Layers

/// `input @ weight.T + bias`.
Tensor linear(const Tensor& input, const Tensor& weight, const Tensor& bias = {});
/// The rows of `weight` at the indices in `input`.
Tensor embedding(const Tensor& input, const Tensor& weight);

struct AttentionOptions {
  /// True where a query may see a key, or floats to add to the scores.
  Tensor attn_mask = {};
  /// Query `i` sees only the keys up to `i`.
  bool is_causal = false;
  /// By default, one over the root of the queries' last size.
  std::optional<double> scale = {};
  /// Each head of the keys and values, along axis -3, serves a run of the queries' heads.
  bool enable_gqa = false;
};

/// `softmax(query @ key.mT * scale + mask) @ value`. A query that may see no key gives zeros.
Tensor scaled_dot_product_attention(const Tensor& query, const Tensor& key, const Tensor& value,
                                    const AttentionOptions& options = {});

// Recurrent layers

struct RecurrentOptions {
  bool has_biases = true;
  std::int64_t num_layers = 1;
  bool bidirectional = false;
  /// The input and the output are [batch, steps, features], not [steps, batch, features].
  bool batch_first = false;
};

struct LstmResult {
  Tensor output;
  Tensor h_n;
  Tensor c_n;
};
struct GruResult {
  Tensor output;
  Tensor h_n;
};

/// Long short-term memory, as `torch.lstm`. `hx` is the first h and c, each [layers * directions,
/// batch, features], or nothing for zeros. `params` are those of torch.nn.LSTM in its order: for
/// each layer and direction weight_ih, weight_hh, bias_ih, bias_hh and, with a projection,
/// weight_hr. The gates are input, forget, cell and output.
LstmResult lstm(const Tensor& input, const std::vector<Tensor>& hx,
                const std::vector<Tensor>& params, const RecurrentOptions& options = {});
/// A gated recurrent unit, as `torch.gru`. `hx` is the first h, or no tensor for zeros. `params`
/// are those of torch.nn.GRU in its order. The gates are reset, update and new.
GruResult gru(const Tensor& input, const Tensor& hx, const std::vector<Tensor>& params,
              const RecurrentOptions& options = {});

// Convolution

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

/// Convolution over one axis. `weight` is [out channels, in channels / groups, kernel...].
Tensor conv1d(const Tensor& input, const Tensor& weight, const Tensor& bias = {},
              const PerAxis& stride = 1, const Padding& padding = 0, const PerAxis& dilation = 1,
              std::int64_t groups = 1);
/// Convolution over two axes. `weight` is [out channels, in channels / groups, kernel...].
Tensor conv2d(const Tensor& input, const Tensor& weight, const Tensor& bias = {},
              const PerAxis& stride = 1, const Padding& padding = 0, const PerAxis& dilation = 1,
              std::int64_t groups = 1);
/// Convolution over three axes. `weight` is [out channels, in channels / groups, kernel...].
Tensor conv3d(const Tensor& input, const Tensor& weight, const Tensor& bias = {},
              const PerAxis& stride = 1, const Padding& padding = 0, const PerAxis& dilation = 1,
              std::int64_t groups = 1);
/// The transpose of `conv1d`. `weight` is [in channels, out channels / groups, kernel...].
Tensor conv_transpose1d(const Tensor& input, const Tensor& weight, const Tensor& bias = {},
                        const PerAxis& stride = 1, const PerAxis& padding = 0,
                        const PerAxis& output_padding = 0, std::int64_t groups = 1,
                        const PerAxis& dilation = 1);
/// The transpose of `conv2d`. `weight` is [in channels, out channels / groups, kernel...].
Tensor conv_transpose2d(const Tensor& input, const Tensor& weight, const Tensor& bias = {},
                        const PerAxis& stride = 1, const PerAxis& padding = 0,
                        const PerAxis& output_padding = 0, std::int64_t groups = 1,
                        const PerAxis& dilation = 1);
/// The transpose of `conv3d`. `weight` is [in channels, out channels / groups, kernel...].
Tensor conv_transpose3d(const Tensor& input, const Tensor& weight, const Tensor& bias = {},
                        const PerAxis& stride = 1, const PerAxis& padding = 0,
                        const PerAxis& output_padding = 0, std::int64_t groups = 1,
                        const PerAxis& dilation = 1);
/// The general form of convolution, for padding that differs between the two ends. Unlike the
/// others, it needs the input's batch axis.
Tensor conv(const Tensor& input, const Tensor& weight, const Tensor& bias, const Window& window,
            std::int64_t groups = 1);

// Pooling

/// The greatest element of each window over one axis. The stride is by default the kernel size.
Tensor max_pool1d(const Tensor& input, const PerAxis& kernel_size, const PerAxis& stride = {},
                  const PerAxis& padding = 0, const PerAxis& dilation = 1, bool ceil_mode = false);
/// The greatest element of each window over two axes. The stride is by default the kernel size.
Tensor max_pool2d(const Tensor& input, const PerAxis& kernel_size, const PerAxis& stride = {},
                  const PerAxis& padding = 0, const PerAxis& dilation = 1, bool ceil_mode = false);
/// The greatest element of each window over three axes. The stride is by default the kernel size.
Tensor max_pool3d(const Tensor& input, const PerAxis& kernel_size, const PerAxis& stride = {},
                  const PerAxis& padding = 0, const PerAxis& dilation = 1, bool ceil_mode = false);
/// The mean of each window over one axis.
Tensor avg_pool1d(const Tensor& input, const PerAxis& kernel_size, const PerAxis& stride = {},
                  const PerAxis& padding = 0, bool ceil_mode = false,
                  bool count_include_pad = true);
/// The mean of each window over two axes, or its sum divided by `divisor_override`.
Tensor avg_pool2d(const Tensor& input, const PerAxis& kernel_size, const PerAxis& stride = {},
                  const PerAxis& padding = 0, bool ceil_mode = false, bool count_include_pad = true,
                  std::optional<std::int64_t> divisor_override = {});
/// The mean of each window over three axes, or its sum divided by `divisor_override`.
Tensor avg_pool3d(const Tensor& input, const PerAxis& kernel_size, const PerAxis& stride = {},
                  const PerAxis& padding = 0, bool ceil_mode = false, bool count_include_pad = true,
                  std::optional<std::int64_t> divisor_override = {});
/// The means of the windows that cut the last two axes into `output_size` parts. Windows overlap
/// where the sizes do not divide.
Tensor adaptive_avg_pool2d(const Tensor& input, const Sizes& output_size);
/// The general form of max pooling, for padding that differs between the two ends.
Tensor max_pool(const Tensor& input, const Window& window);
/// The general form of average pooling.
Tensor avg_pool(const Tensor& input, const Window& window, bool count_include_pad = true);

struct Maxima {
  Tensor values;
  Tensor indices;
};

/// `max_pool`, and where in its flattened channel each maximum first occurs.
Maxima max_pool_with_indices(const Tensor& input, const Window& window);
/// `max_pool1d`, and where in its flattened channel each maximum first occurs.
Maxima max_pool1d_with_indices(const Tensor& input, const PerAxis& kernel_size,
                               const PerAxis& stride = {}, const PerAxis& padding = 0,
                               const PerAxis& dilation = 1, bool ceil_mode = false);
/// `max_pool2d`, and where in its flattened channel each maximum first occurs.
Maxima max_pool2d_with_indices(const Tensor& input, const PerAxis& kernel_size,
                               const PerAxis& stride = {}, const PerAxis& padding = 0,
                               const PerAxis& dilation = 1, bool ceil_mode = false);
/// `max_pool3d`, and where in its flattened channel each maximum first occurs.
Maxima max_pool3d_with_indices(const Tensor& input, const PerAxis& kernel_size,
                               const PerAxis& stride = {}, const PerAxis& padding = 0,
                               const PerAxis& dilation = 1, bool ceil_mode = false);

// Images

enum class Mode : std::uint8_t {
  nearest,
  nearest_exact,
  area,
  linear,
  bilinear,
  trilinear,
  bicubic
};

/// Give either `size` or `scale_factor`, with one entry or one for each spatial axis.
struct InterpolateOptions {
  Shape size = {};
  std::vector<double> scale_factor = {};
  Mode mode = Mode::nearest;
  bool align_corners = false;
  /// Coordinates follow the rounded sizes, not `scale_factor`.
  bool recompute_scale_factor = false;
  /// When shrinking, widen a bilinear or bicubic filter so that every pixel counts, as Pillow does.
  bool antialias = false;
};

/// Resizes the spatial axes, to a size or by a factor.
Tensor interpolate(const Tensor& input, const InterpolateOptions& options);
/// The general form of `interpolate`, over any axes. Give `shape`, `scales` or both, with an
/// entry for every axis. With `scales`, coordinates follow them and not the rounded sizes.
Tensor resize(const Tensor& input, const Shape& shape, const std::vector<double>& scales,
              const Sampling& sampling);

enum class GridMode : std::uint8_t { bilinear, nearest, bicubic };
enum class GridPadding : std::uint8_t { zeros, border, reflection };

/// Samples images or volumes at the points of `grid`, whose last axis holds x, y and for volumes z,
/// from -1 at one edge to 1 at the other.
Tensor grid_sample(const Tensor& input, const Tensor& grid, GridMode mode = GridMode::bilinear,
                   GridPadding padding_mode = GridPadding::zeros, bool align_corners = false);
/// PyTorch's `pad`: before and after the last axis, then the one before it, and so on.
Tensor pad(const Tensor& input, const Shape& pad, PadMode mode = PadMode::constant,
           const Scalar& value = 0);
/// Spreads each run of `upscale_factor ** 2` channels over a square of pixels.
Tensor pixel_shuffle(const Tensor& input, std::int64_t upscale_factor);
/// Gathers each square of pixels into channels: the inverse of `pixel_shuffle`.
Tensor pixel_unshuffle(const Tensor& input, std::int64_t downscale_factor);
/// int64 zeros with a new last axis, and a 1 at each index. By default there is one class more than
/// the largest index.
Tensor one_hot(const Tensor& tensor, Size num_classes = -1);

// Boxes

/// Two corners; the first corner and the size; or the centre and the size.
enum class BoxFormat : std::uint8_t { xyxy, xywh, cxcywh };

/// Boxes [..., 4] in another format.
Tensor box_convert(const Tensor& boxes, BoxFormat in_fmt, BoxFormat out_fmt);

struct SuppressionOptions {
  /// Only boxes that score above this take part.
  std::optional<double> score_threshold = {};
  /// The most boxes to keep.
  std::optional<Size> max_output = {};
};

/// Non-maximum suppression of boxes [n, 4], given by their corners: the indices, from the best
/// score down, of those that no better kept box overlaps by more than `iou_threshold`.
Tensor nms(const Tensor& boxes, const Tensor& scores, double iou_threshold,
           const SuppressionOptions& options = {});
/// `nms` in which only boxes with equal `idxs` suppress each other.
Tensor batched_nms(const Tensor& boxes, const Tensor& scores, const Tensor& idxs,
                   double iou_threshold, const SuppressionOptions& options = {});

struct RoiOptions {
  /// From the boxes' coordinates to the input's.
  double spatial_scale = 1.0;
  /// Samples along each side of a bin; if not above 0, one for each pixel that it spans.
  std::int64_t sampling_ratio = -1;
  /// Shift the boxes by half a pixel, so that pixels have their centres at halves.
  bool aligned = false;
};

/// Cuts each box into `output_size` bins, and averages bilinear samples in each. A row of `boxes`
/// is an image's index and two corners. The result is [boxes, channels, height, width].
Tensor roi_align(const Tensor& input, const Tensor& boxes, const Sizes& output_size,
                 const RoiOptions& options = {});
/// The same for a list with the corners [n, 4] of each image's boxes.
Tensor roi_align(const Tensor& input, const std::vector<Tensor>& boxes, const Sizes& output_size,
                 const RoiOptions& options = {});

}  // namespace plait::nn

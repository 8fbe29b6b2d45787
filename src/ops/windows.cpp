// Convolution and pooling.
#include <plait/creation.h>
#include <plait/nn.h>
#include <plait/operators.h>
#include <plait/products.h>

#include "backend/cpu/lower.h"
#include "base/fail.h"
#include "ops/products.h"

namespace plait::nn {
namespace {

using detail::pool_window;
using detail::symmetric_window;

constexpr size_t most_spatial_axes = 3;

void require_window(const char* op, const Tensor& input, const Window& window) {
  require_rank(op, "input", input, 3, 2 + most_spatial_axes);
  for (const size_t entries : {window.size.size(), window.stride.size(), window.dilation.size(),
                               window.pad_before.size(), window.pad_after.size()}) {
    detail::require(
        entries + 2 == input.ndim(),
        {op, "a window, strides, dilations and padding for each spatial axis", &input.shape()});
  }
}

/// The kernels work in float32 or float64, whichever holds every value of the type.
DType kernel_type(const char* op, DType dtype, bool takes_integers = false) {
  if (is_floating(dtype)) return kernels::register_type(dtype);
  if (!takes_integers || !is_among(dtype, bitwise) || itemsize(dtype) > 4) {
    fail(ErrorKind::type, "{}: expected floats{}, but got {}", op,
         takes_integers ? " or integers of up to 32 bits" : "", dtype);
  }
  return itemsize(dtype) == 4 ? float64 : float32;
}

Tensor pool(const char* op, ir::Pool::Kind kind, const Tensor& input, const Window& window) {
  require_window(op, input, window);
  const Tensor x = astype(input, kernel_type(op, input.dtype(), kind == ir::Pool::Kind::maximum));
  // Long rows are pooled where they lie, as images of one channel, which spares two changes of
  // layout.
  constexpr int64_t shortest_row = 8;
  if (x.is_recorded() || !x.is_contiguous() ||
      x.shape(-1) / std::max<int64_t>(window.stride.back(), 1) < shortest_row) {
    return astype(apply(ir::Pool{kind, window}, {&x}), input.dtype());
  }
  const Shape shape = detail::windowed_shape(op, x.shape(), window);
  const Tensor planes = expand_dims(flatten(x, 0, 1), 1);
  return astype(reshape(apply(ir::Pool{kind, window}, {&planes}), shape), input.dtype());
}

/// Calls `layer` on the input with a batch axis, which it adds and removes if there is none.
template <class Layer>
Tensor batched(const char* op, size_t axes, const Tensor& input, Layer layer) {
  require_rank(op, "input", input, axes + 1, axes + 2);
  return input.ndim() == axes + 2 ? layer(input) : squeeze(layer(expand_dims(input, 0)), 0);
}

Tensor conv_layer(const char* op, size_t axes, const Tensor& input, const Tensor& weight,
                  const Tensor& bias, const Ints& stride, const Padding& padding,
                  const Ints& dilation, int64_t groups) {
  require_rank(op, "weight", weight, axes + 2, axes + 2);
  Window window =
      symmetric_window(op, axes, weight.shape().part(2, axes + 2), stride, padding, dilation);
  if (padding.keeps_size) detail::pad_to_keep_size(op, window);
  return batched(op, axes, input,
                 [&](const Tensor& x) { return conv(x, weight, bias, window, groups); });
}

/// The weight [in, out / groups, window...] of a transposed convolution as that of a plain one,
/// which has an output channel for each phase of the strides.
Tensor weight_by_phase(Tensor weight, const Ints& stride, const Ints& spacing, int64_t groups) {
  const size_t axes = stride.size();
  Shape parts = {groups, weight.shape(0) / groups, weight.shape(1)};
  Shape shape = {groups * weight.shape(1), parts[1]};
  Ints order = {0, 2};
  Ints taps;
  for (size_t i = 0; i < axes; ++i) {
    const auto axis = static_cast<int64_t>(i) + 2;
    const Size reach = (weight.shape(axis) - 1) * spacing[i] + 1;
    const Size count = (reach + stride[i] - 1) / stride[i];
    if (!same(count * stride[i], weight.shape(axis))) {
      Shape spread = weight.shape();
      spread[axis] = count * stride[i];
      weight = slice_scatter(beside(weight, zeros(spread, weight.dtype())), weight, axis, 0, reach,
                             spacing[i]);
    }
    taps.push_back(std::ssize(parts));
    order.push_back(taps.back() + 1);
    parts.append(Shape{count, stride[i]});
    shape[0] *= stride[i];
    shape.push_back(count);
  }
  order.push_back(1);
  order.append(taps);
  return reshape(permute_dims(flip(reshape(weight, parts), taps), order), shape);
}

/// The output positions of one phase of the strides make a plain convolution. So one convolution
/// computes all the phases, which are then interleaved, and no input is multiplied by a gap.
/// Where windows neither overlap nor leave gaps, each line of the result is a product of one line
/// of the input. A plan then needs no copy to interleave the phases, which for few channels costs
/// as much as the product.
bool goes_by_lines(const Tensor& input, const Tensor& weight, const Tensor& bias,
                   const Window& window) {
  const auto is_below = [](Size size, int64_t limit) { return size.is_number() && size < limit; };
  const auto is_float32 = [](const Tensor& x) { return !x.defined() || x.dtype() == float32; };
  return input.is_recorded() && is_float32(input) && is_float32(weight) && is_float32(bias) &&
         window.size == window.stride && window.dilation == Ints(window.size.size(), 1) &&
         !cpu::is_padded(window) && is_below(weight.shape(0), 256) &&
         !is_below(input.shape(-1), 16);
}

/// `sizes` are those of the result's spatial axes.
Tensor transposed_by_lines(const Tensor& input, const Tensor& weight, const Tensor& bias,
                           Shape sizes) {
  const Size outputs = weight.shape(1);
  Shape lines = {input.shape(0)};
  Shape matrices;
  for (int64_t axis = 2; axis + 1 < std::ssize(input.shape()); ++axis) {
    lines.append(Shape{input.shape(axis), 1});
    matrices.append(Shape{1, weight.shape(axis)});
  }
  lines.append(Shape{input.shape(-1), input.shape(1)});
  matrices.append(Shape{weight.shape(0), weight.shape(-1) * outputs});
  Tensor sums = matmul(reshape(moveaxis(input, 1, -1), lines),
                       reshape(moveaxis(weight, Ints{0, 1}, Ints{-3, -1}), matrices));
  if (bias.defined()) sums = sums + flatten(broadcast_to(bias, {weight.shape(-1), outputs}));
  sizes.insert(0, input.shape(0));
  sizes.push_back(outputs);
  return moveaxis(reshape(sums, sizes), -1, 1);
}

Tensor transposed_conv(const char* op, const Tensor& input, const Tensor& weight,
                       const Tensor& bias, const Window& given, const Ints& extra, int64_t groups) {
  const size_t axes = given.size.size();
  const detail::Why channels{
      op, "as many input channels as the weight has, which divide into the groups", &input.shape(),
      &weight.shape()};
  detail::require(groups > 0, channels);
  detail::require_equal({input.shape(1), weight.shape(0) % groups}, {weight.shape(0), 0}, channels);
  Window window = given;
  Ints spacing = given.dilation;
  Shape starts;
  Shape sizes;
  for (size_t i = 0; i < axes; ++i) {
    const Size stride = given.stride[i];
    const Size cut = given.pad_before[i];
    detail::require(given.size[i] > 0 && stride > 0 && spacing[i] > 0 && cut >= 0,
                    {op, "a window, strides and dilations above zero, and no negative padding"});
    detail::require(extra[i] >= 0 && extra[i] < larger(stride, spacing[i]),
                    {op, "an output padding below the stride or the dilation"});
    const Size reach = Size(given.size[i] - 1) * spacing[i] + 1;
    sizes.push_back((input.shape()[i + 2] - 1) * stride + reach + extra[i] - 2 * cut);
    detail::require_at_least(
        smaller(sizes[i], input.shape()[i + 2]), 1,
        {op, "an input and an output that are not empty", &input.shape(), &weight.shape()});
    window.stride[i] = 1;
    (stride == 1 ? spacing : window.dilation)[i] = 1;
    if (stride > 1) window.size[i] = (reach + stride - 1) / stride;
    const Size overhang = (reach - 1) / stride;
    const Size skipped = smaller(cut / stride, overhang);
    window.pad_before[i] = overhang - skipped;
    window.pad_after[i] = larger((reach + extra[i] - cut - 1) / stride, 0);
    starts.push_back(cut - skipped * stride);
  }
  const Size outputs = weight.shape(1) * groups;
  const Size phases = element_count(given.stride);
  Tensor terms;
  if (bias.defined()) {
    detail::require_conv_bias(op, bias.shape(), weight.shape(), outputs);
    terms = flatten(broadcast_to(expand_dims(bias, 1), {outputs, phases}));
  }
  if (groups == 1 && extra == Ints(axes, 0) && goes_by_lines(input, weight, bias, given))
    return transposed_by_lines(input, weight, bias, sizes);
  const Tensor by_phase =
      conv(input, weight_by_phase(weight, given.stride, spacing, groups), terms, window, groups);

  Shape parts = {input.shape(0), outputs};
  Shape shape = parts;
  parts.append(Shape(given.stride));
  Ints order = {0, 1};
  for (size_t i = 0; i < axes; ++i) {
    parts.push_back(by_phase.shape()[i + 2]);
    shape.push_back(parts.back() * given.stride[i]);
    order.append(Ints{static_cast<int64_t>(axes + i + 2), static_cast<int64_t>(i + 2)});
  }
  Tensor result = reshape(permute_dims(reshape(by_phase, parts), order), shape);
  for (size_t i = 0; i < axes; ++i) {
    if (!same(sizes[i], shape[i + 2]))
      result = narrow(result, static_cast<int64_t>(i) + 2, starts[i], sizes[i]);
  }
  return result.is_recorded() ? result : ascontiguousarray(result);
}

Tensor transposed_layer(const char* op, size_t axes, const Tensor& input, const Tensor& weight,
                        const Tensor& bias, const Ints& stride, const Ints& padding,
                        const Ints& output_padding, int64_t groups, const Ints& dilation) {
  require_rank(op, "weight", weight, axes + 2, axes + 2);
  const Window window =
      symmetric_window(op, axes, weight.shape().part(2, axes + 2), stride, padding, dilation);
  const Ints extra = detail::per_axis(op, "one output_padding, or one for each spatial axis",
                                      output_padding, axes);
  return batched(op, axes, input, [&](const Tensor& x) {
    return transposed_conv(op, x, weight, bias, window, extra, groups);
  });
}

Tensor max_layer(const char* op, const Tensor& input, const Window& window) {
  return batched(op, window.size.size(), input,
                 [&](const Tensor& x) { return pool(op, ir::Pool::Kind::maximum, x, window); });
}

Maxima maxima_layer(const char* op, const Tensor& input, const Window& window) {
  const Tensor values = max_layer(op, input, window);
  const auto axes = std::ssize(window.size);
  // The place in its channel of each tap of each window, as [taps..., windows...]. A tap in the
  // padding has a place past the end.
  const Tensor planes = flatten(input, -axes);
  const Size end = planes.shape(-1);
  Tensor places = asarray(0);
  for (int64_t i = 0; i < axes; ++i) {
    const Size size = input.shape(i - axes);
    const Tensor along =
        along_axis(arange(window.size[i]) * window.dilation[i] - window.pad_before[i],
                   2 * axes - 1 - i) +
        along_axis(arange(values.shape(i - axes)) * window.stride[i], axes - 1 - i);
    places = where((along >= 0) & (along < size) & (places < end), places * size + along, end);
  }
  places = beside(input, flatten(places, 0, axes - 1));
  const Tensor taps = take(planes, minimum(places, end - 1), -1);
  const Tensor hits = (taps == expand_dims(values, -1 - axes)) | isnan(taps);
  return {values, min(where(hits, places, end), -1 - axes)};
}

ir::Pool::Kind average(bool count_include_pad) {
  return count_include_pad ? ir::Pool::Kind::average_with_padding : ir::Pool::Kind::average;
}

Tensor average_layer(const char* op, const Tensor& input, Window window, bool count_include_pad,
                     std::optional<int64_t> divisor) {
  return batched(op, window.size.size(), input, [&](const Tensor& x) {
    if (!divisor) return pool(op, average(count_include_pad), x, window);
    detail::require(*divisor != 0, {op, "a divisor that is not zero"});
    // With the overhang as padding, every mean is over the whole window.
    const Shape shape = detail::windowed_shape(op, x.shape(), window);
    double gain = 1 / static_cast<double>(*divisor);
    for (size_t i = 0; i < window.size.size(); ++i) {
      const Size reach = (shape[i + 2] - 1) * window.stride[i] + window.size[i];
      window.pad_after[i] = larger(reach - window.pad_before[i] - x.shape()[i + 2], 0);
      gain *= static_cast<double>(window.size[i]);
    }
    window.ceil_mode = false;
    return pool(op, average(true), x, window) * gain;
  });
}

}  // namespace

Tensor conv(const Tensor& input, const Tensor& weight, const Tensor& bias, const Window& window,
            int64_t groups) {
  require_conv(input, weight, window);
  const DType wide =
      result_type(kernel_type("conv", input.dtype()), kernel_type("conv", weight.dtype()));
  std::vector<Tensor> operands = {astype(input, wide), astype(weight, wide)};
  if (bias.defined()) {
    detail::require_conv_bias("conv", bias.shape(), weight.shape(), weight.shape(0));
    require_kind("conv", bias.dtype(), floats);
    operands.push_back(astype(bias, wide));
  }
  const Tensor result = apply_product(
      ir::Conv{summing_for(operands[0], weight, bias), window, groups}, pointers_to(operands));
  return astype(result, result_type(input.dtype(), weight.dtype()));
}

Tensor max_pool(const Tensor& input, const Window& window) {
  return pool("max_pool", ir::Pool::Kind::maximum, input, window);
}

Maxima max_pool_with_indices(const Tensor& input, const Window& window) {
  require_window("max_pool", input, window);
  return maxima_layer("max_pool", input, window);
}

Tensor avg_pool(const Tensor& input, const Window& window, bool count_include_pad) {
  return pool("avg_pool", average(count_include_pad), input, window);
}

#define PLAIT_WINDOWED_LAYERS(N)                                                                 \
  Tensor conv##N##d(const Tensor& input, const Tensor& weight, const Tensor& bias,               \
                    const PerAxis& stride, const Padding& padding, const PerAxis& dilation,      \
                    int64_t groups) {                                                            \
    return conv_layer("conv" #N "d", N, input, weight, bias, stride, padding, dilation, groups); \
  }                                                                                              \
  Tensor conv_transpose##N##d(const Tensor& input, const Tensor& weight, const Tensor& bias,     \
                              const PerAxis& stride, const PerAxis& padding,                     \
                              const PerAxis& output_padding, int64_t groups,                     \
                              const PerAxis& dilation) {                                         \
    return transposed_layer("conv_transpose" #N "d", N, input, weight, bias, stride, padding,    \
                            output_padding, groups, dilation);                                   \
  }                                                                                              \
  Tensor max_pool##N##d(const Tensor& input, const PerAxis& kernel_size, const PerAxis& stride,  \
                        const PerAxis& padding, const PerAxis& dilation, bool ceil_mode) {       \
    const char* op = "max_pool" #N "d";                                                          \
    return max_layer(op, input,                                                                  \
                     pool_window(op, N, kernel_size, stride, padding, dilation, ceil_mode));     \
  }                                                                                              \
  Maxima max_pool##N##d_with_indices(const Tensor& input, const PerAxis& kernel_size,            \
                                     const PerAxis& stride, const PerAxis& padding,              \
                                     const PerAxis& dilation, bool ceil_mode) {                  \
    const char* op = "max_pool" #N "d";                                                          \
    return maxima_layer(op, input,                                                               \
                        pool_window(op, N, kernel_size, stride, padding, dilation, ceil_mode));  \
  }
PLAIT_WINDOWED_LAYERS(1)
PLAIT_WINDOWED_LAYERS(2)
PLAIT_WINDOWED_LAYERS(3)

Tensor avg_pool1d(const Tensor& input, const PerAxis& kernel_size, const PerAxis& stride,
                  const PerAxis& padding, bool ceil_mode, bool count_include_pad) {
  const char* op = "avg_pool1d";
  return average_layer(op, input, pool_window(op, 1, kernel_size, stride, padding, {1}, ceil_mode),
                       count_include_pad, {});
}

Tensor avg_pool2d(const Tensor& input, const PerAxis& kernel_size, const PerAxis& stride,
                  const PerAxis& padding, bool ceil_mode, bool count_include_pad,
                  std::optional<int64_t> divisor_override) {
  const char* op = "avg_pool2d";
  return average_layer(op, input, pool_window(op, 2, kernel_size, stride, padding, {1}, ceil_mode),
                       count_include_pad, divisor_override);
}

Tensor avg_pool3d(const Tensor& input, const PerAxis& kernel_size, const PerAxis& stride,
                  const PerAxis& padding, bool ceil_mode, bool count_include_pad,
                  std::optional<int64_t> divisor_override) {
  const char* op = "avg_pool3d";
  return average_layer(op, input, pool_window(op, 3, kernel_size, stride, padding, {1}, ceil_mode),
                       count_include_pad, divisor_override);
}

}  // namespace plait::nn

void plait::require_conv(const Tensor& input, const Tensor& weight, const Window& window) {
  nn::require_window("conv", input, window);
  require_rank("conv", "weight", weight, input.ndim(), input.ndim());
  const Shape window_size = window.size;
  detail::require_equal(
      weight.shape().part(2, weight.ndim()), window_size,
      {"conv", "a weight that ends with the window's size", &weight.shape(), &window_size});
}

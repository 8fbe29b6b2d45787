// Convolution and pooling.
#include <plait/nn.h>

#include "base/fail.h"
#include "ops/compose.h"

namespace plait::nn {
namespace {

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

/// The kernels work in float32, which holds every value of the narrower types.
Tensor as_float32(const char* op, const Tensor& x, bool takes_integers = false) {
  const bool is_held =
      is_floating(x.dtype()) ? x.dtype() != float64 : takes_integers && itemsize(x.dtype()) <= 2;
  if (!is_held)
    fail(ErrorKind::type, "{}: expected float32 or a narrower float, but got {}", op, x.dtype());
  return astype(x, float32);
}

Tensor pool(const char* op, ir::Pool::Kind kind, const Tensor& input, const Window& window) {
  require_window(op, input, window);
  const Tensor floats = as_float32(op, input, kind == ir::Pool::Kind::maximum);
  return astype(apply(ir::Pool{kind, window}, {&floats}), input.dtype());
}

Ints per_axis(const char* op, const char* argument, const Ints& values, size_t axes) {
  if (values.size() == 1) return Ints(axes, values[0]);
  if (values.size() != axes) {
    fail(ErrorKind::value, "{}: expected {} to have 1 or {} entries, but got {}", op, argument,
         axes, values);
  }
  return values;
}

Window symmetric_window(const char* op, size_t axes, const Ints& size, const Ints& stride,
                        const Ints& padding, const Ints& dilation) {
  const Shape pads = per_axis(op, "padding", padding, axes);
  return {per_axis(op, "kernel_size", size, axes), per_axis(op, "stride", stride, axes),
          per_axis(op, "dilation", dilation, axes), pads, pads};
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
  for (size_t i = 0; i < axes && padding.keeps_size; ++i) {
    detail::require(window.stride[i] == 1, {op, "a stride of 1 with the padding 'same'"});
    const Size total = Size(window.size[i] - 1) * window.dilation[i];
    window.pad_before[i] = total / 2;
    window.pad_after[i] = total - total / 2;
  }
  return batched(op, axes, input,
                 [&](const Tensor& x) { return conv(x, weight, bias, window, groups); });
}

Tensor pool_layer(const char* op, size_t axes, ir::Pool::Kind kind, const Tensor& input,
                  const Ints& size, const Ints& stride, const Ints& padding, const Ints& dilation,
                  bool ceil_mode) {
  Window window =
      symmetric_window(op, axes, size, stride.empty() ? size : stride, padding, dilation);
  window.ceil_mode = ceil_mode;
  return batched(op, axes, input, [&](const Tensor& x) { return pool(op, kind, x, window); });
}

ir::Pool::Kind average(bool count_include_pad) {
  return count_include_pad ? ir::Pool::Kind::average_with_padding : ir::Pool::Kind::average;
}

}  // namespace

Tensor conv(const Tensor& input, const Tensor& weight, const Tensor& bias, const Window& window,
            int64_t groups) {
  require_window("conv", input, window);
  require_rank("conv", "weight", weight, input.ndim(), input.ndim());
  const Shape window_size = window.size;
  detail::require_equal(
      weight.shape().part(2, weight.ndim()), window_size,
      {"conv", "a weight that ends with the window's size", &weight.shape(), &window_size});
  std::vector<Tensor> operands = {as_float32("conv", input), as_float32("conv", weight)};
  if (bias.defined()) {
    detail::require_equal(
        bias.shape(), {weight.shape(0)},
        {"conv", "one bias for each output channel", &bias.shape(), &weight.shape()});
    operands.push_back(as_float32("conv", bias));
  }
  const Tensor result = apply(ir::Conv{{bias.defined()}, window, groups}, pointers_to(operands));
  return astype(result, result_type(input.dtype(), weight.dtype()));
}

Tensor max_pool(const Tensor& input, const Window& window) {
  return pool("max_pool", ir::Pool::Kind::maximum, input, window);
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
  Tensor max_pool##N##d(const Tensor& input, const PerAxis& kernel_size, const PerAxis& stride,  \
                        const PerAxis& padding, const PerAxis& dilation, bool ceil_mode) {       \
    return pool_layer("max_pool" #N "d", N, ir::Pool::Kind::maximum, input, kernel_size, stride, \
                      padding, dilation, ceil_mode);                                             \
  }                                                                                              \
  Tensor avg_pool##N##d(const Tensor& input, const PerAxis& kernel_size, const PerAxis& stride,  \
                        const PerAxis& padding, bool ceil_mode, bool count_include_pad) {        \
    return pool_layer("avg_pool" #N "d", N, average(count_include_pad), input, kernel_size,      \
                      stride, padding, {1}, ceil_mode);                                          \
  }
PLAIT_WINDOWED_LAYERS(1)
PLAIT_WINDOWED_LAYERS(2)
PLAIT_WINDOWED_LAYERS(3)

}  // namespace plait::nn

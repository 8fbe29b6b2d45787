// plait.nn
#include "function.h"

namespace plait::python {

PLAIT_CHOICES(nn::Approximate, "none", "tanh")
PLAIT_CHOICES(nn::Mode, "nearest", "nearest-exact", "linear", "bilinear", "trilinear", "bicubic")
PLAIT_ANNOTATION(nn::PerAxis, "Axes", "Any")
PLAIT_ANNOTATION(nn::Padding, "Axes | Literal['same', 'valid']", "Any")

template <>
nn::PerAxis from_python<nn::PerAxis>(nb::handle value) {
  return value.is_none() ? Ints() : from_python<Ints>(value);
}

template <>
nn::Padding from_python<nn::Padding>(nb::handle value) {
  if (!PyUnicode_Check(value.ptr())) return from_python<Ints>(value);
  return choose(value, {"same", "valid"}) == 0 ? nn::Padding::same() : 0;
}

namespace {

Tensor interpolate(const Tensor& input, const std::optional<Shape>& size, nb::handle scale_factor,
                   nn::Mode mode, bool align_corners) {
  return nn::interpolate(
      input, {size.value_or(Shape()),
              scale_factor.is_none() ? std::vector<double>()
                                     : list_from_python<std::vector<double>>(scale_factor),
              mode, align_corners});
}

Tensor pad(const Tensor& input, const Shape& widths, PadMode mode, std::optional<Scalar> value) {
  return nn::pad(input, widths, mode, value.value_or(0));
}

}  // namespace

void bind_nn(const Scope& parent) {
  const Scope scope = parent.submodule("nn", "Network functions, as in torch.nn.functional.");
#define PLAIT_BIND(name) scope.def(#name "(input)", nn::name);
  PLAIT_ACTIVATIONS(PLAIT_BIND)
#undef PLAIT_BIND
  scope.def("leaky_relu(input, negative_slope=0.01)", nn::leaky_relu);
  scope.def("prelu(input, weight)", nn::prelu);
  scope.def("elu(input, alpha=1.0)", nn::elu);
  scope.def("gelu(input, approximate='none')", nn::gelu);
  scope.def("softplus(input, beta=1.0, threshold=20.0)", nn::softplus);
  scope.def("softmax(input, axis=-1)", nn::softmax);
  scope.def("log_softmax(input, axis=-1)", nn::log_softmax);

  scope.def("batch_norm(input, running_mean, running_var, weight=None, bias=None, *, eps=1e-5)",
            nn::batch_norm);
  scope.def("layer_norm(input, normalized_shape, weight=None, bias=None, eps=1e-5)",
            nn::layer_norm);
  scope.def("group_norm(input, num_groups, weight=None, bias=None, eps=1e-5)", nn::group_norm);
  scope.def("linear(input, weight, bias=None)", nn::linear);
  scope.def("embedding(input, weight)", nn::embedding);

#define PLAIT_BIND(N)                                                                           \
  scope.def("conv" #N "d(input, weight, bias=None, stride=1, padding=0, dilation=1, groups=1)", \
            nn::conv##N##d);                                                                    \
  scope.def("max_pool" #N                                                                       \
            "d(input, kernel_size, stride=None, padding=0, dilation=1, ceil_mode=False)",       \
            nn::max_pool##N##d);                                                                \
  scope.def(                                                                                    \
      "avg_pool" #N                                                                             \
      "d(input, kernel_size, stride=None, padding=0, ceil_mode=False, count_include_pad=True)", \
      nn::avg_pool##N##d);
  PLAIT_BIND(1)
  PLAIT_BIND(2)
  PLAIT_BIND(3)
#undef PLAIT_BIND

  scope.def("interpolate(input, size=None, scale_factor=None, mode='nearest', align_corners=None)",
            interpolate);
  scope.def("pad(input, pad, mode='constant', value=None)", pad);
  scope.def("pixel_shuffle(input, upscale_factor)", nn::pixel_shuffle);
  scope.def("pixel_unshuffle(input, downscale_factor)", nn::pixel_unshuffle);
}

}  // namespace plait::python

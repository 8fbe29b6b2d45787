// plait.nn
#include "convert.h"

namespace plait::python {
namespace {

using namespace nb::literals;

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

void bind_nn(nb::module_& parent) {
  nb::module_ module = parent.def_submodule("nn", "Network functions, as in torch.nn.functional.");
  const auto layer = [&](const char* name, auto op, const auto&... arguments) {
    module.def(name, wrapped(op), "input"_a, arguments...);
  };
  const auto weight = "weight"_a = nb::none();
  const auto bias = "bias"_a = nb::none();
  const auto eps = "eps"_a = 1e-5;

#define PLAIT_BIND(name) layer(#name, nn::name);
  PLAIT_ACTIVATIONS(PLAIT_BIND)
#undef PLAIT_BIND
  layer("leaky_relu", nn::leaky_relu, "negative_slope"_a = 0.01);
  layer("prelu", nn::prelu, "weight"_a);
  layer("elu", nn::elu, "alpha"_a = 1.0);
  layer("gelu", nn::gelu, "approximate"_a = "none");
  layer("softplus", nn::softplus, "beta"_a = 1.0, "threshold"_a = 20.0);
  layer("softmax", nn::softmax, "axis"_a = -1);
  layer("log_softmax", nn::log_softmax, "axis"_a = -1);

  layer("batch_norm", nn::batch_norm, "running_mean"_a, "running_var"_a, weight, bias,
        nb::kw_only(), eps);
  layer("layer_norm", nn::layer_norm, "normalized_shape"_a, weight, bias, eps);
  layer("group_norm", nn::group_norm, "num_groups"_a, weight, bias, eps);
  layer("linear", nn::linear, "weight"_a, bias);
  layer("embedding", nn::embedding, "weight"_a);

  const auto stride = "stride"_a = nb::none();
  const auto padding = "padding"_a = 0;
  const auto dilation = "dilation"_a = 1;
  const auto ceil_mode = "ceil_mode"_a = false;
#define PLAIT_BIND(N)                                                                       \
  layer("conv" #N "d", nn::conv##N##d, "weight"_a, bias, "stride"_a = 1, padding, dilation, \
        "groups"_a = 1);                                                                    \
  layer("max_pool" #N "d", nn::max_pool##N##d, "kernel_size"_a, stride, padding, dilation,  \
        ceil_mode);                                                                         \
  layer("avg_pool" #N "d", nn::avg_pool##N##d, "kernel_size"_a, stride, padding, ceil_mode, \
        "count_include_pad"_a = true);
  PLAIT_BIND(1)
  PLAIT_BIND(2)
  PLAIT_BIND(3)
#undef PLAIT_BIND

  layer("interpolate", interpolate, "size"_a = nb::none(), "scale_factor"_a = nb::none(),
        "mode"_a = "nearest", "align_corners"_a = nb::none());
  layer("pad", pad, "pad"_a, "mode"_a = "constant", "value"_a = nb::none());
  layer("pixel_shuffle", nn::pixel_shuffle, "upscale_factor"_a);
  layer("pixel_unshuffle", nn::pixel_unshuffle, "downscale_factor"_a);
}

}  // namespace plait::python

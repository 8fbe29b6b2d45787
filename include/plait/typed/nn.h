// Network layers on Typed tensors. What sets a result's shape goes in as a template argument.
#pragma once

#include <plait/nn.h>
#include <plait/typed/layer_rules.h>
#include <plait/typed/tensor.h>

PLAIT_BEGIN_TYPED
namespace plait::nn {

#define PLAIT_TYPED_ACTIVATION(name, accepts)                                               \
  template <TypedTensor X, class... Parameters>                                             \
  auto name(const X& input, Parameters... parameters) {                                     \
    PLAIT_DEDUCE(elementwise(#name, detail::accepts, detail::rules::Gives::same, X::form)); \
    return PLAIT_AS_DEDUCED(name(input.tensor(), parameters...));                           \
  }
// clang-format off
#define PLAIT_TYPED_ACTIVATIONS(X)                                                           \
  X(relu, truths_and_reals) X(relu6, truths_and_reals) X(leaky_relu, floats) X(elu, floats)  \
  X(celu, floats) X(selu, floats) X(gelu, floats) X(silu, floats) X(mish, floats)            \
  X(sigmoid, floats) X(hardsigmoid, floats) X(hardswish, floats) X(softplus, floats)         \
  X(softsign, floats)
// clang-format on
PLAIT_TYPED_ACTIVATIONS(PLAIT_TYPED_ACTIVATION)
#undef PLAIT_TYPED_ACTIVATION

template <AxisId axis = -1, TypedTensor X>
auto softmax(const X& input) {
  PLAIT_DEDUCE(along("softmax", X::form, axis));
  return PLAIT_AS_DEDUCED(softmax(input.tensor(), detail::deduced_number<deduced>));
}

template <AxisId axis = -1, TypedTensor X>
auto log_softmax(const X& input) {
  PLAIT_DEDUCE(along("log_softmax", X::form, axis));
  return PLAIT_AS_DEDUCED(log_softmax(input.tensor(), detail::deduced_number<deduced>));
}

/// The bias may be left out.
template <TypedTensor X, TypedTensor W, TypedTensor... Bias>
auto linear(const X& input, const W& weight, const Bias&... bias) {
  PLAIT_DEDUCE(linear(X::form, W::form, Bias::form...));
  return PLAIT_AS_DEDUCED(linear(input.tensor(), weight.tensor(), bias.tensor()...));
}

/// The running mean and variance, and then perhaps a weight and a bias.
template <TypedTensor X, TypedTensor M, TypedTensor V, TypedTensor... Affine>
auto batch_norm(const X& input, const M& running_mean, const V& running_var,
                const Affine&... affine) {
  PLAIT_DEDUCE(batch_norm(X::form, M::form, V::form, Affine::form...));
  return PLAIT_AS_DEDUCED(
      batch_norm(input.tensor(), running_mean.tensor(), running_var.tensor(), affine.tensor()...));
}

template <TypedTensor X, TypedTensor M, TypedTensor V, TypedTensor W, TypedTensor B>
auto batch_norm(const X& input, const M& running_mean, const V& running_var, const W& weight,
                const B& bias, double eps) {
  PLAIT_DEDUCE(batch_norm(X::form, M::form, V::form, W::form, B::form));
  return PLAIT_AS_DEDUCED(batch_norm(input.tensor(), running_mean.tensor(), running_var.tensor(),
                                     weight.tensor(), bias.tensor(), eps));
}

/// Over the last axes, which the weight has.
template <TypedTensor X, TypedTensor W, TypedTensor B>
auto layer_norm(const X& input, const W& weight, const B& bias, double eps = 1e-5) {
  PLAIT_DEDUCE(layer_norm(X::form, W::form, B::form));
  return PLAIT_AS_DEDUCED(
      layer_norm(input.tensor(), weight.shape(), weight.tensor(), bias.tensor(), eps));
}

template <TypedTensor X, TypedTensor W>
auto layer_norm(const X& input, const W& weight, double eps = 1e-5) {
  PLAIT_DEDUCE(layer_norm(X::form, W::form, W::form));
  return PLAIT_AS_DEDUCED(layer_norm(input.tensor(), weight.shape(), weight.tensor(), {}, eps));
}

// As in `conv2d<{.stride = 2, .padding = 1}>(x, weight, bias)` and `max_pool2d<3, {.stride =
// 2}>(x)`.
#define PLAIT_TYPED_WINDOWS(N)                                                                \
  template <ConvOptions options = {}, TypedTensor X, TypedTensor W, TypedTensor... Bias>      \
  auto conv##N##d(const X& input, const W& weight, const Bias&... bias) {                     \
    PLAIT_DEDUCE(conv("conv" #N "d", N, options, X::form, W::form, Bias::form...));           \
    return PLAIT_AS_DEDUCED(conv##N##d(                                                       \
        input.tensor(), weight.tensor(), Tensor(bias.tensor()...), options.stride.listed(),   \
        options.keeps_size ? Padding::same() : Padding(options.padding.listed()),             \
        options.dilation.listed(), options.groups));                                          \
  }                                                                                           \
  template <Steps kernel_size, PoolOptions options = {}, TypedTensor X>                       \
  auto max_pool##N##d(const X& input) {                                                       \
    PLAIT_DEDUCE(pool("max_pool" #N "d", N, false, kernel_size, options, X::form));           \
    return PLAIT_AS_DEDUCED(max_pool##N##d(input.tensor(), kernel_size.listed(),              \
                                           options.stride.listed(), options.padding.listed(), \
                                           options.dilation.listed(), options.ceil_mode));    \
  }                                                                                           \
  template <Steps kernel_size, PoolOptions options = {}, TypedTensor X>                       \
  auto avg_pool##N##d(const X& input) {                                                       \
    PLAIT_DEDUCE(pool("avg_pool" #N "d", N, true, kernel_size, options, X::form));            \
    return PLAIT_AS_DEDUCED(avg_pool##N##d(input.tensor(), kernel_size.listed(),              \
                                           options.stride.listed(), options.padding.listed(), \
                                           options.ceil_mode, options.count_include_pad));    \
  }
PLAIT_TYPED_WINDOWS(1)
PLAIT_TYPED_WINDOWS(2)
PLAIT_TYPED_WINDOWS(3)
#undef PLAIT_TYPED_WINDOWS

}  // namespace plait::nn
PLAIT_END_TYPED

// The types of the network layers' results.
#pragma once

#include <plait/typed/rules.h>

namespace plait::nn {

/// One number for all the spatial axes, or one for each, as a template argument.
struct Steps {
  template <std::integral... Numbers>
    requires(sizeof...(Numbers) <= 3)
  constexpr Steps(Numbers... numbers) : count(sizeof...(Numbers)), values{numbers...} {}
  constexpr Ints listed() const { return {values, values + count}; }

  std::size_t count;
  std::int64_t values[3];
};

struct ConvOptions {
  Steps stride = 1;
  Steps padding = 0;
  Steps dilation = 1;
  std::int64_t groups = 1;
  /// In place of `padding`: as much as keeps the input's size.
  bool keeps_size = false;
};

struct PoolOptions {
  /// By default the kernel size.
  Steps stride = {};
  Steps padding = 0;
  /// Only for a maximum.
  Steps dilation = 1;
  bool ceil_mode = false;
  /// Only for an average.
  bool count_include_pad = true;
};

}  // namespace plait::nn

namespace plait::detail::rules {

/// Calls `layer` on the input with a batch axis, which it adds and removes if there is none.
template <class Layer>
constexpr Form batched(Deducer& deducer, std::size_t axes, Form input, const Layer& layer) {
  const bool has_batch = input.rank() == axes + 2;
  if (!deducer.require(has_batch || input.rank() == axes + 1,
                       "an input of [batch, channels, spatial axes...]"))
    return input;
  if (!has_batch) input.axes.insert(0, 1);
  Form result = layer(input);
  if (!has_batch) result.axes.erase(0);
  return result;
}

/// As in a product, the weight's second axis meets the input's channels, and its first names the
/// result's.
template <std::same_as<Form>... Bias>
constexpr Deduction conv(const char* op, std::size_t axes, const nn::ConvOptions& options,
                         const Form& input, const Form& weight, const Bias&... bias) {
  Deducer deducer(op);
  deducer.require(weight.rank() == axes + 2, "a weight of [out channels, in channels, kernel...]");
  deducer.require(is_floating(input.dtype) && is_floating(weight.dtype), "floats");
  const Form result = batched(deducer, axes, input, [&](Form x) {
    Ints size;
    for (std::size_t i = 2; i < x.rank(); ++i) {
      size.push_back(weight.axes[i].has_size() ? weight.axes[i].size : 1);
      if (!weight.axes[i].has_size()) x.axes[i].size = Axis::unknown;
    }
    Window window = symmetric_window(deducer.op(), axes, size, options.stride.listed(),
                                     options.padding.listed(), options.dilation.listed());
    deducer.require(!options.keeps_size || same(window.pad_before, Shape(axes, 0)),
                    "no padding beside keeps_size");
    if (options.keeps_size) pad_to_keep_size(deducer.op(), window);
    const Shape shape = conv_shape(x.shape(), weight.shape(), window, options.groups, deducer.op());
    (require_conv_bias(deducer.op(), bias.shape(), weight.shape(), weight.shape()[0]), ...);
    if (options.groups == 1)
      deducer.joined(x.axes[1], weight.axes[1], "channels whose names agree");
    (deducer.joined(AxisList{weight.axes[0]}, bias.axes), ...);
    if (weight.axes[0].has_name()) x.axes[1] = weight.axes[0];
    return sized({deducer.common_type(x, weight), x.axes}, shape);
  });
  return deducer.give(result, {}, input, weight, bias...);
}

constexpr Deduction pool(const char* op, std::size_t axes, bool averages, const nn::Steps& size,
                         const nn::PoolOptions& options, const Form& input) {
  Deducer deducer(op);
  const Window window =
      pool_window(deducer.op(), axes, size.listed(), options.stride.listed(),
                  options.padding.listed(), options.dilation.listed(), options.ceil_mode);
  deducer.require(!averages || is_floating(input.dtype), "floats");
  deducer.require(!averages || window.dilation == Ints(axes, 1), "no dilation");
  const Form result = batched(deducer, axes, input, [&](const Form& x) {
    return sized(x, windowed_shape(deducer.op(), x.shape(), window));
  });
  return deducer.give(result, {}, input, window.size);
}

template <std::same_as<Form>... Bias>
constexpr Deduction linear(const Form& input, const Form& weight, const Bias&... bias) {
  Deducer deducer("linear");
  Form result = input;
  if (deducer.require(weight.rank() == 2, "a weight of [out features, in features]"))
    result = product(deducer, input, {weight.dtype, {weight.axes[1], weight.axes[0]}});
  ((result = broadcast(deducer, deducer.common_type(result, bias), result, bias)), ...);
  return deducer.give(result, {}, input, weight, bias...);
}

template <std::same_as<Form>... Vectors>
constexpr Deduction batch_norm(const Form& input, const Vectors&... vectors) {
  Deducer deducer("batch_norm");
  if (deducer.require(input.rank() >= 2, "an input of [batch, channels, ...]")) {
    (require_per_channel(deducer.op(), input.shape(), vectors.shape()), ...);
    (deducer.joined(AxisList{input.axes[1]}, vectors.axes), ...);
  }
  return deducer.give({floating(input.dtype), input.axes, input.meaning}, {}, input, vectors...);
}

/// Over the last axes, which the weight has.
constexpr Deduction layer_norm(const Form& input, const Form& weight, const Form& bias) {
  Deducer deducer("layer_norm");
  require_ends_with(deducer.op(), input.shape(), weight.shape());
  require_equal(weight.shape(), bias.shape(), {deducer.op(), "a weight and a bias of one shape"});
  deducer.joined(input.axes, deducer.joined(weight.axes, bias.axes));
  return deducer.give({floating(input.dtype), input.axes, input.meaning}, {}, input, weight, bias);
}

}  // namespace plait::detail::rules

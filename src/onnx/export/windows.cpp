// Convolution and pooling. ONNX's pads are attributes, so any that have names become a Pad.
#include <cmath>

#include "onnx/export/nodes.h"
#include "shape/symbols.h"

namespace plait::onnx::writing {
namespace {

With window_attributes(const Window& window, bool with_pads) {
  With with = With()
                  .integers("kernel_shape", window.size)
                  .integers("strides", window.stride)
                  .integers("dilations", window.dilation);
  if (!with_pads) return with;
  Ints pads = window.pad_before;
  pads.append(Ints(window.pad_after));
  return with.integers("pads", pads);
}

Term padded_spatially(const Term& x, const Window& window, double value) {
  Shape before(2, 0);
  Shape after(2, 0);
  before.append(window.pad_before);
  after.append(window.pad_after);
  return padded(x, before, after, x.like(value));
}

bool has_plain_pads(const Window& window) {
  return is_static(window.pad_before) && is_static(window.pad_after);
}

}  // namespace

Term write_conv(const ir::Conv& conv, NodeInputs inputs) {
  Terms terms;
  for (const Input& input : inputs) terms.push_back(input.term());
  const bool is_plain = has_plain_pads(conv.window) && conv.fill == 0;
  if (!is_plain) terms[0] = padded_spatially(terms[0], conv.window, conv.fill);
  const With with = window_attributes(conv.window, is_plain).integer("group", conv.groups);
  if (conv.terms != ir::Summing::Terms::integers) return call("Conv", terms, with);
  const Term sums = terms[0].writer->node("ConvInteger", {terms[0], terms[1]}, int32, with);
  Shape channels(conv.window.size.size() + 1, 1);
  channels[0] = inputs[1].shape[0];
  return conv.has_bias ? sums + reshaped(terms[2], channels) : sums;
}

Term write_pool(const ir::Pool& pool, const Input& input, const Shape& result) {
  const Window& window = pool.window;
  const bool is_maximum = pool.kind == ir::Pool::Kind::maximum;
  const bool counts_padding = pool.kind == ir::Pool::Kind::average_with_padding;
  // Runtimes differ over a last window that hangs over the end, and refuse one that is all padding.
  bool is_plain = has_plain_pads(window) && !window.ceil_mode;
  Window whole = window;
  for (size_t i = 0; i < window.size.size(); ++i) {
    is_plain = is_plain && larger(window.pad_before[i], window.pad_after[i]) < window.size[i];
    const Size reach =
        (result[i + 2] - 1) * window.stride[i] + (window.size[i] - 1) * window.dilation[i] + 1;
    whole.pad_after[i] = larger(reach - window.pad_before[i] - input.shape[i + 2], 0);
  }
  With with = window_attributes(window, is_plain);
  if (is_maximum)
    return call("MaxPool",
                {is_plain ? input.term() : padded_spatially(input.term(), whole, -HUGE_VAL)}, with);
  if (is_plain)
    return call("AveragePool", {input.term()}, with.integer("count_include_pad", counts_padding));

  const Term x = input.term();
  Shape plane = input.shape;
  plane[0] = plane[1] = 1;
  Window beyond = whole;
  for (size_t i = 0; i < window.size.size() && counts_padding; ++i) {
    const Size counted = smaller(window.pad_after[i], whole.pad_after[i]);
    plane[i + 2] += std::exchange(beyond.pad_before[i], 0) + counted;
    beyond.pad_after[i] -= counted;
  }
  return call("AveragePool", {padded_spatially(x, whole, 0)}, with) /
         call("AveragePool", {padded_spatially(expanded(x.like(1), plane), beyond, 0)}, with);
}

}  // namespace plait::onnx::writing

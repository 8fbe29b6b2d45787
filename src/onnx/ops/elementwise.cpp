#include "onnx/node.h"

namespace plait::onnx {
namespace {

using Unary = Tensor (*)(const Tensor&, Out);
using Binary = Tensor (*)(const Operand&, const Operand&, Out);

/// ONNX's integer division truncates.
Tensor truncated_divide(const Operand& a, const Operand& b, Out /*out*/) {
  return is_floating(a.tensor()->dtype()) ? a / b : floor_divide(a - fmod(a, b), b);
}

Tensor fold(Node& node, Binary op) {
  Tensor result = node[0];
  for (size_t i = 1; i < node.input_count(); ++i) result = op(result, node[i], {});
  return result;
}

Tensor clip_op(Node& node) {
  constexpr float largest = std::numeric_limits<float>::max();
  if (node.opset() < 11)
    return clip(node[0], node.real("min", -largest), node.real("max", largest));
  const Tensor low = node.optional(1);
  const Tensor high = node.optional(2);
  const auto bound = [](const Tensor& tensor) {
    return tensor.defined() ? std::optional<Operand>(tensor) : std::nullopt;
  };
  return clip(node[0], bound(low), bound(high));
}

Tensor pow_op(Node& node) {
  const Tensor& base = node[0];
  const Tensor& exponent = node[1];
  // Exporters write a square this way, in every normalisation.
  if (!exponent.is_recorded() && exponent.size() == 1 && exponent.ndim() <= base.ndim()) {
    if (exponent.item<double>() == 2) return square(base);
    if (exponent.item<double>() == 3) return square(base) * base;
  }
  if (is_floating(base.dtype()) == is_floating(exponent.dtype()) || is_floating(base.dtype())) {
    return pow(base, astype(exponent, base.dtype()));
  }
  return astype(pow(astype(base, float64), exponent), base.dtype());
}

Tensor prelu_op(Node& node) {
  const Tensor& x = node[0];
  const Tensor& slope = node[1];
  const bool along_channels = x.ndim() >= 2 && slope.ndim() + 1 >= x.ndim() &&
                              slope.ndim() <= x.ndim() &&
                              same(slope.size(), slope.shape(1 - std::ssize(x.shape())));
  if (is_floating(x.dtype()) && (along_channels || slope.size().is(1)))
    return nn::prelu(x, flatten(slope));
  return where(x < 0, x * slope, x);
}

Tensor is_inf(Node& node) {
  const bool positive = node.flag("detect_positive", true);
  const bool negative = node.flag("detect_negative", true);
  return isinf(node[0]) & where(node[0] > 0, positive, negative);
}

Tensor bit_shift(Node& node) {
  node.text("direction");
  const bool left = node.choice("direction", {"LEFT", "RIGHT"}) == 0;
  return (left ? bitwise_left_shift : bitwise_right_shift)(node[0], node[1], {});
}

Tensor shrink(Node& node) {
  const Tensor& x = node[0];
  const double bias = node.real("bias", 0);
  const double edge = node.real("lambd", 0.5F);
  return astype(where(x < -edge, x + bias, where(x > edge, x - bias, 0)), x.dtype());
}

Tensor gelu_of(Node& node, const Tensor& x) {
  return nn::gelu(x, static_cast<nn::Approximate>(node.choice("approximate", {"none", "tanh"})));
}

Tensor swish_of(Node& node, const Tensor& x) {
  const double alpha = node.real("alpha", 1);
  return alpha == 1 ? nn::silu(x) : x * nn::sigmoid(x * alpha);
}

template <auto activation>
Tensor gated(Node& node) {
  return astype(activation(node, widened(node[0])) * node[1], node[0].dtype());
}

}  // namespace

void add_elementwise_ops(OpTable& table) {
  const std::pair<std::string_view, Unary> unary[] = {{"Abs", abs},
                                                      {"Neg", negative},
                                                      {"Sign", sign},
                                                      {"Floor", floor},
                                                      {"Ceil", ceil},
                                                      {"Round", round},
                                                      {"Reciprocal", reciprocal},
                                                      {"Sqrt", sqrt},
                                                      {"Exp", exp},
                                                      {"Log", log},
                                                      {"Sin", sin},
                                                      {"Cos", cos},
                                                      {"Tan", tan},
                                                      {"Asin", asin},
                                                      {"Acos", acos},
                                                      {"Atan", atan},
                                                      {"Sinh", sinh},
                                                      {"Cosh", cosh},
                                                      {"Tanh", tanh},
                                                      {"Asinh", asinh},
                                                      {"Acosh", acosh},
                                                      {"Atanh", atanh},
                                                      {"Expm1", expm1},
                                                      {"Log1p", log1p},
                                                      {"Erf", erf},
                                                      {"IsNaN", isnan},
                                                      {"Not", logical_not},
                                                      {"BitwiseNot", bitwise_invert}};
  for (const auto& [name, op] : unary)
    table[name] = [op = op](Node& node) { return op(node[0], {}); };

  const std::pair<std::string_view, Tensor (*)(const Tensor&)> activations[] = {
      {"Relu", nn::relu},
      {"Sigmoid", nn::sigmoid},
      {"HardSwish", nn::hardswish},
      {"Mish", nn::mish},
      {"Softsign", nn::softsign}};
  for (const auto& [name, op] : activations)
    table[name] = [op = op](Node& node) { return op(node[0]); };

  const std::pair<std::string_view, Binary> binary[] = {{"Add", add},
                                                        {"Sub", subtract},
                                                        {"Mul", multiply},
                                                        {"Div", truncated_divide},
                                                        {"Equal", equal},
                                                        {"Less", less},
                                                        {"LessOrEqual", less_equal},
                                                        {"Greater", greater},
                                                        {"GreaterOrEqual", greater_equal},
                                                        {"And", logical_and},
                                                        {"Or", logical_or},
                                                        {"Xor", logical_xor},
                                                        {"BitwiseAnd", bitwise_and},
                                                        {"BitwiseOr", bitwise_or},
                                                        {"BitwiseXor", bitwise_xor}};
  for (const auto& [name, op] : binary)
    table[name] = [op = op](Node& node) { return op(node[0], node[1], {}); };

  table["Sum"] = [](Node& node) { return fold(node, add); };
  table["Max"] = [](Node& node) { return fold(node, maximum); };
  table["Min"] = [](Node& node) { return fold(node, minimum); };
  table["Mean"] = [](Node& node) { return fold(node, add) / node.input_count(); };
  table["Mod"] = [](Node& node) {
    return node.flag("fmod") ? fmod(node[0], node[1]) : node[0] % node[1];
  };
  table["Pow"] = pow_op;
  table["Clip"] = clip_op;
  table["IsInf"] = is_inf;
  table["Where"] = [](Node& node) { return where(node[0], node[1], node[2]); };
  table["BitShift"] = bit_shift;

  table["PRelu"] = prelu_op;
  table["LeakyRelu"] = [](Node& node) {
    return nn::leaky_relu(node[0], node.real("alpha", 0.01F));
  };
  table["Elu"] = [](Node& node) { return nn::elu(node[0], node.real("alpha", 1)); };
  table["Selu"] = [](Node& node) {
    return nn::elu(node[0], node.real("alpha", 1.67326319F)) * node.real("gamma", 1.05070102F);
  };
  table["Softplus"] = [](Node& node) { return nn::softplus(node[0], 1, 40); };
  table["Swish"] = [](Node& node) { return swish_of(node, node[0]); };
  table["SwiGLU"] = gated<swish_of>;
  table["GeGLU"] = gated<gelu_of>;
  table["Celu"] = [](Node& node) { return nn::celu(node[0], node.real("alpha", 1)); };
  table["Shrink"] = shrink;
  table["ThresholdedRelu"] = [](Node& node) {
    return where(node[0] > node.real("alpha", 1), node[0], 0);
  };
  table["HardSigmoid"] = [](Node& node) {
    return clip(node[0] * node.real("alpha", 0.2F) + node.real("beta", 0.5F), 0, 1);
  };
  table["Gelu"] = [](Node& node) { return gelu_of(node, node[0]); };
}

}  // namespace plait::onnx

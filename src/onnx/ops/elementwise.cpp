#include "onnx/node.h"
#include "onnx/tensors.h"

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
  for (const Tensor& next : std::span(node.inputs()).subspan(1)) result = op(result, next, {});
  return result;
}

Tensor cast_to(Node& node, DType dtype) {
  // These concern only the float8 types.
  node.ignore("saturate");
  node.ignore("round_mode");
  return astype(node[0], dtype);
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

Results dropout(Node& node) {
  node.ignore("ratio");
  node.ignore("seed");
  if (node.optional(2).defined() && node.known_input("training_mode", 2).item<bool>()) {
    fail(ErrorKind::unsupported, "training mode is not supported");
  }
  const DType mask_type = node.opset() < 10 ? node[0].dtype() : bool_;
  return std::vector{node[0], broadcast_to(asarray(true, mask_type), node[0].shape())};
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
                                                      {"Tanh", tanh},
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
  table["Mean"] = [](Node& node) { return fold(node, add) / node.inputs().size(); };
  table["Mod"] = [](Node& node) {
    return node.flag("fmod") ? fmod(node[0], node[1]) : node[0] % node[1];
  };
  table["Pow"] = pow_op;
  table["Clip"] = clip_op;
  table["IsInf"] = is_inf;
  table["Where"] = [](Node& node) { return where(node[0], node[1], node[2]); };
  table["Cast"] = [](Node& node) { return cast_to(node, dtype_from_code(node.integer("to"))); };
  table["CastLike"] = [](Node& node) { return cast_to(node, node[1].dtype()); };
  table["Identity"] = [](Node& node) { return node[0]; };
  table["Dropout"] = dropout;

  table["PRelu"] = prelu_op;
  table["LeakyRelu"] = [](Node& node) {
    return nn::leaky_relu(node[0], node.real("alpha", 0.01F));
  };
  table["Elu"] = [](Node& node) { return nn::elu(node[0], node.real("alpha", 1)); };
  table["Selu"] = [](Node& node) {
    return nn::elu(node[0], node.real("alpha", 1.67326319F)) * node.real("gamma", 1.05070102F);
  };
  table["Softplus"] = [](Node& node) { return nn::softplus(node[0], 1, 40); };
  table["Swish"] = [](Node& node) {
    return node[0] * nn::sigmoid(node[0] * node.real("alpha", 1));
  };
  table["HardSigmoid"] = [](Node& node) {
    return clip(node[0] * node.real("alpha", 0.2F) + node.real("beta", 0.5F), 0, 1);
  };
  table["Gelu"] = [](Node& node) {
    return nn::gelu(node[0],
                    static_cast<nn::Approximate>(node.choice("approximate", {"none", "tanh"})));
  };
}

}  // namespace plait::onnx

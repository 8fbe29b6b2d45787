// The com.microsoft ops that ONNX Runtime's quantiser writes. Each dequantises, computes in floats
// and quantises, and a pass then finds what can work on the codes.
#include "onnx/node.h"
#include "ops/quantize.h"

namespace plait::onnx {
namespace {

Tensor zero_point(Node& node, size_t index) {
  return node.has_input(index) ? astype(node[index], float32) : asarray(0.0F);
}

Tensor one_number(const Tensor& x) { return reshape(astype(x, float32), {}); }

/// The input at `index`, which its scale and its zero point follow.
Tensor floats_at(Node& node, size_t index) {
  return from_plain_codes(node[index], one_number(node[index + 1]),
                          one_number(zero_point(node, index + 2)));
}

/// In the type of the input `like`, with the scale at `index` and the zero point after it.
Tensor as_result(Node& node, const Tensor& y, size_t index, size_t like = 0) {
  if (node[like].dtype() != int8 && node[like].dtype() != uint8)
    fail(ErrorKind::type, "expected int8 or uint8, but got {}", node[like].dtype());
  return to_codes(y, one_number(node[index]), one_number(zero_point(node, index + 1)),
                  node[like].dtype());
}

template <class Function>
auto unary_on_codes(Function function) {
  return [function](Node& node) { return as_result(node, function(node, floats_at(node, 0)), 3); };
}

Tensor qlinear_global_pool(Node& node, const Tensor& x) {
  const size_t rank = std::max<size_t>(x.ndim(), 2);
  const Ints axes = row_major_order(rank);
  return mean(x, node.flag("channels_last") ? axes.part(1, rank - 1) : axes.part(2, rank), true);
}

Tensor qlinear_softmax(Node& node, const Tensor& x) {
  const int64_t axis = node.integer("axis", -1);
  if (node.integer("opset") >= 13) return nn::softmax(x, axis);
  return reshape(nn::softmax(flatten(x, axis), -1), x.shape());
}

Tensor qlinear_concat(Node& node) {
  std::vector<Tensor> parts;
  for (size_t i = 2; i < std::max<size_t>(node.input_count(), 3); i += 3)
    parts.push_back(floats_at(node, i));
  return as_result(node, concat(parts, node.integer("axis")), 0, 2);
}

Tensor qgemm(Node& node) {
  const auto matrix = [&](size_t index, const char* flag) {
    return node.flag(flag) ? matrix_transpose(node[index]) : node[index];
  };
  const Tensor a_scale = one_number(node[1]);
  const Tensor b_scales = astype(node[4], float32);
  Tensor y = matmul(from_plain_codes(matrix(0, "transA"), a_scale, one_number(zero_point(node, 2))),
                    from_plain_codes(matrix(3, "transB"), b_scales, zero_point(node, 5)));
  if (node.has_input(6)) y = y + astype(node[6], float32) * (a_scale * b_scales);
  if (const double alpha = node.real("alpha", 1); alpha != 1) y = y * alpha;
  return node.has_input(8) ? as_result(node, y, 7, 8) : y;
}

}  // namespace

void add_microsoft_quantized_ops(OpTable& table) {
  table["com.microsoft.QuantizeLinear"] = table.at("QuantizeLinear");
  table["com.microsoft.DequantizeLinear"] = table.at("DequantizeLinear");
  table["com.microsoft.QLinearAdd"] = [](Node& node) {
    return as_result(node, floats_at(node, 0) + floats_at(node, 3), 6);
  };
  table["com.microsoft.QLinearMul"] = [](Node& node) {
    return as_result(node, floats_at(node, 0) * floats_at(node, 3), 6);
  };
  table["com.microsoft.QLinearWhere"] = [](Node& node) {
    return as_result(node, where(node[0], floats_at(node, 1), floats_at(node, 4)), 7, 1);
  };
  table["com.microsoft.QLinearSigmoid"] =
      unary_on_codes([](Node&, const Tensor& x) { return nn::sigmoid(x); });
  table["com.microsoft.QLinearLeakyRelu"] = unary_on_codes(
      [](Node& node, const Tensor& x) { return nn::leaky_relu(x, node.real("alpha", 0.01F)); });
  table["com.microsoft.QLinearSoftmax"] = unary_on_codes(qlinear_softmax);
  table["com.microsoft.QLinearGlobalAveragePool"] = unary_on_codes(qlinear_global_pool);
  table["com.microsoft.QLinearAveragePool"] = unary_on_codes([](Node& node, const Tensor& x) {
    if (node.flag("channels_last")) fail(ErrorKind::unsupported, "channels_last is not supported");
    return nn::avg_pool(x, pool_window(node), node.flag("count_include_pad"));
  });
  table["com.microsoft.QLinearConcat"] = qlinear_concat;
  table["com.microsoft.QGemm"] = qgemm;
}

}  // namespace plait::onnx

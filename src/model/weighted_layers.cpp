#include "model/weighted_layers.h"

#include <plait/creation.h>
#include <plait/operators.h>

#include <cfloat>
#include <cmath>
#include <map>

#include "base/fail.h"
#include "ops/quantize.h"

namespace plait {
namespace {

/// For `take` from a constant matrix: that matrix.
Tensor embedding_table(const ir::Graph& graph, const ir::Node& node) {
  const auto* tile = std::get_if<ir::Tile>(&node.op);
  if (tile == nullptr || tile->program->name != "take" || tile->domain.empty()) return {};
  const Tensor source(graph.values[node.inputs[0]].constant);
  const Shape& indices = graph.shape(node.inputs[1]);
  // A small table is no burden, and may hold such things as angles or coordinates.
  constexpr int64_t fewest_elements = 1 << 15;
  if (!source.defined() || source.ndim() < 2 || source.size() < fewest_elements ||
      source.size() != source.shape(-2) * source.shape(-1) || indices.empty() ||
      !indices.back().is(1))
    return {};
  return matrix_transpose(reshape(source, {source.shape(-2), source.shape(-1)}));
}

void add_weighted_layers(const ir::Graph& graph, bool is_nested,
                         std::vector<WeightedLayer>& layers) {
  for (const ir::Node& node : graph.nodes) {
    if (const auto* loop = std::get_if<ir::Loop>(&node.op))
      add_weighted_layers(*loop->body, true, layers);
    if (const auto* cond = std::get_if<ir::Cond>(&node.op)) {
      for (const auto& branch : cond->branches) add_weighted_layers(*branch, true, layers);
    }
    WeightedLayer layer{&node, is_nested};
    const bool sums = ir::summing(node.op) != nullptr && ir::summing(node.op)->is_plain();
    const Tensor weights =
        sums ? Tensor(graph.values[node.inputs[1]].constant) : embedding_table(graph, node);
    if (!weights.defined() || weights.dtype() != float32 || weights.size() == 0 ||
        (!layer.is_conv() && weights.ndim() != 2))
      continue;
    layer.weights = sums && !layer.is_conv() ? matrix_transpose(weights) : weights;
    layer.report.op = layer.is_conv() ? "conv" : sums ? "matmul" : "embedding";
    layer.report.name = graph.values[node.outputs[0]].label;
    if (layer.report.name.empty())
      layer.report.name = fmt::format("{} {}", layer.report.op, layers.size());
    layers.push_back(std::move(layer));
  }
}

}  // namespace

CodeGrid::CodeGrid(float low, float high)
    : scale(std::max(std::max(high, 0.0F) / 255 - std::min(low, 0.0F) / 255, FLT_MIN)),
      zero(std::min(std::nearbyint(std::max(-low, 0.0F) / scale), 255.0F)) {}

Tensor CodeGrid::nearest(const Tensor& x) const {
  const Tensor scales = asarray(scale);
  const Tensor zeros = asarray(zero);
  return from_plain_codes(to_codes(x, scales, zeros, uint8), scales, zeros);
}

void WeightedLayer::quantize_weights(const Tensor& floats, DType dtype) {
  const bool is_finite = all(isfinite(floats)).item<bool>();
  codes = is_finite ? quantize(floats, dtype, {.axis = dtype == int8 ? 0 : 1}) : Tensor();
  report.error = is_finite ? root_ratio(sum(square(codes - floats)).item<double>(),
                                        sum(square(floats)).item<double>())
                           : HUGE_VAL;
}

Tensor WeightedLayer::balanced(const Tensor& x) const {
  return shifts.defined() ? (x + shifts) * factors : x;
}

Tensor WeightedLayer::input_as(InputForm wanted, const Tensor& x) const {
  if (wanted == InputForm::floats) return x;
  if (wanted == InputForm::fixed_scale) return grid->nearest(balanced(x));
  // Each row or image has its own scale, so none depends on the rest of its batch.
  return quantize_over(balanced(x),
                       row_major_order(x.ndim()).part(is_conv() ? 1 : x.ndim() - 1, x.ndim()));
}

Tensor WeightedLayer::apply_codes(ir::Op op, std::vector<Tensor> inputs) const {
  inputs[1] = is_conv() ? codes : matrix_transpose(codes);
  if (offsets.defined() && std::exchange(ir::summing(op)->has_bias, true)) {
    inputs[2] = inputs[2] + offsets;
  } else if (offsets.defined()) {
    inputs.push_back(offsets);
  }
  return apply(op, pointers_to(inputs));
}

std::vector<WeightedLayer> find_weighted_layers(const ir::Graph& graph, DType dtype) {
  std::vector<WeightedLayer> layers;
  add_weighted_layers(graph, false, layers);
  std::map<std::string, WeightedLayer*> by_weights;
  for (WeightedLayer& layer : layers) {
    if (layer.is_conv() && dtype != int8) continue;
    // Finding a scale would cost a depthwise convolution more than its sums do.
    const bool is_depthwise = layer.is_conv() && layer.weights.shape(1) == 1 &&
                              std::get<ir::Conv>(layer.node->op).groups > 1;
    if (ir::summing(layer.node->op) != nullptr && dtype == int8 && !is_depthwise)
      layer.form = InputForm::dynamic_scales;
    const Tensor& weights = layer.weights;
    const auto [entry, is_new] = by_weights.try_emplace(
        fmt::format("{}{}{}", weights.raw_data(), weights.shape(), weights.strides()), &layer);
    WeightedLayer& first = *entry->second;
    if (is_new) layer.quantize_weights(weights, dtype);
    layer.shares_weights = first.shares_weights = !is_new;
    layer.codes = first.codes;
    layer.report.error = first.report.error;
  }
  return layers;
}

double root_ratio(double error, double size) { return error == 0 ? 0 : std::sqrt(error / size); }

}  // namespace plait

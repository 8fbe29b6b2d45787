#include "compiler/inline.h"

#include <plait/control.h>
#include <plait/creation.h>

#include <algorithm>

#include "ops/loop.h"
#include "tensor/quantized.h"
#include "tensor/recording.h"
#include "tensor/size_folding.h"

namespace plait::compiler {
namespace {

Tensor without_recorded_codes(const Tensor& x) {
  return x.is_quantized() && parts_of(x).is_recorded() ? dequantized(x) : x;
}

std::vector<Tensor> inline_cond(const ir::Cond& op, std::span<const Tensor> inputs,
                                const Bindings& sizes, const Rewrite& rewrite) {
  const auto branch = [&](bool truth) -> TensorFunction {
    return [&, truth](const std::vector<Tensor>& /*operands*/) {
      return detail::to_named_tensors(inline_graph(
          *op.branches[truth ? 0 : 1], ir::branch_inputs(op, inputs, truth), sizes, rewrite));
    };
  };
  return cond(inputs[0], branch(true), branch(false), std::vector<Tensor>()).tensors();
}

std::vector<Tensor> inline_loop(const ir::Loop& op, std::span<const Tensor> inputs,
                                const Bindings& sizes, const Rewrite& rewrite) {
  const auto body = [&](std::vector<Tensor> arguments) {
    Bindings inner = sizes;
    for (const ir::Control::OpenSize open : op.open_sizes) {
      if (open.result < op.carried)
        inner.bind(op.symbol(open), arguments[1 + open.result].shape()[open.axis]);
    }
    arguments.insert(arguments.end(), inputs.begin() + 1 + op.carried, inputs.end());
    return inline_graph(*op.body, arguments, inner, rewrite);
  };
  return loop("loop", inputs[0], op.trips, inputs.subspan(1, op.carried), body,
              op.open_sizes.empty() ? Carried::keep_shapes : Carried::may_change_sizes);
}

std::vector<Tensor> inline_control(const ir::Op& op, std::span<const Tensor> inputs,
                                   const Bindings& sizes, const Rewrite& rewrite) {
  if (const auto* cond = std::get_if<ir::Cond>(&op))
    return inline_cond(*cond, inputs, sizes, rewrite);
  if (const auto* loop = std::get_if<ir::Loop>(&op))
    return inline_loop(*loop, inputs, sizes, rewrite);
  auto host = std::get<ir::Host>(op);
  for (ir::TensorType& type : host.results) type.shape = sizes(type.shape);
  return apply_host(std::move(host), inputs);
}

std::vector<Tensor> inline_node(const ir::Graph& graph, const ir::Node& node,
                                std::vector<Tensor> inputs, Bindings& sizes,
                                const Rewrite& rewrite) {
  ir::Op op = node.op;
  ir::for_each_size(op, [&](Size& size) { size = sizes(size); });
  if (const ir::Control* control = ir::control(op)) {
    std::ranges::transform(inputs, inputs.begin(), without_recorded_codes);
    std::vector<Tensor> results = inline_control(op, inputs, sizes, rewrite);
    for (const ir::Control::OpenSize open : control->open_sizes)
      sizes.bind(control->symbol(open), results[open.result].shape()[open.axis]);
    return results;
  }
  if (const auto* values = std::get_if<ir::SizeValues>(&op))
    return {size_tensor(values->type, values->elements)};
  if (const auto* read = std::get_if<ir::ReadSizes>(&op)) {
    const Shape values = to_sizes(inputs[0]);
    for (size_t i = 0; i < values.size(); ++i) sizes.bind(read->symbols[i], values[i]);
    return {};
  }
  if (Tensor result = rewrite ? rewrite(graph, node, op, inputs) : Tensor(); result.defined())
    return {result};
  // Folding would lose the codes.
  if (std::ranges::none_of(inputs, &Tensor::is_recorded)) {
    if (Tensor weights = as_quantized(op, pointers_to(inputs)); weights.defined()) return {weights};
  }
  return apply_all(op, pointers_to(inputs));
}

}  // namespace

std::vector<Tensor> inline_graph(const ir::Graph& graph, std::span<const Tensor> inputs,
                                 Bindings sizes, const Rewrite& rewrite) {
  std::vector<Tensor> tensors(graph.values.size());
  for (size_t i = 0; i < inputs.size(); ++i) tensors[graph.inputs[i]] = inputs[i];
  const auto look_up = [&](const std::vector<ir::ValueId>& ids) {
    std::vector<Tensor> found;
    for (const ir::ValueId id : ids)
      found.push_back(graph.values[id].is_constant() ? Tensor(graph.values[id].constant)
                                                     : tensors[id]);
    return found;
  };
  // A guard comes before the nodes that rely on it, which may now run at once.
  const std::vector<std::vector<const Guard*>> guards = ir::guards_by_stage(graph);
  size_t stage = 0;
  const auto require_stage = [&] {
    for (const Guard* guard : guards[stage]) require_guard(*guard, sizes);
  };
  require_stage();
  for (const ir::Node& node : graph.nodes) {
    const std::vector<Tensor> results =
        inline_node(graph, node, look_up(node.inputs), sizes, rewrite);
    for (size_t i = 0; i < results.size(); ++i) {
      tensors[node.outputs[i]] = results[i];
      Recording::current()->label(results[i], graph.values[node.outputs[i]].label);
    }
    if (!ir::is_control(node)) continue;
    ++stage;
    require_stage();
  }
  std::vector<Tensor> outputs = look_up(graph.outputs);
  std::ranges::transform(outputs, outputs.begin(), without_recorded_codes);
  return outputs;
}

}  // namespace plait::compiler

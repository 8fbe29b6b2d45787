#include "compiler/passes/passes.h"
#include "compiler/passes/patterns.h"

namespace plait::compiler {
namespace {

/// Which of the node's two inputs is a factor for each channel, if it only applies one.
std::optional<size_t> gate_input(const ir::Graph& graph, const ir::Node& node) {
  const auto* tile = std::get_if<ir::Tile>(&node.op);
  if (tile == nullptr || !tile->maps.empty() || node.inputs.size() != 2 ||
      node.outputs.size() != 1 || tile->program->code.size() != 3 ||
      !tile->program->code[2].is(Opcode::multiply))
    return {};
  Shape per_channel(tile->domain.size(), 1);
  per_channel[1] = tile->domain[1];
  for (const size_t side : {0U, 1U}) {
    if (same(graph.shape(node.inputs[side]), per_channel) &&
        same(graph.shape(node.inputs[1 - side]), tile->domain))
      return side;
  }
  return {};
}

}  // namespace

void move_gates(ir::Graph& graph) {
  // The gated weights are packed on each run, which costs several times the multiplication.
  constexpr int64_t least_ratio = 8;
  const ir::Uses uses(graph);
  for (ir::Node& node : graph.nodes) {
    const auto* conv = std::get_if<ir::Conv>(&node.op);
    if (conv == nullptr || conv->groups != 1 || !conv->is_plain()) continue;
    const ir::ValueId gated = node.inputs[0];
    const ir::ValueId weights = node.inputs[1];
    const Size input_count = element_count(graph.shape(gated));
    const Size weight_count = element_count(graph.shape(weights));
    if (uses.writer[gated] == ir::Uses::none || uses.readers[gated].size() != 1 ||
        !graph.values[weights].is_constant() || !input_count.is_number() ||
        input_count < least_ratio * weight_count)
      continue;
    ir::Node& product = graph.nodes[uses.writer[gated]];
    const std::optional<size_t> gate = gate_input(graph, product);
    if (!gate) continue;
    node.inputs[0] = std::exchange(product.inputs[1 - *gate], weights);
    node.inputs[1] = product.outputs[0] = graph.add_value(graph.values[weights].type);
    std::get<ir::Tile>(product.op).domain = graph.shape(weights);
  }
}

}  // namespace plait::compiler

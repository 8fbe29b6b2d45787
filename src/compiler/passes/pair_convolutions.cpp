#include "compiler/passes/passes.h"

namespace plait::compiler {
namespace {

bool is_depthwise(const ir::Graph& graph, const ir::Node& node) {
  const auto* conv = std::get_if<ir::Conv>(&node.op);
  if (conv == nullptr) return false;
  const Shape& weights = graph.shape(node.inputs[1]);
  return weights[0].is(conv->groups) && weights[1].is(1) &&
         graph.values[node.inputs[0]].type.dtype == float32;
}

/// A wider window over many channels gains more from Winograd's method.
bool can_lead(const ir::Graph& graph, const ir::Node& node) {
  const auto* conv = std::get_if<ir::Conv>(&node.op);
  if (conv == nullptr || conv->groups != 1 || graph.values[node.inputs[0]].type.dtype == float64)
    return false;
  const Size channels = graph.shape(node.inputs[1])[1];
  return conv->window.size.back() != 3 || conv->window.stride.back() > 1 ||
         (channels.is_number() && channels < 8);
}

}  // namespace

void pair_convolutions(ir::Graph& graph) {
  ir::Uses uses(graph);
  for (int position = 0; position < uses.end; ++position) {
    const ir::Node& second = graph.nodes[position];
    if (!is_depthwise(graph, second)) continue;
    const ir::ValueId between = second.inputs[0];
    const int writer = uses.writer[between];
    if (writer == ir::Uses::none || uses.readers[between].size() != 1 ||
        !can_lead(graph, graph.nodes[writer]))
      continue;
    const ir::Node& first = graph.nodes[writer];
    ir::Node pair{ir::ConvPair{std::get<ir::Conv>(first.op), std::get<ir::Conv>(second.op),
                               static_cast<int>(first.inputs.size())},
                  first.inputs, second.outputs};
    pair.inputs.insert(pair.inputs.end(), second.inputs.begin() + 1, second.inputs.end());
    uses.replace(graph, writer, {});
    uses.replace(graph, position, std::move(pair));
  }
  graph.drop_erased_nodes();
}

}  // namespace plait::compiler

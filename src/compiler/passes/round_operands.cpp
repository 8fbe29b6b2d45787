#include <map>

#include "compiler/passes/passes.h"
#include "ir/builder.h"

namespace plait::compiler {

void round_operands(ir::Graph& graph) {
  std::vector<ir::Node> nodes;
  std::map<ir::ValueId, ir::ValueId> rounded;
  for (ir::Node& node : graph.nodes) {
    ir::Summing* const sums = ir::summing(node.op);
    const auto* conv = std::get_if<ir::Conv>(&node.op);
    if (sums != nullptr && sums->is_plain() && graph.values[node.inputs[0]].type.dtype == float32 &&
        graph.values[node.inputs[1]].is_constant() && (conv == nullptr || conv->groups == 1)) {
      const Shape shape = graph.shape(node.inputs[0]);
      const auto [entry, is_new] = rounded.try_emplace(node.inputs[0]);
      if (is_new) {
        entry->second = graph.add_value({bfloat16, shape});
        nodes.push_back({ir::Tile{ir::cast_program(float32, bfloat16), shape},
                         {node.inputs[0]},
                         {entry->second}});
      }
      node.inputs[0] = entry->second;
      sums->terms = ir::Summing::Terms::rounded;
    }
    nodes.push_back(std::move(node));
  }
  graph.nodes = std::move(nodes);
}

}  // namespace plait::compiler

#include <algorithm>

#include "compiler/passes/passes.h"

namespace plait::compiler {

void remove_dead_code(ir::Graph& graph) {
  std::vector<bool> live(graph.values.size(), false);
  for (const ir::ValueId id : graph.outputs) live[id] = true;
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
    // Sizes that a node binds may be read anywhere after it.
    const bool needed =
        std::ranges::any_of(node->outputs, [&](ir::ValueId id) { return live[id]; }) ||
        !ir::bound_symbols(*node).empty();
    if (!needed) node->erase();
    for (const ir::ValueId id : node->inputs) live[id] = true;
  }
  graph.drop_erased_nodes();
  for (size_t id = 0; id < live.size(); ++id) {
    if (!live[id]) graph.values[id].constant = {};
  }
}

}  // namespace plait::compiler

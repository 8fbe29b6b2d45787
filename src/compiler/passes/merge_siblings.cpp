// Products of one value with several constant matrices, such as attention's three, become one wide
// product and slices of it.
#include <plait/tensor.h>

#include "compiler/passes/passes.h"

namespace plait::compiler {
namespace {

bool can_merge(const ir::Graph& graph, const ir::Node& node) {
  const auto* product = std::get_if<ir::MatMul>(&node.op);
  const auto is_constant = [&](ir::ValueId id) { return graph.values[id].is_constant(); };
  return product != nullptr && product->is_plain() && !product->epilogue &&
         graph.shape(node.inputs[1]).size() == 2 &&
         std::all_of(node.inputs.begin() + 1, node.inputs.end(), is_constant);
}

/// The wide product, and then a slice for each sibling.
std::vector<ir::Node> merged_siblings(ir::Graph& graph, const std::vector<ir::Node>& siblings) {
  ir::Node wide = siblings[0];
  for (size_t input = 1; input < wide.inputs.size(); ++input) {
    std::vector<Tensor> parts;
    for (const ir::Node& sibling : siblings)
      parts.emplace_back(graph.values[sibling.inputs[input]].constant);
    wide.inputs[input] = graph.add_constant(frozen(concat(parts, -1).array()));
  }
  ir::TensorType type = graph.values[wide.outputs[0]].type;
  type.shape.back() = graph.shape(wide.inputs[1]).back();
  wide.outputs = {graph.add_value(type)};

  std::vector<ir::Node> nodes = {wide};
  Size first = 0;
  for (const ir::Node& sibling : siblings) {
    const Size count = graph.shape(sibling.inputs[1]).back();
    nodes.push_back(
        {ir::Narrow{type.shape.size() - 1, {first, count}}, wide.outputs, sibling.outputs});
    first += count;
  }
  return nodes;
}

}  // namespace

void merge_siblings(ir::Graph& graph) {
  const ir::Uses uses(graph);
  std::vector<ir::Node> nodes;
  for (ir::Node& node : graph.nodes) {
    if (node.is_erased()) continue;
    if (!can_merge(graph, node)) {
      nodes.push_back(std::exchange(node, {}));
      continue;
    }
    const size_t input_count = node.inputs.size();
    const ir::ValueId shared = node.inputs[0];
    std::vector<ir::Node> siblings;
    for (const int position : uses.readers[shared]) {
      if (position == uses.end) break;
      ir::Node& other = graph.nodes[position];
      if (other.inputs.size() == input_count && other.inputs[0] == shared &&
          can_merge(graph, other))
        siblings.push_back(std::exchange(other, {}));
    }
    if (siblings.size() > 1) siblings = merged_siblings(graph, siblings);
    nodes.insert(nodes.end(), siblings.begin(), siblings.end());
  }
  graph.nodes = std::move(nodes);
}

}  // namespace plait::compiler

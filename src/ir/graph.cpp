#include "ir/graph.h"

#include <algorithm>

namespace plait::ir {

ValueId Graph::add_value(TensorType type) {
  values.push_back({std::move(type)});
  return static_cast<ValueId>(values.size() - 1);
}

ValueId Graph::add_constant(Array array) {
  const ValueId id = add_value({array.dtype, array.shape});
  values[id].constant = std::move(array);
  return id;
}

Shape bound_symbols(const Node& node) {
  if (const auto* read = std::get_if<ReadSizes>(&node.op)) return read->symbols;
  Shape symbols;
  if (const Control* own = control(node.op)) {
    for (const Control::OpenSize open : own->open_sizes) symbols.push_back(own->symbol(open));
  }
  return symbols;
}

bool is_control(const Node& node) {
  return control(node.op) != nullptr || std::holds_alternative<ReadSizes>(node.op);
}

std::vector<std::vector<const Guard*>> guards_by_stage(const Graph& graph) {
  Bindings first_stages;
  size_t stages = 1;
  for (const Node& node : graph.nodes) {
    for (const Size symbol : bound_symbols(node)) first_stages.bind(symbol, stages);
    if (is_control(node)) ++stages;
  }
  std::vector<std::vector<const Guard*>> guards(stages);
  for (const Guard& guard : graph.guards) {
    Shape symbols;
    collect_symbols(guard.a, symbols);
    collect_symbols(guard.b, symbols);
    Size stage = 0;
    for (const Size symbol : symbols) {
      if (const Size* first = first_stages.find(symbol)) stage = larger(stage, *first);
    }
    guards[stage].push_back(&guard);
  }
  return guards;
}

Uses::Uses(const Graph& graph)
    : writer(graph.values.size(), none),
      readers(graph.values.size()),
      end(static_cast<int>(graph.nodes.size())) {
  for (int position = 0; position < end; ++position) {
    for (const ValueId id : graph.nodes[position].inputs) readers[id].push_back(position);
    for (const ValueId id : graph.nodes[position].outputs) writer[id] = position;
  }
  for (const ValueId id : graph.outputs) readers[id].push_back(end);
}

int Uses::only_reader(ValueId id) const {
  const std::vector<int>& all = readers[id];
  return !all.empty() && all.front() == all.back() && all.back() != end ? all.front() : none;
}

void Uses::replace(Graph& graph, int position, Node replacement) {
  Node& node = graph.nodes[position];
  for (const ValueId id : node.inputs)
    readers[id].erase(std::ranges::lower_bound(readers[id], position));
  for (const ValueId id : node.outputs) writer[id] = none;
  node = std::move(replacement);
  readers.resize(graph.values.size());
  writer.resize(graph.values.size(), none);
  for (const ValueId id : node.inputs)
    readers[id].insert(std::ranges::upper_bound(readers[id], position), position);
  for (const ValueId id : node.outputs) writer[id] = position;
}

}  // namespace plait::ir

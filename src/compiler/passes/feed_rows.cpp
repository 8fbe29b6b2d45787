// A loop whose body takes row `trip` of something that it captures hands it that row as a view.
#include <algorithm>

#include "compiler/passes/passes.h"

namespace plait::compiler {
namespace {

/// The node that makes the value, if it is a `View` of one of the graph's inputs.
template <class View>
const ir::Node* view_of_input(const ir::Graph& graph, const ir::Uses& uses, ir::ValueId value) {
  if (uses.writer[value] == ir::Uses::none) return nullptr;
  const ir::Node& node = graph.nodes[uses.writer[value]];
  const bool reads_input = !node.inputs.empty() && std::ranges::count(graph.inputs, node.inputs[0]);
  return reads_input && std::holds_alternative<View>(node.op) ? &node : nullptr;
}

/// If the node only gathers at the trip's number: the view, with the trips last, that it reads.
const ir::Node* rows_taken_by(const ir::Graph& body, const ir::Uses& uses, const ir::Node& node) {
  using Kind = ir::Instruction::Kind;
  const auto* tile = std::get_if<ir::Tile>(&node.op);
  if (tile == nullptr || !tile->maps.empty() || node.outputs.size() != 1) return nullptr;
  const std::vector<ir::Instruction>& code = tile->program->code;
  if (code.size() != 2 || code[0].kind != Kind::load || code[1].kind != Kind::gather)
    return nullptr;
  const ir::Node* index = view_of_input<ir::Reshape>(body, uses, node.inputs[code[0].input]);
  const ir::ValueId source = node.inputs[code[1].input];
  const Shape& shape = body.shape(source);
  const bool is_by_trip =
      (index != nullptr ? index->inputs[0] : node.inputs[code[0].input]) == body.inputs[0];
  return is_by_trip && same(shape.part(0, shape.size() - 1), tile->domain)
             ? view_of_input<ir::Restride>(body, uses, source)
             : nullptr;
}

/// The same view with its last axis first.
ir::Restride with_trips_first(ir::Restride view) {
  std::rotate(view.shape.begin(), view.shape.end() - 1, view.shape.end());
  for (ir::Restride::Step& step : view.steps)
    step.new_axis = (step.new_axis + 1) % view.shape.size();
  return view;
}

/// Adds to `before` the views that the loop then reads.
void feed_rows_to(ir::Graph& graph, ir::Node& node, std::vector<ir::Node>& before) {
  auto& loop = std::get<ir::Loop>(node.op);
  ir::Graph body = *loop.body;
  const ir::Uses uses(body);
  for (ir::Node& take : body.nodes) {
    const ir::Node* rows = rows_taken_by(body, uses, take);
    if (rows == nullptr) continue;
    const auto input =
        static_cast<size_t>(std::ranges::find(body.inputs, rows->inputs[0]) - body.inputs.begin());
    const ir::Restride view = with_trips_first(std::get<ir::Restride>(rows->op));
    const bool is_captured = input > loop.carried && input < loop.body->inputs.size();
    if (!is_captured || !same(view.shape[0], loop.trips)) continue;
    const ir::ValueId all = graph.add_value({body.values[take.outputs[0]].type.dtype, view.shape});
    before.push_back({view, {node.inputs[input]}, {all}});
    node.inputs.push_back(all);
    body.inputs.push_back(take.outputs[0]);
    take.erase();
  }
  remove_dead_code(body);
  const ir::Uses left(body);
  for (auto input = std::ssize(body.inputs); std::cmp_greater(--input, loop.carried);) {
    if (!left.readers[body.inputs[input]].empty()) continue;
    body.inputs.erase(body.inputs.begin() + input);
    node.inputs.erase(node.inputs.begin() + input);
  }
  loop.body = std::make_shared<const ir::Graph>(std::move(body));
}

}  // namespace

void feed_rows(ir::Graph& graph) {
  std::vector<ir::Node> nodes;
  for (ir::Node& node : graph.nodes) {
    if (std::holds_alternative<ir::Loop>(node.op)) feed_rows_to(graph, node, nodes);
    nodes.push_back(std::move(node));
  }
  graph.nodes = std::move(nodes);
}

}  // namespace plait::compiler

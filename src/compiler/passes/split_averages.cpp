#include "compiler/layout.h"
#include "compiler/passes/passes.h"
#include "ir/builder.h"

namespace plait::compiler {
namespace {

constexpr size_t line_axis = 2;
constexpr size_t pixel_axis = 3;

bool averages_large_images(const ir::Graph& graph, const ir::Node& node) {
  constexpr int64_t fewest_elements = 1 << 17;
  const auto* tile = std::get_if<ir::Tile>(&node.op);
  if (tile == nullptr || !tile->maps.empty() || tile->domain.size() != 4 ||
      tile->reduced != (detail::axis_bit(line_axis) | detail::axis_bit(pixel_axis)))
    return false;
  ir::Builder builder;
  const ir::ProgramRef average =
      builder.finish(tile->program->name, {{mean(builder.load(0, float32)), true}});
  const Size count = element_count(tile->domain.part(1, 4));
  return *tile->program == *average && same(graph.shape(node.inputs[0]), tile->domain) &&
         count.is_number() && count >= fewest_elements;
}

}  // namespace

void split_averages(ir::Graph& graph) {
  const ir::Uses uses(graph);
  std::vector<ir::Node> nodes;
  for (const ir::Node& node : graph.nodes) {
    nodes.push_back(node);
    if (!averages_large_images(graph, node)) continue;
    const int writer = uses.writer[node.inputs[0]];
    if (writer == ir::Uses::none || !has_window(graph.nodes[writer].op)) continue;
    ir::Tile of_lines = std::get<ir::Tile>(node.op);
    of_lines.domain[pixel_axis] = 1;
    of_lines.reduced = detail::axis_bit(line_axis);
    const ir::ValueId lines = graph.add_value({float32, of_lines.domain});
    std::get<ir::Tile>(nodes.back().op).reduced = detail::axis_bit(pixel_axis);
    nodes.back().outputs = {lines};
    nodes.push_back({std::move(of_lines), {lines}, node.outputs});
  }
  graph.nodes = std::move(nodes);
}

}  // namespace plait::compiler

#include <algorithm>

#include "compiler/passes/passes.h"
#include "shape/symbols.h"

namespace plait::compiler {
namespace {

/// Whether the node only adds zeros around its first input, along the axes of a window. Nothing is
/// fused yet, so a program with such maps is that of `pad`, whose second input is the border.
bool adds_zeros(const ir::Graph& graph, const ir::Node& node) {
  const auto* tile = std::get_if<ir::Tile>(&node.op);
  const auto grows = [](const ir::AxisMap& map) {
    const auto* pad = std::get_if<ir::AxisMap::Pad>(&map.rule);
    return pad != nullptr && pad->mode == PadMode::constant && map.axis >= 2 &&
           provably_at_least(pad->before, 0) && provably_at_least(map.to, map.from + pad->before);
  };
  if (tile == nullptr || tile->maps.empty() || !std::ranges::all_of(tile->maps, grows))
    return false;
  const Array& border = graph.values[node.inputs[1]].constant;
  return border.storage && read_element(border.dtype, border.data).as<double>() == 0;
}

}  // namespace

void fold_pads(ir::Graph& graph) {
  const ir::Uses uses(graph);
  for (ir::Node& node : graph.nodes) {
    auto* conv = std::get_if<ir::Conv>(&node.op);
    const int writer =
        conv != nullptr && conv->fill == 0 ? uses.writer[node.inputs[0]] : ir::Uses::none;
    if (writer == ir::Uses::none || !adds_zeros(graph, graph.nodes[writer])) continue;
    const ir::Node& pad = graph.nodes[writer];
    for (const ir::AxisMap& map : std::get<ir::Tile>(pad.op).maps) {
      const Size before = std::get<ir::AxisMap::Pad>(map.rule).before;
      conv->window.pad_before[map.axis - 2] += before;
      conv->window.pad_after[map.axis - 2] += map.to - map.from - before;
    }
    node.inputs[0] = pad.inputs[0];
  }
  remove_dead_code(graph);
}

}  // namespace plait::compiler

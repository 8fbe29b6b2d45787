// A convolution of one pixel mixes only channels, and an average or a resize mixes only pixels, by
// weights that add up to 1. So they commute, and the convolution can go where the pixels are fewer.
#include <algorithm>

#include "backend/cpu/lower.h"
#include "compiler/passes/passes.h"
#include "shape/symbols.h"

namespace plait::compiler {
namespace {

bool is_pixelwise_conv(const ir::Graph& graph, const ir::Node& node) {
  const auto* conv = std::get_if<ir::Conv>(&node.op);
  return conv != nullptr && conv->is_plain() && !conv->epilogue &&
         cpu::is_pixelwise(conv->window) && graph.values[node.inputs[0]].type.dtype == float32;
}

bool is_shrinking_average(const ir::Node& node) {
  const auto* pool = std::get_if<ir::Pool>(&node.op);
  return pool != nullptr && pool->kind != ir::Pool::Kind::maximum &&
         !cpu::is_padded(pool->window) &&
         std::ranges::any_of(pool->window.stride, [](int64_t stride) { return stride > 1; });
}

bool is_enlargement(const ir::Graph& graph, const ir::Node& node) {
  const auto* tile = std::get_if<ir::Tile>(&node.op);
  if (tile == nullptr || tile->maps.empty() || tile->program->code.size() != 1 ||
      node.outputs.size() != 1 || tile->reduced != 0)
    return false;
  const auto& [dtype, shape] = graph.values[node.inputs[0]].type;
  const auto enlarges = [](const ir::AxisMap& map) {
    return map.axis >= 2 && std::holds_alternative<ir::AxisMap::Resize>(map.rule) &&
           provably_at_least(map.to, map.from);
  };
  return dtype == float32 && shape.size() == tile->domain.size() &&
         std::ranges::all_of(tile->maps, enlarges) && same(shape[1], tile->domain[1]);
}

/// Exchanges two layers, of which the second's first input is the first's result. `between` is the
/// shape of the value that then passes from one to the other.
void exchange_layers(ir::Graph& graph, ir::Uses& uses, int first, int second, Shape between) {
  ir::Node early = graph.nodes[second];
  ir::Node late = graph.nodes[first];
  const ir::ValueId link = graph.add_value({float32, std::move(between)});
  early.inputs[0] = std::exchange(late.inputs[0], link);
  late.outputs = std::exchange(early.outputs, {link});
  if (auto* tile = std::get_if<ir::Tile>(&late.op)) tile->domain = graph.shape(late.outputs[0]);
  uses.replace(graph, first, std::move(early));
  uses.replace(graph, second, std::move(late));
}

}  // namespace

void shrink_pixelwise(ir::Graph& graph) {
  ir::Uses uses(graph);
  for (int position = 0; position < uses.end; ++position) {
    const ir::Node& first = graph.nodes[position];
    const int reader = first.outputs.empty() ? ir::Uses::none : uses.only_reader(first.outputs[0]);
    if (reader == ir::Uses::none) continue;
    const ir::Node& second = graph.nodes[reader];
    const auto is_ready = [&](ir::ValueId id) { return uses.writer[id] < position; };
    if (!std::all_of(second.inputs.begin() + 1, second.inputs.end(), is_ready)) continue;
    const auto with_channels = [&](ir::ValueId pixels, ir::ValueId channels) {
      Shape shape = graph.shape(pixels);
      shape[1] = graph.shape(channels)[1];
      return shape;
    };
    if (is_pixelwise_conv(graph, first) && is_shrinking_average(second)) {
      exchange_layers(graph, uses, position, reader,
                      with_channels(second.outputs[0], first.inputs[0]));
    } else if (is_enlargement(graph, first) && is_pixelwise_conv(graph, second)) {
      exchange_layers(graph, uses, position, reader,
                      with_channels(first.inputs[0], second.outputs[0]));
    }
  }
}

}  // namespace plait::compiler

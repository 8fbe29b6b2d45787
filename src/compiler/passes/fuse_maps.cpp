// Reading f(x) through a map is f of x read through it: always where the map only moves elements,
// and for an affine f where it blends them, since the weights add up to 1.
#include <algorithm>

#include "compiler/passes/passes.h"
#include "compiler/passes/tile_merger.h"

namespace plait::compiler {
namespace {

using ir::Instruction;
using Kind = Instruction::Kind;

/// Whether the program converts one input to `dtype`, then only scales and shifts it by constants.
bool is_affine(const ir::Tile& tile, DType dtype) {
  const std::vector<Instruction>& code = tile.program->code;
  const auto is_constant = [&](int id) { return code[id].kind == Kind::constant; };
  return std::ranges::none_of(tile.maps, &ir::AxisMap::interpolates) &&
         std::ranges::count(code, Kind::load, &Instruction::kind) == 1 &&
         std::ranges::all_of(code, [&](const Instruction& step) {
           if (step.kind == Kind::load) return true;
           if (step.dtype != dtype) return false;
           if (step.kind != Kind::compute) return true;
           const bool commutes =
               step.is(Opcode::add) || step.is(Opcode::subtract) || step.is(Opcode::multiply);
           return (commutes && is_constant(step.operands[0])) ||
                  ((commutes || step.is(Opcode::divide)) && is_constant(step.operands[1]));
         });
}

bool can_move(const ir::Tile& producer, const ir::Tile& consumer,
              const std::vector<ir::AxisMap>& maps, DType loaded) {
  if (!is_pointwise(producer) || producer.domain.size() != consumer.domain.size() ||
      !is_short_enough(producer, consumer)) {
    return false;
  }
  // A resize may read each element many times, so only what is cheap goes behind it.
  const auto pads = [](const ir::AxisMap& map) {
    return std::holds_alternative<ir::AxisMap::Pad>(map.rule);
  };
  return std::ranges::all_of(maps, pads) || is_affine(producer, loaded);
}

/// The node with the producer of one of its mapped inputs moved into it.
std::optional<ir::Node> absorb(const ir::Graph& graph, const ir::Uses& uses, int position,
                               const Instruction& load) {
  const ir::Node& node = graph.nodes[position];
  const auto& tile = std::get<ir::Tile>(node.op);
  const std::vector<ir::AxisMap> maps = maps_of(tile, load.input);
  const ir::ValueId input = node.inputs[load.input];
  if (maps.empty() || uses.writer[input] == ir::Uses::none || uses.readers[input].size() != 1)
    return {};
  const ir::Node& producer = graph.nodes[uses.writer[input]];
  const auto* source = std::get_if<ir::Tile>(&producer.op);
  if (source == nullptr || producer.outputs.size() != 1 ||
      graph.values[input].type.dtype != load.dtype || !can_move(*source, tile, maps, load.dtype)) {
    return {};
  }
  TileMerger merger;
  const ir::Expr moved = merger.add(producer, {}, maps)[0];
  const auto results = merger.add(node, [&](const Instruction& read) {
    return read.input == load.input ? std::optional(moved) : std::nullopt;
  });
  for (size_t i = 0; i < results.size(); ++i)
    merger.add_output(node.outputs[i], results[i], tile.program->outputs[i].reduced);
  return merger.finish(tile.domain, tile.reduced);
}

bool absorb_any(ir::Graph& graph, ir::Uses& uses, int position) {
  const ir::Node& node = graph.nodes[position];
  const auto* tile = std::get_if<ir::Tile>(&node.op);
  if (tile == nullptr || tile->maps.empty()) return false;
  for (const Instruction& load : tile->program->code) {
    if (load.kind != Kind::load) continue;
    if (std::optional<ir::Node> merged = absorb(graph, uses, position, load)) {
      uses.replace(graph, uses.writer[node.inputs[load.input]], {});
      uses.replace(graph, position, std::move(*merged));
      return true;
    }
  }
  return false;
}

}  // namespace

void fuse_maps(ir::Graph& graph) {
  ir::Uses uses(graph);
  for (int position = 0; position < uses.end;) {
    // The inputs that a node takes over are mapped too, so it may absorb again.
    if (!absorb_any(graph, uses, position)) ++position;
  }
  graph.drop_erased_nodes();
}

}  // namespace plait::compiler

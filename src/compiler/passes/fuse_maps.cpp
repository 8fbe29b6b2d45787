// Reading f(x) through a map is f of x read through it: always where the map only moves elements,
// and for an affine f where it blends them, since the weights add up to 1.
#include <algorithm>
#include <cmath>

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

/// scale * x + shift, where x is what the program loads.
struct Line {
  double scale = 1;
  double shift = 0;
};

/// Nothing if the step is not arithmetic on lines that gives a line.
std::optional<Line> line_of(const Instruction& step,
                            const std::vector<std::optional<Line>>& lines) {
  if (step.kind == Kind::load) return Line();
  if (step.kind == Kind::constant)
    return Line{0, read_element(step.dtype, step.bits.data()).as<double>()};
  if (step.kind == Kind::cast) return lines[step.operands[0]];
  if (step.kind != Kind::compute || info(step.opcode).operands != 2) return {};
  const std::optional<Line>& a = lines[step.operands[0]];
  const std::optional<Line>& b = lines[step.operands[1]];
  if (!a || !b) return {};
  if (step.is(Opcode::add)) return Line{a->scale + b->scale, a->shift + b->shift};
  if (step.is(Opcode::subtract)) return Line{a->scale - b->scale, a->shift - b->shift};
  if (step.is(Opcode::multiply) && (a->scale == 0 || b->scale == 0))
    return Line{a->scale * b->shift + a->shift * b->scale, a->shift * b->shift};
  if (step.is(Opcode::divide) && b->scale == 0)
    return Line{a->scale / b->shift, a->shift / b->shift};
  return {};
}

/// Whether the program shifts what it loads by far more than inputs or results of size 1. Such a
/// shift is there to cancel something, and what is left then depends on the order of rounding.
bool may_cancel(const ir::Program& program, DType dtype) {
  // A rounding at this ratio is 1.5e-5 of the result, and the promise is 1e-4.
  const double most_ratio = dtype == float64 ? 0x1p37 : 0x1p8;
  std::vector<std::optional<Line>> lines;
  for (const Instruction& step : program.code) {
    const std::optional<Line> line = line_of(step, lines);
    if (line && line->scale != 0 &&
        std::abs(line->shift) > most_ratio * std::min(std::abs(line->scale), 1.0)) {
      return true;
    }
    lines.push_back(line);
  }
  return false;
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

/// The same for a node and those that read its results.
bool may_cancel(const ir::Graph& graph, const ir::Uses& uses, int position, DType dtype) {
  const auto cancels = [&](int at) {
    const auto* tile = at < uses.end ? std::get_if<ir::Tile>(&graph.nodes[at].op) : nullptr;
    return tile != nullptr && may_cancel(*tile->program, dtype);
  };
  return cancels(position) ||
         std::ranges::any_of(graph.nodes[position].outputs, [&](ir::ValueId output) {
           return std::ranges::any_of(uses.readers[output], cancels);
         });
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
  const bool reorders =
      source->program->has(Kind::compute) && std::ranges::any_of(maps, &ir::AxisMap::interpolates);
  if (reorders &&
      (may_cancel(*source->program, load.dtype) || may_cancel(graph, uses, position, load.dtype))) {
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

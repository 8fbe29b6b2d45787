#include "compiler/passes/tile_merger.h"

#include <algorithm>

namespace plait::compiler {

using Kind = ir::Instruction::Kind;

std::vector<ir::Expr> TileMerger::add(const ir::Node& node, const Substitute& substitute,
                                      const std::vector<ir::AxisMap>& more_maps) {
  const auto& tile = std::get<ir::Tile>(node.op);
  const std::vector<ir::Expr> copies = builder_.append(*tile.program, [&](ir::Instruction read) {
    if (const auto other = substitute ? substitute(read) : std::nullopt) return *other;
    std::vector<ir::AxisMap> maps = maps_of(tile, read.input);
    maps.insert(maps.end(), more_maps.begin(), more_maps.end());
    const bool converts =
        !more_maps.empty() && std::ranges::any_of(more_maps, &ir::AxisMap::interpolates);
    if (converts) read.dtype = tile.program->code[tile.program->outputs[0].value].dtype;
    read.input = add_input(node.inputs[read.input], read.kind == Kind::gather, std::move(maps));
    return builder_.add(read);
  });
  name_ += (name_.empty() ? "" : "+") + tile.program->name;
  std::vector<ir::Expr> results;
  for (const ir::Program::Output& output : tile.program->outputs)
    results.push_back(copies[output.value]);
  return results;
}

int TileMerger::add_input(ir::ValueId value, bool gathered, std::vector<ir::AxisMap> maps) {
  const bool plain = !gathered && maps.empty();
  int input = 0;
  for (; input < std::ssize(inputs_); ++input) {
    if (plain && plain_[input] && inputs_[input] == value) return input;
  }
  inputs_.push_back(value);
  plain_.push_back(plain);
  for (ir::AxisMap& map : maps) {
    map.input = input;
    maps_.push_back(map);
  }
  return input;
}

void TileMerger::add_output(ir::ValueId value, ir::Expr result, bool reduced) {
  outputs_.push_back(value);
  results_.push_back({result, reduced});
}

ir::Node TileMerger::finish(const Shape& domain, ir::AxisMask reduced) const {
  return {ir::Tile{builder_.finish(name_, results_), domain, reduced, maps_}, inputs_, outputs_};
}

bool is_short_enough(const ir::Tile& a, const ir::Tile& b) {
  constexpr size_t most_instructions = 96;
  return a.program->code.size() + b.program->code.size() <= most_instructions;
}

bool is_pointwise(const ir::Tile& tile) {
  return tile.reduced == 0 && !tile.program->has(Kind::reduce) &&
         !tile.program->has(Kind::position) && !tile.program->has(Kind::gather);
}

std::vector<ir::AxisMap> maps_of(const ir::Tile& tile, int input) {
  std::vector<ir::AxisMap> maps;
  std::ranges::copy_if(tile.maps, std::back_inserter(maps),
                       [&](const ir::AxisMap& map) { return map.input == input; });
  return maps;
}

}  // namespace plait::compiler

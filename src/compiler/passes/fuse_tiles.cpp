// A node absorbs the Tile nodes that feed it, one at a time, and stays where it is.
//
// Two programs merge if they have one domain and reduce the same axes, or if one of them works only
// on rows: its domain is what the other's reductions leave.
#include <algorithm>

#include "compiler/passes/passes.h"
#include "compiler/passes/tile_merger.h"

namespace plait::compiler {
namespace {

using ir::Instruction;
using Kind = Instruction::Kind;

bool reduces(const ir::Tile& tile) { return tile.reduced != 0 || tile.program->has(Kind::reduce); }

bool works_on_rows_of(const ir::Tile& rows, const ir::Tile& whole) {
  return !reduces(rows) && rows.maps.empty() && !rows.program->has(Kind::position) &&
         whole.reduced != 0 &&
         same(rows.domain, detail::reduced_shape(whole.domain, whole.reduced, true));
}

bool is_read_elsewhere(const ir::Uses& uses, ir::ValueId value, int consumer) {
  return !uses.readers[value].empty() && uses.only_reader(value) != consumer;
}

class Fuser {
 public:
  Fuser(ir::Graph& graph, Fusion fusion) : graph_(graph), uses_(graph), fusion_(fusion) {}

  /// Later nodes go first, so a value that only one chain reads is never an output on the way.
  bool sweep() {
    bool changed = false;
    for (int position = uses_.end; position-- > 0;) {
      while (absorb_any(position)) changed = true;
    }
    return changed;
  }

 private:
  const ir::Tile* tile_at(int position) const {
    if (position == ir::Uses::none || graph_.nodes[position].is_erased()) return nullptr;
    return std::get_if<ir::Tile>(&graph_.nodes[position].op);
  }

  bool absorb_any(int consumer) {
    if (tile_at(consumer) == nullptr) return false;
    for (const ir::ValueId input : graph_.nodes[consumer].inputs) {
      const int producer = uses_.writer[input];
      if (tile_at(producer) == nullptr ||
          merge_obstacle(graph_, uses_, producer, consumer, fusion_) != nullptr)
        continue;
      ir::Node merged = merge(producer, consumer);
      uses_.replace(graph_, producer, {});
      uses_.replace(graph_, consumer, std::move(merged));
      return true;
    }
    return false;
  }

  ir::Node merge(int producer, int consumer) const {
    const ir::Node& first = graph_.nodes[producer];
    const ir::Node& second = graph_.nodes[consumer];
    const ir::Tile& whole = reduces(*tile_at(producer)) ? *tile_at(producer) : *tile_at(consumer);
    TileMerger merger;
    const std::vector<ir::Expr> made = merger.add(first);
    const auto results =
        merger.add(second, [&](const Instruction& read) -> std::optional<ir::Expr> {
          const auto found = std::ranges::find(first.outputs, second.inputs[read.input]);
          if (found == first.outputs.end()) return {};
          return made[found - first.outputs.begin()];
        });
    const auto add_outputs = [&](const ir::Node& node, const std::vector<ir::Expr>& values) {
      const auto& tile = std::get<ir::Tile>(node.op);
      for (size_t i = 0; i < values.size(); ++i) {
        if (&node == &first && !is_read_elsewhere(uses_, node.outputs[i], consumer)) continue;
        merger.add_output(node.outputs[i], values[i],
                          tile.program->outputs[i].reduced || !same(tile.domain, whole.domain));
      }
    };
    add_outputs(first, made);
    add_outputs(second, results);
    return merger.finish(whole.domain, whole.reduced);
  }

  ir::Graph& graph_;
  ir::Uses uses_;
  Fusion fusion_;
};

}  // namespace

const char* merge_obstacle(const ir::Graph& graph, const ir::Uses& uses, int producer, int consumer,
                           Fusion fusion) {
  const auto& first = std::get<ir::Tile>(graph.nodes[producer].op);
  const auto& second = std::get<ir::Tile>(graph.nodes[consumer].op);
  const bool chains = fusion != Fusion::all;
  if (!is_short_enough(first, second)) return "together they would outgrow the cache";
  const auto is_plain = [](const ir::Tile& tile) {
    return is_pointwise(tile) && tile.maps.empty();
  };
  if (chains && !(is_plain(first) && is_plain(second))) return "they are not both elementwise";
  const auto reads_sums = [&](int position) {
    return std::ranges::any_of(graph.nodes[position].inputs, [&](ir::ValueId id) {
      const int writer = uses.writer[id];
      return writer != ir::Uses::none && uses.only_reader(id) == position &&
             is_exact_product(graph.nodes[writer]);
    });
  };
  if (chains && reads_sums(producer) && reads_sums(consumer))
    return "each is the epilogue of a product";

  for (const ir::ValueId output : graph.nodes[producer].outputs) {
    if (fusion == Fusion::chains_to_codes && graph.values[output].type.dtype == uint8)
      return "codes lie between them";
    const std::vector<int>& readers = uses.readers[output];
    if (!readers.empty() && readers.front() < consumer)
      return "an earlier layer reads the value too";
    if (chains && is_read_elsewhere(uses, output, consumer))
      return "another layer reads the value too";
  }
  const std::vector<ir::ValueId>& inputs = graph.nodes[consumer].inputs;
  for (int input = 0; input < std::ssize(inputs); ++input) {
    const bool other_index = second.program->gathers_from(input) || !maps_of(second, input).empty();
    if (other_index && uses.writer[inputs[input]] == producer)
      return "the value is read at other positions";
  }
  if (works_on_rows_of(first, second) || works_on_rows_of(second, first)) return nullptr;
  if (!same(first.domain, second.domain)) return "they cover different shapes";
  const bool axes_agree = !reduces(first) || !reduces(second) || first.reduced == second.reduced;
  return axes_agree ? nullptr : "they reduce different axes";
}

void fuse_tiles(ir::Graph& graph, Fusion fusion) {
  // Each merge can clear the way for another, but a few sweeps find nearly all of them.
  constexpr int most_sweeps = 8;
  Fuser fuser(graph, fusion);
  for (int sweep = 0; sweep < most_sweeps && fuser.sweep();) ++sweep;
  graph.drop_erased_nodes();
}

}  // namespace plait::compiler

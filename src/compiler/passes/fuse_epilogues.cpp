#include "compiler/passes/passes.h"
#include "compiler/passes/tile_merger.h"

namespace plait::compiler {
namespace {

/// The position of the last product that only this node reads and that could take it over.
int product_before(const ir::Graph& graph, const ir::Uses& uses, int position) {
  const ir::Node& node = graph.nodes[position];
  const auto* tile = std::get_if<ir::Tile>(&node.op);
  int latest = ir::Uses::none;
  if (tile == nullptr || node.outputs.size() != 1 || !is_pointwise(*tile) || !tile->maps.empty() ||
      graph.values[node.outputs[0]].type.dtype != float32) {
    return latest;
  }
  for (const ir::ValueId input : node.inputs) {
    const int writer = uses.writer[input];
    if (writer == ir::Uses::none || uses.only_reader(input) != position) continue;
    const ir::Summing* sums = ir::summing(graph.nodes[writer].op);
    if (sums != nullptr && !sums->epilogue && same(graph.shape(input), tile->domain))
      latest = std::max(latest, writer);
  }
  return latest;
}

}  // namespace

void fuse_epilogues(ir::Graph& graph) {
  ir::Uses uses(graph);
  for (int position = 0; position < uses.end; ++position) {
    const int writer = product_before(graph, uses, position);
    if (writer == ir::Uses::none) continue;
    const ir::Node& reader = graph.nodes[position];
    ir::Node product = graph.nodes[writer];
    TileMerger merger;
    merger.add_input(product.outputs[0]);
    merger.add_output(reader.outputs[0], merger.add(reader)[0], false);
    const ir::Node epilogue = merger.finish({}, 0);

    ir::summing(product.op)->epilogue = std::get<ir::Tile>(epilogue.op).program;
    product.inputs.insert(product.inputs.end(), epilogue.inputs.begin() + 1, epilogue.inputs.end());
    product.outputs = reader.outputs;
    uses.replace(graph, writer, {});
    uses.replace(graph, position, std::move(product));
  }
  graph.drop_erased_nodes();
}

}  // namespace plait::compiler

#include "compiler/passes/passes.h"
#include "compiler/passes/tile_merger.h"

namespace plait::compiler {
namespace {

/// The position of the last product that only this node reads and that could take it over.
int product_before(const ir::Graph& graph, const ir::Uses& uses, int position) {
  int latest = ir::Uses::none;
  if (!std::holds_alternative<ir::Tile>(graph.nodes[position].op)) return latest;
  for (const ir::ValueId input : graph.nodes[position].inputs) {
    const int writer = uses.writer[input];
    if (writer != ir::Uses::none && ir::summing(graph.nodes[writer].op) != nullptr &&
        epilogue_obstacle(graph, uses, writer, position) == nullptr)
      latest = std::max(latest, writer);
  }
  return latest;
}

}  // namespace

const char* epilogue_obstacle(const ir::Graph& graph, const ir::Uses& uses, int product,
                              int reader) {
  const ir::Node& node = graph.nodes[reader];
  const auto& tile = std::get<ir::Tile>(node.op);
  const ir::ValueId sums = graph.nodes[product].outputs[0];
  if (!is_pointwise(tile) || !tile.maps.empty())
    return "an epilogue cannot reduce, gather, pad or resize";
  if (node.outputs.size() != 1) return "an epilogue has only one result";
  const ir::Summing& op = *ir::summing(graph.nodes[product].op);
  const DType result = graph.values[node.outputs[0]].type.dtype;
  const bool may_narrow = op.is_exact() || op.terms == ir::Summing::Terms::rounded;
  if (may_narrow ? !is_among(result, truths_and_reals) : result != float32)
    return "an epilogue must give float32";
  if (uses.only_reader(sums) != reader) return "another layer reads the value too";
  if (!same(graph.shape(sums), tile.domain)) return "they cover different shapes";
  return op.epilogue ? "the product has an epilogue already" : nullptr;
}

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

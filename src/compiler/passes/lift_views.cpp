// A reshape or a slice of a product's rows becomes one of its first operand. The product then
// computes only the rows that are read, and meets the program that may become its epilogue.
#include "compiler/passes/passes.h"
#include "compiler/passes/tile_merger.h"

namespace plait::compiler {
namespace {

/// The same view for rows of another length, if it leaves each row of `shape` whole.
std::optional<ir::Op> view_of_rows(const ir::Op& op, const Shape& shape, Size length) {
  if (const auto* narrow = std::get_if<ir::Narrow>(&op)) {
    if (narrow->axis + 1 < shape.size()) return op;
  }
  const auto* reshape = std::get_if<ir::Reshape>(&op);
  if (reshape == nullptr || reshape->shape.size() < 2) return {};
  const auto rows = [](const Shape& all) { return element_count(all.part(0, all.size() - 1)); };
  Shape lifted = reshape->shape;
  if (!same(lifted.back(), shape.back()) || !same(rows(lifted), rows(shape))) return {};
  lifted.back() = length;
  return ir::Reshape{lifted};
}

/// Whether it treats each row of `sums` alike, and reads nothing else that has rows.
bool is_rescaling(const ir::Graph& graph, const ir::Node& node, ir::ValueId sums) {
  const auto* tile = std::get_if<ir::Tile>(&node.op);
  return tile != nullptr && is_pointwise(*tile) && tile->maps.empty() && node.outputs.size() == 1 &&
         std::ranges::all_of(node.inputs, [&](ir::ValueId id) {
           const Shape& shape = graph.shape(id);
           return id == sums || shape.size() < 2 || (shape.size() == 2 && shape[0].is(1));
         });
}

/// An integer product is always followed by a program, which a view must pass first.
void lift_past_rescaling(ir::Graph& graph, ir::Uses& uses, ir::ValueId sums) {
  const int position = uses.only_reader(sums);
  if (position == ir::Uses::none || !is_rescaling(graph, graph.nodes[position], sums)) return;
  ir::Node tile = graph.nodes[position];
  const int reader = uses.only_reader(tile.outputs[0]);
  if (reader == ir::Uses::none || !same(graph.shape(sums), graph.shape(tile.outputs[0]))) return;
  const auto view =
      view_of_rows(graph.nodes[reader].op, graph.shape(sums), graph.shape(sums).back());
  if (!view) return;
  tile.outputs = graph.nodes[reader].outputs;
  const Shape shape = std::get<ir::Tile>(tile.op).domain = graph.shape(tile.outputs[0]);
  const ir::ValueId rows = graph.add_value({graph.values[sums].type.dtype, shape});
  std::ranges::replace(tile.inputs, sums, rows);
  uses.replace(graph, position, {*view, {sums}, {rows}});
  uses.replace(graph, reader, std::move(tile));
}

}  // namespace

void lift_views(ir::Graph& graph) {
  ir::Uses uses(graph);
  for (int position = 0; position < uses.end; ++position) {
    ir::Node product = graph.nodes[position];
    const auto* matmul = std::get_if<ir::MatMul>(&product.op);
    if (matmul == nullptr || matmul->epilogue || graph.shape(product.inputs[1]).size() != 2)
      continue;
    if (matmul->is_exact()) lift_past_rescaling(graph, uses, product.outputs[0]);
    const int reader = uses.only_reader(product.outputs[0]);
    if (reader == ir::Uses::none) continue;
    ir::TensorType type = graph.values[product.inputs[0]].type;
    const Size depth = type.shape.back();
    const auto view = view_of_rows(graph.nodes[reader].op, graph.shape(product.outputs[0]), depth);
    if (!view) continue;

    // The two change places, so the product is met again and may pass further views.
    product.outputs = graph.nodes[reader].outputs;
    type.shape = graph.shape(product.outputs[0]);
    type.shape.back() = depth;
    const ir::ValueId rows = graph.add_value(type);
    uses.replace(graph, position, {*view, {std::exchange(product.inputs[0], rows)}, {rows}});
    uses.replace(graph, reader, std::move(product));
  }
}

}  // namespace plait::compiler

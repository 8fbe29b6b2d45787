// A reshape or a slice of a product's rows becomes one of its first operand. The product then
// computes only the rows that are read, and meets the program that may become its epilogue.
#include "compiler/passes/passes.h"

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

}  // namespace

void lift_views(ir::Graph& graph) {
  ir::Uses uses(graph);
  for (int position = 0; position < uses.end; ++position) {
    ir::Node product = graph.nodes[position];
    const auto* matmul = std::get_if<ir::MatMul>(&product.op);
    if (matmul == nullptr || matmul->epilogue || graph.shape(product.inputs[1]).size() != 2)
      continue;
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

#include "compiler/passes/passes.h"
#include "compiler/passes/tile_merger.h"

namespace plait::compiler {

void inline_scalars(ir::Graph& graph) {
  for (ir::Node& node : graph.nodes) {
    const auto* tile = std::get_if<ir::Tile>(&node.op);
    if (tile == nullptr) continue;
    TileMerger merger;
    const auto results =
        merger.add(node, [&](const ir::Instruction& read) -> std::optional<ir::Expr> {
          const Array& constant = graph.values[node.inputs[read.input]].constant;
          if (read.kind != ir::Instruction::Kind::load || !constant.storage ||
              constant.dtype == string)
            return {};
          const ByteRange range = byte_range(constant);
          if (range.end - range.begin != itemsize(constant.dtype)) return {};
          return merger.builder().constant(read.dtype, read_element(constant.dtype, constant.data));
        });
    for (size_t i = 0; i < results.size(); ++i) {
      merger.add_output(node.outputs[i], results[i], tile->program->outputs[i].reduced);
    }
    node = merger.finish(tile->domain, tile->reduced);
  }
}

}  // namespace plait::compiler

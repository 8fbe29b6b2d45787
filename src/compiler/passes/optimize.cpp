#include "compiler/passes/passes.h"

namespace plait::compiler {

ir::Graph optimize(ir::Graph graph, Device device) {
  remove_dead_code(graph);
  if (device.is_cpu()) feed_rows(graph);
  for (ir::Node& node : graph.nodes) {
    if (auto* cond = std::get_if<ir::Cond>(&node.op)) {
      for (auto& branch : cond->branches)
        branch = std::make_shared<ir::Graph>(optimize(*branch, device));
    }
    if (auto* loop = std::get_if<ir::Loop>(&node.op))
      loop->body = std::make_shared<ir::Graph>(optimize(*loop->body, device));
  }
  fold_pads(graph);
  fold_affine(graph);
  shrink_pixelwise(graph);
  inline_scalars(graph);
  fuse_tiles(graph, Fusion::chains);
  recognize_gelu(graph);
  move_gates(graph);
  fuse_attention(graph);
  lift_views(graph);
  fuse_epilogues(graph);
  if (!device.is_cpu()) merge_siblings(graph);
  fuse_maps(graph);
  fuse_tiles(graph, Fusion::all);
  remove_dead_code(graph);
  if (device.is_cpu()) skip_dead_rows(graph);
  share_programs(graph);
  if (device.is_cpu()) pair_convolutions(graph);
  if (device.is_cpu()) split_averages(graph);
  if (device.is_cpu()) pair_loops(graph);
  return graph;
}

}  // namespace plait::compiler

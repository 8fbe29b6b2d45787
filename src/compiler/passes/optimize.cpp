#include <algorithm>

#include "compiler/passes/passes.h"

namespace plait::compiler {
namespace {

template <class Pass>
void for_each_nested(ir::Graph& graph, const Pass& pass) {
  const auto replace = [&](std::shared_ptr<const ir::Graph>& nested) {
    const auto copy = std::make_shared<ir::Graph>(*nested);
    pass(*copy);
    nested = copy;
  };
  for (ir::Node& node : graph.nodes) {
    if (auto* cond = std::get_if<ir::Cond>(&node.op))
      std::ranges::for_each(cond->branches, replace);
    if (auto* loop = std::get_if<ir::Loop>(&node.op)) replace(loop->body);
  }
}

void round_all_operands(ir::Graph& graph) {
  for_each_nested(graph, round_all_operands);
  round_operands(graph);
}

void run_passes(ir::Graph& graph, Device device, bool rounds) {
  remove_dead_code(graph);
  if (device.is_cpu()) feed_rows(graph);
  for_each_nested(graph, [&](ir::Graph& nested) { run_passes(nested, device, rounds); });
  fold_pads(graph);
  fold_affine(graph);
  shrink_pixelwise(graph);
  inline_scalars(graph);
  const bool has_codes = std::ranges::any_of(graph.nodes, is_exact_product);
  fuse_tiles(graph, has_codes ? Fusion::chains_to_codes : Fusion::chains);
  recognize_gelu(graph);
  move_gates(graph);
  fuse_attention(graph);
  if (has_codes) fuse_tiles(graph, Fusion::chains);
  lift_views(graph);
  if (rounds) round_operands(graph);
  if (rounds || has_codes) fuse_tiles(graph, Fusion::chains);
  fuse_epilogues(graph);
  if (!device.is_cpu()) merge_siblings(graph);
  fuse_maps(graph);
  fuse_tiles(graph, Fusion::all);
  remove_dead_code(graph);
  if (device.is_cpu()) skip_dead_rows(graph);
  if (has_codes) simplify_rounding(graph);
  share_programs(graph);
  if (device.is_cpu()) pair_convolutions(graph);
  if (device.is_cpu()) split_averages(graph);
  if (device.is_cpu()) pair_loops(graph);
}

}  // namespace

ir::Graph optimize(ir::Graph graph, const ModelOptions& options) {
  // A GPU's kernels round as they load.
  const bool rounds = options.device.is_cpu() && options.precision == Precision::bfloat16;
  if (options.optimize) {
    use_codes(graph, options.device);
    run_passes(graph, options.device, rounds);
  } else if (rounds) {
    round_all_operands(graph);
  }
  return graph;
}

}  // namespace plait::compiler

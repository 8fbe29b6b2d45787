// Two like loops that do not depend on each other, such as a recurrent layer's two directions,
// become neighbours. The executor can then give each a thread.
#include <algorithm>

#include "compiler/passes/passes.h"

namespace plait::compiler {
namespace {

/// Null unless its body is one plan, which does the same on any thread.
const ir::Loop* plain_loop(const ir::Node& node) {
  const auto* loop = std::get_if<ir::Loop>(&node.op);
  const auto is_special = [](const ir::Node& inner) {
    const auto* routine = std::get_if<ir::Routine>(&inner.op);
    return ir::is_control(inner) ||
           (routine != nullptr && std::holds_alternative<ir::Draw>(*routine));
  };
  const bool is_plain = loop != nullptr && loop->open_sizes.empty() &&
                        std::ranges::none_of(loop->body->nodes, is_special);
  return is_plain ? loop : nullptr;
}

}  // namespace

bool are_twin_loops(const ir::Node& first, const ir::Node& second) {
  const ir::Loop* a = plain_loop(first);
  const ir::Loop* b = plain_loop(second);
  if (a == nullptr || b == nullptr || !same(a->trips, b->trips)) return false;
  const auto are_alike = [&](const ir::Node& one, const ir::Node& other) {
    return one.op.index() == other.op.index() &&
           std::ranges::equal(one.outputs, other.outputs, [&](ir::ValueId x, ir::ValueId y) {
             return same(a->body->shape(x), b->body->shape(y));
           });
  };
  return std::ranges::equal(a->body->nodes, b->body->nodes, are_alike) &&
         std::ranges::find_first_of(second.inputs, first.outputs) == second.inputs.end();
}

void pair_loops(ir::Graph& graph) {
  const auto end = graph.nodes.end();
  for (auto first = std::find_if(graph.nodes.begin(), end, ir::is_control); first != end;) {
    const auto second = std::find_if(first + 1, end, ir::is_control);
    if (second == end || !are_twin_loops(*first, *second)) {
      first = second;
      continue;
    }
    std::vector<bool> follows(graph.values.size(), false);
    const auto follows_first = [&](const ir::Node& node) {
      return std::ranges::any_of(node.inputs, [&](ir::ValueId id) { return follows[id]; });
    };
    for (auto node = first; node != second; ++node) {
      for (const ir::ValueId id : node->outputs)
        follows[id] = node == first || follows_first(*node);
    }
    if (follows_first(*second)) {
      first = second;
      continue;
    }
    const auto rest = std::stable_partition(first + 1, second + 1, std::not_fn(follows_first));
    std::rotate(first, first + 1, rest - 1);
    first = std::find_if(rest, end, ir::is_control);
  }
}

}  // namespace plait::compiler

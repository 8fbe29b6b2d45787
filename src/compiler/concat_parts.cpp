#include "compiler/concat_parts.h"

#include <algorithm>

#include "compiler/layout.h"

namespace plait::compiler {
namespace {

/// Memory is fetched in pairs of cache lines, so shorter runs waste what the copy would have cost.
constexpr int64_t shortest_run_bytes = 128;

const ir::Concat* concat_at(const ir::Graph& graph, const ir::Uses& uses, int position) {
  return position < uses.end ? std::get_if<ir::Concat>(&graph.nodes[position].op) : nullptr;
}

}  // namespace

int concat_to_fill(const ir::Graph& graph, const ir::Uses& uses, ir::ValueId value, int end) {
  int best = ir::Uses::none;
  size_t most_inputs = 0;
  for (const int position : uses.readers[value]) {
    if (position >= end) break;
    const ir::Concat* concat = concat_at(graph, uses, position);
    const size_t inputs = graph.nodes[position].inputs.size();
    if (concat == nullptr || concat->in_place || inputs <= most_inputs) continue;
    best = position;
    most_inputs = inputs;
  }
  return best;
}

bool is_good_part(const ir::Graph& graph, const ir::Uses& uses, ir::ValueId value,
                  const Layout& alone, const Layout& part) {
  const Ints order = memory_order(part);
  if (alone.dtype != part.dtype || !is_dense_in_order(alone, order)) return false;
  if (is_dense_in_order(part, order)) return true;
  int64_t adjacent = 1;
  for (size_t i = order.size(); i-- > 0;) {
    if (part.strides[order[i]] != adjacent) break;
    adjacent *= int64_t{part.shape[order[i]]};
  }
  // A reader that cannot step over the gaps makes a copy, and the concat would have made only one.
  const auto is_other = [&](int position) { return concat_at(graph, uses, position) == nullptr; };
  return adjacent * itemsize(part.dtype) >= shortest_run_bytes &&
         std::ranges::count_if(uses.readers[value], is_other) <= 1;
}

ir::Narrow stretch_in_concat(const ir::Graph& graph, const ir::Node& concat, ir::ValueId input,
                             const Bindings& sizes) {
  const size_t axis = std::get<ir::Concat>(concat.op).axis;
  Size first = 0;
  for (auto earlier = concat.inputs.begin(); *earlier != input; ++earlier)
    first += sizes(graph.shape(*earlier)[axis]);
  return {axis, {first, sizes(graph.shape(input)[axis])}};
}

std::optional<ir::ValueId> sliced_source(const ir::Graph& graph, const ir::Uses& uses,
                                         const ir::Node& concat) {
  for (const ir::ValueId input : concat.inputs) {
    const int writer = uses.writer[input];
    if (writer != ir::Uses::none && std::holds_alternative<ir::Narrow>(graph.nodes[writer].op))
      return graph.nodes[writer].inputs[0];
  }
  return {};
}

std::optional<cpu::Region> joined_view(size_t axis, cpu::Regions parts) {
  cpu::Region whole = parts[0];
  for (const cpu::Region& part : parts.subspan(1)) {
    const detail::Stretch next{whole.shape[axis], part.shape[axis]};
    whole.shape[axis] += next.count;
    if (!is_same_place(part, whole.view(ir::Narrow{axis, next}))) return {};
  }
  return whole;
}

bool is_same_place(const cpu::Region& a, const cpu::Region& b) {
  if (a.buffer != b.buffer || a.offset != b.offset || a.dtype != b.dtype) return false;
  for (size_t axis = 0; axis < a.rank(); ++axis) {
    if (a.shape[axis] > 1 && a.strides[axis] != b.strides[axis]) return false;
  }
  return true;
}

}  // namespace plait::compiler

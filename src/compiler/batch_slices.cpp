#include "compiler/batch_slices.h"

#include <algorithm>

#include "compiler/layout.h"

namespace plait::compiler {
namespace {

/// Larger values are not still in the shared cache when the next layer has read them.
constexpr int64_t most_cached_bytes = 8 << 20;
constexpr int64_t slice_bytes = 4 << 20;
/// Each slice reads the weights again.
constexpr int64_t most_weight_bytes = 3 << 18;

bool keeps_first_axis_apart(const ir::Op& op) {
  const auto is_fit = [](const ir::Tile& tile) {
    const auto uses_index = [](const ir::Instruction& own) {
      return own.kind == ir::Instruction::Kind::gather ||
             (own.kind == ir::Instruction::Kind::position && own.input == 0);
    };
    return !detail::has_axis(tile.reduced, 0) &&
           std::ranges::none_of(tile.program->code, uses_index) &&
           std::ranges::count(tile.maps, 0U, &ir::AxisMap::axis) == 0;
  };
  return std::visit(
      ir::Overloaded{[&](const ir::Tile& tile) { return is_fit(tile); },
                     [](const ir::Concat& own) { return own.axis != 0 && !own.in_place; },
                     [](const ir::Narrow& own) { return own.axis != 0; },
                     [](const ir::Permute& own) { return !own.order.empty() && own.order[0] == 0; },
                     [](const ir::Reshape& /*own*/) { return true; },
                     [&](const auto& /*own*/) { return has_window(op); }},
      op);
}

class SliceFinder {
 public:
  SliceFinder(const ir::Graph& graph, const ir::Uses& uses, const Bindings& sizes)
      : graph_(graph), uses_(uses), sizes_(sizes) {}

  /// They start at a window with a large result, and end at the last reader of a large value.
  std::optional<SlicedLayers> starting_at(int first, int end) const {
    if (!has_window(graph_.nodes[first].op)) return {};
    const ir::ValueId start = graph_.nodes[first].outputs[0];
    SlicedLayers layers{first, first, sizes_(graph_.shape(start)[0])};
    if (layers.batch < 2 || bytes(start) <= most_cached_bytes) return {};
    int64_t largest = 0;
    for (int position = first; position < end && can_join(layers, position); ++position) {
      const ir::Node& node = graph_.nodes[position];
      for (const ir::ValueId input : node.inputs) {
        if (uses_.writer[input] < first || bytes(input) <= most_cached_bytes) continue;
        largest = std::max(largest, bytes(input));
        if (!ir::is_view(node.op)) layers.last = position + 1;
      }
    }
    if (layers.last == first) return {};
    layers.images = ceil_div(layers.batch, ceil_div(largest, slice_bytes));
    return layers;
  }

 private:
  int64_t bytes(ir::ValueId id) const {
    return byte_count(graph_.values[id].type.dtype, sizes_(graph_.shape(id)));
  }

  bool can_join(const SlicedLayers& layers, int position) const {
    const ir::Node& node = graph_.nodes[position];
    const auto is_batch = [&](ir::ValueId id) {
      return !graph_.shape(id).empty() && sizes_(graph_.shape(id)[0]) == layers.batch;
    };
    if (!keeps_first_axis_apart(node.op) || !std::ranges::all_of(node.outputs, is_batch))
      return false;
    if (ir::is_view(node.op)) return is_batch(node.inputs[0]);
    for (size_t input = 0; input < node.inputs.size(); ++input) {
      const ir::ValueId id = node.inputs[input];
      if (!has_images(graph_, node, input, sizes_) &&
          (uses_.writer[id] >= layers.first || bytes(id) > most_weight_bytes))
        return false;
    }
    return true;
  }

  const ir::Graph& graph_;
  const ir::Uses& uses_;
  const Bindings& sizes_;
};

}  // namespace

std::vector<SlicedLayers> find_sliced_layers(const ir::Graph& graph, const ir::Uses& uses,
                                             int first, int last, const Bindings& sizes) {
  const SliceFinder finder(graph, uses, sizes);
  std::vector<SlicedLayers> found;
  for (int position = first; position < last;) {
    const std::optional<SlicedLayers> layers = finder.starting_at(position, last);
    position = layers ? found.emplace_back(*layers).last : position + 1;
  }
  return found;
}

bool has_images(const ir::Graph& graph, const ir::Node& node, size_t input, const Bindings& sizes) {
  if (ir::is_view(node.op)) return true;
  const auto* pair = std::get_if<ir::ConvPair>(&node.op);
  const bool is_weights = (has_window(node.op) && input == 1) ||
                          (pair != nullptr && std::cmp_equal(input, pair->first_inputs));
  const Shape& shape = graph.shape(node.inputs[input]);
  return !is_weights && shape.size() == graph.shape(node.outputs[0]).size() && sizes(shape[0]) != 1;
}

void set_images(ir::Op& op, int64_t images) {
  if (auto* tile = std::get_if<ir::Tile>(&op)) tile->domain[0] = images;
  if (auto* reshape = std::get_if<ir::Reshape>(&op)) reshape->shape[0] = images;
}

}  // namespace plait::compiler

#include "compiler/layout.h"

#include <algorithm>
#include <optional>

namespace plait::compiler {
namespace {

/// Vectors run along the last axis, so three colour channels make a poor one.
constexpr int64_t shortest_last_axis = 8;

/// The order that spares the value's readers a copy, if they care.
std::optional<Ints> wanted_order(const ir::Graph& graph, const ir::Uses& uses, ir::ValueId value,
                                 bool follow = true) {
  const size_t rank = graph.shape(value).size();
  for (const int position : uses.readers[value]) {
    if (position == uses.end) return row_major_order(rank);
    const ir::Node& reader = graph.nodes[position];
    const bool keeps_axes = std::holds_alternative<ir::Concat>(reader.op) ||
                            std::holds_alternative<ir::Narrow>(reader.op);
    if (keeps_axes && follow) {
      if (const auto order = wanted_order(graph, uses, reader.outputs[0], false)) return order;
    }
    if (reader.inputs[0] != value) continue;
    if (has_window(reader.op)) return channels_last_order(rank);
    if (std::holds_alternative<ir::MatMul>(reader.op) ||
        std::holds_alternative<ir::Routine>(reader.op))
      return row_major_order(rank);
    // Splitting axes suits any order, but merging them does not.
    const auto* reshape = std::get_if<ir::Reshape>(&reader.op);
    if (reshape != nullptr && !follow && reshape->shape.size() < rank) return row_major_order(rank);
    if (const auto* permute = std::get_if<ir::Permute>(&reader.op); permute != nullptr && follow) {
      if (const auto order = wanted_order(graph, uses, reader.outputs[0], false)) {
        return detail::permuted(permute->order, *order);
      }
    }
  }
  return {};
}

/// The order of the largest input that has all the output's axes.
std::optional<Ints> inherited_order(const Shape& shape, cpu::Regions inputs) {
  const cpu::Region* largest = nullptr;
  for (const cpu::Region& input : inputs) {
    bool spans = input.rank() == shape.size();
    for (size_t axis = 0; spans && axis < shape.size(); ++axis) {
      spans = shape[axis] == 1 || (input.shape[axis] != 1 && input.strides[axis] != 0);
    }
    if (spans && (largest == nullptr || element_count(input.shape) > element_count(largest->shape)))
      largest = &input;
  }
  if (largest == nullptr) return {};
  return memory_order(*largest);
}

/// Whether a copy from `input` to the same shape in `result` moves whole vectors.
bool copies_well(const Layout& input, const Layout& result) {
  for (size_t axis = 0; axis < input.rank(); ++axis) {
    const bool zips = result.strides[axis] == 2 && input.strides[axis] == 1;
    if ((result.strides[axis] == 1 || zips) && input.shape[axis] >= shortest_last_axis) return true;
  }
  return false;
}

}  // namespace

bool has_window(const ir::Op& op) {
  return std::holds_alternative<ir::Conv>(op) || std::holds_alternative<ir::ConvPair>(op) ||
         std::holds_alternative<ir::Pool>(op);
}

Ints memory_order(const Layout& layout) {
  Ints order = row_major_order(layout.rank());
  std::ranges::stable_sort(order, std::greater(), [&](int64_t axis) {
    return layout.shape[axis] == 1 ? INT64_MAX : std::abs(layout.strides[axis]);
  });
  return order;
}

Layout choose_reshaped_layout(const ir::Graph& graph, const ir::Uses& uses, ir::ValueId output,
                              const Shape& shape, const Layout& input) {
  if (const std::optional<Ints> order = wanted_order(graph, uses, output);
      order && !is_empty(input)) {
    Layout layout = dense_layout(input.dtype, shape, *order);
    Layout as_input = layout;
    int64_t offset = 0;
    if (ir::take_view(ir::Reshape{input.shape}, as_input, offset) && copies_well(input, as_input))
      return layout;
  }
  return dense_layout(input.dtype, shape);
}

Ints choose_order(const ir::Graph& graph, const ir::Uses& uses, const ir::Node& node,
                  ir::ValueId output, const Shape& shape, cpu::Regions inputs) {
  Ints row_major = row_major_order(shape.size());
  if (shape.size() < 2 || std::holds_alternative<ir::Routine>(node.op)) return row_major;
  if (has_window(node.op)) return channels_last_order(shape.size());
  std::optional<Ints> order = wanted_order(graph, uses, output);
  if (std::holds_alternative<ir::MatMul>(node.op) ||
      std::holds_alternative<ir::Attention>(node.op)) {
    const bool batched = inputs[1].rank() > 2;
    return order && batched && order->back() == row_major.back() ? *order : row_major;
  }
  if (!order) order = inherited_order(shape, inputs);
  return order && shape[order->back()] >= shortest_last_axis ? *order : row_major;
}

}  // namespace plait::compiler

// Follows each value backwards to find the rows that can reach an output, and has products and
// attention skip the others. Those are then left holding anything, NaN too, so a need passes only
// through nodes that keep rows apart and raise no error for any number.
#include <algorithm>

#include "compiler/passes/passes.h"
#include "compiler/passes/row_flags.h"

namespace plait::compiler {
namespace {

using ir::ValueId;

/// The need for `shape`, whose axes lie at the end of `whole`'s as in a broadcast.
RowNeed aligned(RowNeed need, const Shape& whole, const Shape& shape) {
  for (int64_t& axis : need.axes) {
    const Size size = whole[axis];
    axis += std::ssize(shape) - std::ssize(whole);
    if (axis < 0 || !same(shape[axis], size)) return {};
  }
  return need;
}

bool varies_along(const RowNeed& need, size_t axis) {
  return std::ranges::count(need.axes, static_cast<int64_t>(axis)) > 0;
}

/// Whether the need is by all the positions along the first `count` axes, in order.
bool is_by_leading(const RowNeed& need, const Shape& shape, size_t count) {
  return !need.is_all() && need.axes == real_axes(shape, row_major_order(count));
}

RowNeed either(RowNeed a, const RowNeed& b) {
  // So many slices of one value are likely to cover it.
  constexpr size_t most_sources = 4;
  a.sources.insert(b.sources.begin(), b.sources.end());
  return a.axes == b.axes && a.sources.size() <= most_sources ? a : RowNeed{};
}

class RowSkipper {
 public:
  explicit RowSkipper(ir::Graph& graph)
      : graph_(graph), flags_(graph), needs_(graph.values.size()) {}

  void run() {
    for (const ValueId output : graph_.outputs) needs_[output] = RowNeed{};
    for (position_ = static_cast<int>(graph_.nodes.size()); position_-- > 0;) {
      ir::Node& node = graph_.nodes[position_];
      std::optional<RowNeed> need;
      for (const ValueId output : node.outputs) {
        if (needs_[output]) need = need ? either(*need, *needs_[output]) : needs_[output];
      }
      const std::vector<ValueId> inputs = node.inputs;
      std::vector<RowNeed> passed(inputs.size());
      std::visit([&](auto& op) { pass(op, node, need.value_or(RowNeed{}), passed); }, node.op);
      for (size_t i = 0; i < inputs.size(); ++i) {
        std::optional<RowNeed>& known = needs_[inputs[i]];
        known = known ? either(*known, passed[i]) : passed[i];
      }
    }
    flags_.finish();
  }

 private:
  using Needs = std::span<RowNeed>;

  Shape input_shape(const ir::Node& node, size_t index) const {
    return graph_.shape(node.inputs[index]);
  }
  Shape result_shape(const ir::Node& node) const { return graph_.shape(node.outputs[0]); }

  // Each sets the needs of the node's inputs, which start as all.

  template <class Op>
  void pass(Op& /*op*/, ir::Node& /*node*/, const RowNeed& /*need*/, Needs /*passed*/) {}

  static void pass(ir::Permute& op, ir::Node& /*node*/, RowNeed need, Needs passed) {
    for (int64_t& axis : need.axes) axis = op.order[axis];
    passed[0] = need;
  }

  void pass(ir::Broadcast& op, ir::Node& node, const RowNeed& need, Needs passed) {
    passed[0] = aligned(need, op.shape, input_shape(node, 0));
  }

  void pass(ir::Reshape& op, ir::Node& node, const RowNeed& need, Needs passed) {
    if (need.is_all()) return;
    const auto leading = static_cast<size_t>(need.axes.back()) + 1;
    if (!is_by_leading(need, op.shape, leading)) return;
    const Size rows = element_count(op.shape.part(0, leading));
    const Shape shape = input_shape(node, 0);
    for (size_t count = 1; count <= shape.size(); ++count) {
      if (!same(element_count(shape.part(0, count)), rows)) continue;
      passed[0] = {real_axes(shape, row_major_order(count)), need.sources};
      return;
    }
  }

  void pass(ir::Narrow& op, ir::Node& node, const RowNeed& need, Needs passed) {
    const bool keeps = !need.is_all() && !varies_along(need, op.axis);
    passed[0] = keeps ? need : flags_.of_slice(op, input_shape(node, 0));
  }

  static void pass(ir::Concat& op, ir::Node& /*node*/, const RowNeed& need, Needs passed) {
    if (!varies_along(need, op.axis)) std::ranges::fill(passed, need);
  }

  static bool takes_any_number(const ir::Program& program) {
    return std::ranges::none_of(program.code, [](const ir::Instruction& own) {
      return own.kind == ir::Instruction::Kind::gather || own.is(Opcode::wrap_index);
    });
  }

  void pass(ir::Tile& op, ir::Node& node, const RowNeed& need, Needs passed) {
    if (!op.maps.empty() || !takes_any_number(*op.program)) return;
    const bool keeps = !need.is_all() && std::ranges::none_of(need.axes, [&](int64_t axis) {
      return detail::has_axis(op.reduced, static_cast<size_t>(axis));
    });
    if (keeps) {
      for (size_t i = 0; i < passed.size(); ++i)
        passed[i] = aligned(need, op.domain, input_shape(node, i));
      return;
    }
    for (const auto& [input, masked] : flags_.of_masked_inputs(position_))
      passed[input] = aligned(masked, op.domain, input_shape(node, input));
  }

  void pass(ir::MatMul& op, ir::Node& node, const RowNeed& need, Needs passed) {
    const Shape shape = result_shape(node);
    if (!is_by_leading(need, shape, shape.size() - 1) ||
        (op.epilogue && !takes_any_number(*op.epilogue)))
      return;
    for (size_t i = 0; i < passed.size(); ++i) {
      if (i != 1) passed[i] = aligned(need, shape, input_shape(node, i));
    }
    op.has_live_rows = true;
    node.inputs.push_back(flags_.flags(need.sources));
  }

  void pass(ir::Attention& op, ir::Node& node, const RowNeed& need, Needs passed) {
    const Shape shape = result_shape(node);
    const auto rows = std::ssize(shape) - 2;
    if (!need.is_all() && need.axes == real_axes(shape, rows > 0 ? Ints{0, rows} : Ints{0})) {
      passed[0] = aligned(need, shape, input_shape(node, 0));
      op.has_live_queries = true;
      node.inputs.push_back(flags_.flags(need.sources));
    }
    if (!op.has_mask) return;
    Shape scores = shape;
    scores.back() = input_shape(node, 1).back();
    RowNeed keys = flags_.of_keys(node.inputs[3], scores);
    if (keys.is_all()) return;
    op.has_live_keys = true;
    node.inputs.push_back(flags_.flags(keys.sources));
    passed[1] = aligned(keys, scores, input_shape(node, 1));
    std::ranges::replace(keys.axes, rows + 1, rows);
    std::swap(scores[rows], scores[rows + 1]);
    passed[2] = aligned(keys, scores, input_shape(node, 2));
  }

  ir::Graph& graph_;
  RowFlags flags_;
  std::vector<std::optional<RowNeed>> needs_;
  int position_ = 0;
};

}  // namespace

void skip_dead_rows(ir::Graph& graph) {
  // The flags are computed first, which a size that is bound on the way would not allow.
  if (std::ranges::none_of(graph.nodes, ir::is_control)) RowSkipper(graph).run();
}

}  // namespace plait::compiler

#include "compiler/passes/row_flags.h"

#include <algorithm>

#include "compiler/passes/patterns.h"
#include "compiler/passes/tile_merger.h"
#include "ir/views.h"

namespace plait::compiler {
namespace {

using ir::Expr;
using ir::Instruction;
using ir::ValueId;

/// Which instructions matter only where the mask lets them through, given the instruction that
/// applies it and its operand that is masked.
std::vector<bool> masked_instructions(const ir::Tile& tile, int applier, int side,
                                      const Ints& axes) {
  const std::vector<Instruction>& code = tile.program->code;
  const bool folds_rows = std::ranges::any_of(axes, [&](int64_t axis) {
    return detail::has_axis(tile.reduced, static_cast<size_t>(axis));
  });
  std::vector<bool> masked(code.size(), true);
  for (const ir::Program::Output& output : tile.program->outputs) masked[output.value] = false;
  for (auto id = static_cast<int>(code.size()); id-- > 0;) {
    const bool spreads = code[id].kind == Instruction::Kind::reduce && folds_rows;
    for (int i = 0; i < std::ssize(code[id].operands); ++i) {
      const int read = code[id].operands[i];
      if (read >= 0 && (id != applier || i != side) && (spreads || !masked[id]))
        masked[read] = false;
    }
  }
  return masked;
}

/// Whether it gives the same bits in any program. A product may be fused with what follows it.
bool is_repeatable(const Instruction& own) {
  using enum Instruction::Kind;
  if (own.kind != compute) return own.kind == load || own.kind == constant || own.kind == cast;
  return !is_among(own.dtype, inexact) || own.is(Opcode::where) || own.is(Opcode::subtract) ||
         own.is(Opcode::add);
}

/// The program with `x * mask` as zero wherever the mask is, even if x is then NaN.
ir::ProgramRef with_selection(const ir::Program& program, int product, int mask) {
  return rewritten(program, [&](Expr value, const std::vector<Expr>& copies) {
    return std::ssize(copies) == product ? where(not_equal(copies[mask], 0), value, value.like(0))
                                         : value;
  });
}

}  // namespace

Ints real_axes(const Shape& shape, const Ints& axes) {
  Ints result;
  for (const int64_t axis : axes) {
    if (!shape[axis].is(1)) result.push_back(axis);
  }
  return result;
}

RowFlags::RowFlags(ir::Graph& graph)
    : graph_(graph), uses_(graph), is_early_(graph.values.size(), true) {
  for (const ir::Node& node : graph.nodes) {
    const bool is_light = ir::is_view(node.op) || std::holds_alternative<ir::Tile>(node.op) ||
                          std::holds_alternative<ir::SizeValues>(node.op) ||
                          std::holds_alternative<ir::Concat>(node.op);
    const bool is_early =
        is_light && std::ranges::all_of(node.inputs, [&](ValueId id) { return is_early_[id]; });
    for (const ValueId output : node.outputs) is_early_[output] = is_early;
  }
}

size_t RowFlags::add_source(std::function<ValueId()> make) {
  makers_.push_back(std::move(make));
  return makers_.size() - 1;
}

ValueId RowFlags::add_node(ir::Op op, std::vector<ValueId> inputs) {
  std::vector<Layout> types;
  for (const ValueId id : inputs)
    types.push_back({graph_.values[id].type.dtype, graph_.shape(id), {}});
  std::vector<const Layout*> layouts;
  for (const Layout& type : types) layouts.push_back(&type);
  const ValueId output = graph_.add_value(ir::result_types(op, layouts)[0]);
  nodes_.push_back({std::move(op), std::move(inputs), {output}});
  return output;
}

ValueId RowFlags::flattened(ValueId value) {
  return add_node(ir::Reshape{{element_count(graph_.shape(value))}}, {value});
}

RowNeed RowFlags::of_slice(const ir::Narrow& slice, const Shape& shape) {
  if (slice.axis + 1 == shape.size() || slice.stretch.step != 1) return {};
  const auto make = [this, slice, domain = shape.part(0, slice.axis + 1)] {
    const auto bound = [&](Size size) { return add_node(ir::SizeValues{{int64, {}}, {size}}, {}); };
    ir::Builder builder;
    const Expr position = builder.position(slice.axis);
    const Expr inside = (builder.load(0, int64) <= position) & (position < builder.load(1, int64));
    const auto [first, count, step] = slice.stretch;
    return flattened(add_node(ir::Tile{builder.finish("live_rows", inside), domain},
                              {bound(first), bound(first + count)}));
  };
  return {real_axes(shape, row_major_order(slice.axis + 1)), {add_source(make)}};
}

RowNeed RowFlags::of_keys(ValueId mask, const Shape& scores) {
  const size_t rank = scores.size();
  if (static_cast<size_t>(mask) >= is_early_.size() || !is_early_[mask] ||
      graph_.values[mask].is_constant())
    return {};
  Shape domain = graph_.shape(mask);
  while (domain.size() < rank) domain.insert(0, 1);
  if (rank > 2) domain[0] = scores[0];
  domain.back() = scores.back();
  // Reading a mask of the scores' own size is repaid only if layers share it.
  if (same(domain, scores) && uses_.readers[mask].size() == 1) return {};

  const auto make = [=, this] {
    // Minus infinity or the lowest float, in practice. A score might bridge a smaller gap.
    constexpr double hopeless = 1e30;
    ir::Builder rows;
    const Expr term = rows.load(0, float32);
    const Expr counts = ~(term < reduce(Opcode::maximum, term) - hopeless);
    const ValueId by_query = add_node(
        ir::Tile{rows.finish("live_keys", counts), domain, detail::axis_bit(rank - 1)}, {mask});
    ir::AxisMask inner = 0;
    for (size_t axis = rank > 2 ? 1 : 0; axis + 1 < rank; ++axis) inner |= detail::axis_bit(axis);
    ir::Builder any;
    const ir::ProgramRef program =
        any.finish("any", {{reduce(Opcode::maximum, any.load(0, bool_)), true}});
    return flattened(add_node(ir::Tile{program, domain, inner}, {by_query}));
  };
  auto found = key_sources_.find(mask);
  if (found == key_sources_.end() || !same(found->second.first, domain))
    found = key_sources_.insert_or_assign(mask, std::pair(domain, add_source(make))).first;
  const auto last = static_cast<int64_t>(rank) - 1;
  return {real_axes(scores, rank > 2 ? Ints{0, last} : Ints{last}), {found->second.second}};
}

/// A node without an output that tells where an instruction of `node` is not zero, if early values
/// alone decide that. It looks through the broadcasts that would make it larger.
std::optional<ir::Node> RowFlags::mask_node(const ir::Node& node, int instruction) const {
  TileMerger merger;
  Shape domain;
  int room = 32;
  const std::function<std::optional<Expr>(const ir::Node&, int)> copy =
      [&](const ir::Node& owner, int id) -> std::optional<Expr> {
    Instruction own = std::get<ir::Tile>(owner.op).program->code[id];
    if (--room < 0) return {};
    if (own.kind == Instruction::Kind::load) {
      ValueId value = owner.inputs[own.input];
      if (!is_early_[value]) return {};
      while (uses_.writer[value] != ir::Uses::none) {
        const ir::Node& writer = graph_.nodes[uses_.writer[value]];
        const auto* tile = std::get_if<ir::Tile>(&writer.op);
        if (tile != nullptr && tile->maps.empty() &&
            std::ranges::all_of(tile->program->code, is_repeatable)) {
          const auto output = std::ranges::find(writer.outputs, value) - writer.outputs.begin();
          return copy(writer, tile->program->outputs[output].value);
        }
        if (!std::holds_alternative<ir::Broadcast>(writer.op)) break;
        value = writer.inputs[0];
      }
      const std::optional<Shape> joint = plain_broadcast(domain, graph_.shape(value));
      if (!joint) return {};
      domain = *joint;
      return merger.builder().load(merger.add_input(value), own.dtype);
    }
    if (!is_repeatable(own)) return {};
    for (int& read : own.operands) {
      if (read < 0) continue;
      const std::optional<Expr> copied = copy(owner, read);
      if (!copied) return {};
      read = copied->id;
    }
    return merger.builder().add(own);
  };
  const std::optional<Expr> mask = copy(node, instruction);
  if (!mask) return {};
  merger.add_output(0, cast(*mask, bool_), false);
  ir::Node result = merger.finish(domain, 0);
  const auto is_constant = [&](ValueId id) { return graph_.values[id].is_constant(); };
  return std::ranges::all_of(result.inputs, is_constant) ? std::nullopt : std::optional(result);
}

std::map<int, RowNeed> RowFlags::of_masked_inputs(int position) {
  const ir::Node& node = graph_.nodes[position];
  const auto& tile = std::get<ir::Tile>(node.op);
  const std::vector<Instruction>& code = tile.program->code;
  for (int id = 0; id < std::ssize(code); ++id) {
    const bool selects = code[id].is(Opcode::where);
    if (code[id].dtype != float32 || (!selects && !code[id].is(Opcode::multiply))) continue;
    for (const int side : {0, 1}) {
      // `where` has its condition first, and lets either of the others through.
      const int mask = code[id].operands[selects ? 0 : 1 - side];
      const std::optional<ir::Node> flags = mask_node(node, mask);
      if (!flags) continue;
      Shape shape = std::get<ir::Tile>(flags->op).domain;
      while (shape.size() < tile.domain.size()) shape.insert(0, 1);
      const Ints axes = real_axes(shape, row_major_order(shape.size()));
      if (axes.empty() || !shape.back().is(1) ||
          !same(plain_broadcast(shape, tile.domain).value_or(Shape()), tile.domain))
        continue;

      const std::vector<bool> masked =
          masked_instructions(tile, id, selects ? side + 1 : side, axes);
      std::map<int, RowNeed> needs;
      for (size_t load = 0; load < code.size(); ++load) {
        if (code[load].reads_input() && masked[load] && !is_early_[node.inputs[code[load].input]])
          needs[code[load].input] = {axes, {makers_.size()}};
      }
      if (needs.empty()) continue;
      add_source([=, this] {
        ir::ProgramRef& program = std::get<ir::Tile>(graph_.nodes[position].op).program;
        if (!selects) program = with_selection(*program, id, mask);
        ir::Tile own = std::get<ir::Tile>(flags->op);
        ir::Builder builder;
        const Expr is_set = copy_of(*own.program, builder)[0];
        own.program = builder.finish("live_rows", selects && side == 1 ? ~is_set : is_set);
        return flattened(add_node(own, flags->inputs));
      });
      return needs;
    }
  }
  return {};
}

ValueId RowFlags::flags(const std::set<size_t>& sources) {
  if (const auto found = made_.find(sources); found != made_.end()) return found->second;
  const size_t first = *sources.begin();
  if (sources.size() == 1) return made_[sources] = makers_[first]();
  const std::vector<ValueId> parts = {flags({first}),
                                      flags({std::next(sources.begin()), sources.end()})};
  ir::Builder builder;
  const Expr either = builder.load(0, bool_) | builder.load(1, bool_);
  const ValueId result =
      add_node(ir::Tile{builder.finish("live_rows", either), graph_.shape(parts[0])}, parts);
  return made_[sources] = result;
}

void RowFlags::finish() {
  std::vector<bool> is_read(graph_.values.size(), false);
  const auto mark = [&](const ir::Node& node) {
    for (const ValueId id : node.inputs) is_read[id] = true;
  };
  const auto comes_first = [&](const ir::Node& node) {
    return std::ranges::any_of(node.outputs, [&](ValueId id) { return is_read[id]; });
  };
  std::ranges::for_each(nodes_, mark);
  for (auto node = graph_.nodes.rbegin(); node != graph_.nodes.rend(); ++node) {
    if (comes_first(*node)) mark(*node);
  }
  const auto rest = std::stable_partition(graph_.nodes.begin(), graph_.nodes.end(), comes_first);
  graph_.nodes.insert(rest, nodes_.begin(), nodes_.end());
}

}  // namespace plait::compiler

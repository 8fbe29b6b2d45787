// Small questions about programs and shapes, for the passes that recognise things.
#pragma once

#include <optional>

#include "ir/builder.h"
#include "ir/op.h"

namespace plait::compiler {

/// The program's results, in this builder.
inline std::vector<ir::Expr> copy_of(const ir::Program& program, ir::Builder& builder) {
  const std::vector<ir::Expr> copies =
      builder.append(program, [&](const ir::Instruction& read) { return builder.add(read); });
  std::vector<ir::Expr> results;
  for (const ir::Program::Output& output : program.outputs) results.push_back(copies[output.value]);
  return results;
}

/// The program with each value replaced by `replace(value, copies)`, where `copies` has those
/// before.
template <class Replace>
ir::ProgramRef rewritten(const ir::Program& program, const Replace& replace) {
  ir::Builder builder;
  std::vector<ir::Expr> copies;
  for (ir::Instruction instruction : program.code) {
    for (int& id : instruction.operands) id = id < 0 ? id : copies[id].id;
    copies.push_back(replace(builder.add(instruction), copies));
  }
  std::vector<ir::Builder::Result> results;
  for (const auto [value, reduced] : program.outputs) results.push_back({copies[value], reduced});
  return builder.finish(program.name, results);
}

inline bool is(ir::Expr value, Opcode opcode) { return (*value.builder)[value].is(opcode); }

inline ir::Expr operand(ir::Expr value, int index) {
  return {value.builder, (*value.builder)[value].operands[index]};
}

/// The number, if it is a constant of float32.
inline std::optional<float> constant_of(ir::Expr value) {
  const ir::Instruction& own = (*value.builder)[value];
  if (own.kind != ir::Instruction::Kind::constant || own.dtype != float32) return {};
  return read_element(float32, own.bits.data()).as<float>();
}

struct Scaling {
  ir::Expr value;
  float factor;
};

/// For `x * c`, `c * x` and `x / c`.
inline std::optional<Scaling> scaled_by_constant(ir::Expr value) {
  if (!is(value, Opcode::multiply) && !is(value, Opcode::divide)) return {};
  if (const auto number = constant_of(operand(value, 1)))
    return Scaling{operand(value, 0), is(value, Opcode::divide) ? 1 / *number : *number};
  const auto number = constant_of(operand(value, 0));
  if (!number || is(value, Opcode::divide)) return {};
  return Scaling{operand(value, 1), *number};
}

/// What two shapes broadcast to, if that is plain without knowing their named sizes.
inline std::optional<Shape> plain_broadcast(Shape a, Shape b) {
  if (a.size() < b.size()) std::swap(a, b);
  for (size_t axis = 0; axis < b.size(); ++axis) {
    Size& size = a[a.size() - b.size() + axis];
    if (size.is(1)) size = b[axis];
    if (!b[axis].is(1) && !same(size, b[axis])) return {};
  }
  return a;
}

}  // namespace plait::compiler

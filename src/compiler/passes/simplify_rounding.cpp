#include "compiler/passes/passes.h"
#include "compiler/passes/patterns.h"

namespace plait::compiler {
namespace {

using ir::Expr;

bool is_cast(Expr value, DType dtype) {
  return (*value.builder)[value].kind == ir::Instruction::Kind::cast && value.dtype() == dtype;
}

/// For uint8(round(x) + zero).
struct Quantizing {
  Expr x;
  Expr zero;
};

std::optional<Quantizing> as_quantizing(Expr value) {
  if (!is_cast(value, uint8)) return {};
  const Expr sum = operand(value, 0);
  if (sum.dtype() != float32 || !is(sum, Opcode::add) || !is(operand(sum, 0), Opcode::round))
    return {};
  return Quantizing{operand(operand(sum, 0), 0), operand(sum, 1)};
}

Expr with_reciprocal(Expr value) {
  const std::optional<Quantizing> form = as_quantizing(value);
  if (!form || !is(form->x, Opcode::divide)) return value;
  const Expr scale = operand(form->x, 1);
  const std::optional<float> number = constant_of(scale);
  if (number && !std::isnormal(1 / *number)) return value;
  return cast(
      round(operand(form->x, 0) * (number ? scale.like(1 / *number) : 1 / scale)) + form->zero,
      uint8);
}

/// Codes that are at once widened and centred again need never be bytes.
Expr without_bytes(Expr value) {
  if (!is(value, Opcode::subtract) || !is_cast(operand(value, 0), float32)) return value;
  const std::optional<Quantizing> form = as_quantizing(operand(operand(value, 0), 0));
  if (!form || form->zero.id != operand(value, 1).id) return value;
  const float zero = constant_of(form->zero).value_or(0.5);
  return zero == std::trunc(zero) ? round(minimum(maximum(form->x, -zero), 255 - zero)) : value;
}

}  // namespace

bool is_exact_product(const ir::Node& node) {
  return ir::summing(node.op) != nullptr && ir::summing(node.op)->is_exact();
}

void simplify_rounding(ir::Graph& graph) {
  for (ir::Node& node : graph.nodes) {
    auto* const tile = std::get_if<ir::Tile>(&node.op);
    if (tile == nullptr && !(is_exact_product(node) && ir::summing(node.op)->epilogue)) continue;
    ir::ProgramRef& program = tile != nullptr ? tile->program : ir::summing(node.op)->epilogue;
    // A reciprocal can move a tie, which only shows if the operand had no rounding of its own.
    const bool is_rounded = tile == nullptr || program->has(ir::Instruction::Kind::reduce);
    program = rewritten(*program, [&](Expr value, const auto& /*copies*/) {
      return without_bytes(is_rounded ? with_reciprocal(value) : value);
    });
  }
}

}  // namespace plait::compiler

// GELU written out as x * 0.5 * (1 + erf(x / sqrt(2))), with its factors in any order, becomes the
// one opcode.
#include <algorithm>
#include <cmath>
#include <numbers>

#include "compiler/passes/passes.h"
#include "compiler/passes/patterns.h"

namespace plait::compiler {
namespace {

using ir::Expr;

/// The x of 1 + erf(x / sqrt(2)).
std::optional<Expr> twice_normal_below(Expr value) {
  if (!is(value, Opcode::add)) return {};
  for (const int side : {0, 1}) {
    const Expr curve = operand(value, side);
    if (constant_of(operand(value, 1 - side)) != 1 || !is(curve, Opcode::erf)) continue;
    const auto scaling = scaled_by_constant(operand(curve, 0));
    if (scaling && std::abs(scaling->factor * std::numbers::sqrt2 - 1) < 1e-6)
      return scaling->value;
  }
  return {};
}

std::optional<Expr> gelu_argument(Expr value) {
  if (!is(value, Opcode::multiply)) return {};
  for (const int side : {0, 1}) {
    const Expr inner = operand(value, side);
    if (!is(inner, Opcode::multiply)) continue;
    const std::array factors = {operand(value, 1 - side), operand(inner, 0), operand(inner, 1)};
    for (const Expr factor : factors) {
      const std::optional<Expr> x = twice_normal_below(factor);
      if (x && std::ranges::count(factors, x->id, &Expr::id) == 1 &&
          std::ranges::count(factors, 0.5F, constant_of) == 1)
        return x;
    }
  }
  return {};
}

}  // namespace

void recognize_gelu(ir::Graph& graph) {
  for (ir::Node& node : graph.nodes) {
    auto* const tile = std::get_if<ir::Tile>(&node.op);
    const auto is_erf = [](const ir::Instruction& own) { return own.is(Opcode::erf); };
    if (tile == nullptr || std::ranges::none_of(tile->program->code, is_erf)) continue;
    ir::Program program = *rewritten(*tile->program, [](Expr value, const auto& /*copies*/) {
      const std::optional<Expr> x = gelu_argument(value);
      return x ? compute(Opcode::gelu, *x) : value;
    });
    if (program.code.size() == 2 && program.code[1].is(Opcode::gelu)) program.name = "gelu";
    tile->program = std::make_shared<const ir::Program>(std::move(program));
  }
}

}  // namespace plait::compiler

// GELU written out as x * 0.5 * (1 + erf(x / sqrt(2))), with its factors in any order, becomes the
// one opcode. Its form with tanh becomes a shorter one with a sigmoid.
#include <algorithm>
#include <cmath>
#include <numbers>

#include "compiler/passes/passes.h"
#include "compiler/passes/patterns.h"

namespace plait::compiler {
namespace {

using ir::Expr;

/// The other operand, if the value is `opcode` on two of which one `fits`.
template <class Fits>
std::optional<Expr> beside_operand(Expr value, Opcode opcode, const Fits& fits) {
  if (!is(value, opcode)) return {};
  for (const int side : {0, 1}) {
    if (fits(operand(value, side))) return operand(value, 1 - side);
  }
  return {};
}

/// The k of x + k * x^3.
std::optional<float> cubic_weight(Expr value, Expr x) {
  const auto is_x = [&](Expr other) { return other.id == x.id; };
  const auto term = beside_operand(value, Opcode::add, is_x);
  const auto cube = term ? scaled_by_constant(*term) : std::nullopt;
  const auto square = cube ? beside_operand(cube->value, Opcode::multiply, is_x) : std::nullopt;
  const auto last = square ? beside_operand(*square, Opcode::multiply, is_x) : std::nullopt;
  return last && is_x(*last) ? std::optional(cube->factor) : std::nullopt;
}

/// x * 0.5 * `factor` in its short form, if the factor is one of GELU's.
std::optional<Expr> short_form(Expr x, Expr factor) {
  const auto curve =
      beside_operand(factor, Opcode::add, [](Expr other) { return constant_of(other) == 1; });
  if (!curve || !(is(*curve, Opcode::erf) || is(*curve, Opcode::tanh))) return {};
  const auto inner = scaled_by_constant(operand(*curve, 0));
  if (!inner) return {};
  if (is(*curve, Opcode::erf)) {
    if (inner->value.id != x.id || std::abs(inner->factor * std::numbers::sqrt2 - 1) >= 1e-6)
      return {};
    return compute(Opcode::gelu, x);
  }
  const std::optional<float> weight = cubic_weight(inner->value, x);
  if (!weight) return {};
  const double gain = 2.0 * inner->factor;
  return x * sigmoid(x * (x * x * (*weight * gain) + gain));
}

std::optional<Expr> short_gelu(Expr value) {
  if (!is(value, Opcode::multiply)) return {};
  for (const int side : {0, 1}) {
    const Expr inner = operand(value, side);
    if (!is(inner, Opcode::multiply)) continue;
    const std::array factors = {operand(value, 1 - side), operand(inner, 0), operand(inner, 1)};
    for (size_t half = 0; half < 3; ++half) {
      if (constant_of(factors[half]) != 0.5F) continue;
      const Expr a = factors[(half + 1) % 3];
      const Expr b = factors[(half + 2) % 3];
      if (const auto form = short_form(a, b)) return form;
      if (const auto form = short_form(b, a)) return form;
    }
  }
  return {};
}

}  // namespace

void recognize_gelu(ir::Graph& graph) {
  for (ir::Node& node : graph.nodes) {
    auto* const tile = std::get_if<ir::Tile>(&node.op);
    const auto is_curve = [](const ir::Instruction& own) {
      return own.is(Opcode::erf) || own.is(Opcode::tanh);
    };
    if (tile == nullptr || std::ranges::none_of(tile->program->code, is_curve)) continue;
    bool is_only_gelu = false;
    ir::Program program = *rewritten(*tile->program, [&](Expr value, const auto& /*copies*/) {
      const std::optional<Expr> form = short_gelu(value);
      is_only_gelu = form && (*value.builder)[operand(*form, 0)].reads_input();
      return form.value_or(value);
    });
    if (is_only_gelu) program.name = "gelu";
    tile->program = std::make_shared<const ir::Program>(std::move(program));
  }
}

}  // namespace plait::compiler

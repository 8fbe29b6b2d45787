// The formulas that have a kernel of their own. A sum or a product matches in either order.
#pragma once

#include <algorithm>

#include "kernels/fusions.h"

namespace plait::kernels::patterns {

consteval Pattern operand(int index, bool is_steady = false) {
  return {{{{index}}}, index + 1, is_steady ? 1U << index : 0};
}

template <class... Children>
consteval Pattern tree(Opcode opcode, const Children&... children) {
  Pattern result{{{{-1, opcode}}}};
  for (const Pattern& child : {children...}) {
    std::copy_n(child.nodes.begin(), child.nodes[0].size, &result.nodes[result.nodes[0].size]);
    result.nodes[0].size += child.nodes[0].size;
    result.operands = std::max(result.operands, child.operands);
    result.steady |= child.steady;
  }
  return result;
}

#define PLAIT_BINARY(name, opcode) \
  consteval Pattern name(const Pattern& a, const Pattern& b) { return tree(Opcode::opcode, a, b); }
PLAIT_BINARY(operator+, add)
PLAIT_BINARY(operator-, subtract)
PLAIT_BINARY(operator*, multiply)
PLAIT_BINARY(operator/, divide)
PLAIT_BINARY(operator<, less)
#undef PLAIT_BINARY

consteval Pattern clamped(const Pattern& x, const Pattern& low, const Pattern& high) {
  return tree(Opcode::minimum, tree(Opcode::maximum, x, low), high);
}

// The digit is the operand's place. An `s` is the same all along a row, and stays in a register.
inline constexpr Pattern x0 = operand(0), x1 = operand(1), x2 = operand(2), x3 = operand(3),
                         x4 = operand(4);
inline constexpr Pattern s1 = operand(1, true), s2 = operand(2, true), s3 = operand(3, true),
                         s4 = operand(4, true);

inline constexpr Pattern add = x0 + x1;
inline constexpr Pattern subtract = x0 - x1;
inline constexpr Pattern multiply = x0 * x1;
inline constexpr Pattern square = x0 * x0;
inline constexpr Pattern square_gap = (x0 - s1) * (x0 - s1);
inline constexpr Pattern product = x0 * x1 * x2;
inline constexpr Pattern scale_gap = (x0 - x1) * x2;
inline constexpr Pattern multiply_add = x0 * x1 + x2;
inline constexpr Pattern scale_add = x0 * s1 + x2;
inline constexpr Pattern add_product = product + x3;
inline constexpr Pattern add_quotient = x0 * x1 / x2 + x3;
inline constexpr Pattern quotient = x0 * x1 / x2;
inline constexpr Pattern weighted_sum = x0 * s1 + x2 * s3;
inline constexpr Pattern rescale = scale_gap + x3;
inline constexpr Pattern standardize = scale_gap * x3 + x4;
inline constexpr Pattern standardize_row = (x0 - s1) * s2 * x3 + x4;
inline constexpr Pattern inverse_root = s1 / tree(Opcode::sqrt, x0);
inline constexpr Pattern inverse_deviation = s1 / tree(Opcode::sqrt, x0 / s2 + s3);
inline constexpr Pattern clamp = clamped(x0, x1, x2);
inline constexpr Pattern steady_clamp = clamped(x0, s1, s2);
inline constexpr Pattern hard_sigmoid = clamped(x0 * s1 + s2, s3, s4);
inline constexpr Pattern hard_swish = x0 * hard_sigmoid;
inline constexpr Pattern silu = x0 * tree(Opcode::sigmoid, x0);
inline constexpr Pattern exp_below = tree(Opcode::exp, x0 - x1);
inline constexpr Pattern fraction = x0 - tree(Opcode::trunc, x0);
inline constexpr Pattern lerp = tree(Opcode::where, tree(Opcode::abs, x2) < s3, (x1 - x0) * x2 + x0,
                                     x1 - (x1 - x0) * (s4 - x2));
inline constexpr Pattern add_tap =
    tree(Opcode::where, tree(Opcode::equal, x0, s1), x2, x3* x0 + x2);
inline constexpr Pattern where_less = tree(Opcode::where, x0 < x1, x2, x3);
inline constexpr Pattern where_small = tree(Opcode::where, tree(Opcode::abs, x0) < s1, x2, x3);
inline constexpr Pattern where_large = tree(Opcode::where, s1 < tree(Opcode::abs, x0), x2, x3);
inline constexpr Pattern where_equal = tree(Opcode::where, tree(Opcode::equal, x0, x1), x2, x3);
inline constexpr Pattern code_by_product = tree(Opcode::round, x0* s1) + s2;
inline constexpr Pattern code_by_quotient = tree(Opcode::round, x0 / s1) + s2;
inline constexpr Pattern snap_by_product = tree(Opcode::round, clamped(x0* s1, s2, s3)) * s4;
inline constexpr Pattern snap_by_quotient = tree(Opcode::round, clamped(x0 / s1, s2, s3)) * s4;
inline constexpr Pattern conjugate =
    tree(Opcode::complex, tree(Opcode::real, x0), tree(Opcode::negative, tree(Opcode::imag, x0)));
inline constexpr Pattern size_below = tree(Opcode::abs, x0) < s1;
inline constexpr Pattern size_equals = tree(Opcode::equal, tree(Opcode::abs, x0), s1);
inline constexpr Pattern sign_below = tree(Opcode::copysign, s1, x0) < s2;

}  // namespace plait::kernels::patterns

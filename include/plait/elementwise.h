// Ops on each element. Operands broadcast together and are promoted to one type.
#pragma once

#include <plait/tensor.h>

namespace plait {

// The array API's functions, and `erf`, `rsqrt` and `fmod`. Integer division by zero gives 0.
// `maximum` and `minimum` give NaN if either side is NaN. `round` takes ties to even.
// clang-format off
#define PLAIT_UNARY_OPS(X)                                                                \
  X(abs) X(negative) X(sign) X(square) X(floor) X(ceil) X(round) X(trunc)                 \
  X(reciprocal) X(sqrt) X(rsqrt) X(exp) X(expm1) X(log) X(log1p) X(sin) X(cos) X(tanh)    \
  X(erf) X(isnan) X(isinf) X(logical_not) X(bitwise_invert)
#define PLAIT_BINARY_OPS(X)                                                               \
  X(add) X(subtract) X(multiply) X(divide) X(floor_divide) X(remainder) X(fmod) X(pow)    \
  X(maximum) X(minimum) X(equal) X(not_equal) X(less) X(less_equal) X(greater)            \
  X(greater_equal) X(logical_and) X(logical_or) X(logical_xor) X(bitwise_and)             \
  X(bitwise_or) X(bitwise_xor)
// clang-format on

#define PLAIT_DECLARE(name) Tensor name(const Tensor& x);
PLAIT_UNARY_OPS(PLAIT_DECLARE)
#undef PLAIT_DECLARE
#define PLAIT_DECLARE(name) Tensor name(const Operand& x1, const Operand& x2);
PLAIT_BINARY_OPS(PLAIT_DECLARE)
#undef PLAIT_DECLARE

/// `x1` where the condition holds, else `x2`.
Tensor where(const Tensor& condition, const Operand& x1, const Operand& x2);
/// `x` kept within the bounds that are given, in its own type.
Tensor clip(const Tensor& x, const std::optional<Operand>& min = {},
            const std::optional<Operand>& max = {});

namespace detail {
/// Stores the result of `target op= other`, refusing a change of kind or shape.
void update(const char* op, const Tensor& target, const Tensor& result);
}  // namespace detail

inline Tensor operator-(const Tensor& x) { return negative(x); }
inline Tensor operator~(const Tensor& x) { return bitwise_invert(x); }

#define PLAIT_OPERATOR(symbol, name) \
  inline Tensor operator symbol(const Operand& x1, const Operand& x2) { return name(x1, x2); }
#define PLAIT_OPERATOR_AND_UPDATE(symbol, name)                             \
  PLAIT_OPERATOR(symbol, name)                                              \
  inline Tensor operator symbol## = (const Tensor& x1, const Operand& x2) { \
    detail::update(#name, x1, name(x1, x2));                                \
    return x1;                                                              \
  }
PLAIT_OPERATOR_AND_UPDATE(+, add)
PLAIT_OPERATOR_AND_UPDATE(-, subtract)
PLAIT_OPERATOR_AND_UPDATE(*, multiply)
PLAIT_OPERATOR_AND_UPDATE(/, divide)
PLAIT_OPERATOR_AND_UPDATE(%, remainder)
PLAIT_OPERATOR_AND_UPDATE(&, bitwise_and)
PLAIT_OPERATOR_AND_UPDATE(|, bitwise_or)
PLAIT_OPERATOR_AND_UPDATE(^, bitwise_xor)
PLAIT_OPERATOR(==, equal)
PLAIT_OPERATOR(!=, not_equal)
PLAIT_OPERATOR(<, less)
PLAIT_OPERATOR(<=, less_equal)
PLAIT_OPERATOR(>, greater)
PLAIT_OPERATOR(>=, greater_equal)
#undef PLAIT_OPERATOR_AND_UPDATE
#undef PLAIT_OPERATOR

}  // namespace plait

// C++'s operators on tensors.
#pragma once

#include <plait/elementwise.h>

namespace plait {

inline Tensor operator-(const Tensor& x) { return negative(x); }
inline Tensor operator+(const Tensor& x) { return positive(x); }
inline Tensor operator~(const Tensor& x) { return bitwise_invert(x); }
inline Tensor operator!(const Tensor& x) { return logical_not(x); }

#define PLAIT_OPERATOR(symbol, name) \
  inline Tensor operator symbol(const Operand& x1, const Operand& x2) { return name(x1, x2); }
#define PLAIT_OPERATOR_AND_UPDATE(symbol, name)                             \
  PLAIT_OPERATOR(symbol, name)                                              \
  inline Tensor operator symbol## = (const Tensor& x1, const Operand& x2) { \
    return name(x1, x2, x1);                                                \
  }                                                                         \
  inline void operator symbol## = (Selection && x1, const Operand& x2) {    \
    name(x1, x2, x1);                                                       \
    x1.write_back();                                                        \
  }
PLAIT_OPERATOR_AND_UPDATE(+, add)
PLAIT_OPERATOR_AND_UPDATE(-, subtract)
PLAIT_OPERATOR_AND_UPDATE(*, multiply)
PLAIT_OPERATOR_AND_UPDATE(/, divide)
PLAIT_OPERATOR_AND_UPDATE(%, remainder)
PLAIT_OPERATOR_AND_UPDATE(&, bitwise_and)
PLAIT_OPERATOR_AND_UPDATE(|, bitwise_or)
PLAIT_OPERATOR_AND_UPDATE(^, bitwise_xor)
PLAIT_OPERATOR_AND_UPDATE(<<, bitwise_left_shift)
PLAIT_OPERATOR_AND_UPDATE(>>, bitwise_right_shift)
PLAIT_OPERATOR(==, equal)
PLAIT_OPERATOR(!=, not_equal)
PLAIT_OPERATOR(<, less)
PLAIT_OPERATOR(<=, less_equal)
PLAIT_OPERATOR(>, greater)
PLAIT_OPERATOR(>=, greater_equal)
#undef PLAIT_OPERATOR_AND_UPDATE
#undef PLAIT_OPERATOR

}  // namespace plait

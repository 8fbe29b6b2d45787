// The elementwise and reducing operations, as one table.
#pragma once

#include <array>
#include <cstdint>

#include "base/dtype.h"

namespace plait {

/// An opcode's result type, given that of its last operand.
enum class Gives : std::uint8_t { same, truth, part, pair };

// X(name, operands, the kinds that it accepts, what it gives, cost relative to an addition)
//
// `wrap_index` takes an index and a size, counts a negative index from the end, and throws for one
// out of range. `random_bits` takes a key, a stream and a position in it.
// clang-format off
#define PLAIT_OPCODES(X)                    \
  X(abs, 1, reals, same, 1)                 \
  X(negative, 1, numbers, same, 1)          \
  X(sign, 1, reals, same, 1)                \
  X(floor, 1, floats, same, 1)              \
  X(ceil, 1, floats, same, 1)               \
  X(round, 1, floats, same, 1)              \
  X(trunc, 1, floats, same, 1)              \
  X(sqrt, 1, inexact, same, 4)              \
  X(exp, 1, inexact, same, 5)               \
  X(expm1, 1, inexact, same, 8)             \
  X(log, 1, inexact, same, 8)               \
  X(log1p, 1, inexact, same, 10)            \
  X(log2, 1, inexact, same, 8)              \
  X(log10, 1, inexact, same, 8)             \
  X(sin, 1, inexact, same, 10)              \
  X(cos, 1, inexact, same, 10)              \
  X(tan, 1, inexact, same, 12)              \
  X(asin, 1, inexact, same, 12)             \
  X(acos, 1, inexact, same, 12)             \
  X(atan, 1, inexact, same, 12)             \
  X(sinh, 1, inexact, same, 12)             \
  X(cosh, 1, inexact, same, 10)             \
  X(tanh, 1, inexact, same, 8)              \
  X(asinh, 1, inexact, same, 20)            \
  X(acosh, 1, inexact, same, 20)            \
  X(atanh, 1, inexact, same, 16)            \
  X(erf, 1, floats, same, 10)               \
  X(erfc, 1, floats, same, 16)              \
  X(lgamma, 1, floats, same, 60)            \
  X(digamma, 1, floats, same, 60)           \
  X(sigmoid, 1, floats, same, 8)            \
  X(gelu, 1, floats, same, 9)               \
  X(bitwise_invert, 1, bitwise, same, 1)    \
  X(real, 1, complexes, part, 2)            \
  X(imag, 1, complexes, part, 2)            \
  X(complex, 2, floats, pair, 2)            \
  X(add, 2, numbers, same, 1)               \
  X(subtract, 2, numbers, same, 1)          \
  X(multiply, 2, numbers, same, 1)          \
  X(divide, 2, inexact, same, 3)            \
  X(floor_divide, 2, reals, same, 10)       \
  X(remainder, 2, reals, same, 10)          \
  X(fmod, 2, reals, same, 10)               \
  X(pow, 2, numbers, same, 40)              \
  X(atan2, 2, floats, same, 16)             \
  X(hypot, 2, floats, same, 8)              \
  X(copysign, 2, floats, same, 1)           \
  X(nextafter, 2, floats, same, 3)          \
  X(maximum, 2, truths_and_reals, same, 1)  \
  X(minimum, 2, truths_and_reals, same, 1)  \
  X(equal, 2, anything, truth, 1)           \
  X(not_equal, 2, anything, truth, 1)       \
  X(less, 2, ordered, truth, 1)             \
  X(less_equal, 2, ordered, truth, 1)       \
  X(bitwise_and, 2, bitwise, same, 1)       \
  X(bitwise_or, 2, bitwise, same, 1)        \
  X(bitwise_xor, 2, bitwise, same, 1)       \
  X(shift_left, 2, integers, same, 1)       \
  X(shift_right, 2, integers, same, 1)      \
  X(prelu, 2, floats, same, 1)              \
  X(wrap_index, 2, integers, same, 2)       \
  X(where, 3, anything, same, 1)            \
  X(random_bits, 3, integers, same, 16)
// clang-format on

enum class Opcode : std::uint8_t {
#define PLAIT_NAME(name, ...) name,
  PLAIT_OPCODES(PLAIT_NAME)
#undef PLAIT_NAME
};

struct OpcodeInfo {
  const char* name;
  int operands;
  Kinds accepts;
  Gives gives;
  int cost;
};

inline constexpr std::array opcode_table = {
#define PLAIT_ROW(name, operands, accepts, gives, cost) \
  OpcodeInfo{#name, operands, Kinds::accepts, Gives::gives, cost},
    PLAIT_OPCODES(PLAIT_ROW)
#undef PLAIT_ROW
};

constexpr const OpcodeInfo& info(Opcode opcode) {
  return opcode_table[static_cast<std::size_t>(opcode)];
}

constexpr DType result_of(Opcode opcode, DType dtype) {
  const Gives gives = info(opcode).gives;
  if (gives == Gives::same) return dtype;
  return gives == Gives::truth  ? bool_
         : gives == Gives::part ? real_type(dtype)
                                : complex_type(dtype);
}

/// For one element, relative to adding two floats.
constexpr int cost_of(Opcode opcode, DType dtype) {
  const int cost = info(opcode).cost;
  const bool is_scalar_loop = dtype == string || (is_complex(dtype) && cost > 3);
  return is_scalar_loop ? 300 : cost;
}

}  // namespace plait

// The elementwise and reducing operations, as one table.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace plait {

/// The element types that an opcode accepts.
enum class Accepts : std::uint8_t { floats, numbers, bits, anything };

// X(name, operands, accepts, gives bool, cost relative to an addition)
// clang-format off
#define PLAIT_OPCODES(X)                 \
  X(abs, 1, numbers, false, 1)           \
  X(negative, 1, numbers, false, 1)      \
  X(sign, 1, numbers, false, 1)          \
  X(floor, 1, floats, false, 1)          \
  X(ceil, 1, floats, false, 1)           \
  X(round, 1, floats, false, 1)          \
  X(trunc, 1, floats, false, 1)          \
  X(sqrt, 1, floats, false, 4)           \
  X(exp, 1, floats, false, 5)            \
  X(expm1, 1, floats, false, 8)          \
  X(log, 1, floats, false, 8)            \
  X(log1p, 1, floats, false, 10)         \
  X(sin, 1, floats, false, 10)           \
  X(cos, 1, floats, false, 10)           \
  X(tanh, 1, floats, false, 8)           \
  X(erf, 1, floats, false, 10)           \
  X(sigmoid, 1, floats, false, 8)        \
  X(bitwise_invert, 1, bits, false, 1)   \
  X(add, 2, numbers, false, 1)           \
  X(subtract, 2, numbers, false, 1)      \
  X(multiply, 2, numbers, false, 1)      \
  X(divide, 2, floats, false, 3)         \
  X(floor_divide, 2, numbers, false, 60) \
  X(remainder, 2, numbers, false, 60)    \
  X(fmod, 2, numbers, false, 60)         \
  X(pow, 2, numbers, false, 100)         \
  X(maximum, 2, anything, false, 1)      \
  X(minimum, 2, anything, false, 1)      \
  X(equal, 2, anything, true, 1)         \
  X(not_equal, 2, anything, true, 1)     \
  X(less, 2, anything, true, 1)          \
  X(less_equal, 2, anything, true, 1)    \
  X(bitwise_and, 2, bits, false, 1)      \
  X(bitwise_or, 2, bits, false, 1)       \
  X(bitwise_xor, 2, bits, false, 1)      \
  X(prelu, 2, floats, false, 1)          \
  X(where, 3, anything, false, 1)
// clang-format on

enum class Opcode : std::uint8_t {
#define PLAIT_NAME(name, ...) name,
  PLAIT_OPCODES(PLAIT_NAME)
#undef PLAIT_NAME
};

struct OpcodeInfo {
  const char* name;
  int operands;
  Accepts accepts;
  bool gives_bool;
  int cost;
};

inline constexpr std::array opcode_table = {
#define PLAIT_ROW(name, operands, accepts, gives_bool, cost) \
  OpcodeInfo{#name, operands, Accepts::accepts, gives_bool, cost},
    PLAIT_OPCODES(PLAIT_ROW)
#undef PLAIT_ROW
};

constexpr const OpcodeInfo& info(Opcode opcode) {
  return opcode_table[static_cast<std::size_t>(opcode)];
}

}  // namespace plait

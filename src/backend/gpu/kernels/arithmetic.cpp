#include "backend/gpu/kernels/arithmetic.h"

#include <bit>

#include "kernels/scalar_math.h"

namespace plait::gpu {
namespace {

// In these, {T} is the type and {U} an unsigned one, in which overflow wraps around.

constexpr const char* float_division = R"(
INLINE {T} remainder_{T}({T} a, {T} b) {{
  const {T} rest = fmod(a, b);
  return rest == 0 ? copysign(({T})0, b) : (rest < 0) != (b < 0) ? rest + b : rest;
}}
INLINE {T} floor_divide_{T}({T} a, {T} b) {{
  if (b == 0 || !isfinite(a) || isinf(b)) return a / b;
  const {T} rest = fmod(a, b);
  const {T} quotient = round((a - rest) / b) - (rest != 0 && (rest < 0) != (b < 0) ? 1 : 0);
  return quotient == 0 ? copysign(({T})0, a / b) : quotient;
}})";

constexpr const char* integer_division = R"(
INLINE {T} fmod_{T}({T} a, {T} b) {{ return b == 0 || (b < 0 && b == -1) ? 0 : a % b; }}
INLINE {T} remainder_{T}({T} a, {T} b) {{
  const {T} rest = fmod_{T}(a, b);
  return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}}
INLINE {T} floor_divide_{T}({T} a, {T} b) {{
  if (b == 0) return 0;
  if (b < 0 && b == -1) return ({T})(0 - ({U})a);
  return a / b - (fmod_{T}(a, b) != remainder_{T}(a, b) ? 1 : 0);
}})";

constexpr const char* integer_power = R"(
INLINE {T} pow_{T}({T} base, {T} power) {{
  if (power < 0) return base == 1 || base == -1 ? (power & 1 ? base : 1) : 0;
  {U} result = 1;
  for ({U} square = base; power != 0; power >>= 1, square *= square) result *= power & 1 ? square : 1;
  return ({T})result;
}})";

constexpr const char* digamma_function = R"(
INLINE {T} digamma_{T}({T} x) {{
  const {T} pi = ({T})3.14159265358979323846;
  {T} steps = 0;
  if (x < 0) {{
    if (x == floor(x)) return float_from_bits(0x7fc00000u);
    steps = pi / tan(pi * (x - round(x)));
    x = 1 - x;
  }}
  for (; x < 10; x += 1) steps += 1 / x;
  const {T} terms[] = {{{terms}}};
  {T} tail = 0;
  for (int n = 6; n >= 0; --n) tail = (tail + terms[n]) / (x * x);
  return log(x) - 1 / (2 * x) - tail - steps;
}})";

constexpr const char* philox_function = R"(
INLINE u64 random_bits(u64 key, u64 stream, u64 position) {
  u32 c0 = position, c1 = position >> 32, c2 = stream, c3 = stream >> 32, k0 = key, k1 = key >> 32;
  for (int i = 0; i < 10; ++i, k0 += 0x9e3779b9u, k1 += 0xbb67ae85u) {
    const u64 first = (u64)c0 * 0xd2511f53u, second = (u64)c2 * 0xcd9e8d57u;
    c0 = (u32)(second >> 32) ^ c1 ^ k0;
    c1 = second;
    c2 = (u32)(first >> 32) ^ c3 ^ k1;
    c3 = first;
  }
  return (u64)c1 << 32 | c0;
})";

constexpr const char* bfloat16_functions = R"(
INLINE float bfloat_to_float(u16 bits) { return float_from_bits((u32)bits << 16); }
INLINE u16 float_to_bfloat(float x) {
  const u32 bits = float_bits(x);
  return x != x ? 0x7fc0 : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
})";

constexpr const char* next_half_function = R"(
INLINE u16 next_half(u16 bits, u16 goal_bits, float x, float goal) {
  if (x != x || goal != goal || x == goal) return x != x ? bits : goal_bits;
  return x == 0 ? (goal_bits & 0x8000) | 1 : (x < goal) == (x > 0) ? bits + 1 : bits - 1;
})";

// Rounding to the nearest twice can go wrong, but not if the first rounds to an odd last bit.
constexpr const char* odd_rounding = R"(
INLINE float rounded_to_odd(double x) {
  const float near = (float)x;
  const u32 bits = float_bits(near);
  if (near == x || x != x || (bits & 1) != 0) return near;
  return float_from_bits(fabs((double)near) < fabs(x) ? bits + 1 : bits - 1);
})";

constexpr const char* index_check = R"(
INLINE i64 checked_index(i64 i, i64 size, bool is_real, GLOBAL i64* fault) {
  if (i >= -size && i < size) return i < 0 ? i + size : i;
  if (is_real) { fault[0] = 1; fault[1] = i; fault[2] = size; }
  return 0;
})";

bool is_half(DType dtype) { return dtype == float16 || dtype == bfloat16; }

/// The expression in {a}, {b} and {c}, where it is not a call of the function of the opcode's name,
/// and the definitions that it needs.
struct Formula {
  const char* text = nullptr;
  const char* needs = nullptr;
};

Formula float_formula(Opcode opcode) {
  switch (opcode) {
    case Opcode::abs: return {"fabs({a})"};
    case Opcode::negative: return {"-{a}"};
    case Opcode::sign: return {"{a} > 0 ? 1 : {a} < 0 ? -1 : {a} == 0 ? 0 : {a}"};
    case Opcode::round: return {"rint({a})"};
    case Opcode::digamma: return {"digamma_{T}({a})", digamma_function};
    case Opcode::sigmoid: return {"1 / (1 + exp(-{a}))"};
    case Opcode::gelu:
      return {"({a} < -40 ? -40 : {a}) / 2 * erfc({a} * ({T})-0.70710678118654752440)"};
    case Opcode::add: return {"{a} + {b}"};
    case Opcode::subtract: return {"{a} - {b}"};
    case Opcode::multiply: return {"{a} * {b}"};
    case Opcode::divide: return {"{a} / {b}"};
    case Opcode::floor_divide: return {"floor_divide_{T}({a}, {b})", float_division};
    case Opcode::remainder: return {"remainder_{T}({a}, {b})", float_division};
    case Opcode::maximum: return {"{a} > {b} || {a} != {a} ? {a} : {b}"};
    case Opcode::minimum: return {"{a} < {b} || {a} != {a} ? {a} : {b}"};
    case Opcode::prelu: return {"{a} < 0 ? {a} * {b} : {a}"};
    default: return {};
  }
}

Formula integer_formula(Opcode opcode, DType dtype) {
  switch (opcode) {
    case Opcode::abs: return {"{a} < 0 ? 0 - ({U}){a} : ({U}){a}"};
    case Opcode::negative: return {"0 - ({U}){a}"};
    case Opcode::sign: return {"({a} > 0) - ({a} < 0)"};
    case Opcode::bitwise_invert: return {dtype == bool_ ? "!{a}" : "~{a}"};
    case Opcode::add: return {"({U}){a} + ({U}){b}"};
    case Opcode::subtract: return {"({U}){a} - ({U}){b}"};
    case Opcode::multiply: return {"({U}){a} * ({U}){b}"};
    case Opcode::floor_divide: return {"floor_divide_{T}({a}, {b})", integer_division};
    case Opcode::remainder: return {"remainder_{T}({a}, {b})", integer_division};
    case Opcode::fmod: return {"fmod_{T}({a}, {b})", integer_division};
    case Opcode::pow: return {"pow_{T}({a}, {b})", integer_power};
    case Opcode::maximum: return {"{a} > {b} ? {a} : {b}"};
    case Opcode::minimum: return {"{a} < {b} ? {a} : {b}"};
    case Opcode::bitwise_and: return {"{a} & {b}"};
    case Opcode::bitwise_or: return {"{a} | {b}"};
    case Opcode::bitwise_xor: return {"{a} ^ {b}"};
    case Opcode::shift_left: return {"({U}){b} < 8 * sizeof({T}) ? ({U}){a} << {b} : 0"};
    case Opcode::shift_right:
      return {"({U}){b} < 8 * sizeof({T}) ? {a} >> {b} : {a} < 0 ? ({T})-1 : 0"};
    default: return {};
  }
}

Formula formula_of(Opcode opcode, DType dtype) {
  switch (opcode) {
    case Opcode::equal: return {"{a} == {b}"};
    case Opcode::not_equal: return {"{a} != {b}"};
    case Opcode::less: return {"{a} < {b}"};
    case Opcode::less_equal: return {"{a} <= {b}"};
    case Opcode::where: return {"{a} ? {b} : {c}"};
    default: return is_floating(dtype) ? float_formula(opcode) : integer_formula(opcode, dtype);
  }
}

std::string digamma_terms() {
  return join(row_major_order(7), [](int64_t n) {
    return fmt::format("{}", kernels::digamma_term(static_cast<int>(n)));
  });
}

}  // namespace

std::string opcode_text(Source& source, Opcode opcode, DType dtype, const std::string& a,
                        const std::string& b, const std::string& c) {
  if (opcode == Opcode::random_bits) source.define(philox_function);
  if (opcode == Opcode::nextafter && is_half(dtype)) {
    source.define(next_half_function);
    return loaded(source, dtype,
                  fmt::format("next_half({}, {}, {}, {})", stored(source, dtype, a),
                              stored(source, dtype, b), a, b));
  }
  const auto [text, needs] = formula_of(opcode, dtype);
  if (text == nullptr) {
    return fmt::format(
        "{}({})", info(opcode).name,
        join(std::span<const std::string>(std::array{a, b, c}).first(info(opcode).operands),
             std::identity()));
  }
  const auto filled = [&](const char* pattern) {
    return fmt::format(fmt::runtime(pattern), fmt::arg("a", a), fmt::arg("b", b), fmt::arg("c", c),
                       fmt::arg("T", value_type(dtype)),
                       fmt::arg("U", itemsize(dtype) == 8 ? "u64" : "u32"),
                       fmt::arg("terms", opcode == Opcode::digamma ? digamma_terms() : ""));
  };
  if (needs != nullptr) source.define(filled(needs));
  return fmt::format("({})({})", value_type(result_of(opcode, dtype)), filled(text));
}

std::string cast_text(Source& source, DType from, DType to, const std::string& value) {
  if (from == to) return value;
  if (to == bool_) return fmt::format("(u8)({} != 0)", value);
  const std::string plain = fmt::format("({}){}", value_type(to), value);
  if (is_half(to) && from == float64) {
    source.define(odd_rounding);
    return rounded(source, to, fmt::format("rounded_to_odd({})", value));
  }
  if (!is_floating(from) || is_floating(to)) return rounded(source, to, plain);
  return fmt::format("({0} != {0} ? 0 : {0} <= {1} ? {1} : {0} >= {2} ? {2} : {3})", value,
                     constant_text(to, lowest_value(to)), constant_text(to, highest_value(to)),
                     plain);
}

std::string constant_text(DType dtype, const Scalar& value) {
  if (dtype == float64)
    return fmt::format("double_from_bits({:#x}ul)",
                       std::bit_cast<std::uint64_t>(value.as<double>()));
  if (is_floating(dtype))
    return fmt::format("float_from_bits({:#x}u)", std::bit_cast<std::uint32_t>(value.as<float>()));
  return fmt::format("({}){:#x}ul", value_type(dtype), value.as<std::uint64_t>());
}

std::string checked_index(Source& source, const std::string& index, const std::string& size,
                          const std::string& is_real) {
  source.define(index_check);
  return fmt::format("checked_index({}, {}, {}, {})", index, size, is_real, source.fault_record());
}

std::string loaded(Source& source, DType dtype, const std::string& element) {
  if (dtype == bfloat16) source.define(bfloat16_functions);
  if (!is_half(dtype)) return element;
  return fmt::format("{}_to_float({})", dtype == float16 ? "half" : "bfloat", element);
}

std::string stored(Source& source, DType dtype, const std::string& value) {
  if (dtype == bfloat16) source.define(bfloat16_functions);
  if (!is_half(dtype)) return value;
  return fmt::format("float_to_{}({})", dtype == float16 ? "half" : "bfloat", value);
}

std::string rounded(Source& source, DType dtype, const std::string& value) {
  return loaded(source, dtype, stored(source, dtype, value));
}

}  // namespace plait::gpu

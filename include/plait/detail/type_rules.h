// The element type of each op's result. Like the shape rules, these are constexpr.
#pragma once

#include <plait/dtype.h>

#include <optional>

namespace plait::detail {

inline constexpr std::array<std::string_view, all_dtypes.size() + storage_dtypes.size()>
    dtype_names = {"bool",           "int8",
                   "int16",          "int32",
                   "int64",          "uint8",
                   "uint16",         "uint32",
                   "uint64",         "float16",
                   "bfloat16",       "float32",
                   "float64",        "complex64",
                   "complex128",     "string",
                   "float8_e4m3fn",  "float8_e4m3fnuz",
                   "float8_e5m2",    "float8_e5m2fnuz",
                   "float8_e8m0fnu", "float6_e2m3fn",
                   "float6_e3m2fn",  "float4_e2m1fn",
                   "int4",           "uint4",
                   "int2",           "uint2"};

/// Sets of element types.
enum Kinds : std::uint8_t {
  bools = 1,
  integers = 2,
  floats = 4,
  complexes = 8,
  strings = 16,
  stored = 32,
  bitwise = bools | integers,
  reals = integers | floats,
  inexact = floats | complexes,
  numbers = reals | complexes,
  truths_and_reals = bools | reals,
  arithmetic = bools | numbers,
  ordered = bools | reals | strings,
  anything = ordered | complexes,
};

/// One of the first six, in their order. A cast to a lower kind loses meaning.
constexpr Kinds kind_of(DType dtype) {
  if (is_floating(dtype)) return floats;
  if (is_integer(dtype)) return integers;
  if (is_storage(dtype)) return stored;
  return dtype == bool_ ? bools : dtype == string ? strings : complexes;
}
constexpr bool is_among(DType dtype, Kinds kinds) { return (kind_of(dtype) & kinds) != 0; }

/// The type of a complex number's parts; any other type itself.
constexpr DType real_type(DType dtype) {
  return dtype == complex64 ? float32 : dtype == complex128 ? float64 : dtype;
}
/// The complex type with the precision of a real or a complex one.
constexpr DType complex_type(DType dtype) {
  return real_type(dtype) == float64 ? complex128 : complex64;
}

/// The type itself for floats, real or complex, else the default float.
constexpr DType floating(DType dtype) { return is_among(dtype, inexact) ? dtype : float32; }

/// The type of a sum or a product of many.
constexpr DType total_type(DType dtype) {
  return !is_among(dtype, bitwise) ? dtype : is_unsigned(dtype) ? uint64 : int64;
}

constexpr bool drops_imaginary_parts(DType from, DType to) {
  return is_complex(from) && (is_among(to, reals) || is_storage(to));
}

/// Nothing if no type holds both.
constexpr std::optional<DType> promoted(DType a, DType b) {
  if (a == b) return a;
  if (a >= string || b >= string) return {};
  if (is_complex(a) || is_complex(b)) return complex_type(real_type(a) == float64 ? a : b);
  if (kind_of(a) != kind_of(b)) return kind_of(a) > kind_of(b) ? a : b;
  if (is_floating(a) && itemsize(a) == itemsize(b)) return float32;
  if (is_unsigned(a) == is_unsigned(b)) return itemsize(a) > itemsize(b) ? a : b;
  if (is_unsigned(a)) std::swap(a, b);
  if (b == uint64) return {};
  const DType holds_b = b == uint8 ? int16 : b == uint16 ? int32 : int64;
  return a > holds_b ? a : holds_b;
}

/// The type that a plain number of this one has by itself.
constexpr DType default_type(DType number) {
  return number == float64 ? float32 : number == complex128 ? complex64 : number;
}
/// The type that it has beside a tensor, which it never widens if that is of its own kind.
constexpr DType type_beside(DType tensor, DType number) {
  return kind_of(tensor) == kind_of(number) ? tensor : default_type(number);
}

/// The type in which a function of these kinds works. One of floats takes integers as float32.
constexpr DType working_type(DType operands, Kinds accepts) {
  const bool is_below = !is_among(operands, accepts) && is_among(operands, bitwise);
  return is_below && (accepts & reals) == floats ? float32 : operands;
}

}  // namespace plait::detail

// Element types as C++ types.
#pragma once

#include <plait/arguments.h>
#include <plait/dtype.h>

#include <cstddef>
#include <cstdint>

namespace plait {

using std::int64_t;
using std::size_t;

inline constexpr size_t dtype_count = all_dtypes.size() + storage_dtypes.size();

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
/// An error that names `op` unless the type is among these.
void require_kind(const char* op, DType dtype, Kinds kinds);

/// An error if the cast would silently drop an imaginary part.
void require_castable(const char* op, DType from, DType to);

/// The type of a complex number's parts; any other type itself.
constexpr DType real_type(DType dtype) {
  return dtype == complex64 ? float32 : dtype == complex128 ? float64 : dtype;
}
/// The complex type with the precision of a real or a complex one.
constexpr DType complex_type(DType dtype) {
  return real_type(dtype) == float64 ? complex128 : complex64;
}

/// The type that a scalar has by itself.
DType default_type(const Scalar& value);

inline constexpr size_t widest_element = 16;

/// The least and greatest values of a type; for floats, the infinities.
Scalar lowest_value(DType dtype);
Scalar highest_value(DType dtype);

/// Not for strings.
Scalar read_element(DType dtype, const std::byte* element);
/// Integers wrap around and floats saturate, as in a cast.
void write_element(DType dtype, std::byte* element, const Scalar& value);

}  // namespace plait

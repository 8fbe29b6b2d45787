// Element types, and what they can hold.
#pragma once

#include <array>
#include <complex>
#include <cstdint>
#include <iosfwd>
#include <string>
#include <string_view>
#include <type_traits>

namespace plait {

enum class DType : std::uint8_t {
  bool_,
  int8,
  int16,
  int32,
  int64,
  uint8,
  uint16,
  uint32,
  uint64,
  float16,
  bfloat16,
  float32,
  float64,
  complex64,
  complex128,
  string,
  // These are only for storage: they are moved and cast, and take a byte each.
  float8_e4m3fn,
  float8_e4m3fnuz,
  float8_e5m2,
  float8_e5m2fnuz,
  float8_e8m0fnu,
  float6_e2m3fn,
  float6_e3m2fn,
  float4_e2m1fn,
  int4,
  uint4,
  int2,
  uint2,
};
using enum DType;

/// The types that ops compute with.
inline constexpr std::array all_dtypes = {
    bool_,  int8,    int16,    int32,   int64,   uint8,     uint16,     uint32,
    uint64, float16, bfloat16, float32, float64, complex64, complex128, string};

inline constexpr std::array storage_dtypes = {
    float8_e4m3fn, float8_e4m3fnuz, float8_e5m2, float8_e5m2fnuz, float8_e8m0fnu, float6_e2m3fn,
    float6_e3m2fn, float4_e2m1fn,   int4,        uint4,           int2,           uint2};

/// Whether it is one of the types of 8 bits or fewer that are only for storage.
constexpr bool is_storage(DType dtype) { return dtype > string; }
/// The bytes that one element takes. A string's element only points at its text.
constexpr std::int64_t itemsize(DType dtype) {
  constexpr std::uint64_t exponents = 0x3433'2113'2103'2100;  // one hex digit for each type
  return is_storage(dtype) ? 1 : std::int64_t{1} << (exponents >> 4 * static_cast<int>(dtype) & 15);
}
/// Whether it is a real floating type.
constexpr bool is_floating(DType dtype) { return dtype >= float16 && dtype <= float64; }
constexpr bool is_complex(DType dtype) { return dtype == complex64 || dtype == complex128; }
constexpr bool is_integer(DType dtype) { return dtype >= int8 && dtype <= uint64; }
constexpr bool is_unsigned(DType dtype) { return dtype >= uint8 && dtype <= uint64; }

/// The type in which arithmetic on the two is done: the array API's rule, else PyTorch's.
DType result_type(DType a, DType b);
/// Whether promotion within one kind of number leads from the first type to the second.
bool can_cast(DType from, DType to);
/// Whether the type is of this kind: "bool", "signed integer", "unsigned integer", "integral",
/// "real floating", "complex floating", "numeric" or "string".
bool isdtype(DType dtype, std::string_view kind);

struct FloatInfo {
  int bits;
  double eps;
  double max;
  double min;
  double smallest_normal;
  DType dtype;
};
/// The limits of a floating type, or of a complex type's parts.
FloatInfo finfo(DType dtype);

struct IntegerInfo {
  int bits;
  std::uint64_t max;
  std::int64_t min;
  DType dtype;
};
/// The limits of an integer type.
IntegerInfo iinfo(DType dtype);

std::string to_string(DType dtype);
std::ostream& operator<<(std::ostream& stream, DType dtype);
/// The type that `to_string` calls `name`.
DType dtype_from_name(std::string_view name);

template <class T>
concept Arithmetic = std::is_arithmetic_v<T> && sizeof(T) <= 8;

template <class T>
concept Complex = std::is_same_v<const T, const std::complex<float>> ||
                  std::is_same_v<const T, const std::complex<double>>;

/// A C++ type whose memory a tensor can share.
template <class T>
concept Number = Arithmetic<T> || Complex<T>;

/// A C++ type to which an element can be converted.
template <class T>
concept Element = Number<T> || std::is_same_v<T, std::string>;

/// The element type that stores a C++ type.
template <Element T>
inline constexpr DType dtype_of = [] {
  if (!Number<T>) return string;
  if (Complex<T>) return sizeof(T) == 8 ? complex64 : complex128;
  if (std::is_same_v<const T, const bool>) return bool_;
  if (std::is_floating_point_v<T>) return sizeof(T) == 4 ? float32 : float64;
  const int step = (sizeof(T) >= 2) + (sizeof(T) >= 4) + (sizeof(T) >= 8);
  return static_cast<DType>(static_cast<int>(std::is_signed_v<T> ? int8 : uint8) + step);
}();

}  // namespace plait

// What the element types, which view.h lists, can hold.
#pragma once

#include <plait/view.h>

#include <array>
#include <iosfwd>
#include <string>

namespace plait {

/// The types that ops compute with.
inline constexpr std::array all_dtypes = {
    bool_,  int8,    int16,    int32,   int64,   uint8,     uint16,     uint32,
    uint64, float16, bfloat16, float32, float64, complex64, complex128, string};

inline constexpr std::array storage_dtypes = {
    float8_e4m3fn, float8_e4m3fnuz, float8_e5m2, float8_e5m2fnuz, float8_e8m0fnu, float6_e2m3fn,
    float6_e3m2fn, float4_e2m1fn,   int4,        uint4,           int2,           uint2};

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

}  // namespace plait

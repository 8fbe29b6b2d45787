// Element types.
#pragma once

#include <array>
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
};
using enum DType;

inline constexpr std::array all_dtypes = {bool_,    int8,    int16,  int32,  int64,
                                          uint8,    uint16,  uint32, uint64, float16,
                                          bfloat16, float32, float64};

/// The bytes that one element takes.
constexpr std::int64_t itemsize(DType dtype) {
  constexpr std::array<std::int8_t, all_dtypes.size()> bytes = {1, 1, 2, 4, 8, 1, 2,
                                                                4, 8, 2, 2, 4, 8};
  return bytes[static_cast<std::size_t>(dtype)];
}
constexpr bool is_floating(DType dtype) { return dtype >= float16; }
constexpr bool is_integer(DType dtype) { return dtype >= int8 && dtype <= uint64; }
constexpr bool is_unsigned(DType dtype) { return dtype >= uint8 && dtype <= uint64; }

/// The type in which arithmetic on the two is done: the array API's rule, else PyTorch's.
DType result_type(DType a, DType b);

std::string to_string(DType dtype);
std::ostream& operator<<(std::ostream& stream, DType dtype);
/// The type that `to_string` calls `name`.
DType dtype_from_name(std::string_view name);

template <class T>
concept Arithmetic = std::is_arithmetic_v<T> && sizeof(T) <= 8;

/// The element type that stores a C++ type.
template <Arithmetic T>
inline constexpr DType dtype_of = [] {
  if (std::is_same_v<std::remove_cv_t<T>, bool>) return bool_;
  if (std::is_floating_point_v<T>) return sizeof(T) == 4 ? float32 : float64;
  const int step = (sizeof(T) >= 2) + (sizeof(T) >= 4) + (sizeof(T) >= 8);
  return static_cast<DType>(static_cast<int>(std::is_signed_v<T> ? int8 : uint8) + step);
}();

/// Where a tensor's elements live.
enum class Device : std::uint8_t { cpu };

}  // namespace plait

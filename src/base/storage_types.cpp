#include "base/storage_types.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace plait {
namespace {

struct SmallFloat {
  enum class Specials : std::uint8_t { none, nan_at_top, nan_for_minus_zero, like_ieee };

  int exponent_bits;
  int fraction_bits;
  int bias;
  Specials specials;

  int sign() const { return 1 << (exponent_bits + fraction_bits); }
  int largest_code() const {
    if (specials == Specials::like_ieee) return sign() - (1 << fraction_bits) - 1;
    return sign() - (specials == Specials::nan_at_top ? 2 : 1);
  }
};

const SmallFloat& format_of(DType dtype) {
  using enum SmallFloat::Specials;
  static constexpr SmallFloat formats[] = {{4, 3, 7, nan_at_top},   {4, 3, 8, nan_for_minus_zero},
                                           {5, 2, 15, like_ieee},   {5, 2, 16, nan_for_minus_zero},
                                           {8, 0, 127, nan_at_top}, {2, 3, 1, none},
                                           {3, 2, 3, none},         {2, 1, 1, none}};
  return formats[static_cast<int>(dtype) - static_cast<int>(float8_e4m3fn)];
}

/// Only an exponent: no sign, and no zero.
std::uint8_t encode_power(float value) {
  if (!(value > 0) || std::isinf(value)) return 255;
  if (value <= 0x1p-127F) return 0;
  return static_cast<std::uint8_t>((std::bit_cast<std::uint32_t>(value) + (1U << 22)) >> 23);
}

}  // namespace

int stored_bits(DType dtype) {
  if (is_stored_integer(dtype)) return dtype >= int2 ? 2 : 4;
  return std::min(format_of(dtype).exponent_bits + format_of(dtype).fraction_bits + 1, 8);
}

float largest_stored(DType dtype) {
  if (!is_stored_integer(dtype))
    return decode_stored(dtype, static_cast<std::uint8_t>(format_of(dtype).largest_code()));
  return static_cast<float>((1 << (stored_bits(dtype) - (dtype == int4 || dtype == int2))) - 1);
}

float decode_stored(DType dtype, std::uint8_t code) {
  if (is_stored_integer(dtype)) {
    const int count = 1 << stored_bits(dtype);
    const auto value = static_cast<float>(code % count);
    return value > largest_stored(dtype) ? value - static_cast<float>(count) : value;
  }
  if (dtype == float8_e8m0fnu) return code == 255 ? NAN : std::ldexp(1.0F, code - 127);
  const SmallFloat& format = format_of(dtype);
  using enum SmallFloat::Specials;
  if (format.specials == nan_for_minus_zero && code == format.sign()) return NAN;
  const int size = code % format.sign();
  const int exponent = std::max(size >> format.fraction_bits, 1);
  const int steps = size - ((exponent - 1) << format.fraction_bits);
  float value =
      std::ldexp(static_cast<float>(steps), exponent - format.bias - format.fraction_bits);
  if (size > format.largest_code())
    value = format.specials == like_ieee && size == format.largest_code() + 1 ? INFINITY : NAN;
  return (code & format.sign()) != 0 ? -value : value;
}

std::uint8_t encode_stored(DType dtype, float value) {
  if (is_stored_integer(dtype)) {
    const int count = 1 << stored_bits(dtype);
    const float high = largest_stored(dtype);
    const float kept = std::clamp(value, high + 1 - static_cast<float>(count), high);
    return static_cast<std::uint8_t>(std::isnan(value) ? 0 : static_cast<int>(kept) & (count - 1));
  }
  if (dtype == float8_e8m0fnu) return encode_power(value);
  const SmallFloat& format = format_of(dtype);
  using enum SmallFloat::Specials;
  int code = format.sign();
  if (std::isfinite(value)) {
    const int exponent = value == 0 ? 1 : std::max(std::ilogb(value) + format.bias, 1);
    const float steps = std::ldexp(std::abs(value), format.bias + format.fraction_bits - exponent);
    code = ((exponent - 1) << format.fraction_bits) + static_cast<int>(std::nearbyint(steps));
  }
  if (code > format.largest_code()) {
    if (format.specials == nan_for_minus_zero || (format.specials == none && std::isnan(value)))
      return static_cast<std::uint8_t>(format.sign());
    code = format.largest_code() + (format.specials != none) +
           (format.specials == like_ieee && std::isnan(value));
  }
  const bool has_sign = std::signbit(value) && (code > 0 || format.specials != nan_for_minus_zero);
  return static_cast<std::uint8_t>(has_sign ? code | format.sign() : code);
}

}  // namespace plait

// Operations on one element, for the types and opcodes that have no vector form.
// No input traps: integer division by zero gives 0, and overflow wraps around.
#pragma once

#include <cmath>
#include <type_traits>

namespace plait::kernels {

/// The remainder with the sign of `a`.
template <class T>
T truncated_remainder(T a, T b) {
  if constexpr (std::is_floating_point_v<T>) {
    return std::fmod(a, b);
  } else {
    return b == 0 || (std::is_signed_v<T> && b == static_cast<T>(-1)) ? 0 : a % b;
  }
}

/// Whether a truncated remainder must move by one `b` to take the sign of `b`.
template <class T>
bool rounds_the_wrong_way(T remainder, T b) {
  if constexpr (std::is_unsigned_v<T>) {
    return false;
  } else {
    return remainder != 0 && (remainder < 0) != (b < 0);
  }
}

/// The remainder with the sign of `b`.
template <class T>
T floored_remainder(T a, T b) {
  const T remainder = truncated_remainder(a, b);
  if constexpr (std::is_floating_point_v<T>) {
    if (remainder == 0) return std::copysign(T{0}, b);
  }
  return rounds_the_wrong_way(remainder, b) ? remainder + b : remainder;
}

template <class T>
T floored_quotient(T a, T b) {
  const T remainder = truncated_remainder(a, b);
  const T correction = rounds_the_wrong_way(remainder, b) ? 1 : 0;
  if constexpr (std::is_floating_point_v<T>) {
    if (b == 0 || !std::isfinite(a)) return a / b;
    // a - remainder is a multiple of b, so the division is off by rounding alone.
    const T quotient = std::round((a - remainder) / b) - correction;
    return quotient == 0 ? std::copysign(T{0}, a / b) : quotient;
  } else {
    if (b == 0) return 0;
    if (std::is_signed_v<T> && b == static_cast<T>(-1)) {
      return static_cast<T>(0 - static_cast<std::make_unsigned_t<T>>(a));
    }
    return a / b - correction;
  }
}

/// A negative power of an integer is truncated, as in PyTorch.
template <class T>
T power(T base, T exponent) {
  if constexpr (std::is_floating_point_v<T>) {
    return std::pow(base, exponent);
  } else {
    if constexpr (std::is_signed_v<T>) {
      if (exponent < 0 && base != 1 && base != -1) return 0;
    }
    using Bits = std::make_unsigned_t<T>;
    Bits result = 1;
    auto factor = static_cast<Bits>(base);
    for (auto rest = static_cast<Bits>(exponent); rest != 0; rest >>= 1, factor *= factor) {
      if ((rest & 1) != 0) result *= factor;
    }
    return static_cast<T>(result);
  }
}

}  // namespace plait::kernels

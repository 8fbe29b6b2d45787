// Operations on one element, for the types and opcodes that have no vector form.
// No input traps: integer division by zero gives 0, and overflow wraps around.
#pragma once

#include <cmath>
#include <numbers>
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
    if (b == 0 || !std::isfinite(a) || std::isinf(b)) return a / b;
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

/// `std::lgamma` writes a global, which threads must not.
inline double log_gamma(double x) {
  int sign = 0;
  return lgamma_r(x, &sign);
}

/// Of the asymptotic series of the digamma function, in inverse squares.
constexpr double digamma_term(int n) {
  constexpr double terms[] = {1.0 / 12,  -1.0 / 120,     1.0 / 252, -1.0 / 240,
                              1.0 / 132, -691.0 / 32760, 1.0 / 12};
  return terms[n];
}

inline double digamma(double x) {
  constexpr double pi = std::numbers::pi;
  if (x < 0)
    return x == std::floor(x) ? NAN : digamma(1 - x) - pi / std::tan(pi * (x - std::round(x)));
  double steps = 0;
  while (x < 10) steps += 1 / x++;
  double tail = 0;
  for (int n = 6; n >= 0; --n) tail = (tail + digamma_term(n)) / (x * x);
  return std::log(x) - 0.5 / x - tail - steps;
}

}  // namespace plait::kernels

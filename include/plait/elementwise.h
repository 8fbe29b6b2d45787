// Ops on each element. Operands broadcast together and are promoted to one type. A function that
// is defined only on floats takes integers as float32.
#pragma once

#include <plait/tensor.h>

namespace plait {

// Signs and simple powers

/// The absolute value; of a complex number, its magnitude.
Tensor abs(const Tensor& x, Out out = {});
/// `-x`.
Tensor negative(const Tensor& x, Out out = {});
/// A copy of `x`.
Tensor positive(const Tensor& x, Out out = {});
/// -1, 0 or 1; for a complex number, `x / abs(x)`.
Tensor sign(const Tensor& x, Out out = {});
/// `x * x`.
Tensor square(const Tensor& x, Out out = {});
/// `1 / x`.
Tensor reciprocal(const Tensor& x, Out out = {});

// Rounding

/// Rounds down.
Tensor floor(const Tensor& x, Out out = {});
/// Rounds up.
Tensor ceil(const Tensor& x, Out out = {});
/// Rounds towards zero.
Tensor trunc(const Tensor& x, Out out = {});
/// Rounds to the nearest whole number, and ties to the even one.
Tensor round(const Tensor& x, Out out = {});
/// `x - trunc(x)`.
Tensor frac(const Tensor& x, Out out = {});

// Powers and logarithms

/// The square root.
Tensor sqrt(const Tensor& x, Out out = {});
/// `1 / sqrt(x)`.
Tensor rsqrt(const Tensor& x, Out out = {});
/// e to the power of `x`.
Tensor exp(const Tensor& x, Out out = {});
/// `exp(x) - 1`, accurate near 0.
Tensor expm1(const Tensor& x, Out out = {});
/// The natural logarithm.
Tensor log(const Tensor& x, Out out = {});
/// `log(1 + x)`, accurate near 0.
Tensor log1p(const Tensor& x, Out out = {});
/// The logarithm to base 2.
Tensor log2(const Tensor& x, Out out = {});
/// The logarithm to base 10.
Tensor log10(const Tensor& x, Out out = {});

// Angles

/// The sine.
Tensor sin(const Tensor& x, Out out = {});
/// The cosine.
Tensor cos(const Tensor& x, Out out = {});
/// The tangent.
Tensor tan(const Tensor& x, Out out = {});
/// The inverse sine.
Tensor asin(const Tensor& x, Out out = {});
/// The inverse cosine.
Tensor acos(const Tensor& x, Out out = {});
/// The inverse tangent.
Tensor atan(const Tensor& x, Out out = {});
/// The hyperbolic sine.
Tensor sinh(const Tensor& x, Out out = {});
/// The hyperbolic cosine.
Tensor cosh(const Tensor& x, Out out = {});
/// The hyperbolic tangent.
Tensor tanh(const Tensor& x, Out out = {});
/// The inverse hyperbolic sine.
Tensor asinh(const Tensor& x, Out out = {});
/// The inverse hyperbolic cosine.
Tensor acosh(const Tensor& x, Out out = {});
/// The inverse hyperbolic tangent.
Tensor atanh(const Tensor& x, Out out = {});
/// Degrees as radians.
Tensor deg2rad(const Tensor& x, Out out = {});
/// Radians as degrees.
Tensor rad2deg(const Tensor& x, Out out = {});

// Special functions

/// The error function.
Tensor erf(const Tensor& x, Out out = {});
/// `1 - erf(x)`, accurate where that is small.
Tensor erfc(const Tensor& x, Out out = {});
/// The logarithm of the absolute value of the gamma function.
Tensor lgamma(const Tensor& x, Out out = {});
/// The derivative of `lgamma`.
Tensor digamma(const Tensor& x, Out out = {});

// Tests and logic

/// Whether it, or either of its parts, is NaN.
Tensor isnan(const Tensor& x, Out out = {});
/// Whether it, or either of its parts, is infinite.
Tensor isinf(const Tensor& x, Out out = {});
/// Whether it is neither infinite nor NaN.
Tensor isfinite(const Tensor& x, Out out = {});
/// Whether the sign is negative, as it is for -0.
Tensor signbit(const Tensor& x, Out out = {});
/// Whether it is zero.
Tensor logical_not(const Tensor& x, Out out = {});
/// `~x`.
Tensor bitwise_invert(const Tensor& x, Out out = {});
/// The complex conjugate.
Tensor conj(const Tensor& x, Out out = {});

// Two operands

/// `x1 + x2`. On bools it is "or".
Tensor add(const Operand& x1, const Operand& x2, Out out = {});
/// `x1 - x2`.
Tensor subtract(const Operand& x1, const Operand& x2, Out out = {});
/// `x1 * x2`. On bools it is "and".
Tensor multiply(const Operand& x1, const Operand& x2, Out out = {});
/// `x1 / x2`, as floats.
Tensor divide(const Operand& x1, const Operand& x2, Out out = {});
/// The quotient rounded down. An integer over 0 gives 0.
Tensor floor_divide(const Operand& x1, const Operand& x2, Out out = {});
/// `x1 % x2`, with the sign of `x2`. An integer modulo 0 gives 0.
Tensor remainder(const Operand& x1, const Operand& x2, Out out = {});
/// The remainder with the sign of `x1`.
Tensor fmod(const Operand& x1, const Operand& x2, Out out = {});
/// `x1` to the power of `x2`. A negative power of an integer is truncated.
Tensor pow(const Operand& x1, const Operand& x2, Out out = {});
/// The power in float64 or complex128.
Tensor float_power(const Operand& x1, const Operand& x2, Out out = {});
/// The larger, or NaN if either is.
Tensor maximum(const Operand& x1, const Operand& x2, Out out = {});
/// The smaller, or NaN if either is.
Tensor minimum(const Operand& x1, const Operand& x2, Out out = {});
/// The angle of the point whose y is `x1` and whose x is `x2`.
Tensor atan2(const Operand& x1, const Operand& x2, Out out = {});
/// `sqrt(x1 * x1 + x2 * x2)`, with no overflow on the way.
Tensor hypot(const Operand& x1, const Operand& x2, Out out = {});
/// `log(exp(x1) + exp(x2))`, with no overflow on the way.
Tensor logaddexp(const Operand& x1, const Operand& x2, Out out = {});
/// `x1` with the sign of `x2`.
Tensor copysign(const Operand& x1, const Operand& x2, Out out = {});
/// The float next to `x1` in the direction of `x2`.
Tensor nextafter(const Operand& x1, const Operand& x2, Out out = {});
/// The complex number with these real and imaginary parts.
Tensor complex(const Operand& x1, const Operand& x2, Out out = {});

// Comparisons and logic

/// `x1 == x2`.
Tensor equal(const Operand& x1, const Operand& x2, Out out = {});
/// `x1 != x2`.
Tensor not_equal(const Operand& x1, const Operand& x2, Out out = {});
/// `x1 < x2`. Strings compare by code point.
Tensor less(const Operand& x1, const Operand& x2, Out out = {});
/// `x1 <= x2`.
Tensor less_equal(const Operand& x1, const Operand& x2, Out out = {});
/// `x1 > x2`.
Tensor greater(const Operand& x1, const Operand& x2, Out out = {});
/// `x1 >= x2`.
Tensor greater_equal(const Operand& x1, const Operand& x2, Out out = {});
/// Whether neither is zero.
Tensor logical_and(const Operand& x1, const Operand& x2, Out out = {});
/// Whether either is not zero.
Tensor logical_or(const Operand& x1, const Operand& x2, Out out = {});
/// Whether just one is not zero.
Tensor logical_xor(const Operand& x1, const Operand& x2, Out out = {});
/// `x1 & x2`.
Tensor bitwise_and(const Operand& x1, const Operand& x2, Out out = {});
/// `x1 | x2`.
Tensor bitwise_or(const Operand& x1, const Operand& x2, Out out = {});
/// `x1 ^ x2`.
Tensor bitwise_xor(const Operand& x1, const Operand& x2, Out out = {});
/// `x1 << x2`. A count that is negative, or the width or more, shifts every bit out.
Tensor bitwise_left_shift(const Operand& x1, const Operand& x2, Out out = {});
/// `x1 >> x2`, which keeps the sign.
Tensor bitwise_right_shift(const Operand& x1, const Operand& x2, Out out = {});

// Three operands and more

/// `x1` where the condition holds, else `x2`.
Tensor where(const Tensor& condition, const Operand& x1, const Operand& x2, Out out = {});
/// `x` kept within the bounds that are given, in its own type.
Tensor clip(const Tensor& x, const std::optional<Operand>& min = {},
            const std::optional<Operand>& max = {}, Out out = {});
/// `start + weight * (end - start)`, exact at both ends.
Tensor lerp(const Operand& start, const Operand& end, const Operand& weight, Out out = {});
/// `x + value * tensor1 * tensor2`.
Tensor addcmul(const Operand& x, const Operand& tensor1, const Operand& tensor2,
               const Scalar& value = 1, Out out = {});
/// `x + value * tensor1 / tensor2`.
Tensor addcdiv(const Operand& x, const Operand& tensor1, const Operand& tensor2,
               const Scalar& value = 1, Out out = {});
/// Whether `abs(a - b) <= atol + rtol * abs(b)`. Equal infinities are close.
Tensor isclose(const Operand& a, const Operand& b, double rtol = 1e-5, double atol = 1e-8,
               bool equal_nan = false);

}  // namespace plait

// Exponentials and logarithms of float and double vectors, and what is made of them. They are right
// over the whole range: infinities, NaN and signed zeros too. A polynomial with literal
// coefficients is a minimax fit on the interval that its comment gives.
// Highway includes this once for each target, so the guard toggles.
#if defined(PLAIT_FLOAT_MATH_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef PLAIT_FLOAT_MATH_INL_H
#undef PLAIT_FLOAT_MATH_INL_H
#else
#define PLAIT_FLOAT_MATH_INL_H
#endif

#include <hwy/highway.h>

#include <limits>
#include <numbers>
#include <utility>

HWY_BEFORE_NAMESPACE();
namespace plait::kernels::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

// Highway leaves Min and Max of a NaN to the target. These two keep a NaN in `x`.
template <class V>
HWY_INLINE V at_least(V x, V bound) {
#if HWY_ARCH_X86
  return hn::Max(bound, x);
#else
  return hn::IfThenElse(hn::Lt(x, bound), bound, x);
#endif
}
template <class V>
HWY_INLINE V at_most(V x, V bound) {
#if HWY_ARCH_X86
  return hn::Min(bound, x);
#else
  return hn::IfThenElse(hn::Gt(x, bound), bound, x);
#endif
}

// These two keep a NaN on either side.
template <class V>
HWY_INLINE V maximum(V a, V b) {
  if constexpr (hwy::IsFloat<hn::TFromV<V>>()) {
    return hn::IfThenElse(hn::IsNaN(b), b, at_least(a, b));
  } else {
    return hn::Max(a, b);
  }
}
template <class V>
HWY_INLINE V minimum(V a, V b) {
  if constexpr (hwy::IsFloat<hn::TFromV<V>>()) {
    return hn::IfThenElse(hn::IsNaN(b), b, at_most(a, b));
  } else {
    return hn::Min(a, b);
  }
}

/// A zero that comes of it keeps its sign, which not every target sees to.
template <class V>
HWY_INLINE V trunc(V x) {
  return hn::CopySign(hn::Trunc(x), x);
}

template <class V>
HWY_INLINE V prelu(V x, V slope) {
  return hn::IfThenElse(hn::Lt(x, hn::Zero(hn::DFromV<V>())), hn::Mul(x, slope), x);
}

template <class V>
inline constexpr bool is_single = sizeof(hn::TFromV<V>) == sizeof(float);

/// A constant with the type of `like`.
template <class V>
HWY_INLINE V splat(V /*like*/, double value) {
  return hn::Set(hn::DFromV<V>(), static_cast<hn::TFromV<V>>(value));
}

/// `value` where the mask holds, else NaN.
template <class M, class V>
HWY_INLINE V only_where(M mask, V value) {
  return hn::IfThenElse(mask, value, hn::NaN(hn::DFromV<V>()));
}

/// The coefficients run from the constant term up.
template <class V, class... Rest>
HWY_INLINE V polynomial(V x, double first, Rest... rest) {
  if constexpr (sizeof...(Rest) == 0) {
    return splat(x, first);
  } else {
    return hn::MulAdd(polynomial(x, rest...), x, splat(x, first));
  }
}

/// The polynomial whose coefficients are `term(i)`, for i from `First` up to `Last`.
template <double (*term)(int), int First, int Last, class V>
HWY_INLINE V series(V x) {
  constexpr double coefficient = term(First);
  if constexpr (First == Last) {
    return splat(x, coefficient);
  } else {
    return hn::MulAdd(series<term, First + 1, Last>(x), x, splat(x, coefficient));
  }
}

constexpr double inverse_factorial(int n) { return n == 0 ? 1 : inverse_factorial(n - 1) / n; }
/// Of log((1 + s) / (1 - s)) / s, in powers of the square of s.
constexpr double log_term(int n) { return 2.0 / (2 * n + 1); }

/// Adding this rounds to a whole number, which then stands in the low bits.
template <class V>
HWY_INLINE V rounder(V like) {
  return splat(like, is_single<V> ? 0x1.8p23 : 0x1.8p52);
}

/// ln(2) in two parts, the first of which times any exponent is exact.
template <class V>
inline constexpr double ln2_high = is_single<V> ? 0x1.62e4p-1 : 0x1.62e42fefa2p-1;
template <class V>
inline constexpr double ln2_low = is_single<V> ? 0x1.7f7d1cf79abcap-20 : 0x1.9ef35793c7673p-41;

/// x * 2^n, for a whole n of up to twice the range of exponents.
template <class V>
HWY_INLINE V times_power_of_two(V x, V n) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
  return hn::MulByFloorPow2(x, n);
#else
  const hn::DFromV<V> d;
  const hn::RebindToUnsigned<decltype(d)> du;
  constexpr int fraction = hwy::MantissaBits<hn::TFromV<V>>();
  // Twice the bias is added, so that both halves of the sum are biased exponents.
  const V biased = hn::Add(n, hn::Add(rounder(x), splat(x, is_single<V> ? 254 : 2046)));
  const auto whole = hn::BitCast(du, biased);
  const auto half = hn::ShiftRight<1>(whole);
  const V first = hn::BitCast(d, hn::ShiftLeft<fraction>(half));
  return hn::Mul(hn::Mul(x, first), hn::BitCast(d, hn::ShiftLeft<fraction>(hn::Sub(whole, half))));
#endif
}

/// 2^x for floats from -0.5 to 0.5, within a few ULP.
template <class V>
HWY_INLINE V small_power_of_two(V x) {
  return polynomial(x, 1, 0.693146978, 0.240222421, 0.0555073375, 0.00967151308, 0.00132647272);
}

/// Adding this to a float from -127 to 128 rounds it to a whole n, for `rounded_power_of_two`.
template <class V>
HWY_INLINE V exponent_rounder(V like) {
  return hn::Add(rounder(like), splat(like, 127));
}

/// 2^n from that sum, but zero and infinity at the two ends.
template <class V>
HWY_INLINE V rounded_power_of_two(V sum) {
  const hn::DFromV<V> d;
  return hn::BitCast(d, hn::ShiftLeft<23>(hn::BitCast(hn::RebindToUnsigned<decltype(d)>(), sum)));
}

/// x is n ln(2) + r, with |r| at most ln(2) / 2.
template <class V>
struct ExpParts {
  /// The clamp lies beyond where exp(x) is 0 and infinity.
  explicit HWY_INLINE ExpParts(V x) {
    x = at_most(at_least(x, splat(x, is_single<V> ? -110 : -750)),
                splat(x, is_single<V> ? 89 : 710));
    n = hn::Sub(hn::MulAdd(x, splat(x, std::numbers::log2e), rounder(x)), rounder(x));
    r = hn::NegMulAdd(n, splat(x, ln2_low<V>), hn::NegMulAdd(n, splat(x, ln2_high<V>), x));
  }

  /// (exp(r) - 1 - r) / r^2
  HWY_INLINE V curve() const {
    if constexpr (is_single<V>) {
      return polynomial(r, 0.49999994, 0.166665152, 0.041668456, 0.00836941879, 0.00138131448);
    } else {
      return series<inverse_factorial, 2, 13>(r);
    }
  }

  V n;
  V r;
};

template <class V>
HWY_INLINE V exp(V x) {
  const ExpParts<V> parts(x);
  const V one = splat(x, 1);
  const V rest = hn::MulAdd(hn::MulAdd(parts.curve(), parts.r, one), parts.r, one);
  // Masks make zeros common, and Intel's processors take twenty times as long to underflow.
  const auto is_zero = hn::Lt(x, splat(x, is_single<V> ? -104 : -746));
  return times_power_of_two(hn::IfThenZeroElse(is_zero, rest), parts.n);
}

template <class V>
HWY_INLINE V expm1(V x) {
  const ExpParts<V> parts(x);
  const V r = parts.r;
  const V small =
      hn::MulAdd(series<inverse_factorial, 2, is_single<V> ? 7 : 13>(r), hn::Mul(r, r), r);
  // In halves, since 2^n itself may overflow where the result does not.
  const V scale = times_power_of_two(splat(x, 0.5), parts.n);
  const V half = hn::MulAdd(scale, small, hn::Sub(scale, splat(x, 0.5)));
  return hn::IfThenElse(hn::Lt(hn::Abs(x), splat(x, 0x1p-60)), x, hn::Add(half, half));
}

/// A positive, finite x is 2^exponent (1 + f), with 1 + f within a factor of sqrt(2) from 1.
template <class V>
struct LogParts {
  explicit HWY_INLINE LogParts(V x) {
    using T = hn::TFromV<V>;
    const hn::DFromV<V> d;
    const hn::RebindToUnsigned<decltype(d)> du;
    constexpr int fraction = hwy::MantissaBits<T>();
    const auto is_tiny = hn::Lt(x, splat(x, std::numeric_limits<T>::min()));
    const auto low_end = hn::BitCast(du, splat(x, std::numbers::sqrt2 / 2));
    const auto moved =
        hn::Add(hn::BitCast(du, hn::IfThenElse(is_tiny, hn::Mul(x, splat(x, 0x1p64)), x)),
                hn::Sub(hn::BitCast(du, splat(x, 1)), low_end));
    const V biased = hn::Or(hn::BitCast(d, hn::ShiftRight<fraction>(moved)), rounder(x));
    const V zero = hn::Add(rounder(x), splat(x, std::numeric_limits<T>::max_exponent - 1));
    exponent = hn::Sub(hn::Sub(biased, zero), hn::IfThenElseZero(is_tiny, splat(x, 64)));
    const auto mantissa = hn::Add(hn::And(moved, hn::Set(du, hwy::MantissaMask<T>())), low_end);
    f = hn::Sub(hn::BitCast(d, mantissa), splat(x, 1));
  }

  /// log(1 + f)
  HWY_INLINE V of_mantissa() const {
    const V s = hn::Div(f, hn::Add(f, splat(f, 2)));
    const V square = hn::Mul(s, s);
    return hn::NegMulAdd(
        s, hn::NegMulAdd(series<log_term, 1, is_single<V> ? 4 : 10>(square), square, f), f);
  }

  /// For a base in which the logarithm of 2 is `high + low`, and that of e is `factor`.
  HWY_INLINE V in_base(double high, double low, double factor) const {
    const V rest = hn::MulAdd(of_mantissa(), splat(f, factor), hn::Mul(exponent, splat(f, low)));
    return hn::MulAdd(exponent, splat(f, high), rest);
  }
  HWY_INLINE V natural() const { return in_base(ln2_high<V>, ln2_low<V>, 1); }

  V exponent;
  V f;
};

/// Puts right the logarithms of an `x` that is not positive and finite.
template <class V>
HWY_INLINE V with_log_limits(V x, V result) {
  const V infinity = hn::Inf(hn::DFromV<V>());
  result = only_where(hn::Gt(x, splat(x, 0)), hn::IfThenElse(hn::Eq(x, infinity), x, result));
  return hn::IfThenElse(hn::Eq(x, splat(x, 0)), hn::Neg(infinity), result);
}

template <class V>
HWY_INLINE V log(V x) {
  return with_log_limits(x, LogParts<V>(x).natural());
}

template <class V>
HWY_INLINE V log2(V x) {
  const LogParts<V> parts(x);
  return with_log_limits(
      x, hn::MulAdd(parts.of_mantissa(), splat(x, std::numbers::log2e), parts.exponent));
}

template <class V>
HWY_INLINE V log10(V x) {
  constexpr double high = is_single<V> ? 0x1.344p-2 : 0x1.34413509f4p-2;
  constexpr double low = is_single<V> ? 0x1.3509f79fef312p-18 : 0x1.cff7988f8959bp-41;
  return with_log_limits(x, LogParts<V>(x).in_base(high, low, std::numbers::log10e));
}

template <class V>
HWY_INLINE V log1p(V x) {
  const V sum = hn::Add(x, splat(x, 1));
  const V lost = hn::Div(hn::Sub(x, hn::Sub(sum, splat(x, 1))), sum);  // in rounding the sum
  return with_log_limits(sum, hn::CopySign(hn::Add(LogParts<V>(sum).natural(), lost), x));
}

template <class V>
HWY_INLINE V sigmoid(V x) {
  // exp(-|x|) cannot overflow, and keeps the tiny results on the left accurate.
  const V one = splat(x, 1);
  const V small = exp(hn::Or(x, hn::SignBit(hn::DFromV<V>())));
  return hn::Div(hn::IfNegativeThenElse(x, small, one), hn::Add(one, small));
}

template <class V>
HWY_INLINE V tanh(V x) {
  const V size = at_most(hn::Abs(x), splat(x, 20));
  const V grown = expm1(hn::Add(size, size));
  return hn::CopySignToAbs(hn::Div(grown, hn::Add(grown, splat(x, 2))), x);
}

}  // namespace plait::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

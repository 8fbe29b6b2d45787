// The transcendental functions of floats. Those that may give NaN for a rare argument are Mended.
#include "kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/functions.cpp"
#include <hwy/foreach_target.h>

#include <hwy/contrib/math/math-inl.h>

#include "kernels/block_loop-inl.h"
#include "kernels/erfc_fit.h"
#include "kernels/families.h"
#include "kernels/float_math-inl.h"
#include "kernels/scalar_math.h"

HWY_BEFORE_NAMESPACE();
namespace plait::kernels::HWY_NAMESPACE {
namespace {

constexpr double sine_term(int n) { return (n % 2 == 0 ? 1 : -1) * inverse_factorial(2 * n + 1); }
constexpr double cosine_term(int n) { return (n % 2 == 0 ? 1 : -1) * inverse_factorial(2 * n); }

/// The sine and the cosine of what is left of x after whole quarter turns.
template <class V>
struct Turns {
  explicit HWY_INLINE Turns(V x)
      : shifted(hn::MulAdd(x, splat(x, 2 * std::numbers::inv_pi), rounder(x))) {
    const V count = hn::Sub(shifted, rounder(x));
    V r = hn::NegMulAdd(count, splat(x, is_single<V> ? 0x1.921fb6p0 : 0x1.921fb54442d18p0), x);
    r = hn::NegMulAdd(count, splat(x, is_single<V> ? -0x1.777a5cp-25 : 0x1.1a62633145c07p-54), r);
    r = hn::NegMulAdd(count, splat(x, is_single<V> ? -0x1.ee59dap-50 : -0x1.f1976b7ed8fbcp-110), r);
    r = only_where(hn::Lt(hn::Abs(x), splat(x, is_single<V> ? 1e6 : 1e14)), r);
    const V square = hn::Mul(r, r);
    sine = hn::MulAdd(series<sine_term, 1, is_single<V> ? 4 : 8>(square), hn::Mul(square, r), r);
    sine = hn::IfThenElse(hn::Eq(x, splat(x, 0)), x, sine);
    cosine = series<cosine_term, 0, is_single<V> ? 5 : 8>(square);
  }

  /// The sine of x plus this many quarter turns.
  HWY_INLINE V sine_after(unsigned more) const {
    const hn::DFromV<V> d;
    const hn::RebindToUnsigned<decltype(d)> du;
    constexpr int top = 8 * sizeof(hn::TFromV<V>) - 1;
    const auto count = hn::Add(hn::BitCast(du, shifted), hn::Set(du, more));
    const V chosen =
        hn::IfNegativeThenElse(hn::BitCast(d, hn::ShiftLeft<top>(count)), cosine, sine);
    return hn::Xor(chosen, hn::And(hn::BitCast(d, hn::ShiftLeft<top - 1>(count)), hn::SignBit(d)));
  }
  HWY_INLINE V tangent() const { return hn::Div(sine_after(0), sine_after(1)); }

  V shifted;
  V sine;
  V cosine;
};

template <class V>
HWY_INLINE V erfc(V x) {
  using Fit = ErfcFit<hn::TFromV<V>>;
  const V size = at_most(hn::Abs(x), splat(x, Fit::underflow));
  const V pivot = splat(x, Fit::pivot);
  V flat = series<Fit::term, 0, Fit::terms.size() - 1>(
      hn::Div(hn::Sub(size, pivot), hn::Add(size, pivot)));
  const V square = hn::Mul(size, size);
  flat = hn::MulAdd(flat, hn::NegMulAdd(size, size, square), flat);  // what the square lost
  const V tail =
      hn::Mul(hn::Div(flat, hn::MulAdd(size, splat(x, 2), splat(x, 1))), exp(hn::Neg(square)));
  return hn::IfNegativeThenElse(x, hn::Sub(splat(x, 2), tail), tail);
}

template <class V>
HWY_INLINE V erf(V x) {
  const V one = splat(x, 1);
  const V size = at_most(hn::Abs(x), splat(x, is_single<V> ? 4 : 6));
  const V square = hn::Mul(size, size);
  V near;  // below 1
  V tail;
  if constexpr (is_single<V>) {
    near = polynomial(square, 0.128379166, -0.37612626, 0.112835854, -0.0268538129, 0.00518832775,
                      -0.000801019371, 7.85386073e-05);
    tail = exp(polynomial(hn::Sub(size, one), -1.84960556, -2.63895845, -0.843226969, -0.0410259105,
                          0.00902600307, -0.00115041947));  // 1 to 4
  } else {
    near = polynomial(square, 0.12837916709551256, -0.37612638903183543, 0.11283791670945006,
                      -0.02686617064323777, 0.0052239776071164225, -0.0008548325975389692,
                      0.00012055294904839707, -1.492473690741966e-05, 1.6447424703317362e-06,
                      -1.6208483801871705e-07, 1.3720064546777686e-08, -7.795898827002142e-10);
    tail = erfc(size);
  }
  return hn::CopySignToAbs(
      hn::IfThenElse(hn::Lt(size, one), hn::MulAdd(near, size, size), hn::Sub(one, tail)), x);
}

template <class V>
HWY_INLINE V sinh(V x) {
  const V grown = expm1(hn::Abs(x));
  const V twice = hn::Add(grown, hn::Div(grown, hn::Add(grown, splat(x, 1))));
  return hn::CopySign(hn::Mul(twice, splat(x, 0.5)), x);
}

template <class V>
HWY_INLINE V cosh(V x) {
  const V grown = exp(hn::Abs(x));
  return only_where(hn::IsFinite(grown),
                    hn::MulAdd(grown, splat(x, 0.5), hn::Div(splat(x, 0.5), grown)));
}

/// `Op::in_double` on each half of float vectors, for a result that rounds right nearly always.
template <class Op, class D, class... V>
HWY_INLINE hn::Vec<D> by_halves(D d, V... operands) {
  const hn::Repartition<double, D> dd;
  const hn::Half<D> dh;
  return hn::Combine(d, hn::DemoteTo(dh, Op::in_double(hn::PromoteUpperTo(dd, operands)...)),
                     hn::DemoteTo(dh, Op::in_double(hn::PromoteLowerTo(dd, operands)...)));
}

struct Pow {
  template <class T>
  static T scalar(T x, T y) {
    return std::pow(x, y);
  }

  /// The logarithm is carried as the sum of two floats, since y magnifies its error.
  template <class V>
  static HWY_INLINE V in_pairs(V x, V y) {
    const LogParts<V> log(x);
    const V two = splat(x, 2);
    const V inverse = hn::Div(splat(x, 1), hn::Add(log.f, two));
    const V s = hn::Mul(log.f, inverse);
    const V s_low = hn::Mul(hn::NegMulAdd(s, log.f, hn::NegMulAdd(two, s, log.f)), inverse);
    const V square = hn::Mul(s, s);
    const V whole = hn::Mul(log.exponent, splat(x, ln2_high<V>));
    const V high = hn::MulAdd(two, s, whole);
    V low =
        hn::MulAdd(log.exponent, splat(x, ln2_low<V>), hn::MulAdd(two, s, hn::Sub(whole, high)));
    low = hn::MulAdd(hn::MulAdd(two, square, two), s_low, low);
    low = hn::MulAdd(series<log_term, 1, is_single<V> ? 5 : 11>(square), hn::Mul(square, s), low);

    const V product = hn::Mul(y, high);
    const V product_low = hn::MulAdd(y, low, hn::MulSub(y, high, product));
    ExpParts<V> parts(hn::Add(product, product_low));
    const V r_high = hn::NegMulAdd(parts.n, splat(x, ln2_high<V>), product);
    const V r_low = hn::NegMulAdd(parts.n, splat(x, ln2_low<V>), product_low);
    parts.r = hn::Add(r_high, r_low);
    const V lost = hn::Add(hn::Sub(r_high, parts.r), r_low);
    const V grown = hn::Add(parts.r, hn::MulAdd(parts.curve(), hn::Mul(parts.r, parts.r), lost));
    const auto is_sure = hn::And(hn::Lt(hn::Abs(product), splat(x, is_single<V> ? 86 : 700)),
                                 hn::Lt(hn::Abs(hn::Mul(y, low)), splat(x, 0.5)));
    return only_where(is_sure, times_power_of_two(hn::Add(grown, splat(x, 1)), parts.n));
  }

  template <class D, class V>
  static HWY_INLINE V vector(D d, V x, V y) {
    V result = in_pairs(hn::Abs(x), y);
    const V zero = hn::Zero(d);
    // An infinity or a NaN in y has made the result NaN already.
    if (HWY_LIKELY(hn::AllTrue(d, hn::And(hn::Gt(x, zero), hn::IsFinite(x))))) return result;
    result = hn::IfThenElse(hn::Eq(x, zero), only_where(hn::Gt(y, zero), zero), result);
    const V half = hn::Mul(y, splat(y, 0.5));
    const V odd = only_where(hn::Eq(y, hn::Trunc(y)), hn::Neg(result));
    const auto is_even = hn::And(hn::Eq(half, hn::Trunc(half)), hn::Eq(y, hn::Add(half, half)));
    result = hn::IfThenElse(hn::AndNot(is_even, hn::IsNegative(x)), odd, result);
    return only_where(hn::And(hn::IsFinite(x), hn::IsFinite(y)), result);
  }
};

/// Both gamma functions step a positive x up by 10, to where their asymptotic series hold.
template <bool derivative>
struct Gamma {
  template <class T>
  static T scalar(T x) {
    return static_cast<T>(derivative ? digamma(x) : log_gamma(x));
  }

  static constexpr double stirling_term(int n) { return digamma_term(n) / (2 * n + 1); }

  template <class V>
  static HWY_INLINE V in_double(V x) {
    const V one = splat(x, 1);
    V product = x;
    V slope = one;  // of the product
    V z = hn::Add(x, one);
    HWY_UNROLL(9)
    for (int step = 1; step < 10; ++step, z = hn::Add(z, one)) {
      slope = hn::MulAdd(slope, z, product);
      product = hn::Mul(product, z);
    }
    const V inverse = hn::Div(one, z);
    const V square = hn::Mul(inverse, inverse);
    const V log_z = LogParts<V>(z).natural();
    const auto is_sure = hn::And(hn::Gt(x, splat(x, 1e-30)), hn::Lt(x, splat(x, 1e30)));
    if (derivative) {
      const V tail =
          hn::MulAdd(series<digamma_term, 0, 6>(square), square, hn::Mul(inverse, splat(x, 0.5)));
      return only_where(is_sure, hn::Sub(hn::Sub(log_z, tail), hn::Div(slope, product)));
    }
    constexpr double half_log_two_pi = 0.91893853320467274178;
    const V tail =
        hn::MulAdd(series<stirling_term, 0, 6>(square), inverse, splat(x, half_log_two_pi));
    const V result = hn::Sub(hn::MulAdd(hn::Sub(z, splat(x, 0.5)), log_z, hn::Sub(tail, z)),
                             LogParts<V>(product).natural());
    return only_where(is_sure,
                      hn::IfThenZeroElse(hn::Or(hn::Eq(x, one), hn::Eq(x, splat(x, 2))), result));
  }

  template <class D, class V>
  static HWY_INLINE V vector(D d, V x) {
    if constexpr (is_single<V>) {
      return by_halves<Gamma>(d, x);
    } else {
      // Near the zeros of lgamma, the difference of two large terms is too coarse for a double.
      const V result = in_double(x);
      return derivative ? result : only_where(hn::Gt(hn::Abs(result), splat(x, 1)), result);
    }
  }
};

#define PLAIT_FUNCTION(Name, name, expression)                                          \
  struct Name {                                                                         \
    template <class T, class... Rest>                                                   \
    static T scalar(T x, Rest... rest) {                                                \
      return std::name(x, rest...);                                                     \
    }                                                                                   \
    template <class D, class V, class... Rest>                                          \
    static HWY_INLINE V vector([[maybe_unused]] D d, V x, [[maybe_unused]] Rest... y) { \
      return expression;                                                                \
    }                                                                                   \
  };

template <class V>
HWY_INLINE V within_one(V x, V value) {
  return only_where(hn::Le(hn::Abs(x), splat(x, 1)), value);
}

template <class D, class V>
HWY_INLINE V atanh(D d, V x) {
  return hn::IfThenElse(hn::Eq(hn::Abs(x), splat(x, 1)), hn::CopySign(hn::Inf(d), x),
                        within_one(x, hn::Atanh(d, x)));
}

template <class V, class... Operands>
HWY_INLINE V if_finite(V value, Operands... operands) {
  return ((value = only_where(hn::IsFinite(operands), value)), ...);
}

PLAIT_FUNCTION(Exp, exp, exp(x))
PLAIT_FUNCTION(Expm1, expm1, expm1(x))
PLAIT_FUNCTION(Log, log, log(x))
PLAIT_FUNCTION(Log1p, log1p, log1p(x))
PLAIT_FUNCTION(Log2, log2, log2(x))
PLAIT_FUNCTION(Log10, log10, log10(x))
PLAIT_FUNCTION(Tanh, tanh, tanh(x))
PLAIT_FUNCTION(Erf, erf, erf(x))
PLAIT_FUNCTION(Erfc, erfc, erfc(x))
PLAIT_FUNCTION(Sin, sin, Turns<V>(x).sine_after(0))
PLAIT_FUNCTION(Cos, cos, Turns<V>(x).sine_after(1))
PLAIT_FUNCTION(Tan, tan, Turns<V>(x).tangent())
PLAIT_FUNCTION(Sinh, sinh, sinh(x))
PLAIT_FUNCTION(Cosh, cosh, cosh(x))
PLAIT_FUNCTION(Asin, asin, within_one(x, hn::Asin(d, x)))
PLAIT_FUNCTION(Acos, acos, within_one(x, hn::Acos(d, x)))
PLAIT_FUNCTION(Atanh, atanh, atanh(d, x))
PLAIT_FUNCTION(Atan, atan, if_finite(hn::Atan(d, x), x))
PLAIT_FUNCTION(Asinh, asinh, if_finite(hn::Asinh(d, x), x))
PLAIT_FUNCTION(Acosh, acosh, if_finite(only_where(hn::Ge(x, splat(x, 1)), hn::Acosh(d, x)), x))
PLAIT_FUNCTION(Hypot, hypot, if_finite(hn::Hypot(d, x, y...), x, y...))

/// Models spend their time on these, whose long chains of steps then overlap.
template <class Op>
struct Unrolled : Op {
  static constexpr bool is_cheap = true;
};

struct Sigmoid {
  template <class D, class V>
  static HWY_INLINE V vector(D /*d*/, V x) {
    return sigmoid(x);
  }
};

struct Gelu {
  /// The normal distribution's tail is small, so it can be less exact than erf must be.
  template <class D, class V>
  static HWY_INLINE V vector(D d, V x) {
    const V size = at_most(hn::Abs(x), splat(x, is_single<V> ? 13 : 39));
    V tail;
    if constexpr (is_single<V>) {
      const V power = polynomial(size, -1, -1.15111623, -0.459094833, -0.052866907, 0.00760598541,
                                 -0.000539793197, -2.92094895e-05, 8.85445798e-06,
                                 -4.99734981e-07);  // 0 to 6
      const V biased = hn::Add(at_least(power, splat(x, -127)), exponent_rounder(x));
      const V fraction = hn::Sub(power, hn::Sub(biased, exponent_rounder(x)));
      tail = hn::Mul(small_power_of_two(fraction), rounded_power_of_two(biased));
    } else {
      tail = hn::Mul(erfc(hn::Mul(size, splat(x, std::numbers::sqrt2 / 2))), splat(x, 0.5));
    }
    return hn::NegMulAdd(size, tail, at_least(x, hn::Zero(d)));
  }
};

struct Atan2 {
  template <class T>
  static T scalar(T y, T x) {
    return std::atan2(y, x);
  }
  template <class D, class V>
  static HWY_INLINE V vector(D d, V y, V x) {
    const V acute = hn::Atan(d, hn::Abs(hn::Div(y, x)));
    return hn::CopySign(
        hn::IfNegativeThenElse(x, hn::Sub(splat(x, std::numbers::pi), acute), acute), y);
  }
};

template <class Op, class T, class... More>
constexpr BlockKernel plain = map_vectors<Op, T, T, More...>;
template <class Op, class T, class... More>
constexpr BlockKernel mended = map_vectors<Mended<Op>, T, T, More...>;

/// For vector forms that count on a fused multiply-add to lose nothing.
template <class Op, class T, class... More>
constexpr BlockKernel if_fused() {
  if constexpr (HWY_NATIVE_FMA) {
    return mended<Op, T, More...>;
  } else {
    return map_scalars<Op, T, T, 1 + sizeof...(More)>;
  }
}

template <class T>
BlockKernel function_of(Opcode opcode) {
  using enum Opcode;
  switch (opcode) {
    case exp: return plain<Unrolled<Exp>, T>;
    case expm1: return plain<Expm1, T>;
    case log: return plain<Log, T>;
    case log1p: return plain<Log1p, T>;
    case log2: return plain<Log2, T>;
    case log10: return plain<Log10, T>;
    case tanh: return plain<Unrolled<Tanh>, T>;
    case erf: return plain<Unrolled<Erf>, T>;
    case sigmoid: return plain<Unrolled<Sigmoid>, T>;
    case gelu: return plain<Unrolled<Gelu>, T>;
    case sinh: return mended<Sinh, T>;
    case cosh: return mended<Cosh, T>;
    case asin: return plain<Asin, T>;
    case acos: return plain<Acos, T>;
    case atan: return mended<Atan, T>;
    case asinh: return mended<Asinh, T>;
    case acosh: return mended<Acosh, T>;
    case atanh: return plain<Atanh, T>;
    case atan2: return mended<Atan2, T, T>;
    case hypot: return mended<Hypot, T, T>;
    case sin: return if_fused<Sin, T>();
    case cos: return if_fused<Cos, T>();
    case tan: return if_fused<Tan, T>();
    case erfc: return if_fused<Erfc, T>();
    case lgamma: return if_fused<Gamma<false>, T>();
    case digamma: return if_fused<Gamma<true>, T>();
    case pow: return if_fused<Pow, T, T>();
    default: return nullptr;
  }
}

BlockKernel find_function(Opcode opcode, DType dtype) {
  return dtype == float32   ? function_of<float>(opcode)
         : dtype == float64 ? function_of<double>(opcode)
                            : nullptr;
}

}  // namespace
}  // namespace plait::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace plait::kernels {

BlockKernel function_kernel(Opcode opcode, DType dtype) {
  return PLAIT_DISPATCH(find_function)(opcode, dtype);
}

}  // namespace plait::kernels
#endif

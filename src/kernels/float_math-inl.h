// Functions of float32 vectors, right over the whole range: infinities, NaN and signed zeros too.
// The polynomials are minimax fits on the intervals that each comment gives.
// Highway includes this once for each target, so the guard toggles.
#if defined(PLAIT_FLOAT_MATH_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef PLAIT_FLOAT_MATH_INL_H
#undef PLAIT_FLOAT_MATH_INL_H
#else
#define PLAIT_FLOAT_MATH_INL_H
#endif

#include <hwy/contrib/math/math-inl.h>
#include <hwy/highway.h>

#include <limits>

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

template <class V>
HWY_INLINE V prelu(V x, V slope) {
  return hn::IfThenElse(hn::Lt(x, hn::Zero(hn::DFromV<V>())), hn::Mul(x, slope), x);
}

/// The coefficients run from the constant term up.
template <class V, class... Rest>
HWY_INLINE V polynomial(V x, float first, Rest... rest) {
  const V constant = hn::Set(hn::DFromV<V>(), first);
  if constexpr (sizeof...(Rest) == 0) {
    return constant;
  } else {
    return hn::MulAdd(polynomial(x, rest...), x, constant);
  }
}

template <class D, class V>
HWY_INLINE V exp(D d, V x) {
  // exp(x) = 2^n exp(r), with |r| at most ln(2) / 2. The clamp lies beyond 0 and infinity.
  x = at_most(at_least(x, hn::Set(d, -110.0F)), hn::Set(d, 89.0F));
  const V rounder = hn::Set(d, 0x1.8p23F);
  const V shifted = hn::MulAdd(x, hn::Set(d, 1.44269502F), rounder);
  const V n = hn::Sub(shifted, rounder);
  V r = hn::NegMulAdd(n, hn::Set(d, 0x1.62e4p-1F), x);
  r = hn::NegMulAdd(n, hn::Set(d, 0x1.7f7d1cp-20F), r);
  const V result = polynomial(r, 1.0F, 1.0F, 0.49999994F, 0.166665152F, 0.041668456F,
                              0.00836941879F, 0.00138131448F);
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
  return hn::MulByFloorPow2(result, n);
#else
  // Two halves, since 2^n itself may be out of range.
  const hn::RebindToSigned<D> di;
  const auto whole = hn::Sub(hn::BitCast(di, shifted), hn::BitCast(di, rounder));
  const auto half = hn::ShiftRight<1>(whole);
  const auto bias = hn::Set(di, 127);
  const V first = hn::BitCast(d, hn::ShiftLeft<23>(hn::Add(half, bias)));
  const V second = hn::BitCast(d, hn::ShiftLeft<23>(hn::Add(hn::Sub(whole, half), bias)));
  return hn::Mul(hn::Mul(result, first), second);
#endif
}

template <class D, class V>
HWY_INLINE V sigmoid(D d, V x) {
  // exp(-|x|) cannot overflow, and keeps the tiny results on the left accurate.
  const V one = hn::Set(d, 1.0F);
  const V small = exp(d, hn::Or(x, hn::SignBit(d)));
  return hn::Div(hn::IfNegativeThenElse(x, small, one), hn::Add(one, small));
}

template <class D, class V>
HWY_INLINE V tanh(D d, V x) {
  const V size = hn::Abs(x);
  const V square = hn::Mul(x, x);
  const V one = hn::Set(d, 1.0F);
  const V near = hn::MulAdd(  // below 0.625
      polynomial(square, -0.333332837F, 0.133314908F, -0.0537434965F, 0.0206505861F,
                 -0.0057170447F),
      hn::Mul(square, size), size);
  const V far = hn::Sub(one, hn::Div(hn::Add(one, one), hn::Add(exp(d, hn::Add(size, size)), one)));
  return hn::CopySignToAbs(hn::IfThenElse(hn::Lt(size, hn::Set(d, 0.625F)), near, far), x);
}

template <class D, class V>
HWY_INLINE V erf(D d, V x) {
  const V one = hn::Set(d, 1.0F);
  const V size = at_most(hn::Abs(x), hn::Set(d, 4.0F));
  const V near = hn::MulAdd(  // below 1
      polynomial(hn::Mul(size, size), 0.128379166F, -0.37612626F, 0.112835854F, -0.0268538129F,
                 0.00518832775F, -0.000801019371F, 7.85386073e-05F),
      size, size);
  const V log_erfc = polynomial(hn::Sub(size, one), -1.84960556F, -2.63895845F, -0.843226969F,
                                -0.0410259105F, 0.00902600307F, -0.00115041947F);  // 1 to 4
  const V far = hn::Sub(one, exp(d, log_erfc));
  return hn::CopySignToAbs(hn::IfThenElse(hn::Lt(size, one), near, far), x);
}

/// Highway's logarithms hold only inside their domains. `pole` is where the result is -infinity.
template <class D, class V>
HWY_INLINE V with_log_limits(D d, V x, V pole, V result) {
  const V infinity = hn::Set(d, std::numeric_limits<float>::infinity());
  result = hn::IfThenElse(hn::Eq(x, infinity), infinity, result);
  result = hn::IfThenElse(hn::Gt(x, pole), result, hn::NaN(d));
  return hn::IfThenElse(hn::Eq(x, pole), hn::Neg(infinity), result);
}

template <class D, class V>
HWY_INLINE V log(D d, V x) {
  return with_log_limits(d, x, hn::Zero(d), hn::Log(d, x));
}

template <class D, class V>
HWY_INLINE V log1p(D d, V x) {
  return with_log_limits(d, x, hn::Set(d, -1.0F), hn::Log1p(d, x));
}

template <class D, class V>
HWY_INLINE V expm1(D d, V x) {
  // Above 1 the subtraction loses nothing, and `exp` deals with overflow and NaN.
  const V one = hn::Set(d, 1.0F);
  const auto is_near = hn::Lt(hn::Abs(x), one);
  const V near = hn::CopySign(hn::Expm1(d, hn::IfThenElseZero(is_near, x)), x);
  return hn::IfThenElse(is_near, near, hn::Sub(exp(d, x), one));
}

}  // namespace plait::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

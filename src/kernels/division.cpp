// Quotients, remainders and integer powers. No input traps.
#include "kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/division.cpp"
#include <hwy/foreach_target.h>

#include "kernels/block_loop-inl.h"
#include "kernels/families.h"
#include "kernels/float_math-inl.h"
#include "kernels/scalar_math.h"

HWY_BEFORE_NAMESPACE();
namespace plait::kernels::HWY_NAMESPACE {
namespace {

template <Opcode opcode>
struct Divide {
  template <class T>
  static HWY_INLINE T scalar(T a, T b) {
    if (opcode == Opcode::floor_divide) return floored_quotient(a, b);
    return opcode == Opcode::remainder ? floored_remainder(a, b) : truncated_remainder(a, b);
  }

  template <class D, class V>
  static HWY_INLINE V vector(D d, V a, V b) {
    if constexpr (hwy::IsFloat<hn::TFromD<D>>()) {
      return of_floats(d, a, b);
    } else {
      return of_integers(d, a, b);
    }
  }

  /// With a fused multiply-add the remainder is exact, as long as the quotient is a whole float.
  template <class D, class V>
  static HWY_INLINE V of_floats(D d, V a, V b) {
    const V size = hn::Abs(b);
    V count = hn::Trunc(hn::Div(hn::Abs(a), size));
    const auto is_exact = hn::Lt(count, splat(a, is_single<V> ? 0x1p23 : 0x1p52));
    V rest = hn::NegMulAdd(count, size, hn::Abs(a));
    const auto overshot = hn::Lt(rest, hn::Zero(d));
    rest = only_where(is_exact, hn::IfThenElse(overshot, hn::Add(rest, size), rest));
    if (opcode == Opcode::fmod) return hn::CopySign(rest, a);
    const auto steps_down = hn::And(hn::IsNegative(hn::Xor(a, b)), hn::Gt(rest, hn::Zero(d)));
    if (opcode == Opcode::remainder) {
      return hn::CopySign(hn::IfThenElse(steps_down, hn::Sub(size, rest), rest), b);
    }
    count = hn::Sub(count, hn::IfThenElseZero(overshot, splat(a, 1)));
    count = hn::Add(count, hn::IfThenElseZero(steps_down, splat(a, 1)));
    return only_where(hn::Eq(rest, rest), hn::CopySign(count, hn::Xor(a, b)));
  }

  /// Below 2^53, rounding a quotient of doubles never carries it across a whole number.
  template <class V>
  static HWY_INLINE V whole_quotient(V a, V b) {
    return opcode == Opcode::fmod ? hn::Trunc(hn::Div(a, b)) : hn::Floor(hn::Div(a, b));
  }

  template <class D, class V>
  static HWY_INLINE V of_integers(D d, V a, V b) {
    using T = hn::TFromD<D>;
    const hn::Repartition<double, D> dd;
    V quotient;
    if constexpr (sizeof(T) == 4) {
      const hn::Half<D> dh;
      const auto low = whole_quotient(hn::PromoteLowerTo(dd, a), hn::PromoteLowerTo(dd, b));
      const auto high = whole_quotient(hn::PromoteUpperTo(dd, a), hn::PromoteUpperTo(dd, b));
      quotient = hn::Combine(d, hn::DemoteTo(dh, high), hn::DemoteTo(dh, low));
      // The lowest integer over -1 wraps around.
      quotient = hn::IfThenElse(hn::Eq(b, hn::Set(d, -1)), hn::Neg(a), quotient);
    } else {
      const auto top = hn::ConvertTo(dd, a);
      if (HWY_UNLIKELY(!hn::AllTrue(dd, hn::Lt(hn::Abs(top), splat(top, 0x1p53))))) {
        HWY_ALIGN T lanes[2][hn::MaxLanes(D())];
        hn::Store(a, d, lanes[0]);
        hn::Store(b, d, lanes[1]);
        for (size_t i = 0; i < hn::MaxLanes(D()); ++i)
          lanes[0][i] = scalar(lanes[0][i], lanes[1][i]);
        return hn::Load(d, lanes[0]);
      }
      quotient = hn::ConvertTo(d, whole_quotient(top, hn::ConvertTo(dd, b)));
    }
    const V result = opcode == Opcode::floor_divide ? quotient : hn::Sub(a, hn::Mul(quotient, b));
    return hn::IfThenZeroElse(hn::Eq(b, hn::Zero(d)), result);
  }
};

/// A negative power of an integer is truncated, as in PyTorch.
struct IntegerPower {
  template <class D, class V>
  static HWY_INLINE V vector(D d, V base, V exponent) {
    const V one = hn::Set(d, 1);
    V result = one;
    if constexpr (std::is_signed_v<hn::TFromD<D>>) {
      const auto negative = hn::IsNegative(exponent);
      result = hn::IfThenZeroElse(hn::And(negative, hn::Ne(hn::Abs(base), one)), one);
      exponent = hn::IfThenElse(negative, hn::And(exponent, one), exponent);
    }
    for (; !hn::AllTrue(d, hn::Eq(exponent, hn::Zero(d))); exponent = hn::ShiftRight<1>(exponent)) {
      result = hn::IfThenElse(hn::TestBit(exponent, one), hn::Mul(result, base), result);
      base = hn::Mul(base, base);
    }
    return result;
  }
};

template <class Op, class T>
BlockKernel quotient_kernel() {
  if constexpr (std::is_integral_v<T>) {
    return map_vectors<Op, T, T, T>;
  } else if constexpr (HWY_NATIVE_FMA) {
    return map_vectors<Mended<Op>, T, T, T>;
  } else {
    return map_scalars<Op, T, T, 2>;
  }
}

struct PickDivision {
  template <class T>
  static BlockKernel kernel(Opcode opcode) {
    using enum Opcode;
    if constexpr (!std::is_same_v<T, Bool>) {
      if (opcode == floor_divide) return quotient_kernel<Divide<floor_divide>, T>();
      if (opcode == remainder) return quotient_kernel<Divide<remainder>, T>();
      if (opcode == fmod) return quotient_kernel<Divide<fmod>, T>();
      if constexpr (std::is_integral_v<T>) {
        if (opcode == pow) return map_vectors<IntegerPower, T, T, T>;
      }
    }
    return nullptr;
  }
};

BlockKernel find_division(Opcode opcode, DType dtype) {
  return for_register_type<PickDivision>(dtype, opcode);
}

}  // namespace
}  // namespace plait::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace plait::kernels {

BlockKernel division_kernel(Opcode opcode, DType dtype) {
  return PLAIT_DISPATCH(find_division)(opcode, dtype);
}

}  // namespace plait::kernels
#endif

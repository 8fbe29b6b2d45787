// The elementwise kernels that take a few instructions each.
#include "kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/arithmetic.cpp"
#include <hwy/foreach_target.h>

#include "base/fail.h"
#include "kernels/block_loop-inl.h"
#include "kernels/families.h"
#include "kernels/float_math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace plait::kernels::HWY_NAMESPACE {
namespace {

using std::int16_t;
using std::int32_t;
using std::int8_t;
using std::uint16_t;
using std::uint32_t;
using std::uint64_t;
using std::uint8_t;

#define PLAIT_OP(Name, expression, ...)                                \
  struct Name {                                                        \
    static constexpr bool is_cheap = true;                             \
    template <class D, class V>                                        \
    static HWY_INLINE auto vector([[maybe_unused]] D d, __VA_ARGS__) { \
      return expression;                                               \
    }                                                                  \
  };
#define PLAIT_UNARY(Name, expression) PLAIT_OP(Name, expression, V a)
#define PLAIT_BINARY(Name, expression) PLAIT_OP(Name, expression, V a, V b)
#define PLAIT_COMPARISON(Name, mask) PLAIT_BINARY(Name, to_bools(hn::DFromV<V>(), mask))

template <class D, class V>
HWY_INLINE V sign(D d, V a) {
  const V one = hn::Set(d, 1);
  const V unless_positive =
      hn::IfThenElse(hn::Lt(a, hn::Zero(d)), hn::Sub(hn::Zero(d), one), hn::Add(a, hn::Zero(d)));
  return hn::IfThenElse(hn::Gt(a, hn::Zero(d)), one, unless_positive);
}

/// A count that is negative, or as large as the width, shifts everything out.
template <bool left, class D, class V>
HWY_INLINE V shift(D d, V a, V count) {
  using T = hn::TFromD<D>;
  const hn::RebindToUnsigned<D> du;
  const auto last = hn::Set(du, 8 * sizeof(T) - 1);
  const V bounded = hn::BitCast(d, hn::Min(hn::BitCast(du, count), last));
  const V shifted = left ? hn::Shl(a, bounded) : hn::Shr(a, bounded);
  return !left && std::is_signed_v<T> ? shifted
                                      : hn::IfThenElseZero(hn::Eq(count, bounded), shifted);
}

template <class D, class V>
HWY_INLINE V wrap_index(D d, V index, V size) {
  const hn::RebindToUnsigned<D> du;
  const V wrapped = hn::IfNegativeThenElse(index, hn::Add(index, size), index);
  const auto outside = hn::RebindMask(d, hn::Ge(hn::BitCast(du, wrapped), hn::BitCast(du, size)));
  if (HWY_UNLIKELY(!hn::AllFalse(d, outside))) {
    const size_t lane = hn::FindKnownFirstTrue(d, outside);
    fail(ErrorKind::index, "index {} is out of range for an axis of size {}",
         hn::ExtractLane(index, lane), hn::ExtractLane(size, lane));
  }
  return wrapped;
}

/// On the bits of floats, which as signed magnitudes count the floats in order.
template <int64_t infinity>
struct NextAfter {
  template <class D, class V>
  static HWY_INLINE V vector(D d, V a, V b) {
    const V magnitude = hn::Set(d, hwy::LimitsMax<hn::TFromD<D>>());
    const V size_a = hn::And(a, magnitude);
    const V size_b = hn::And(b, magnitude);
    const V from = hn::IfNegativeThenElse(a, hn::Neg(size_a), size_a);
    const V to = hn::IfNegativeThenElse(b, hn::Neg(size_b), size_b);
    const V next = hn::Add(from, hn::IfThenElse(hn::Gt(to, from), hn::Set(d, 1), hn::Set(d, -1)));
    const V sign = hn::AndNot(magnitude, hn::IfThenElse(hn::Eq(next, hn::Zero(d)), a, next));
    const V result = hn::IfThenElse(hn::Eq(from, to), b, hn::Or(sign, hn::Abs(next)));
    return hn::IfThenElse(hn::Gt(hn::Max(size_a, size_b), hn::Set(d, infinity)), magnitude, result);
  }
};

// A zero that comes of rounding keeps its sign, which not every target sees to.
PLAIT_UNARY(Floor, hn::CopySign(hn::Floor(a), a))
PLAIT_UNARY(Ceil, hn::CopySign(hn::Ceil(a), a))
PLAIT_UNARY(Round, hn::CopySign(hn::Round(a), a))
PLAIT_UNARY(Trunc, trunc(a))
PLAIT_UNARY(Same, a)
PLAIT_UNARY(Abs, hn::Abs(a))
PLAIT_UNARY(Negative, hn::Neg(a))
PLAIT_UNARY(Sign, sign(d, a))
PLAIT_UNARY(Sqrt, hn::Sqrt(a))
PLAIT_UNARY(Invert, hn::Not(a))
PLAIT_UNARY(LogicalNot, to_bools(d, hn::Eq(a, hn::Zero(d))))
PLAIT_BINARY(Add, hn::Add(a, b))
PLAIT_BINARY(Subtract, hn::Sub(a, b))
PLAIT_BINARY(Multiply, hn::Mul(a, b))
PLAIT_BINARY(Divide, hn::Div(a, b))
PLAIT_BINARY(Maximum, maximum(a, b))
PLAIT_BINARY(Minimum, minimum(a, b))
PLAIT_BINARY(CopySign, hn::CopySign(a, b))
PLAIT_BINARY(And, hn::And(a, b))
PLAIT_BINARY(Or, hn::Or(a, b))
PLAIT_BINARY(Xor, hn::Xor(a, b))
PLAIT_BINARY(ShiftLeft, shift<true>(d, a, b))
PLAIT_BINARY(ShiftRight, shift<false>(d, a, b))
PLAIT_BINARY(Prelu, prelu(a, b))
PLAIT_BINARY(WrapIndex, wrap_index(d, a, b))
PLAIT_COMPARISON(Equal, hn::Eq(a, b))
PLAIT_COMPARISON(Less, hn::Lt(a, b))
PLAIT_COMPARISON(LessEqual, hn::Le(a, b))
// Highway's Ne is false for NaN on some targets.
PLAIT_COMPARISON(NotEqual, hn::Not(hn::Eq(a, b)))

struct Where {
  static constexpr bool is_cheap = true;

  template <class D, class Bools, class V>
  static HWY_INLINE V vector(D d, Bools condition, V a, V b) {
    return hn::IfThenElse(to_mask(d, condition), a, b);
  }
};

template <class Op, class T>
constexpr BlockKernel unary = map_vectors<Op, T, T>;
template <class Op, class T>
constexpr BlockKernel binary = map_vectors<Op, T, T, T>;
template <class Op, class T>
constexpr BlockKernel comparison = map_vectors<Op, Bool, T, T>;

/// What depends on the sign: T is the type itself.
template <class T>
BlockKernel by_order(Opcode opcode) {
  using enum Opcode;
  if constexpr (std::is_integral_v<T> && sizeof(T) >= 4) {
    if (opcode == shift_right) return binary<ShiftRight, T>;
  }
  switch (opcode) {
    case abs: return unary<std::conditional_t<std::is_signed_v<T>, Abs, Same>, T>;
    case sign: return unary<Sign, T>;
    case maximum: return binary<Maximum, T>;
    case minimum: return binary<Minimum, T>;
    case less: return comparison<Less, T>;
    case less_equal: return comparison<LessEqual, T>;
    default: return nullptr;
  }
}

/// What signed and unsigned integers share: T is signed.
template <class T>
BlockKernel by_value(Opcode opcode) {
  using enum Opcode;
  switch (opcode) {
    case negative: return unary<Negative, T>;
    case add: return binary<Add, T>;
    case subtract: return binary<Subtract, T>;
    case multiply: return binary<Multiply, T>;
    case equal: return comparison<Equal, T>;
    case not_equal: return comparison<NotEqual, T>;
    default: return nullptr;
  }
}

/// What depends on the width alone.
template <class T>
BlockKernel by_bits(Opcode opcode) {
  using enum Opcode;
  if constexpr (sizeof(T) >= 4) {
    if (opcode == shift_left) return binary<ShiftLeft, T>;
  }
  switch (opcode) {
    case bitwise_invert: return unary<Invert, T>;
    case bitwise_and: return binary<And, T>;
    case bitwise_or: return binary<Or, T>;
    case bitwise_xor: return binary<Xor, T>;
    case where: return map_vectors<Where, T, Bool, T, T>;
    default: return nullptr;
  }
}

template <class T>
BlockKernel for_real(Opcode opcode) {
  if (const BlockKernel kernel = by_order<T>(opcode)) return kernel;
  if (const BlockKernel kernel = by_bits<hwy::MakeUnsigned<T>>(opcode)) return kernel;
  return by_value<std::conditional_t<std::is_integral_v<T>, hwy::MakeSigned<T>, T>>(opcode);
}

template <class T, int64_t infinity>
BlockKernel for_float(Opcode opcode) {
  using enum Opcode;
  switch (opcode) {
    case floor: return unary<Floor, T>;
    case ceil: return unary<Ceil, T>;
    case round: return unary<Round, T>;
    case trunc: return unary<Trunc, T>;
    case sqrt: return unary<Sqrt, T>;
    case divide: return binary<Divide, T>;
    case copysign: return binary<CopySign, T>;
    case nextafter: return binary<NextAfter<infinity>, hwy::MakeSigned<T>>;
    case prelu: return binary<Prelu, T>;
    default: return for_real<T>(opcode);
  }
}

template <int64_t infinity>
BlockKernel for_half(Opcode opcode) {
  return opcode == Opcode::nextafter ? binary<NextAfter<infinity>, int16_t>
                                     : by_bits<uint16_t>(opcode);
}

BlockKernel find_arithmetic(Opcode opcode, DType dtype) {
  switch (dtype) {
    case bool_:
      return opcode == Opcode::bitwise_invert ? unary<LogicalNot, Bool> : for_real<Bool>(opcode);
    case int8: return for_real<int8_t>(opcode);
    case int16: return for_real<int16_t>(opcode);
    case int32: return for_real<int32_t>(opcode);
    case int64:
      return opcode == Opcode::wrap_index ? binary<WrapIndex, int64_t> : for_real<int64_t>(opcode);
    case uint8: return for_real<uint8_t>(opcode);
    case uint16: return for_real<uint16_t>(opcode);
    case uint32: return for_real<uint32_t>(opcode);
    case uint64: return for_real<uint64_t>(opcode);
    case float16: return for_half<0x7c00>(opcode);
    case bfloat16: return for_half<0x7f80>(opcode);
    case float32: return for_float<float, 0x7f80'0000>(opcode);
    case float64: return for_float<double, int64_t{0x7ff} << 52>(opcode);
    case complex64:
    case string: return by_bits<uint64_t>(opcode);
    default: return nullptr;
  }
}

}  // namespace
}  // namespace plait::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace plait::kernels {

BlockKernel arithmetic_kernel(Opcode opcode, DType dtype) {
  return PLAIT_DISPATCH(find_arithmetic)(opcode, dtype);
}

}  // namespace plait::kernels
#endif

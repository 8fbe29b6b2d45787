// The kernel of each elementwise opcode, for each register type.
#include "kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/elementwise.cpp"
#include <hwy/foreach_target.h>

#include "kernels/block_loop-inl.h"
#include "kernels/float_math-inl.h"
#include "kernels/scalar_math.h"

HWY_BEFORE_NAMESPACE();
namespace plait::kernels::HWY_NAMESPACE {
namespace {

/// An opcode has a `vector` form, a `scalar` form, or one for float32 and the other for float64.
template <Opcode>
struct Op;

#define PLAIT_VECTOR(parameters, expression)                        \
  template <class D, class V>                                       \
  static HWY_INLINE auto vector([[maybe_unused]] D d, parameters) { \
    return expression;                                              \
  }
#define PLAIT_SCALAR(parameters, expression) \
  template <class T>                         \
  static HWY_INLINE T scalar(parameters) {   \
    return expression;                       \
  }
#define PLAIT_ONE(Type) Type a
#define PLAIT_TWO(Type) Type a, Type b
#define PLAIT_OP(name, ...) \
  template <>               \
  struct Op<Opcode::name> { \
    __VA_ARGS__             \
  };
#define PLAIT_UNARY(name, expression) PLAIT_OP(name, PLAIT_VECTOR(PLAIT_ONE(V), expression))
#define PLAIT_BINARY(name, expression) PLAIT_OP(name, PLAIT_VECTOR(PLAIT_TWO(V), expression))
#define PLAIT_COMPARISON(name, Compare) PLAIT_BINARY(name, to_bools(hn::DFromV<V>(), Compare(a, b)))
#define PLAIT_FUNCTION(name, in_double)                              \
  PLAIT_OP(name, static constexpr bool vector_is_for_float32 = true; \
           PLAIT_VECTOR(PLAIT_ONE(V), name(d, a)) PLAIT_SCALAR(PLAIT_ONE(T), in_double))

template <class V>
HWY_INLINE V absolute(V a) {
  if constexpr (std::is_unsigned_v<hn::TFromV<V>>) {
    return a;
  } else {
    return hn::Abs(a);
  }
}

template <class D, class V>
HWY_INLINE V negate(D d, V a) {
  if constexpr (std::is_unsigned_v<hn::TFromD<D>>) {
    return hn::Sub(hn::Zero(d), a);
  } else {
    return hn::Neg(a);
  }
}

template <class D, class V>
HWY_INLINE V sign(D d, V a) {
  const V one = hn::Set(d, 1);
  const V unless_positive = hn::IfThenElse(hn::Lt(a, hn::Zero(d)), negate(d, one), a);
  return hn::IfThenElse(hn::Gt(a, hn::Zero(d)), one, unless_positive);
}

template <class D, class V>
HWY_INLINE V invert(D d, V a) {
  return sizeof(hn::TFromD<D>) == sizeof(Bool) ? hn::Xor(a, hn::Set(d, 1)) : hn::Not(a);
}

// A zero that comes of rounding keeps its sign, which not every target sees to.
PLAIT_UNARY(floor, hn::CopySign(hn::Floor(a), a))
PLAIT_UNARY(ceil, hn::CopySign(hn::Ceil(a), a))
PLAIT_UNARY(round, hn::CopySign(hn::Round(a), a))
PLAIT_UNARY(trunc, hn::CopySign(hn::Trunc(a), a))
PLAIT_UNARY(abs, absolute(a))
PLAIT_UNARY(negative, negate(d, a))
PLAIT_UNARY(sign, sign(d, a))
PLAIT_UNARY(sqrt, hn::Sqrt(a))
PLAIT_UNARY(bitwise_invert, invert(d, a))
PLAIT_FUNCTION(exp, std::exp(a))
PLAIT_FUNCTION(expm1, std::expm1(a))
PLAIT_FUNCTION(log, std::log(a))
PLAIT_FUNCTION(log1p, std::log1p(a))
PLAIT_FUNCTION(tanh, std::tanh(a))
PLAIT_FUNCTION(erf, std::erf(a))
PLAIT_FUNCTION(sigmoid, (a < 0 ? std::exp(a) : 1) / (1 + std::exp(-std::abs(a))))
PLAIT_OP(sin, PLAIT_SCALAR(PLAIT_ONE(T), std::sin(a)))
PLAIT_OP(cos, PLAIT_SCALAR(PLAIT_ONE(T), std::cos(a)))
PLAIT_BINARY(add, hn::Add(a, b))
PLAIT_BINARY(subtract, hn::Sub(a, b))
PLAIT_BINARY(multiply, hn::Mul(a, b))
PLAIT_BINARY(divide, hn::Div(a, b))
PLAIT_BINARY(maximum, maximum(a, b))
PLAIT_BINARY(minimum, minimum(a, b))
PLAIT_BINARY(bitwise_and, hn::And(a, b))
PLAIT_BINARY(bitwise_or, hn::Or(a, b))
PLAIT_BINARY(bitwise_xor, hn::Xor(a, b))
PLAIT_BINARY(prelu, prelu(a, b))
PLAIT_OP(floor_divide, PLAIT_SCALAR(PLAIT_TWO(T), floored_quotient(a, b)))
PLAIT_OP(remainder, PLAIT_SCALAR(PLAIT_TWO(T), floored_remainder(a, b)))
PLAIT_OP(fmod, PLAIT_SCALAR(PLAIT_TWO(T), truncated_remainder(a, b)))
PLAIT_OP(pow, PLAIT_SCALAR(PLAIT_TWO(T), power(a, b)))
PLAIT_COMPARISON(equal, hn::Eq)
PLAIT_COMPARISON(less, hn::Lt)
PLAIT_COMPARISON(less_equal, hn::Le)
// Highway's Ne is false for NaN on some targets.
PLAIT_BINARY(not_equal, to_bools(hn::DFromV<V>(), hn::Not(hn::Eq(a, b))))

template <>
struct Op<Opcode::where> {
  template <class D, class Bools, class V>
  static HWY_INLINE V vector(D d, Bools condition, V a, V b) {
    return hn::IfThenElse(to_mask(d, condition), a, b);
  }
};

template <class T>
constexpr bool accepts(Accepts what) {
  if (what == Accepts::floats) return std::is_floating_point_v<T>;
  if (what == Accepts::bits) return std::is_integral_v<T>;
  return what == Accepts::anything || !std::is_same_v<T, Bool>;
}

template <Opcode opcode, class T>
constexpr BlockKernel kernel_of() {
  using Form = Op<opcode>;
  using Result = std::conditional_t<info(opcode).gives_bool, Bool, T>;
  constexpr int operands = info(opcode).operands;
  constexpr bool has_scalar = requires { &Form::template scalar<T>; };
  constexpr bool has_both = requires { Form::vector_is_for_float32; };
  if constexpr (!accepts<T>(info(opcode).accepts)) {
    return nullptr;
  } else if constexpr (has_scalar && !(has_both && std::is_same_v<T, float>)) {
    return map_scalars<Form, Result, T, operands>;
  } else if constexpr (operands == 1) {
    return map_vectors<Form, Result, T>;
  } else if constexpr (operands == 2) {
    return map_vectors<Form, Result, T, T>;
  } else {
    return map_vectors<Form, Result, Bool, T, T>;
  }
}

struct PickOpcode {
  template <class T>
  static BlockKernel kernel(Opcode opcode) {
#define PLAIT_ENTRY(name, ...) kernel_of<Opcode::name, T>(),
    static constexpr BlockKernel kernels[] = {PLAIT_OPCODES(PLAIT_ENTRY)};
    return kernels[static_cast<size_t>(opcode)];
  }
};

BlockKernel find_elementwise(Opcode opcode, DType dtype) {
  return for_register_type<PickOpcode>(dtype, opcode);
}

}  // namespace
}  // namespace plait::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace plait::kernels {

BlockKernel elementwise_kernel(Opcode opcode, DType dtype) {
  return PLAIT_DISPATCH(find_elementwise)(opcode, dtype);
}

}  // namespace plait::kernels
#endif

// Elementwise ops, casts and operators on Typed tensors.
#pragma once

#include <plait/operators.h>
#include <plait/typed/tensor.h>

PLAIT_BEGIN_TYPED
namespace plait {
namespace detail {

template <class X>
concept TypedOperand = TypedTensor<X> || Number<X> || std::same_as<X, Size>;
template <class A, class B>
concept TypedOperands = TypedOperand<A> && TypedOperand<B> && (TypedTensor<A> || TypedTensor<B>);

template <class X>
concept TypedBound = TypedOperand<X> || std::same_as<X, std::nullopt_t>;

template <TypedBound X>
inline constexpr Form operand_form = [] {
  if constexpr (TypedTensor<X>) {
    return X::form;
  } else {
    const DType dtype = Complex<X>               ? complex128
                        : std::floating_point<X> ? float64
                        : std::same_as<X, bool>  ? bool_
                                                 : int64;
    return Form{.dtype = dtype, .is_number = true};
  }
}();

}  // namespace detail

#define PLAIT_TYPED_UNARY(function, name, accepts, gives)                                    \
  template <TypedTensor X>                                                                   \
  auto function(const X& x) {                                                                \
    PLAIT_DEDUCE(elementwise(#name, detail::accepts, detail::rules::Gives::gives, X::form)); \
    return PLAIT_AS_DEDUCED(name(x.tensor()));                                               \
  }
#define PLAIT_TYPED_BINARY(function, name, accepts, gives)                        \
  template <class A, class B>                                                     \
    requires detail::TypedOperands<A, B>                                          \
  auto function(const A& x1, const B& x2) {                                       \
    PLAIT_DEDUCE(elementwise(#name, detail::accepts, detail::rules::Gives::gives, \
                             detail::operand_form<A>, detail::operand_form<B>));  \
    return PLAIT_AS_DEDUCED(name(Operand(x1), Operand(x2)));                      \
  }

/// Each function with the kinds that it works in, and what it gives.
// clang-format off
#define PLAIT_TYPED_UNARY_FUNCTIONS(X)                                                             \
  X(abs, arithmetic, real_part) X(real, arithmetic, real_part) X(imag, arithmetic, real_part)      \
  X(negative, numbers, same) X(positive, numbers, same) X(sign, numbers, same)                     \
  X(square, numbers, same) X(reciprocal, inexact, same) X(conj, arithmetic, same)                  \
  X(floor, truths_and_reals, same) X(ceil, truths_and_reals, same) X(round, arithmetic, same)      \
  X(trunc, truths_and_reals, same) X(frac, floats, same) X(sqrt, inexact, same)                    \
  X(rsqrt, inexact, same) X(exp, inexact, same) X(expm1, inexact, same) X(log, inexact, same)      \
  X(log1p, inexact, same) X(log2, inexact, same) X(log10, inexact, same) X(sin, inexact, same)     \
  X(cos, inexact, same) X(tan, inexact, same) X(asin, inexact, same) X(acos, inexact, same)        \
  X(atan, inexact, same) X(sinh, inexact, same) X(cosh, inexact, same) X(tanh, inexact, same)      \
  X(asinh, inexact, same) X(acosh, inexact, same) X(atanh, inexact, same) X(erf, floats, same)     \
  X(erfc, floats, same) X(lgamma, floats, same) X(digamma, floats, same) X(deg2rad, floats, same)  \
  X(rad2deg, floats, same) X(isnan, arithmetic, truth) X(isinf, arithmetic, truth)                 \
  X(isfinite, arithmetic, truth) X(signbit, floats, truth) X(logical_not, arithmetic, truth)       \
  X(bitwise_invert, bitwise, same) X(copy, anything, same)
#define PLAIT_TYPED_BINARY_FUNCTIONS(X)                                                            \
  X(add, arithmetic, same) X(subtract, numbers, same) X(multiply, arithmetic, same)                \
  X(divide, inexact, same) X(floor_divide, reals, same) X(remainder, reals, same)                  \
  X(fmod, reals, same) X(pow, numbers, same) X(maximum, truths_and_reals, same)                    \
  X(minimum, truths_and_reals, same) X(atan2, floats, same) X(hypot, floats, same)                 \
  X(logaddexp, floats, same) X(copysign, floats, same) X(nextafter, floats, same)                  \
  X(equal, anything, truth) X(not_equal, anything, truth) X(less, ordered, truth)                  \
  X(less_equal, ordered, truth) X(greater, ordered, truth) X(greater_equal, ordered, truth)        \
  X(logical_and, arithmetic, truth) X(logical_or, arithmetic, truth)                               \
  X(logical_xor, arithmetic, truth) X(bitwise_and, bitwise, same) X(bitwise_or, bitwise, same)     \
  X(bitwise_xor, bitwise, same) X(bitwise_left_shift, integers, same)                              \
  X(bitwise_right_shift, integers, same)
// clang-format on

#define PLAIT_FUNCTION(name, accepts, gives) PLAIT_TYPED_UNARY(name, name, accepts, gives)
PLAIT_TYPED_UNARY_FUNCTIONS(PLAIT_FUNCTION)
#undef PLAIT_FUNCTION
#define PLAIT_FUNCTION(name, accepts, gives) PLAIT_TYPED_BINARY(name, name, accepts, gives)
PLAIT_TYPED_BINARY_FUNCTIONS(PLAIT_FUNCTION)
#undef PLAIT_FUNCTION

#define PLAIT_OPERATOR_AND_UPDATE(symbol, name, accepts)                                        \
  PLAIT_TYPED_BINARY(operator symbol, name, accepts, same)                                      \
  template <TypedTensor A, detail::TypedOperand B>                                              \
  A operator symbol## = (const A& x1, const B& x2) {                                            \
    PLAIT_DEDUCE(update(#name, detail::accepts, A::form, detail::operand_form<B>));             \
    return A(detail::Unchecked(), [&] { return name(Operand(x1), Operand(x2), x1.tensor()); }); \
  }
PLAIT_OPERATOR_AND_UPDATE(+, add, arithmetic)
PLAIT_OPERATOR_AND_UPDATE(-, subtract, numbers)
PLAIT_OPERATOR_AND_UPDATE(*, multiply, arithmetic)
PLAIT_OPERATOR_AND_UPDATE(/, divide, inexact)
PLAIT_OPERATOR_AND_UPDATE(%, remainder, reals)
PLAIT_OPERATOR_AND_UPDATE(&, bitwise_and, bitwise)
PLAIT_OPERATOR_AND_UPDATE(|, bitwise_or, bitwise)
PLAIT_OPERATOR_AND_UPDATE(^, bitwise_xor, bitwise)
PLAIT_OPERATOR_AND_UPDATE(<<, bitwise_left_shift, integers)
PLAIT_OPERATOR_AND_UPDATE(>>, bitwise_right_shift, integers)
PLAIT_TYPED_BINARY(operator==, equal, anything, truth)
PLAIT_TYPED_BINARY(operator!=, not_equal, anything, truth)
PLAIT_TYPED_BINARY(operator<, less, ordered, truth)
PLAIT_TYPED_BINARY(operator<=, less_equal, ordered, truth)
PLAIT_TYPED_BINARY(operator>, greater, ordered, truth)
PLAIT_TYPED_BINARY(operator>=, greater_equal, ordered, truth)
PLAIT_TYPED_UNARY(operator-, negative, numbers, same)
PLAIT_TYPED_UNARY(operator+, positive, numbers, same)
PLAIT_TYPED_UNARY(operator~, bitwise_invert, bitwise, same)
PLAIT_TYPED_UNARY(operator!, logical_not, arithmetic, truth)
#undef PLAIT_OPERATOR_AND_UPDATE
#undef PLAIT_TYPED_BINARY
#undef PLAIT_TYPED_UNARY

template <TypedTensor C, detail::TypedOperand A, detail::TypedOperand B>
auto where(const C& condition, const A& x1, const B& x2) {
  PLAIT_DEDUCE(where(C::form, detail::operand_form<A>, detail::operand_form<B>));
  return PLAIT_AS_DEDUCED(where(condition.tensor(), Operand(x1), Operand(x2)));
}

/// Either bound may be `std::nullopt`.
template <TypedTensor X, detail::TypedBound Low, detail::TypedBound High = std::nullopt_t>
auto clip(const X& x, const Low& min, const High& max = std::nullopt) {
  PLAIT_DEDUCE(clip(X::form, detail::operand_form<Low>, detail::operand_form<High>));
  return PLAIT_AS_DEDUCED(
      clip(x.tensor(), std::optional<Operand>(min), std::optional<Operand>(max)));
}

template <class T, TypedTensor X>
auto astype(const X& x) {
  PLAIT_DEDUCE(astype(X::form, detail::typed_dtype<T>));
  return PLAIT_AS_DEDUCED(astype(x.tensor(), detail::typed_dtype<T>));
}

template <DType dtype, TypedTensor X>
auto astype(const X& x) {
  return astype<Of<dtype>>(x);
}

}  // namespace plait
PLAIT_END_TYPED

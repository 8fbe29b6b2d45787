// The elementwise functions.
#include "function.h"

namespace plait::python {

void bind_elementwise(const Scope& scope) {
  using Unary = Tensor (*)(const Tensor&, Out);
  using Binary = Tensor (*)(const Operand&, const Operand&, Out);
#define PLAIT_UNARY(name) scope.def(#name "(x, /, out=None)", static_cast<Unary>(name));
#define PLAIT_BINARY(name) scope.def(#name "(x1, x2, /, out=None)", static_cast<Binary>(name));
  PLAIT_UNARY(abs)
  PLAIT_UNARY(negative)
  PLAIT_UNARY(positive)
  PLAIT_UNARY(sign)
  PLAIT_UNARY(square)
  PLAIT_UNARY(reciprocal)
  PLAIT_UNARY(floor)
  PLAIT_UNARY(ceil)
  PLAIT_UNARY(trunc)
  PLAIT_UNARY(round)
  PLAIT_UNARY(frac)
  PLAIT_UNARY(sqrt)
  PLAIT_UNARY(rsqrt)
  PLAIT_UNARY(exp)
  PLAIT_UNARY(expm1)
  PLAIT_UNARY(log)
  PLAIT_UNARY(log1p)
  PLAIT_UNARY(log2)
  PLAIT_UNARY(log10)
  PLAIT_UNARY(sin)
  PLAIT_UNARY(cos)
  PLAIT_UNARY(tan)
  PLAIT_UNARY(asin)
  PLAIT_UNARY(acos)
  PLAIT_UNARY(atan)
  PLAIT_UNARY(sinh)
  PLAIT_UNARY(cosh)
  PLAIT_UNARY(tanh)
  PLAIT_UNARY(asinh)
  PLAIT_UNARY(acosh)
  PLAIT_UNARY(atanh)
  PLAIT_UNARY(deg2rad)
  PLAIT_UNARY(rad2deg)
  PLAIT_UNARY(erf)
  PLAIT_UNARY(erfc)
  PLAIT_UNARY(lgamma)
  PLAIT_UNARY(digamma)
  PLAIT_UNARY(isnan)
  PLAIT_UNARY(isinf)
  PLAIT_UNARY(isfinite)
  PLAIT_UNARY(signbit)
  PLAIT_UNARY(logical_not)
  PLAIT_UNARY(bitwise_invert)
  PLAIT_UNARY(conj)
  PLAIT_BINARY(add)
  PLAIT_BINARY(subtract)
  PLAIT_BINARY(multiply)
  PLAIT_BINARY(divide)
  PLAIT_BINARY(floor_divide)
  PLAIT_BINARY(remainder)
  PLAIT_BINARY(fmod)
  PLAIT_BINARY(pow)
  PLAIT_BINARY(float_power)
  PLAIT_BINARY(maximum)
  PLAIT_BINARY(minimum)
  PLAIT_BINARY(atan2)
  PLAIT_BINARY(hypot)
  PLAIT_BINARY(logaddexp)
  PLAIT_BINARY(copysign)
  PLAIT_BINARY(nextafter)
  PLAIT_BINARY(complex)
  PLAIT_BINARY(equal)
  PLAIT_BINARY(not_equal)
  PLAIT_BINARY(less)
  PLAIT_BINARY(less_equal)
  PLAIT_BINARY(greater)
  PLAIT_BINARY(greater_equal)
  PLAIT_BINARY(logical_and)
  PLAIT_BINARY(logical_or)
  PLAIT_BINARY(logical_xor)
  PLAIT_BINARY(bitwise_and)
  PLAIT_BINARY(bitwise_or)
  PLAIT_BINARY(bitwise_xor)
  PLAIT_BINARY(bitwise_left_shift)
  PLAIT_BINARY(bitwise_right_shift)
  scope.def("where(condition, x1, x2, /, *, out=None)", where);
  scope.def("clip(x, /, min=None, max=None, out=None)", clip);
  scope.def("lerp(start, end, weight, *, out=None)", lerp);
  scope.def("addcmul(x, tensor1, tensor2, *, value=1, out=None)", addcmul);
  scope.def("addcdiv(x, tensor1, tensor2, *, value=1, out=None)", addcdiv);
  scope.def("isclose(a, b, rtol=1e-5, atol=1e-8, equal_nan=False)", isclose);
}

}  // namespace plait::python

// Each elementwise function in terms of the opcodes.
#include <plait/creation.h>
#include <plait/elementwise.h>

#include <cmath>
#include <numbers>

#include "ops/formula.h"
#include "ops/operands.h"

namespace plait {
namespace {

using ir::Expr;
using std::numbers::pi;

template <Opcode opcode>
Expr rounded(Expr x) {
  if (is_complex(x.dtype())) return complex(compute(opcode, real(x)), compute(opcode, imag(x)));
  return is_floating(x.dtype()) ? compute(opcode, x) : x;
}

Expr is_infinite(Expr x) {
  if (is_complex(x.dtype())) return is_infinite(real(x)) | is_infinite(imag(x));
  return is_floating(x.dtype()) ? equal(abs(x), HUGE_VAL) : x.builder->constant(bool_, false);
}

Expr is_finite(Expr x) {
  if (is_complex(x.dtype())) return is_finite(real(x)) & is_finite(imag(x));
  return is_floating(x.dtype()) ? abs(x) < HUGE_VAL : x.builder->constant(bool_, true);
}

Expr sign_of(Expr x) {
  if (!is_complex(x.dtype())) return compute(Opcode::sign, x);
  const Expr size = magnitude(x);
  const auto part = [&](Expr own) { return where(equal(size, 0), size, own / size); };
  return complex(part(real(x)), part(imag(x)));
}

/// Equal infinities have no difference to take.
Expr log_add_exp(Expr a, Expr b) {
  return maximum(a, b) + log1p(exp(where(equal(a, b), a.like(0), -abs(a - b))));
}

Expr truth(Expr x) { return cast(x, bool_); }

/// An integer that does not fit the tensor's type still compares rightly with it.
Tensor compared(Formula& formula, const Operand& a, const Operand& b, Out out) {
  const Tensor* tensor = a.tensor() != nullptr ? a.tensor() : b.tensor();
  const Operand& other = tensor == a.tensor() ? b : a;
  const Scalar& number = other.scalar();
  if (tensor == nullptr || other.tensor() != nullptr || !is_integer(tensor->dtype()) ||
      !is_integer(number.dtype()) ||
      (number.is_symbolic() ? itemsize(tensor->dtype()) == 8
                            : holds_exactly(tensor->dtype(), number))) {
    return formula({a, b}, out);
  }
  // A number out of range is on the same side of every element as it is of zero.
  const Tensor wide = number.is_symbolic() ? astype(*tensor, int64)
                                           : broadcast_to(asarray(0, int8), tensor->shape());
  const Scalar stand_in = number.is_symbolic() ? number : number.as<double>() < 0 ? -1 : 1;
  return &other == &b ? formula({wide, stand_in}, out) : formula({stand_in, wide}, out);
}

/// The exponent, if it is one known real number that broadcasting would not notice.
std::optional<double> plain_exponent(const Tensor& base, const Operand& exponent) {
  const Tensor* tensor = exponent.tensor();
  if (tensor == nullptr)
    return exponent.scalar().is_symbolic() ? std::nullopt
                                           : std::optional(exponent.scalar().as<double>());
  const bool plain = !tensor->is_recorded() && tensor->size() == 1 && tensor->ndim() <= base.ndim();
  return plain ? std::optional(tensor->item<double>()) : std::nullopt;
}

/// A bound beyond an integer type's range is the end of that range.
Scalar bound_within(DType dtype, const Scalar& bound) {
  if (!is_integer(dtype) || !is_integer(bound.dtype()) || bound.is_symbolic() ||
      holds_exactly(dtype, bound))
    return bound;
  return bound.as<double>() < 0 ? lowest_value(dtype) : highest_value(dtype);
}

}  // namespace

#define PLAIT_FORMULA(name, accepts, expression)                       \
  static constinit Formula formula {                                   \
    #name, accepts, [](Terms terms) {                                  \
      [[maybe_unused]] const Expr x = terms.front(), y = terms.back(); \
      return expression;                                               \
    }                                                                  \
  }
#define PLAIT_UNARY(name, accepts, expression) \
  Tensor name(const Tensor& x1, Out out) {     \
    PLAIT_FORMULA(name, accepts, expression);  \
    return formula({x1}, out);                 \
  }
#define PLAIT_BINARY(name, accepts, expression)                \
  Tensor name(const Operand& x1, const Operand& x2, Out out) { \
    PLAIT_FORMULA(name, accepts, expression);                  \
    return formula({x1, x2}, out);                             \
  }
#define PLAIT_UNARY_OPCODE(name) \
  Tensor name(const Tensor& x, Out out) { return opcode_formula<Opcode::name>({x}, out); }
#define PLAIT_BINARY_AS(name, call) \
  Tensor name(const Operand& x1, const Operand& x2, Out out) { return call; }
#define PLAIT_BINARY_OPCODE(name) PLAIT_BINARY_AS(name, opcode_formula<Opcode::name>({x1, x2}, out))

PLAIT_UNARY_OPCODE(negative)
PLAIT_UNARY_OPCODE(sqrt)
PLAIT_UNARY_OPCODE(exp)
PLAIT_UNARY_OPCODE(expm1)
PLAIT_UNARY_OPCODE(log)
PLAIT_UNARY_OPCODE(log1p)
PLAIT_UNARY_OPCODE(log2)
PLAIT_UNARY_OPCODE(log10)
PLAIT_UNARY_OPCODE(sin)
PLAIT_UNARY_OPCODE(cos)
PLAIT_UNARY_OPCODE(tan)
PLAIT_UNARY_OPCODE(asin)
PLAIT_UNARY_OPCODE(acos)
PLAIT_UNARY_OPCODE(atan)
PLAIT_UNARY_OPCODE(sinh)
PLAIT_UNARY_OPCODE(cosh)
PLAIT_UNARY_OPCODE(tanh)
PLAIT_UNARY_OPCODE(asinh)
PLAIT_UNARY_OPCODE(acosh)
PLAIT_UNARY_OPCODE(atanh)
PLAIT_UNARY_OPCODE(erf)
PLAIT_UNARY_OPCODE(erfc)
PLAIT_UNARY_OPCODE(lgamma)
PLAIT_UNARY_OPCODE(digamma)
PLAIT_UNARY_OPCODE(bitwise_invert)
PLAIT_UNARY(abs, arithmetic, x.dtype() == bool_ ? x : magnitude(x))
PLAIT_UNARY(positive, numbers, x)
PLAIT_UNARY(sign, numbers, sign_of(x))
PLAIT_UNARY(square, numbers, x* x)
PLAIT_UNARY(reciprocal, inexact, 1 / x)
PLAIT_UNARY(rsqrt, inexact, 1 / sqrt(x))
PLAIT_UNARY(floor, truths_and_reals, rounded<Opcode::floor>(x))
PLAIT_UNARY(ceil, truths_and_reals, rounded<Opcode::ceil>(x))
PLAIT_UNARY(trunc, truths_and_reals, rounded<Opcode::trunc>(x))
PLAIT_UNARY(round, arithmetic, rounded<Opcode::round>(x))
PLAIT_UNARY(frac, floats, x - trunc(x))
PLAIT_UNARY(deg2rad, floats, x*(pi / 180))
PLAIT_UNARY(rad2deg, floats, x * (180 / pi))
PLAIT_UNARY(isnan, arithmetic,
            is_among(x.dtype(), inexact) ? is_nan(x) : x.builder->constant(bool_, false))
PLAIT_UNARY(isinf, arithmetic, is_infinite(x))
PLAIT_UNARY(isfinite, arithmetic, is_finite(x))
PLAIT_UNARY(signbit, floats, copysign(1, x) < 0)
PLAIT_UNARY(logical_not, arithmetic, ~truth(x))
PLAIT_UNARY(conj, arithmetic, is_complex(x.dtype()) ? complex(real(x), -imag(x)) : x)

PLAIT_BINARY_OPCODE(subtract)
PLAIT_BINARY_OPCODE(divide)
PLAIT_BINARY_OPCODE(floor_divide)
PLAIT_BINARY_OPCODE(remainder)
PLAIT_BINARY_OPCODE(fmod)
PLAIT_BINARY_OPCODE(maximum)
PLAIT_BINARY_OPCODE(minimum)
PLAIT_BINARY_OPCODE(atan2)
PLAIT_BINARY_OPCODE(hypot)
PLAIT_BINARY_OPCODE(copysign)
PLAIT_BINARY_OPCODE(nextafter)
PLAIT_BINARY_OPCODE(complex)
PLAIT_BINARY_OPCODE(bitwise_and)
PLAIT_BINARY_OPCODE(bitwise_or)
PLAIT_BINARY_OPCODE(bitwise_xor)
PLAIT_BINARY(add, arithmetic, x.dtype() == bool_ ? x | y : x + y)
PLAIT_BINARY(multiply, arithmetic, x.dtype() == bool_ ? x & y : x * y)
PLAIT_BINARY(logaddexp, floats, log_add_exp(x, y))
PLAIT_BINARY(logical_and, arithmetic, truth(x) & truth(y))
PLAIT_BINARY(logical_or, arithmetic, truth(x) | truth(y))
PLAIT_BINARY(logical_xor, arithmetic, compute(Opcode::bitwise_xor, truth(x), truth(y)))
PLAIT_BINARY_AS(bitwise_left_shift, opcode_formula<Opcode::shift_left>({x1, x2}, out))
PLAIT_BINARY_AS(bitwise_right_shift, opcode_formula<Opcode::shift_right>({x1, x2}, out))
PLAIT_BINARY_AS(equal, compared(opcode_formula<Opcode::equal>, x1, x2, out))
PLAIT_BINARY_AS(not_equal, compared(opcode_formula<Opcode::not_equal>, x1, x2, out))
PLAIT_BINARY_AS(less, compared(opcode_formula<Opcode::less>, x1, x2, out))
PLAIT_BINARY_AS(less_equal, compared(opcode_formula<Opcode::less_equal>, x1, x2, out))
PLAIT_BINARY_AS(greater, less(x2, x1, out))
PLAIT_BINARY_AS(greater_equal, less_equal(x2, x1, out))

Tensor pow(const Operand& x1, const Operand& x2, Out out) {
  const Tensor* base = x1.tensor();
  if (base != nullptr && is_floating(base->dtype()) &&
      common_type(std::array{x1, x2}) == base->dtype()) {
    const std::optional<double> exponent = plain_exponent(*base, x2);
    if (exponent == 2) return square(*base, out);
    if (exponent == -1) return reciprocal(*base, out);
    if (exponent == 3) {
      PLAIT_FORMULA(cube, floats, x * x * x);
      return formula({x1}, out);
    }
    if (exponent == 0.5) {
      // Unlike a root, a power is +0 at -0, and infinity at -infinity.
      PLAIT_FORMULA(pow, floats, where(equal(x, -HUGE_VAL), -x, sqrt(x) + 0));
      return formula({x1}, out);
    }
  }
  return opcode_formula<Opcode::pow>({x1, x2}, out);
}

Tensor float_power(const Operand& x1, const Operand& x2, Out out) {
  const DType wide = result_type(common_type(std::array{x1, x2}), float64);
  return pow(*CastOperand("float_power", x1, wide), *CastOperand("float_power", x2, wide), out);
}

Tensor where(const Tensor& condition, const Operand& x1, const Operand& x2, Out out) {
  const DType dtype = common_type(std::array{x1, x2});
  const ir::ProgramRef& program = cached_program(dtype, [&](ir::Builder& builder) {
    const Expr test = builder.load(0, bool_);
    const Expr first = builder.load(1, dtype);
    return builder.finish("where", where(test, first, builder.load(2, dtype)));
  });
  return apply_elementwise(
      "where", program,
      std::array{&*CastOperand("where", condition, bool_), &*CastOperand("where", x1, dtype),
                 &*CastOperand("where", x2, dtype)},
      out);
}

Tensor clip(const Tensor& x1, const std::optional<Operand>& min, const std::optional<Operand>& max,
            Out out) {
  const DType dtype = x1.dtype();
  require_kind("clip", dtype, truths_and_reals);
  const auto bound = [&](const Operand& given) {
    return CastOperand(
        "clip", given.tensor() != nullptr ? given : Operand(bound_within(dtype, given.scalar())),
        dtype);
  };
  if (!min || !max)
    return min ? maximum(x1, *bound(*min), out)
               : minimum(x1, *bound(max.value_or(highest_value(dtype))), out);
  PLAIT_FORMULA(clip, truths_and_reals, minimum(maximum(x, terms[1]), y));
  return formula({x1, *bound(*min), *bound(*max)}, out);
}

Tensor lerp(const Operand& start, const Operand& end, const Operand& weight, Out out) {
  PLAIT_FORMULA(
      lerp, inexact,
      where(magnitude(y) < 0.5, x + y * (terms[1] - x), terms[1] - (terms[1] - x) * (1 - y)));
  return formula({start, end, weight}, out);
}

Tensor addcmul(const Operand& x1, const Operand& tensor1, const Operand& tensor2,
               const Scalar& value, Out out) {
  PLAIT_FORMULA(addcmul, numbers, x + y * terms[1] * terms[2]);
  return formula({x1, tensor1, tensor2, value}, out);
}

Tensor addcdiv(const Operand& x1, const Operand& tensor1, const Operand& tensor2,
               const Scalar& value, Out out) {
  PLAIT_FORMULA(addcdiv, inexact, x + y * terms[1] / terms[2]);
  return formula({x1, tensor1, tensor2, value}, out);
}

Tensor isclose(const Operand& a, const Operand& b, double rtol, double atol, bool equal_nan) {
  const DType own = common_type(std::array{a, b});
  require_kind("isclose", own, arithmetic);
  const DType dtype = is_among(own, inexact) ? kernels::register_type(own) : float64;
  const ir::ProgramRef& program = cached_program(dtype, [&](ir::Builder& builder) {
    const Expr x = builder.load(0, dtype);
    const Expr y = builder.load(1, dtype);
    const Expr room =
        builder.load(2, real_type(dtype)) * magnitude(y) + builder.load(3, real_type(dtype));
    const Expr near = (magnitude(x - y) <= room) & is_finite(y);
    return builder.finish("isclose",
                          near | equal(x, y) | (is_nan(x) & is_nan(y) & builder.load(4, bool_)));
  });
  const char* op = "isclose";
  return apply_program(
      op, program,
      {&*CastOperand(op, a, dtype), &*CastOperand(op, b, dtype),
       &*CastOperand(op, rtol, real_type(dtype)), &*CastOperand(op, atol, real_type(dtype)),
       &*CastOperand(op, equal_nan, bool_)});
}

}  // namespace plait

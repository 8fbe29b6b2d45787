// Type promotion, and each elementwise function in terms of the opcodes.
#include <plait/creation.h>
#include <plait/elementwise.h>

#include <cmath>

#include "base/fail.h"
#include "ops/compose.h"
#include "ops/elementwise.h"

namespace plait {
namespace {

using ir::Expr;

DType own_type(const Operand& x) {
  if (x.tensor() != nullptr) return x.tensor()->dtype();
  return x.scalar().dtype() == float64 ? float32 : x.scalar().dtype();
}

/// A scalar never widens a tensor of its own kind.
DType common_type(const Operand& a, const Operand& b) {
  const DType first = own_type(a);
  const DType second = own_type(b);
  if ((a.tensor() == nullptr) == (b.tensor() == nullptr) || kind_of(first) != kind_of(second)) {
    return result_type(first, second);
  }
  return a.tensor() != nullptr ? first : second;
}

/// The operand as a tensor of this type, with no new handle if it already is one.
class Typed {
 public:
  Typed(const char* op, const Operand& operand, DType dtype) : tensor_(operand.tensor()) {
    if (tensor_ == nullptr || tensor_->dtype() != dtype)
      tensor_ = &made_.emplace(as_tensor(op, operand, dtype));
  }
  Typed(const Typed&) = delete;
  Typed& operator=(const Typed&) = delete;
  ~Typed() = default;

  const Tensor* get() const { return tensor_; }

 private:
  std::optional<Tensor> made_;
  const Tensor* tensor_;
};

const ir::ProgramRef& opcode_program(Opcode opcode, DType dtype) {
  const size_t key = static_cast<size_t>(opcode) * all_dtypes.size() + static_cast<size_t>(dtype);
  return cached_program<opcode_table.size() * all_dtypes.size()>(key, [&](ir::Builder& builder) {
    std::array<Expr, 3> operands;
    for (int i = 0; i < info(opcode).operands; ++i) {
      operands[i] = builder.load(i, opcode == Opcode::where && i == 0 ? bool_ : dtype);
    }
    return builder.finish(info(opcode).name,
                          compute(opcode, operands[0], operands[1], operands[2]));
  });
}

/// The type in which the opcode works on operands of this type.
DType working_type(Opcode opcode, DType dtype) {
  const Accepts accepts = info(opcode).accepts;
  if (accepts == Accepts::floats) return floating(dtype);
  if (accepts == Accepts::bits && is_floating(dtype)) {
    fail(ErrorKind::type, "{}: expected integers or bools, but got {}", info(opcode).name, dtype);
  }
  if (accepts == Accepts::numbers && dtype == bool_) {
    fail(ErrorKind::type, "{}: expected numbers, but got bool", info(opcode).name);
  }
  return dtype;
}

Tensor binary_in(DType dtype, Opcode opcode, const Operand& a, const Operand& b) {
  const char* name = info(opcode).name;
  return apply_program(name, opcode_program(opcode, dtype),
                       {Typed(name, a, dtype).get(), Typed(name, b, dtype).get()});
}

/// An integer that does not fit the tensor's type still compares rightly with it.
Tensor compare(Opcode opcode, const Operand& a, const Operand& b) {
  DType dtype = common_type(a, b);
  for (const Operand* side : {&a, &b}) {
    if (side->tensor() != nullptr || !is_integer(dtype) || itemsize(dtype) == 8) continue;
    const Scalar& value = side->scalar();
    if (value.is_symbolic() || value.as<double>() < lowest_value(dtype).as<double>() ||
        value.as<double>() > highest_value(dtype).as<double>()) {
      dtype = int64;
    }
  }
  return binary_in(dtype, opcode, a, b);
}

/// On bools, `add` is "or" and `multiply` is "and".
Tensor arithmetic(Opcode opcode, Opcode on_bools, const Operand& a, const Operand& b) {
  const DType dtype = common_type(a, b);
  return binary_in(dtype, dtype == bool_ ? on_bools : opcode, a, b);
}

Tensor rounded(Opcode opcode, const Tensor& x) {
  return is_floating(x.dtype()) ? apply_opcode(opcode, x) : copy(x);
}

/// The exponent, if it is one known number that broadcasting would not notice.
std::optional<double> plain_exponent(const Tensor& base, const Operand& exponent) {
  const Tensor* tensor = exponent.tensor();
  if (tensor == nullptr) {
    return exponent.scalar().is_symbolic() ? std::nullopt
                                           : std::optional(exponent.scalar().as<double>());
  }
  const bool plain = !tensor->is_recorded() && tensor->size() == 1 && tensor->ndim() <= base.ndim();
  return plain ? std::optional(tensor->item<double>()) : std::nullopt;
}

}  // namespace

Tensor apply_opcode(Opcode opcode, const Tensor& x) {
  const DType dtype = working_type(opcode, x.dtype());
  const char* name = info(opcode).name;
  return apply_program(name, opcode_program(opcode, dtype), {Typed(name, x, dtype).get()});
}

Tensor apply_opcode(Opcode opcode, const Operand& a, const Operand& b) {
  return binary_in(working_type(opcode, common_type(a, b)), opcode, a, b);
}

#define PLAIT_UNARY(name) \
  Tensor name(const Tensor& x) { return apply_opcode(Opcode::name, x); }
#define PLAIT_ROUNDING(name) \
  Tensor name(const Tensor& x) { return rounded(Opcode::name, x); }
#define PLAIT_BINARY(name, expression) \
  Tensor name(const Operand& x1, const Operand& x2) { return expression; }
#define PLAIT_PLAIN_BINARY(name) PLAIT_BINARY(name, apply_opcode(Opcode::name, x1, x2))

PLAIT_UNARY(abs)
PLAIT_UNARY(negative)
PLAIT_UNARY(sign)
PLAIT_UNARY(sqrt)
PLAIT_UNARY(exp)
PLAIT_UNARY(expm1)
PLAIT_UNARY(log)
PLAIT_UNARY(log1p)
PLAIT_UNARY(sin)
PLAIT_UNARY(cos)
PLAIT_UNARY(tanh)
PLAIT_UNARY(erf)
PLAIT_UNARY(bitwise_invert)
PLAIT_ROUNDING(floor)
PLAIT_ROUNDING(ceil)
PLAIT_ROUNDING(round)
PLAIT_ROUNDING(trunc)
PLAIT_PLAIN_BINARY(subtract)
PLAIT_PLAIN_BINARY(divide)
PLAIT_PLAIN_BINARY(floor_divide)
PLAIT_PLAIN_BINARY(remainder)
PLAIT_PLAIN_BINARY(fmod)
PLAIT_PLAIN_BINARY(maximum)
PLAIT_PLAIN_BINARY(minimum)
PLAIT_PLAIN_BINARY(bitwise_and)
PLAIT_PLAIN_BINARY(bitwise_or)
PLAIT_PLAIN_BINARY(bitwise_xor)
PLAIT_BINARY(add, arithmetic(Opcode::add, Opcode::bitwise_or, x1, x2))
PLAIT_BINARY(multiply, arithmetic(Opcode::multiply, Opcode::bitwise_and, x1, x2))
PLAIT_BINARY(equal, compare(Opcode::equal, x1, x2))
PLAIT_BINARY(not_equal, compare(Opcode::not_equal, x1, x2))
PLAIT_BINARY(less, compare(Opcode::less, x1, x2))
PLAIT_BINARY(less_equal, compare(Opcode::less_equal, x1, x2))
PLAIT_BINARY(greater, compare(Opcode::less, x2, x1))
PLAIT_BINARY(greater_equal, compare(Opcode::less_equal, x2, x1))
PLAIT_BINARY(logical_and, binary_in(bool_, Opcode::bitwise_and, x1, x2))
PLAIT_BINARY(logical_or, binary_in(bool_, Opcode::bitwise_or, x1, x2))
PLAIT_BINARY(logical_xor, binary_in(bool_, Opcode::bitwise_xor, x1, x2))

Tensor square(const Tensor& x) { return multiply(x, x); }
Tensor reciprocal(const Tensor& x) { return divide(1, x); }
Tensor rsqrt(const Tensor& x) {
  return compose({"rsqrt"}, [](Expr value) { return 1 / sqrt(value); }, x);
}
Tensor isnan(const Tensor& x) { return not_equal(x, x); }
Tensor isinf(const Tensor& x) {
  return is_floating(x.dtype()) ? equal(abs(x), highest_value(x.dtype())) : zeros_like(x, bool_);
}
Tensor logical_not(const Tensor& x) { return bitwise_invert(astype(x, bool_)); }

Tensor pow(const Operand& x1, const Operand& x2) {
  const Tensor* base = x1.tensor();
  if (base != nullptr && is_floating(base->dtype()) && common_type(x1, x2) == base->dtype()) {
    const std::optional<double> exponent = plain_exponent(*base, x2);
    if (exponent == 2) return square(*base);
    if (exponent == 3) return compose({"cube"}, [](Expr x) { return x * x * x; }, *base);
    if (exponent == -1) return reciprocal(*base);
    if (exponent == 0.5) {
      // Unlike a root, a power is +0 at -0, and infinity at -infinity.
      const auto root = [](Expr x) { return where(equal(x, -HUGE_VAL), -x, sqrt(x) + 0); };
      return compose({"pow"}, root, *base);
    }
  }
  return apply_opcode(Opcode::pow, x1, x2);
}

Tensor where(const Tensor& condition, const Operand& x1, const Operand& x2) {
  const DType dtype = common_type(x1, x2);
  return apply_program("where", opcode_program(Opcode::where, dtype),
                       {Typed("where", condition, bool_).get(), Typed("where", x1, dtype).get(),
                        Typed("where", x2, dtype).get()});
}

Tensor clip(const Tensor& x, const std::optional<Operand>& min, const std::optional<Operand>& max) {
  const DType dtype = x.dtype();
  if (!min && !max) return copy(x);
  if (!max) return binary_in(dtype, Opcode::maximum, x, *min);
  if (!min) return binary_in(dtype, Opcode::minimum, x, *max);
  const ir::ProgramRef& program = cached_program(dtype, [&](ir::Builder& builder) {
    const Expr raised = maximum(builder.load(0, dtype), builder.load(1, dtype));
    return builder.finish("clip", minimum(raised, builder.load(2, dtype)));
  });
  return apply_program("clip", program,
                       {&x, Typed("clip", *min, dtype).get(), Typed("clip", *max, dtype).get()});
}

}  // namespace plait

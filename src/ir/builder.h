// Writing tile programs as arithmetic.
#pragma once

#include <plait/arguments.h>

#include <functional>

#include "ir/program.h"

namespace plait::ir {

class Builder;

/// The result of one instruction. Nothing is promoted: an op's operands must have one type.
struct Expr {
  Builder* builder = nullptr;
  int id = -1;

  DType dtype() const;
  /// A constant of this one's type.
  Expr like(const Scalar& value) const;
};

class Builder {
 public:
  struct Result {
    Expr value;
    bool reduced = false;
  };

  Expr load(int input, DType dtype);
  Expr gather(int input, DType dtype, Expr index);
  /// The only constant string is the empty one.
  Expr constant(DType dtype, const Scalar& value);
  Expr position(std::size_t axis);
  Expr count(DType dtype);

  /// Adds an instruction, unless an equal one is there or it is a cast that changes nothing.
  Expr add(const Instruction& instruction);

  /// Copies another program's code, and returns the copy of each instruction. `read` is given each
  /// load and gather, with its operand already translated, and says what stands for it.
  std::vector<Expr> append(const Program& program,
                           const std::function<Expr(const Instruction&)>& read);

  /// The program, without the instructions that no result needs.
  ProgramRef finish(std::string name, const std::vector<Result>& results) const;
  ProgramRef finish(std::string name, Expr result) const {
    return finish(std::move(name), {Result{result}});
  }

  const Instruction& operator[](Expr value) const { return code_[value.id]; }

 private:
  std::vector<Instruction> code_;
};

Expr compute(Opcode opcode, Expr a, Expr b = {}, Expr c = {});
Expr cast(Expr x, DType dtype);
Expr reduce(Opcode opcode, Expr x);

inline Expr where(Expr condition, Expr a, Expr b) {
  return compute(Opcode::where, condition, a, b);
}
inline Expr operator-(Expr x) { return compute(Opcode::negative, x); }
inline Expr is_nan(Expr x) { return compute(Opcode::not_equal, x, x); }
inline Expr sum(Expr x) { return reduce(Opcode::add, x); }
inline Expr mean(Expr x) { return compute(Opcode::divide, sum(x), x.builder->count(x.dtype())); }
inline Expr operator~(Expr x) { return compute(Opcode::bitwise_invert, x); }

#define PLAIT_UNARY(name) \
  inline Expr name(Expr x) { return compute(Opcode::name, x); }
PLAIT_UNARY(abs)
PLAIT_UNARY(sqrt)
PLAIT_UNARY(exp)
PLAIT_UNARY(expm1)
PLAIT_UNARY(log)
PLAIT_UNARY(log1p)
PLAIT_UNARY(tanh)
PLAIT_UNARY(erf)
PLAIT_UNARY(sigmoid)
PLAIT_UNARY(sin)
PLAIT_UNARY(cos)
PLAIT_UNARY(floor)
PLAIT_UNARY(trunc)
PLAIT_UNARY(round)
PLAIT_UNARY(real)
PLAIT_UNARY(imag)
#undef PLAIT_UNARY

#define PLAIT_BINARY(name, opcode)                                           \
  inline Expr name(Expr a, Expr b) { return compute(Opcode::opcode, a, b); } \
  inline Expr name(Expr a, double b) { return name(a, a.like(b)); }          \
  inline Expr name(double a, Expr b) { return name(b.like(a), b); }
PLAIT_BINARY(operator+, add)
PLAIT_BINARY(operator-, subtract)
PLAIT_BINARY(operator*, multiply)
PLAIT_BINARY(operator/, divide)
PLAIT_BINARY(operator<, less)
PLAIT_BINARY(operator<=, less_equal)
PLAIT_BINARY(operator&, bitwise_and)
PLAIT_BINARY(operator|, bitwise_or)
PLAIT_BINARY(operator>>, shift_right)
PLAIT_BINARY(equal, equal)
PLAIT_BINARY(not_equal, not_equal)
PLAIT_BINARY(complex, complex)
PLAIT_BINARY(hypot, hypot)
PLAIT_BINARY(pow, pow)
PLAIT_BINARY(copysign, copysign)
PLAIT_BINARY(maximum, maximum)
PLAIT_BINARY(minimum, minimum)
#undef PLAIT_BINARY

/// The absolute value, of a complex number too.
inline Expr magnitude(Expr x) { return is_complex(x.dtype()) ? hypot(real(x), imag(x)) : abs(x); }

/// A copy that is never destroyed, and so counts no references, over which threads would contend.
ProgramRef everlasting(const ProgramRef& program);

/// The program that copies its one input.
const ProgramRef& copy_program(DType dtype);
/// The program that casts its one input.
const ProgramRef& cast_program(DType from, DType to);

}  // namespace plait::ir

// Defining an elementwise function, with promotion, broadcasting and `out`, by what it computes.
#pragma once

#include "ops/compose.h"

namespace plait {

using Terms = std::span<const ir::Expr>;

/// Make it static and constinit: it caches its programs.
struct Formula {
  const char* name;
  /// An operand of a lower kind, such as an integer for `floats`, is promoted to float32.
  Kinds accepts;
  /// Its terms all have the promoted type; but 16-bit floats are widened, and the result rounded
  /// once.
  ir::Expr (*body)(Terms);
  /// False for a body that must see 16-bit floats as they are.
  bool widens = true;
  /// By the types of the first two operands, which each program casts for itself.
  std::array<ProgramSlot, all_dtypes.size() * all_dtypes.size()> programs = {};

  Tensor operator()(std::initializer_list<Operand> operands, Out out = {});
};

template <Opcode opcode>
// NOLINTNEXTLINE(bugprone-throwing-static-initialization): constinit runs no code
inline constinit Formula opcode_formula{
    info(opcode).name, info(opcode).accepts,
    [](Terms x) { return compute(opcode, x[0], x.size() > 1 ? x[1] : ir::Expr()); }, false};

/// Applies a program with no reduction over the shape to which its inputs broadcast, or that of
/// `out`.
Tensor apply_elementwise(const char* op, const ir::ProgramRef& program, Inputs inputs, Out out);

}  // namespace plait

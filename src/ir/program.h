// Tile programs: short chains of elementwise ops and reductions over one domain of indices.
//
// One program is the body of an eager op, a fused layer of a plan, or the epilogue of a product.
// It says nothing of sizes or strides, so it is built once and shared.
#pragma once

#include <plait/dtype.h>

#include <array>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "kernels/opcodes.h"

namespace plait::ir {

struct Instruction {
  enum class Kind : std::uint8_t {
    load,      ///< the element of `input`, which is broadcast over the domain
    gather,    ///< the same for an input with one more axis, last, which the operand indexes
    constant,  ///< `bits`
    position,  ///< the index along the domain's axis `input`, as int64
    count,     ///< how many elements each reduction folds
    cast,
    compute,  ///< `opcode` on the operands
    reduce,   ///< `opcode` folded over the reduced axes
  };

  Kind kind = Kind::load;
  DType dtype = float32;  ///< of the result
  Opcode opcode = Opcode::add;
  int input = 0;
  /// Earlier instructions, or -1.
  std::array<int, 3> operands = {-1, -1, -1};
  alignas(8) std::array<std::byte, widest_element> bits = {};

  bool reads_input() const { return kind == Kind::load || kind == Kind::gather; }
  bool is(Opcode wanted) const { return kind == Kind::compute && opcode == wanted; }
  bool operator==(const Instruction&) const = default;
};

struct Program {
  struct Output {
    int value = 0;
    /// Whether its reduced axes have size 1, instead of the domain's.
    bool reduced = false;

    bool operator==(const Output&) const = default;
  };

  /// The op, such as "softmax", of which the code is the decomposition; or the ops that were fused.
  std::string name;
  std::vector<Instruction> code;
  std::vector<Output> outputs;

  bool has(Instruction::Kind kind) const;
  bool gathers_from(int input) const;
  bool operator==(const Program&) const = default;
};

using ProgramRef = std::shared_ptr<const Program>;

}  // namespace plait::ir

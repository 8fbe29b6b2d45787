#include "ir/builder.h"

#include <algorithm>

#include "base/dtype.h"

namespace plait::ir {

using Kind = Instruction::Kind;

bool Program::has(Kind kind) const {
  return std::ranges::find(code, kind, &Instruction::kind) != code.end();
}

bool Program::gathers_from(int input) const {
  return std::ranges::any_of(code, [&](const Instruction& instruction) {
    return instruction.kind == Kind::gather && instruction.input == input;
  });
}

DType Expr::dtype() const { return (*builder)[*this].dtype; }

Expr Expr::like(const Scalar& value) const { return builder->constant(dtype(), value); }

Expr Builder::load(int input, DType dtype) {
  return add({.kind = Kind::load, .dtype = dtype, .input = input});
}

Expr Builder::gather(int input, DType dtype, Expr index) {
  return add({.kind = Kind::gather,
              .dtype = dtype,
              .input = input,
              .operands = {cast(index, int64).id, -1, -1}});
}

Expr Builder::constant(DType dtype, const Scalar& value) {
  Instruction instruction{.kind = Kind::constant, .dtype = dtype};
  if (dtype != string) write_element(dtype, instruction.bits.data(), value);
  return add(instruction);
}

Expr Builder::position(std::size_t axis) {
  return add({.kind = Kind::position, .dtype = int64, .input = static_cast<int>(axis)});
}

Expr Builder::count(DType dtype) { return add({.kind = Kind::count, .dtype = dtype}); }

Expr Builder::add(const Instruction& instruction) {
  const int first = instruction.operands[0];
  if (instruction.kind == Kind::cast && code_[first].dtype == instruction.dtype) {
    return {this, first};
  }
  const auto id = static_cast<size_t>(std::ranges::find(code_, instruction) - code_.begin());
  if (id == code_.size()) code_.push_back(instruction);
  return {this, static_cast<int>(id)};
}

std::vector<Expr> Builder::append(const Program& program,
                                  const std::function<Expr(const Instruction&)>& read) {
  std::vector<Expr> copies;
  copies.reserve(program.code.size());
  for (Instruction instruction : program.code) {
    for (int& operand : instruction.operands) {
      if (operand >= 0) operand = copies[operand].id;
    }
    copies.push_back(instruction.reads_input() ? read(instruction) : add(instruction));
  }
  return copies;
}

ProgramRef Builder::finish(std::string name, const std::vector<Result>& results) const {
  constexpr int unneeded = -1;
  std::vector<int> new_ids(code_.size(), unneeded);
  for (const Result& result : results) new_ids[result.value.id] = 0;
  for (size_t id = code_.size(); id-- > 0;) {
    for (const int operand : code_[id].operands) {
      if (operand >= 0 && new_ids[id] != unneeded) new_ids[operand] = 0;
    }
  }
  auto program = std::make_shared<Program>();
  program->name = std::move(name);
  for (size_t id = 0; id < code_.size(); ++id) {
    if (new_ids[id] == unneeded) continue;
    new_ids[id] = static_cast<int>(program->code.size());
    for (int& operand : program->code.emplace_back(code_[id]).operands) {
      if (operand >= 0) operand = new_ids[operand];
    }
  }
  for (const Result& result : results) {
    program->outputs.push_back({new_ids[result.value.id], result.reduced});
  }
  return program;
}

Expr compute(Opcode opcode, Expr a, Expr b, Expr c) {
  const DType dtype = (opcode == Opcode::where ? b : a).dtype();
  return a.builder->add({.kind = Kind::compute,
                         .dtype = result_of(opcode, dtype),
                         .opcode = opcode,
                         .operands = {a.id, b.id, c.id}});
}

Expr cast(Expr x, DType dtype) {
  return x.builder->add({.kind = Kind::cast, .dtype = dtype, .operands = {x.id, -1, -1}});
}

Expr reduce(Opcode opcode, Expr x) {
  if (opcode == Opcode::add && is_complex(x.dtype())) return complex(sum(real(x)), sum(imag(x)));
  return x.builder->add(
      {.kind = Kind::reduce, .dtype = x.dtype(), .opcode = opcode, .operands = {x.id, -1, -1}});
}

ProgramRef everlasting(const ProgramRef& program) { return {ProgramRef(), new Program(*program)}; }

const ProgramRef& cast_program(DType from, DType to) {
  constexpr size_t types = dtype_count;
  // Never destroyed, so that ops work while the process exits.
  static const auto* const programs = [] {
    auto* table = new std::array<ProgramRef, types * types>;
    for (size_t i = 0; i < table->size(); ++i) {
      Builder builder;
      const Expr result = cast(builder.load(0, DType(i / types)), DType(i % types));
      (*table)[i] = everlasting(builder.finish(result.id == 0 ? "copy" : "astype", result));
    }
    return table;
  }();
  return (*programs)[static_cast<size_t>(from) * types + static_cast<size_t>(to)];
}

const ProgramRef& copy_program(DType dtype) { return cast_program(dtype, dtype); }

}  // namespace plait::ir

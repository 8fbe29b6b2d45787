#include "backend/cpu/epilogue.h"

#include <algorithm>
#include <cmath>

#include "ir/builder.h"

namespace plait::cpu {
namespace {

using ir::Instruction;
using Kind = Instruction::Kind;

int add_operand(std::vector<Region>& operands, const Region& region) {
  operands.push_back(region);
  return static_cast<int>(operands.size()) - 1;
}

/// The one instruction that reads `value`, provided that it reads it once; else -1.
int only_reader(const ir::Program& program, int value) {
  int reader = -1;
  int64_t reads = program.outputs[0].value == value ? 2 : 0;
  for (int id = value + 1; id < std::ssize(program.code); ++id) {
    const auto count = std::ranges::count(program.code[id].operands, value);
    reads += count;
    if (count > 0) reader = id;
  }
  return reads == 1 ? reader : -1;
}

/// Whether `input`, broadcast over `output`, has these strides wherever they matter.
bool has_strides(const Region& input, const Region& output, const Ints& strides) {
  const Region spread = input.view(ir::Broadcast{output.shape});
  for (size_t axis = 0; axis < output.rank(); ++axis) {
    if (output.shape[axis] != 1 && spread.strides[axis] != strides[axis]) return false;
  }
  return true;
}

}  // namespace

void lower_apart(Schedule& schedule, ir::Op op, Regions inputs, const Region& output) {
  const ir::ProgramRef epilogue = std::exchange(ir::summing(op)->epilogue, nullptr);
  const size_t own = ir::summing(op)->has_bias ? 3 : 2;
  std::vector<Region> rest = {schedule.temporary(dense_layout(inputs[0].dtype, output.shape))};
  lower(schedule, op, inputs.first(own), rest);
  rest.insert(rest.end(), inputs.begin() + own, inputs.end());
  lower(schedule, ir::Tile{epilogue, output.shape}, rest, {&output, 1});
}

Epilogue::Epilogue(Schedule& schedule, const ir::Summing& op, Regions inputs, const Region& output,
                   Ints order, std::vector<Region>& operands)
    : width_(itemsize(output.dtype)),
      result_(add_operand(operands, output)),
      order_(std::move(order)) {
  if (op.has_bias) {
    bias_ = add_operand(operands, in_order(schedule, inputs[0], {0}));
    inputs = inputs.subspan(1);
  }
  if (!op.epilogue) return;
  rest_inputs_.push_back(output);
  rest_inputs_.insert(rest_inputs_.end(), inputs.begin(), inputs.end());

  const ir::Program& program = *op.epilogue;
  const int done = peel(schedule, program, operands);
  if (done == program.outputs[0].value) return;
  // The rest finds in the output what the registers computed.
  ir::Program rest = program;
  rest.code[done] = {.kind = Kind::load, .dtype = float32, .input = 0};
  ir::Builder builder;
  const auto copies =
      builder.append(rest, [&](const Instruction& load) { return builder.add(load); });
  rest_tile_ = {builder.finish(program.name, copies[program.outputs[0].value]), output.shape};
  for (const Instruction& instruction : rest_tile_.program->code) {
    if (instruction.kind == Kind::compute) nanoseconds_ += 0.03 * info(instruction.opcode).cost;
  }
  rest_operands_ = operands.size();
  operands.insert(operands.end(), rest_inputs_.begin(), rest_inputs_.end());
  operands.push_back(output);
}

/// Follows the sums through the program for as long as the registers can do the work, in their
/// order. Returns the last instruction that they cover.
int Epilogue::peel(Schedule& schedule, const ir::Program& program, std::vector<Region>& operands) {
  const Region& output = rest_inputs_[0];
  Ints channel_strides(output.rank(), 0);
  channel_strides[order_.back()] = 1;

  const Instruction sums{.kind = Kind::load, .dtype = float32, .input = 0};
  int value = static_cast<int>(std::ranges::find(program.code, sums) - program.code.begin());
  // Calls `take` with the other operand if the next instruction is `opcode`, and moves on if it
  // agrees.
  const auto next = [&](Opcode opcode, const auto& take) {
    const int reader = only_reader(program, value);
    if (reader < 0 || !program.code[reader].is(opcode)) return;
    const auto& [first, second, third] = program.code[reader].operands;
    if (first != value && opcode == Opcode::prelu) return;
    if (take(program.code[first == value ? second : first])) value = reader;
  };
  const auto take_input = [&](const Instruction& other, const Ints& strides, int& operand) {
    if (other.kind != Kind::load || !has_strides(rest_inputs_[other.input], output, strides))
      return false;
    operand = add_operand(operands, rest_inputs_[other.input]);
    return true;
  };
  const auto take_bound = [&](const Instruction& other, float& bound) {
    if (other.kind != Kind::constant) return false;
    const auto number = read_element(float32, other.bits.data()).as<float>();
    if (std::isnan(number)) return false;
    bound = number;
    return clamps_ = true;
  };

  next(Opcode::add,
       [&](const Instruction& other) { return take_input(other, output.strides, residual_); });
  next(Opcode::prelu, [&](const Instruction& other) {
    if (other.kind != Kind::constant) return take_input(other, channel_strides, slopes_);
    const Array slopes = allocate(float32, {output.shape[order_.back()]});
    std::fill_n(reinterpret_cast<float*>(slopes.data), int64_t{slopes.shape[0]},
                read_element(float32, other.bits.data()).as<float>());
    slopes_ = add_operand(operands, schedule.constant(slopes));
    return true;
  });
  next(Opcode::maximum, [&](const Instruction& other) { return take_bound(other, low_); });
  next(Opcode::minimum, [&](const Instruction& other) { return take_bound(other, high_); });
  return value;
}

void Epilogue::prepare(int64_t block_columns) {
  if (!rest_tile_.program) return;
  const FixedColumns fixed{order_, block_columns};
  rest_.emplace(rest_tile_, rest_inputs_, Regions(rest_inputs_).first(1), &fixed);
  rest_inputs_ = {};
}

}  // namespace plait::cpu

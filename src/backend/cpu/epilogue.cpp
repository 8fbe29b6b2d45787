#include "backend/cpu/epilogue.h"

#include <algorithm>
#include <cmath>

#include "backend/cpu/epilogue_chain.h"
#include "base/memory.h"
#include "ir/builder.h"

namespace plait::cpu {
namespace {

using ir::Instruction;
using Kind = Instruction::Kind;

}  // namespace

void lower_apart(Schedule& schedule, ir::Op op, Regions inputs, const Region& output) {
  const ir::ProgramRef epilogue = std::exchange(ir::summing(op)->epilogue, nullptr);
  const ir::Summing& sums = *ir::summing(op);
  const size_t own = sums.operand_count() + (sums.has_bias ? 1 : 0);
  const auto order = std::holds_alternative<ir::Conv>(op) ? channels_last_order : row_major_order;
  std::vector<Region> rest = {schedule.temporary(
      dense_layout(sums.sum_type(inputs[0].dtype), output.shape, order(output.rank())))};
  lower(schedule, op, inputs.first(own), rest);
  rest.insert(rest.end(), inputs.begin() + own, inputs.end());
  lower(schedule, ir::Tile{epilogue, output.shape}, rest, {&output, 1});
}

bool Epilogue::stages(const ir::Summing& op, DType result) {
  return op.epilogue &&
         (op.is_exact() || (op.terms == ir::Summing::Terms::rounded && result != float32));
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
  const auto is_sums = [](const Instruction& own) { return own.reads_input() && own.input == 0; };
  const auto sums =
      static_cast<int>(std::ranges::find_if(program.code, is_sums) - program.code.begin());
  if (stages(op, output.dtype)) {
    requantizer_.emplace(program, sums, rest_inputs_, order_, operands);
    requantize_ = kernels::requantize_kernel();
    has_steps_ = requantizer_->done != sums;
    nanoseconds_ += 0.03 * static_cast<double>(requantizer_->steps.size() + 2);
  }
  const int done = is_staged() ? requantizer_->done : peel(schedule, program, sums, operands);
  if (done == program.outputs[0].value && (has_steps_ || !is_staged())) return;
  // The rest finds what the registers computed in the output, or where it is staged.
  ir::Program rest = program;
  rest.code[done] = {.kind = Kind::load, .dtype = program.code[done].dtype, .input = 0};
  staged_type_ = rest.code[done].dtype;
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
int Epilogue::peel(Schedule& schedule, const ir::Program& program, int value,
                   std::vector<Region>& operands) {
  const Region& output = rest_inputs_[0];
  Ints channel_strides(output.rank(), 0);
  channel_strides[order_.back()] = 1;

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

void Epilogue::prepare(int64_t block_columns, int64_t staged_rows) {
  if (is_staged()) {
    staged_columns_ = block_columns;
    staged_bytes_ =
        static_cast<size_t>(round_up(staged_rows * block_columns * staged_width, vector_alignment));
  }
  if (!rest_tile_.program) return;
  const Region output = rest_inputs_[0];
  if (is_staged()) {
    Shape narrow = output.shape;
    narrow[order_.back()] = block_columns;
    rest_inputs_[0].dtype = staged_type_;
    rest_inputs_[0].strides = dense_layout(staged_type_, narrow, order_).strides;
  }
  const FixedColumns fixed{order_, block_columns};
  rest_.emplace(rest_tile_, rest_inputs_, Regions(&output, 1), &fixed);
  rest_inputs_ = {};
}

void Epilogue::finish_staged(std::byte* const* operands, std::byte* scratch, Span rows,
                             Span channels, int64_t offset, int64_t row_stride) const {
  if (has_steps_) {
    kernels::Requantization job = requantizer_->job;
    job.sums = {scratch, staged_columns_};
    job.steps = requantizer_->steps;
    job.operands = operands;
    job.first_row = rows.first;
    job.rows = rows.size();
    job.first_column = channels.first;
    job.columns = channels.size();
    job.offset = offset;
    job.stride = row_stride;
    job.result = rest_ ? scratch : operands[result_] + offset * width_;
    job.result_stride = rest_ ? staged_columns_ : row_stride;
    requantize_(job);
  }
  if (!rest_) return;
  detail::SmallVector<std::byte*, 16> own(
      std::span(operands + rest_operands_, rest_->operand_count));
  own[0] = scratch - (rows.first * staged_columns_ + channels.first) * staged_width;
  TileInterpreter(*rest_, own.data(), scratch + staged_bytes_)
      .run_rectangle(rows.first, rows.end, channels.first, channels.end);
}

}  // namespace plait::cpu

#include "backend/cpu/eager.h"

#include "backend/cpu/recent_schedules.h"
#include "base/text.h"
#include "kernels/blocks.h"

namespace plait::cpu {
namespace {

using Kind = ir::Instruction::Kind;

/// Small work that is one kernel call over contiguous memory needs no schedule.
bool run_as_one_call(const ir::Tile& tile, std::span<const Array* const> inputs,
                     const Array& output) {
  constexpr int64_t most_work = 1 << 15;
  const std::vector<ir::Instruction>& code = tile.program->code;
  const ir::Instruction& last = code.back();
  if (!tile.maps.empty() || tile.reduced != 0 || !is_contiguous(output)) return false;
  const int64_t count = element_count(output.shape);
  const int cost = last.kind == Kind::compute ? info(last.opcode).cost : 1;
  if (count == 0 || count > most_work || count * cost > most_work) return false;

  std::array<kernels::Block, 4> blocks = {{{output.data, 0, itemsize(output.dtype)}}};
  const std::array<int, 3> operands =
      last.kind == Kind::load ? std::array{0, -1, -1} : last.operands;
  DType dtype = output.dtype;
  for (size_t i = 0; i < operands.size() && operands[i] >= 0; ++i) {
    const ir::Instruction& operand = code[operands[i]];
    dtype = operand.dtype;
    if (operand.kind == Kind::constant) {
      blocks[i + 1] = {const_cast<std::byte*>(operand.bits.data()), 0, 0};
      continue;
    }
    if (operand.kind != Kind::load) return false;
    const Array& input = *inputs[operand.input];
    const int64_t own = element_count(input.shape);
    if (own != 1 && (own != count || !is_contiguous(input))) return false;
    blocks[i + 1] = {input.data, 0, own == 1 ? 0 : itemsize(dtype)};
  }

  kernels::BlockKernel kernel = nullptr;
  if (last.kind == Kind::load) kernel = kernels::move_kernels(itemsize(dtype)).copy;
  if (last.kind == Kind::cast) kernel = kernels::cast_kernel(dtype, last.dtype);
  if (last.kind == Kind::compute) kernel = kernels::elementwise_kernel(last.opcode, dtype);
  if (kernel != nullptr) kernel(blocks.data(), 1, count);
  return kernel != nullptr;
}

}  // namespace

void run_now(const ir::Op& op, std::span<const Array* const> inputs,
             std::span<const Array* const> outputs) {
  TextWrites writes;
  for (const Array* output : outputs) writes.watch(*output);
  const auto* tile = std::get_if<ir::Tile>(&op);
  if (tile != nullptr && outputs.size() == 1 && run_as_one_call(*tile, inputs, *outputs[0])) return;

  detail::SmallVector<std::byte*> externals;
  for (const Array* input : inputs) externals.push_back(input->data);
  for (const Array* output : outputs) externals.push_back(output->data);
  std::optional<Schedule> spare;
  schedule_for(op, inputs, outputs, spare).run_now(externals);
}

}  // namespace plait::cpu

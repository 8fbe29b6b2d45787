#include "backend/cpu/eager.h"

#include "backend/cpu/recent_schedules.h"
#include "base/text.h"
#include "kernels/blocks.h"

namespace plait::cpu {

bool run_as_one_call(const ir::Program& program, std::span<const Array* const> inputs,
                     const Array& output) {
  using Kind = ir::Instruction::Kind;
  constexpr int64_t most_work = 1 << 15;
  const ir::Instruction& last = program.code.back();
  const int64_t count = element_count(output.shape);
  const int cost = last.kind == Kind::compute ? info(last.opcode).cost : 1;
  if (count == 0 || count > most_work || count * cost > most_work || output.dtype == string)
    return false;

  std::array<kernels::Block, 4> blocks;
  blocks[0] = {output.data, 0, itemsize(output.dtype)};
  if (last.kind == Kind::load) {
    // A copy takes any strides over two axes.
    const Array& input = *inputs[last.input];
    if (input.rank() == 2 && same(input.shape, output.shape) && !is_contiguous(input)) {
      const int64_t width = blocks[0].column_stride;
      blocks[0].row_stride = output.strides[0] * width;
      blocks[1] = {input.data, input.strides[0] * width, input.strides[1] * width};
      kernels::move_kernels(width).copy(blocks.data(), input.shape[0], input.shape[1]);
      return true;
    }
  }
  DType dtype = output.dtype;
  for (size_t i = 0; i < last.operands.size(); ++i) {
    const int id = last.kind == Kind::load && i == 0 ? 0 : last.operands[i];
    if (id < 0) break;
    const ir::Instruction& operand = program.code[id];
    dtype = operand.dtype;
    if (operand.kind == Kind::constant) {
      blocks[i + 1] = {const_cast<std::byte*>(operand.bits.data()), 0, 0};
      continue;
    }
    if (operand.kind != Kind::load) return false;
    const Array& input = *inputs[operand.input];
    const int64_t own = contiguous_count(input);
    if (own != 1 && own != count) return false;
    blocks[i + 1] = {input.data, 0, own == 1 ? 0 : itemsize(dtype)};
  }

  kernels::BlockKernel kernel = nullptr;
  if (last.kind == Kind::load) kernel = kernels::move_kernels(itemsize(dtype)).copy;
  if (last.kind == Kind::cast) kernel = kernels::cast_kernel(dtype, last.dtype);
  if (last.kind == Kind::compute) kernel = kernels::elementwise_kernel(last.opcode, dtype);
  if (kernel != nullptr) kernel(blocks.data(), 1, count);
  return kernel != nullptr;
}

void run_now(const ir::Op& op, std::span<const Array* const> inputs,
             std::span<const Array* const> outputs) {
  TextWrites writes;
  for (const Array* output : outputs) writes.watch(*output);
  const auto* tile = std::get_if<ir::Tile>(&op);
  if (tile != nullptr && outputs.size() == 1 && tile->maps.empty() && tile->reduced == 0 &&
      is_contiguous(*outputs[0]) && run_as_one_call(*tile->program, inputs, *outputs[0]))
    return;

  detail::SmallVector<std::byte*> externals;
  for (const Array* input : inputs) externals.push_back(input->data);
  for (const Array* output : outputs) externals.push_back(output->data);
  std::optional<Schedule> spare;
  schedule_for(op, inputs, outputs, spare).run_now(externals);
}

}  // namespace plait::cpu

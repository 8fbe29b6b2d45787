#include "backend/cpu/coded.h"

#include "backend/cpu/epilogue.h"

namespace plait::cpu {

CodedMatrix::CodedMatrix(Schedule& schedule, kernels::Coding coding, int64_t length, Regions parts,
                         std::vector<Region>& operands)
    : kernels_(&kernels::code_kernels(coding.bits)), first_operand_(operands.size()) {
  rows_.coding = coding;
  rows_.is_signed = parts[0].dtype == int8;
  rows_.length = length;
  rows_.has_one_zero = parts[2].rank() == 0 || parts[2].shape.back() == 1;
  for (kernels::Rows* rows : {&rows_.codes, &rows_.scales, &rows_.zeros}) {
    Region part = parts[operands.size() - first_operand_];
    if (part.rank() == 2 && part.shape[1] > 1 && part.strides[1] != 1)
      part = schedule.pack(part, part.shape, schedule_copy);
    rows->stride = part.rank() == 2 && part.shape[0] > 1 ? part.strides[0] : 0;
    operands.push_back(part);
  }
}

kernels::CodedRows CodedMatrix::rows(std::byte* const* operands) const {
  kernels::CodedRows rows = rows_;
  rows.codes.data = operands[first_operand_];
  rows.scales.data = operands[first_operand_ + 1];
  rows.zeros.data = operands[first_operand_ + 2];
  return rows;
}

void lower_routine(Schedule& schedule, const ir::Decode& op, Regions inputs, Regions outputs) {
  const int64_t length = op.count;
  const int64_t count = element_count(outputs[0].shape) / length;
  std::vector<Region> parts;
  for (const Region& input : inputs)
    parts.push_back(input.rank() == 0 ? input
                                      : input.view(ir::Reshape{{count, input.shape.back()}}));
  std::vector<Region> operands = {outputs[0]};
  const CodedMatrix matrix(schedule, op.coding, length, parts, operands);
  const Shares shares(count, 0.2 * static_cast<double>(length));
  const auto task = [=](int64_t index, std::byte* const* data, std::byte*) {
    const kernels::CodedRows rows = matrix.rows(data);
    for (int64_t row = shares.first(index); row < shares.end(index); ++row)
      matrix.kernels().expand(rows, row, 0, length,
                              reinterpret_cast<float*>(data[0]) + row * length);
  };
  schedule.add(make_kernel("decoding", shares.tasks, 0, task), operands);
}

bool lower_as_coded_dots(Schedule& schedule, const ir::MatMul& op, Regions inputs,
                         const Region& output) {
  constexpr int64_t most_vectors = 6;
  constexpr int64_t cached_rows = 16;
  const int64_t columns = output.shape.back();
  const int64_t vectors = element_count(output.shape) / columns;
  if (vectors > most_vectors || !is_contiguous(output)) return false;
  if (op.epilogue) return lower_apart(schedule, op, inputs, output), true;

  const int64_t length = inputs[0].shape.back();
  std::vector<Region> operands = {in_order(schedule, inputs[0], row_major_order(inputs[0].rank())),
                                  op.has_bias ? in_order(schedule, inputs[4], {0}) : output,
                                  output};
  const CodedMatrix matrix(schedule, op.coding, length, inputs.subspan(1, 3), operands);
  const int64_t arranged = kernels::arranged_floats(length);
  const Shares shares(ceil_div(columns, cached_rows),
                      0.05 * static_cast<double>(cached_rows * vectors * length));
  const auto task = [=, has_bias = op.has_bias](int64_t index, std::byte* const* data,
                                                std::byte* scratch) {
    const auto floats = [](std::byte* bytes) { return reinterpret_cast<float*>(bytes); };
    const kernels::CodedRows rows = matrix.rows(data);
    for (int64_t i = 0; i < vectors; ++i)
      matrix.kernels().arrange(rows, floats(data[0]) + i * length, floats(scratch) + i * arranged);
    for (int64_t block = shares.first(index); block < shares.end(index); ++block) {
      const int64_t first = block * cached_rows;
      const int64_t count = std::min(cached_rows, columns - first);
      for (int64_t i = 0; i < vectors; ++i) {
        float* const to = floats(data[2]) + i * columns + first;
        matrix.kernels().dots(rows, first, count, floats(scratch) + i * arranged, to);
        if (has_bias) std::transform(to, to + count, floats(data[1]) + first, to, std::plus());
      }
    }
  };
  schedule.add(make_kernel(op.coding.bits == 4 ? "dot products with 4-bit weights"
                                               : "dot products with 8-bit weights",
                           shares.tasks, vectors * arranged * int64_t{sizeof(float)}, task),
               operands);
  return true;
}

}  // namespace plait::cpu

// Running sums and products.
#include "backend/cpu/lower.h"
#include "kernels/lines.h"

namespace plait::cpu {
namespace {

using kernels::Block;

/// Each line goes element by element. The lines of one block lie along `inner`, if that has any.
std::shared_ptr<const Kernel> along_lines(Opcode opcode, DType dtype, AroundAxis sizes) {
  const kernels::BlockKernel kernel = kernels::accumulate_kernel(opcode, dtype);
  const int64_t width = itemsize(dtype);
  const Shares shares(sizes.outer, 0.5 * static_cast<double>(sizes.length * sizes.inner));
  return make_kernel(
      "line by line", shares.tasks, 0, [=](int64_t task, std::byte* const* operands, std::byte*) {
        const int64_t slab = sizes.length * sizes.inner * width;
        const int64_t slabs = sizes.inner == 1 ? shares.each : 1;
        for (int64_t first = shares.first(task); first < shares.end(task); first += slabs) {
          const auto block = [&](std::byte* data) {
            return Block{data + first * slab, sizes.inner == 1 ? slab : width, sizes.inner * width};
          };
          const Block blocks[] = {block(operands[1]), block(operands[0])};
          kernel(blocks, sizes.inner == 1 ? shares.end(task) - first : sizes.inner, sizes.length);
        }
      });
}

/// A running row takes in one row after another, with vectors along `inner`.
std::shared_ptr<const Kernel> across_rows(Opcode opcode, DType dtype, AroundAxis sizes) {
  const DType wide = is_integer(dtype) ? dtype : result_type(dtype, float64);
  const int64_t width = itemsize(dtype);
  const int64_t wide_width = itemsize(wide);
  const auto convert = [](DType from, DType to) {
    return from == to ? kernels::move_kernels(itemsize(to)).copy : kernels::cast_kernel(from, to);
  };
  const auto widen = convert(dtype, wide);
  const auto narrow = convert(wide, dtype);
  const auto combine = kernels::elementwise_kernel(opcode, wide);
  const int64_t chunk = std::min<int64_t>(
      round_up(ceil_div(sizes.inner, sizes.inner >= 256 && sizes.outer == 1 ? 2 : 1), 16), 1024);
  const int64_t chunks = ceil_div(sizes.inner, chunk);
  const Shares shares(sizes.outer * chunks, 0.2 * static_cast<double>(sizes.length * chunk));
  return make_kernel(
      "row by row", shares.tasks, 2 * chunk * wide_width,
      [=](int64_t task, std::byte* const* operands, std::byte* scratch) {
        const Block running{scratch, 0, wide_width};
        const Block next{scratch + chunk * wide_width, 0, wide_width};
        for (int64_t item = shares.first(task); item < shares.end(task); ++item) {
          const int64_t column = item % chunks * chunk;
          const int64_t columns = std::min(chunk, sizes.inner - column);
          for (int64_t row = 0; row < sizes.length; ++row) {
            const int64_t offset =
                ((item / chunks * sizes.length + row) * sizes.inner + column) * width;
            widen(
                std::array{row == 0 ? running : next, Block{operands[0] + offset, 0, width}}.data(),
                1, columns);
            if (row > 0) combine(std::array{running, running, next}.data(), 1, columns);
            narrow(std::array{Block{operands[1] + offset, 0, width}, running}.data(), 1, columns);
          }
        }
      });
}

}  // namespace

void lower_routine(Schedule& schedule, const ir::Accumulate& op, Regions inputs, Regions outputs) {
  constexpr int64_t shortest_row = 48;
  const AroundAxis sizes(inputs[0].shape, op.axis);
  schedule.add(
      (sizes.inner < shortest_row ? along_lines : across_rows)(op.opcode, inputs[0].dtype, sizes),
      std::array{inputs[0], outputs[0]});
}

}  // namespace plait::cpu

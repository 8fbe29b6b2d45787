// Sorting along an axis, and searching sorted rows.
#include <cmath>

#include "backend/cpu/lower.h"
#include "kernels/lines.h"

namespace plait::cpu {

void lower_routine(Schedule& schedule, const ir::Sort& op, Regions inputs, Regions outputs) {
  // The kernels take adjacent elements, and one tiled transpose is quicker than line by line.
  Ints order = row_major_order(inputs[0].rank());
  std::rotate(order.begin() + op.axis, order.begin() + op.axis + 1, order.end());
  const Region source = in_order(schedule, inputs[0], order);
  const bool is_direct = is_dense_in_order(outputs[0], order);
  const Region result =
      is_direct ? outputs[0]
                : schedule.temporary(dense_layout(outputs[0].dtype, outputs[0].shape, order));

  const kernels::SortKernels* kernels = &kernels::sort_kernels(source.dtype);
  const int64_t length = source.shape[op.axis];
  const int64_t count = op.count;
  const int64_t line_bytes = length * itemsize(source.dtype);
  const Shares shares(element_count(source.shape) / length,
                      20 + static_cast<double>(length) * (count < length ? 0.5 : 2));
  const auto sort = [=](int64_t task, std::byte* const* operands, std::byte* scratch) {
    for (int64_t line = shares.first(task); line < shares.end(task); ++line) {
      const std::byte* from = operands[0] + line * line_bytes;
      if (op.gives_indices) {
        kernels->order(reinterpret_cast<int64_t*>(operands[1]) + line * count, from, length, count,
                       op.descending, scratch);
      } else {
        kernels->sort(operands[1] + line * line_bytes, from, length, op.descending);
      }
    }
  };
  schedule.add(make_kernel("line by line", shares.tasks, op.gives_indices ? 16 * length : 0, sort),
               std::array{source, result});
  if (!is_direct) schedule_copy(schedule, result, outputs[0]);
}

void lower_routine(Schedule& schedule, const ir::Extreme& op, Regions inputs, Regions outputs) {
  const kernels::BlockKernel find = kernels::extreme_kernel(inputs[0].dtype, op.largest);
  const int64_t width = itemsize(inputs[0].dtype);
  const int64_t length = inputs[0].shape.back();
  const Shares shares(element_count(outputs[0].shape),
                      10 + 0.015 * static_cast<double>(length * width));
  const auto body = [=](int64_t task, std::byte* const* operands, std::byte*) {
    const int64_t first = shares.first(task);
    const kernels::Block blocks[] = {{operands[1] + first * 8, 8, 0},
                                     {operands[0] + first * length * width, length * width, width}};
    find(blocks, shares.end(task) - first, length);
  };
  schedule.add(make_kernel("line by line", shares.tasks, 0, body),
               std::array{inputs[0], outputs[0]});
}

void lower_routine(Schedule& schedule, const ir::Search& op, Regions inputs, Regions outputs) {
  const auto search = kernels::sort_kernels(inputs[0].dtype).search;
  const int64_t width = itemsize(inputs[0].dtype);
  const int64_t length = inputs[0].shape[1];
  const int64_t count = inputs[1].shape[1];
  const Shares shares(element_count(inputs[1].shape), 1 + std::log2(length + 1));
  const auto task_body = [=](int64_t task, std::byte* const* operands, std::byte*) {
    for (int64_t first = shares.first(task), end = 0; first < shares.end(task); first = end) {
      const int64_t row = first / count;
      end = std::min((row + 1) * count, shares.end(task));
      search(reinterpret_cast<int64_t*>(operands[2]) + first, operands[1] + first * width,
             end - first, operands[0] + row * length * width, length, op.after_equals);
    }
  };
  schedule.add(make_kernel("binary search", shares.tasks, 0, task_body),
               std::array{inputs[0], inputs[1], outputs[0]});
}

}  // namespace plait::cpu

// Picking elements by a mask. Each task first counts its own, to know where the next one writes.
#include <atomic>
#include <numeric>

#include "backend/cpu/eager.h"
#include "backend/cpu/lower.h"
#include "base/thread_pool.h"
#include "kernels/lines.h"

namespace plait::cpu {

int64_t count_true(const Array& mask) {
  constexpr int64_t share = 1 << 18;
  const int64_t length = element_count(mask.shape);
  if (length <= share) return kernels::count_true(mask.data, length);
  std::atomic<int64_t> count = 0;
  parallel_for(ceil_div(length, share), [&](int64_t task) {
    count += kernels::count_true(mask.data + task * share, std::min(share, length - task * share));
  });
  return count;
}

void lower_routine(Schedule& schedule, const ir::Compress& op, Regions inputs, Regions outputs) {
  constexpr int64_t most_tasks = 256;
  Shares shares(element_count(inputs[0].shape), 0.15);
  shares.each = std::max(shares.each, ceil_div(shares.items, most_tasks));
  shares.tasks = ceil_div(shares.items, shares.each);
  std::vector<Region> operands = {inputs[0], inputs.back(), outputs[0]};
  if (shares.tasks > 1) {
    operands.push_back(schedule.temporary(dense_layout(int64, {shares.tasks})));
    const auto count = [=](int64_t task, std::byte* const* data, std::byte*) {
      reinterpret_cast<int64_t*>(data[3])[task] =
          kernels::count_true(data[0] + shares.first(task), shares.end(task) - shares.first(task));
    };
    schedule.add(make_kernel("counts", shares.tasks, 0, count), operands);
  }

  const int64_t total = op.count;
  const int64_t width = inputs.size() > 1 ? itemsize(outputs[0].dtype) : 0;
  const int64_t result_width = itemsize(outputs[0].dtype);
  const kernels::CompressKernel compress = kernels::compress_kernel(width);
  const auto pick = [=](int64_t task, std::byte* const* data, std::byte*) {
    const auto* counts = shares.tasks > 1 ? reinterpret_cast<const int64_t*>(data[3]) : &total;
    const int64_t before = std::min(std::accumulate(counts, counts + task, int64_t{0}), total);
    const int64_t first = shares.first(task);
    compress(data[2] + before * result_width, std::min(counts[task], total - before),
             data[0] + first, data[1] + first * width, first, shares.end(task) - first);
  };
  schedule.add(make_kernel("picks", shares.tasks, 0, pick), operands);
}

}  // namespace plait::cpu

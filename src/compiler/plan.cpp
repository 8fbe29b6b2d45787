#include "compiler/plan.h"

#include <algorithm>

#include "backend/gpu/memory.h"
#include "base/fail.h"
#include "base/text.h"

namespace plait::compiler {

void Plan::start(Arrays inputs, std::span<const Array> outputs, Workspace& workspace) const {
  std::vector<std::byte*>& bases = workspace.bases;
  Array& on_device = workspace.device_arena;
  if (!device_.is_cpu() && (!on_device.storage || on_device.storage->bytes < arena_bytes_)) {
    on_device = {};  // first, so that the two need not fit together
    on_device = gpu::allocate(device_, uint8, {arena_bytes_});
  }
  bases.assign(1, device_.is_cpu() ? workspace.arena.reserve(static_cast<size_t>(arena_bytes_))
                                   : on_device.data);
  for (const Array* input : inputs) bases.push_back(input->data);
  for (const Array& output : outputs) bases.push_back(output.data);
  workspace.operands.resize(operands_.size());
  std::byte** operand = workspace.operands.data();
  for (const auto& [base, offset, constant] : operands_) {
    *operand++ = (constant != nullptr ? constant : bases[base]) + offset;
  }
  workspace.step = 0;
  workspace.tasks.reset();
  workspace.queued.reset();
}

void Plan::touch_memory(std::span<const Array> outputs, const Workspace& workspace) const {
  if (!device_.is_cpu()) return;
  const auto touch = [](std::byte* start, int64_t bytes) {
    constexpr int64_t page_bytes = 4096;
    for (int64_t at = 0; at < bytes; at += page_bytes) start[at] = {};
  };
  touch(workspace.bases[0], arena_bytes_);
  for (const Array& output : outputs) {
    if (output.dtype != string) touch(output.data, byte_count(output.dtype, output.shape));
  }
}

bool Plan::resume(std::span<const Array> outputs, Workspace& workspace, Pace* pace) const {
  if (!device_.is_cpu()) return resume_on_device(workspace, pace);
  TextWrites writes;
  for (const Array& output : outputs) writes.watch(output);
  for (; workspace.step < steps_.size(); ++workspace.step) {
    const auto& [kernel, first_operand, position, joined] = steps_[workspace.step];
    std::byte* const* const operands = workspace.operands.data() + first_operand;
    if (pace == nullptr) {
      kernel->run_all(operands);
      continue;
    }
    const Clock::time_point began = pace->observer ? Clock::now() : Clock::time_point();
    if (!workspace.tasks.advance(*kernel, operands, *pace)) return false;
    if (pace->observer) report(steps_[workspace.step], *pace, began);
  }
  return true;
}

void Plan::report(const Step& step, const Pace& pace, Clock::time_point began) const {
  std::vector<int> positions = step.joined;
  positions.push_back(step.position < end_ ? step.position : -1);
  pace.observer({graph_, std::move(positions), step.kernel, arena_bytes_, began, Clock::now()});
}

std::string Plan::describe(int position) const {
  // A layer that takes a slice of the batch at a time has the same kernels for each.
  std::vector<std::pair<std::string, int>> kernels;
  for (const Step& step : steps_) {
    const bool is_joined = std::ranges::count(step.joined, position) > 0;
    if (step.position != position && !is_joined) continue;
    const int64_t tasks = step.kernel->tasks();
    std::string text = step.kernel->describe();
    if (device_.is_cpu()) text += fmt::format(", {} task{}", tasks, tasks == 1 ? "" : "s");
    if (is_joined) text = "with a layer below";
    const auto known = std::ranges::find(kernels, text, &std::pair<std::string, int>::first);
    ++(known != kernels.end() ? *known : kernels.emplace_back(text, 0)).second;
  }
  std::string all;
  for (const auto& [text, runs] : kernels)
    all += (all.empty() ? "" : "; ") + text + (runs > 1 ? fmt::format(", {} runs", runs) : "");
  return all;
}

}  // namespace plait::compiler

#include "compiler/memory_plan.h"

#include <map>

#include "base/memory.h"

namespace plait::compiler {

MemoryPlan plan_memory(const cpu::Schedule& schedule) {
  constexpr int64_t unplaced = -1;
  const auto is_temporary = [&](int buffer) {
    return schedule.buffers[buffer].kind == cpu::Schedule::Buffer::Kind::temporary &&
           schedule.buffers[buffer].bytes > 0;
  };
  std::vector<const cpu::Schedule::Step*> last_use(schedule.buffers.size());
  for (const cpu::Schedule::Step& step : schedule.steps) {
    for (const auto& operand : step.operands) last_use[operand.buffer] = &step;
  }

  MemoryPlan plan{std::vector<int64_t>(schedule.buffers.size(), unplaced)};
  std::map<int64_t, int64_t> live;  // from each buffer's start to its end
  for (const cpu::Schedule::Step& step : schedule.steps) {
    for (const auto& [buffer, offset] : step.operands) {
      if (!is_temporary(buffer) || plan.offsets[buffer] != unplaced) continue;
      const Size bytes = round_up(schedule.buffers[buffer].bytes, vector_alignment);
      int64_t start = 0;
      for (auto next = live.begin(); next != live.end() && next->first - start < bytes; ++next)
        start = next->second;
      plan.offsets[buffer] = start;
      live[start] = start + bytes;
      plan.arena_bytes = std::max(plan.arena_bytes, live[start]);
    }
    for (const auto& [buffer, offset] : step.operands) {
      if (is_temporary(buffer) && last_use[buffer] == &step) live.erase(plan.offsets[buffer]);
    }
  }
  return plan;
}

}  // namespace plait::compiler

// Placing a schedule's temporaries in one arena.
#pragma once

#include "backend/cpu/schedule.h"

namespace plait::compiler {

struct MemoryPlan {
  std::vector<int64_t> offsets;  ///< for each buffer; only the temporaries' mean anything
  int64_t arena_bytes = 0;
};

/// Buffers whose lives do not overlap share memory. Each takes the lowest gap that fits, so a chain
/// of layers keeps returning to the same few places, which are still in cache.
MemoryPlan plan_memory(const cpu::Schedule& schedule);

}  // namespace plait::compiler

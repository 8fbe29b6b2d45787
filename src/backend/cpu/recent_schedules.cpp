#include "backend/cpu/recent_schedules.h"

#include "backend/cpu/lowering_key.h"
#include "base/memory.h"
#include "base/thread_pool.h"

namespace plait::cpu {
namespace {

using Arrays = std::span<const Array* const>;

Schedule lowered(const ir::Op& op, Arrays inputs, Arrays outputs) {
  Schedule schedule;
  std::vector<Region> regions;
  regions.reserve(inputs.size() + outputs.size());
  schedule.buffers.reserve(regions.capacity());
  for (const Arrays& arrays : {inputs, outputs}) {
    for (const Array* array : arrays) regions.push_back(schedule.external(*array));
  }
  lower(schedule, op, Regions(regions).first(inputs.size()), Regions(regions).last(outputs.size()));
  return schedule;
}

struct Entry {
  std::vector<int64_t> key;
  ir::ProgramRef program;  ///< kept so that no other program takes its address
  Schedule schedule;
};

/// Two places for each hash, the more recent first, so that ops in one loop seldom evict each
/// other.
constexpr int hash_bits = 7;
using Entries = std::array<std::array<std::unique_ptr<Entry>, 2>, 1 << hash_bits>;

}  // namespace

const Schedule& schedule_for(const ir::Op& op, Arrays inputs, Arrays outputs,
                             std::optional<Schedule>& spare) {
  const LoweringKey key(op, inputs, outputs);
  if (!key.is_usable()) return spare.emplace(lowered(op, inputs, outputs));
  const auto matches = [&](const std::unique_ptr<Entry>& entry) {
    return entry && std::ranges::equal(entry->key, key.numbers());
  };
  auto& [newer, older] = per_thread<Entries>()[key.hash() >> (64 - hash_bits)];
  if (matches(newer)) return newer->schedule;
  if (!matches(older)) {
    const auto* tile = std::get_if<ir::Tile>(&op);
    const ir::Summing* summing = ir::summing(op);
    older = std::make_unique<Entry>(Entry{{key.numbers().begin(), key.numbers().end()},
                                          tile != nullptr      ? tile->program
                                          : summing != nullptr ? summing->epilogue
                                                               : nullptr,
                                          lowered(op, inputs, outputs)});
  }
  std::swap(newer, older);
  return newer->schedule;
}

}  // namespace plait::cpu

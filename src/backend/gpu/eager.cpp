#include "backend/gpu/eager.h"

#include <list>

#include "backend/cpu/lowering_key.h"
#include "backend/gpu/lowering.h"
#include "backend/gpu/memory.h"
#include "base/memory.h"

namespace plait::gpu {
namespace {

using Operands = std::span<const Array* const>;

struct RecentLowering {
  std::vector<int64_t> key;
  ir::Op op;  ///< kept so that no other program takes the address of its own
  cpu::Schedule schedule;
};

int64_t misalignment(const Array& array) {
  return reinterpret_cast<std::intptr_t>(array.data) % widest_access;
}

cpu::Schedule lower_one(Device device, const ir::Op& op, Operands inputs, Operands outputs) {
  cpu::Schedule schedule;
  std::vector<Region> regions;
  for (const Operands& arrays : {inputs, outputs}) {
    for (const Array* array : arrays)
      regions.emplace_back(schedule.external(*array)).offset = misalignment(*array);
  }
  cpu::PackedConstants none;
  Lowering lowering(schedule, {device}, none);
  lowering.lower(op, Regions(regions).first(inputs.size()), Regions(regions).last(outputs.size()));
  lowering.finish();
  return schedule;
}

const cpu::Schedule& recent_schedule(Device device, const ir::Op& op, Operands inputs,
                                     Operands outputs, cpu::Schedule& spare) {
  cpu::LoweringKey key(op, inputs, outputs);
  key.add(device.kind, device.index);
  for (const Operands& arrays : {inputs, outputs}) {
    for (const Array* array : arrays) key.add(misalignment(*array));
  }
  if (!key.is_usable()) return spare = lower_one(device, op, inputs, outputs);
  constexpr size_t most_recent = 256;
  auto& recent = per_thread<std::list<RecentLowering>>();
  const auto found = std::ranges::find_if(recent, [&](const RecentLowering& entry) {
    return std::ranges::equal(entry.key, key.numbers());
  });
  if (found != recent.end()) {
    recent.splice(recent.begin(), recent, found);
  } else {
    recent.push_front(
        {{key.numbers().begin(), key.numbers().end()}, op, lower_one(device, op, inputs, outputs)});
    if (recent.size() > most_recent) recent.pop_back();
  }
  return recent.front().schedule;
}

}  // namespace

void run_now(Device device, const ir::Op& op, Operands inputs, Operands outputs) {
  cpu::Schedule spare;
  const cpu::Schedule& schedule = recent_schedule(device, op, inputs, outputs, spare);
  detail::SmallVector<std::byte*> externals;
  for (const Operands& arrays : {inputs, outputs}) {
    for (const Array* array : arrays) externals.push_back(array->data - misalignment(*array));
  }
  const int64_t bytes = schedule.temporary_bytes();
  const Array temporaries = bytes > 0 ? gpu::allocate(device, uint8, {bytes}) : Array();
  schedule.run_now(externals, temporaries.data);
}

}  // namespace plait::gpu

#include "backend/cpu/repeated_lowerings.h"

#include "backend/cpu/lowering_key.h"

namespace plait::cpu {

void RepeatedLowerings::lower(const ir::Op& op, Regions inputs, Regions outputs) {
  constexpr size_t most_inputs = 16;  // a concat may have thousands
  if (inputs.size() > most_inputs) return cpu::lower(schedule_, op, inputs, outputs);
  std::array<detail::SmallVector<const Layout*>, 2> layouts;
  Addresses operands;
  bool are_apart = true;
  for (const bool is_output : {false, true}) {
    for (const Region& region : is_output ? outputs : inputs) {
      layouts[is_output ? 1 : 0].push_back(&region);
      are_apart =
          are_apart && std::ranges::count(operands, region.buffer, &Schedule::Address::buffer) == 0;
      operands.push_back({region.buffer, region.offset});
    }
  }
  LoweringKey key(op, layouts[0], layouts[1]);
  for (const Region& input : inputs) key.add(schedule_.is_kept(input));
  if (!key.is_usable()) return cpu::lower(schedule_, op, inputs, outputs);

  bool is_known = false;
  for (auto [entry, end] = by_hash_.equal_range(key.hash()); entry != end && !is_known; ++entry) {
    is_known = std::ranges::equal(entry->second.key, key.numbers());
    if (is_known && repeat(entry->second, operands)) return;
  }
  const size_t first_buffer = schedule_.buffers.size();
  const size_t first_step = schedule_.steps.size();
  cpu::lower(schedule_, op, inputs, outputs);
  // The steps would not tell which of two operands in one buffer they mean.
  if (is_known || !are_apart) return;
  by_hash_.emplace(key.hash(), Lowering{{key.numbers().begin(), key.numbers().end()},
                                        operands,
                                        first_buffer,
                                        schedule_.buffers.size(),
                                        first_step,
                                        schedule_.steps.size()});
}

bool RepeatedLowerings::repeat(const Lowering& earlier, const Addresses& operands) {
  detail::SmallVector<int> own_buffers;
  const auto moved = [&](Schedule::Address address) -> Schedule::Address {
    for (size_t i = 0; i < operands.size(); ++i) {
      if (earlier.operands[i].buffer == address.buffer)
        return {operands[i].buffer,
                operands[i].offset + address.offset - earlier.operands[i].offset};
    }
    return {own_buffers[static_cast<size_t>(address.buffer) - earlier.first_buffer],
            address.offset};
  };
  for (size_t index = earlier.first_buffer; index < earlier.end_buffer; ++index) {
    const Schedule::Buffer buffer = schedule_.buffers[index];
    std::optional<int> own = static_cast<int>(index);
    if (buffer.key != nullptr) {
      own = schedule_.find_packed_like(*own, moved(buffer.source));
    } else if (buffer.kind == Schedule::Buffer::Kind::temporary) {
      own = static_cast<int>(schedule_.buffers.size());
      schedule_.buffers.push_back(buffer);
    }
    if (!own) return false;
    own_buffers.push_back(*own);
  }
  for (size_t index = earlier.first_step; index < earlier.end_step; ++index) {
    Schedule::Step step = schedule_.steps[index];
    for (Schedule::Address& address : step.operands) address = moved(address);
    schedule_.steps.push_back(std::move(step));
  }
  return true;
}

}  // namespace plait::cpu

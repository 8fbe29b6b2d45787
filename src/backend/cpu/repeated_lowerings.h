// A model repeats its layers, so most nodes of a plan can share the kernels of an earlier one.
#pragma once

#include "backend/cpu/lower.h"

namespace plait::cpu {

class RepeatedLowerings {
 public:
  explicit RepeatedLowerings(Schedule& schedule) : schedule_(schedule) {}

  /// As `cpu::lower`. The op's programs must outlive this object.
  void lower(const ir::Op& op, Regions inputs, Regions outputs);

 private:
  using Addresses = detail::SmallVector<Schedule::Address>;

  /// What one node added to the schedule.
  struct Lowering {
    std::vector<int64_t> key;
    Addresses operands;
    size_t first_buffer;
    size_t end_buffer;
    size_t first_step;
    size_t end_step;
  };

  /// False where a constant has yet to be packed.
  bool repeat(const Lowering& earlier, const Addresses& operands);

  Schedule& schedule_;
  std::multimap<std::uint64_t, Lowering> by_hash_;
};

}  // namespace plait::cpu

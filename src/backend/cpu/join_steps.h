// Making one step of several, so that the threads meet less often and tensors stay in cache.
#pragma once

#include "backend/cpu/schedule.h"

namespace plait::cpu {

/// For a finished schedule. Steps that pass large tensors become a chain over strips, and those
/// that read the same input and not each other's results run side by side. Returns how many of the
/// old steps each new one stands for.
std::vector<size_t> join_steps(Schedule& schedule);

}  // namespace plait::cpu

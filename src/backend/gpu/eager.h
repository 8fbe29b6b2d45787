// Running one node now, on a device.
#pragma once

#include <span>

#include "ir/op.h"

namespace plait::gpu {

/// As `cpu::run_now`, but it only queues the work. All the arrays are on this device.
void run_now(Device device, const ir::Op& op, std::span<const Array* const> inputs,
             std::span<const Array* const> outputs);

}  // namespace plait::gpu

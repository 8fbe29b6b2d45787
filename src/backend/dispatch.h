// Eager work, on whichever device holds the arrays.
#pragma once

#include <span>

#include "ir/op.h"

namespace plait {

/// A new row-major array.
Array allocate(Device device, DType dtype, const Shape& shape);

/// The array itself if it is there, and else a row-major copy.
Array moved_to(Device device, const Array& array);
inline Array on_cpu(const Array& array) { return moved_to(Device::cpu, array); }

/// Where an op on these runs: on the first that is not the CPU.
inline Device device_of(std::span<const Array* const> inputs) {
  for (const Array* input : inputs) {
    if (!input->device.is_cpu()) [[unlikely]]
      return input->device;
  }
  return Device::cpu;
}

/// As `cpu::run_now`. Arrays on different devices are an error, but an input on the CPU that holds
/// one number goes to any device.
void run_now(const ir::Op& op, std::span<const Array* const> inputs,
             std::span<const Array* const> outputs);

}  // namespace plait

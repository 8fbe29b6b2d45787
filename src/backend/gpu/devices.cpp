// Finding and opening devices.
#include <plait/runtime.h>

#include <atomic>

#include "backend/gpu/memory.h"
#include "base/fail.h"
#include "base/fork_safe_mutex.h"

namespace plait {
namespace gpu {

#ifndef PLAIT_WITH_CUDA
int count_cuda_devices() {
  fail(ErrorKind::unsupported, "Plait was built without CUDA, whose headers were not found");
}
#endif

namespace {

constexpr int most_devices = 256;

int count_devices(Device::Kind kind) {
  return kind == Device::Kind::cuda ? count_cuda_devices() : count_opencl_devices();
}

std::unique_ptr<Driver> open_device(Device device) {
  const int count = count_devices(device.kind);
  if (device.index >= count)
    fail(ErrorKind::unsupported, "its driver has {} device{}", count, count == 1 ? "" : "s");
#ifdef PLAIT_WITH_CUDA
  if (device.kind == Device::Kind::cuda) return open_cuda(device);
#endif
  return open_opencl(device);
}

}  // namespace

Driver& driver_of(Device device) {
  static constinit std::array<std::array<std::atomic<Driver*>, most_devices>, 2> opened{};
  std::atomic<Driver*>& slot = opened[device.kind == Device::Kind::cuda ? 0 : 1][device.index];
  if (Driver* const driver = slot.load(std::memory_order_acquire)) return *driver;
  static auto* const mutex = new ForkSafeMutex;
  const std::lock_guard lock(*mutex);
  try {
    if (slot == nullptr) slot = open_device(device).release();
  } catch (const Error& error) {
    fail(error.kind(), "the device '{}' cannot be used: {}", device, error.what());
  }
  return *slot;
}

}  // namespace gpu

std::vector<Device> devices() {
  std::vector<Device> all = {Device::cpu};
  for (const Device::Kind kind : {Device::Kind::cuda, Device::Kind::opencl}) {
    try {
      const int count = std::min(gpu::count_devices(kind), gpu::most_devices);
      for (int i = 0; i < count; ++i) all.push_back({kind, static_cast<std::uint8_t>(i)});
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a missing driver offers none
    }
  }
  return all;
}

std::string device_description(Device device) {
  return device.is_cpu() ? instruction_set() : gpu::driver_of(device).traits().description;
}

void synchronize(Device device) {
  if (device.is_cpu()) return;
  gpu::driver_of(device).synchronize();
  gpu::release_overdue();
}

}  // namespace plait

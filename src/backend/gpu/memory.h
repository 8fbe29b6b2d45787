// Arrays on a device, and their way there and back.
#pragma once

#include "backend/gpu/driver.h"
#include "base/array.h"

namespace plait::gpu {

/// A new row-major array.
Array allocate(Device device, DType dtype, const Shape& shape);

/// Whether a plan can work on it where it lies, as it can on any array of the CPU.
inline bool is_aligned(const Array& array) {
  return array.device.is_cpu() || reinterpret_cast<std::intptr_t>(array.data) % widest_access == 0;
}

/// Copies an array of the CPU. Axes along which it is broadcast stay so, and the others are
/// row-major.
Array upload(const Array& array, Device device);

/// Starts a copy to the CPU of the bytes that an array spans, which keeps its strides.
struct Download {
  explicit Download(const Array& array);
  const Array& wait() const;

  Array result;
  std::unique_ptr<Pending> pending;  ///< null if there is nothing to copy
};

/// Keeps another library's memory until the work queued so far is done, since that library may
/// then give it to another stream.
void release_when_idle(Device device, detail::StorageRef memory) noexcept;
/// Drops those whose time has come.
void release_overdue() noexcept;

}  // namespace plait::gpu

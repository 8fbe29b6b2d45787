// Elements in memory: what a Tensor holds, and what kernels and plans pass around.
#pragma once

#include <plait/device.h>
#include <plait/dtype.h>
#include <plait/size.h>

#include <atomic>
#include <cstddef>
#include <utility>

namespace plait::detail {

/// A counted block of memory, which `destroy` gives back to wherever it came from.
struct Storage {
  std::atomic<std::int64_t> references{1};
  void (*destroy)(Storage*) = nullptr;
  std::byte* start = nullptr;
  std::int64_t bytes = 0;
  /// Nothing writes to it any more, so a model may keep it without taking a copy.
  bool frozen = false;
  Identity owner = {};  ///< of adopted memory
};

class StorageRef {
 public:
  StorageRef() = default;
  /// Takes over the reference that a new Storage starts with.
  explicit StorageRef(Storage* storage) : storage_(storage) {}
  StorageRef(const StorageRef& other) : storage_(other.storage_) {
    if (storage_) storage_->references.fetch_add(1, std::memory_order_relaxed);
  }
  StorageRef(StorageRef&& other) noexcept : storage_(std::exchange(other.storage_, nullptr)) {}
  StorageRef& operator=(StorageRef other) noexcept {
    std::swap(storage_, other.storage_);
    return *this;
  }
  ~StorageRef() {
    // The only owner need not pay for an atomic write.
    if (storage_ &&
        (is_unique() || storage_->references.fetch_sub(1, std::memory_order_acq_rel) == 1)) {
      storage_->destroy(storage_);
    }
  }

  bool is_unique() const { return storage_->references.load(std::memory_order_acquire) == 1; }

  Storage* get() const { return storage_; }
  Storage* operator->() const { return storage_; }
  explicit operator bool() const { return storage_ != nullptr; }

 private:
  Storage* storage_ = nullptr;
};

/// How indices map to memory. Strides count elements, and may be zero or negative.
struct Layout {
  DType dtype = float32;
  Shape shape;
  Ints strides;

  std::size_t rank() const { return shape.size(); }
};

struct Array : Layout {
  StorageRef storage;
  std::byte* data = nullptr;  ///< the element whose indices are all zero
  Device device = Device::cpu;
  bool read_only = false;
};

}  // namespace plait::detail

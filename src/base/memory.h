// Raw memory for tensors, arenas and kernels' scratch.
#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

namespace plait {

inline constexpr std::size_t vector_alignment = 64;

inline std::byte* align_up(std::byte* pointer) {
  return pointer + (-reinterpret_cast<std::uintptr_t>(pointer) & (vector_alignment - 1));
}

struct MemoryBlock {
  std::byte* start = nullptr;
  std::size_t size = 0;
};

/// A block of at least `size` bytes, or a null one if the system has no room.
MemoryBlock acquire_memory(std::size_t size);
void release_memory(MemoryBlock block);

/// This thread's own T. Code that runs while the thread or the process ends gets a fresh one.
template <class T>
T& per_thread() {
  static thread_local constinit T* object = nullptr;
  if (object == nullptr) [[unlikely]] {
    struct Owner {
      ~Owner() { delete std::exchange(object, nullptr); }
    };
    static thread_local const Owner owner;
    object = new T;
  }
  return *object;
}

/// Aligned memory that only grows, and forgets its contents when it does.
class Scratch {
 public:
  Scratch() = default;
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() { release_memory(block_); }

  std::byte* reserve(std::size_t size) {
    if (size + vector_alignment > block_.size) [[unlikely]]
      grow(size + vector_alignment);
    return align_up(block_.start);
  }

 private:
  void grow(std::size_t size);

  MemoryBlock block_;
};

}  // namespace plait

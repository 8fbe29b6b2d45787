// Small blocks come from malloc. Large ones are mapped, and a few that were freed lately are kept:
// touching fresh pages costs more than most ops that would fill them.
#include "base/memory.h"

#include <bit>
#include <cstdlib>
#include <mutex>

#include "base/fail.h"
#include "base/system.h"

namespace plait {
namespace {

#ifdef __SANITIZE_ADDRESS__
constexpr std::size_t smallest_mapped = SIZE_MAX;  // only malloc's blocks have red zones
#else
constexpr std::size_t smallest_mapped = std::size_t{128} << 10;
#endif
constexpr std::size_t most_bytes_kept = std::size_t{64} << 20;

/// Eight sizes to each doubling, so that similar requests can share a block.
std::size_t size_class(std::size_t size) {
  const std::size_t step = std::bit_floor(size) / 8;
  return (size + step - 1) / step * step;
}

class RecentBlocks {
 public:
  MemoryBlock take(std::size_t size) {
    // Never wait: the lock may belong to a thread that a fork left behind.
    const std::unique_lock lock(mutex_, std::try_to_lock);
    for (std::size_t i = lock ? count_ : 0; i-- > 0;) {
      if (blocks_[i].size == size) return remove(i);
    }
    return {};
  }

  bool keep(MemoryBlock block) {
    const std::unique_lock lock(mutex_, std::try_to_lock);
    if (!lock || block.size > most_bytes_kept) return false;
    while (count_ == blocks_.size() || bytes_ + block.size > most_bytes_kept) {
      const MemoryBlock oldest = remove(0);
      unmap_memory(oldest.start, oldest.size);
    }
    blocks_[count_++] = block;
    bytes_ += block.size;
    return true;
  }

 private:
  MemoryBlock remove(std::size_t index) {
    const MemoryBlock block = blocks_[index];
    for (--count_; index < count_; ++index) blocks_[index] = blocks_[index + 1];
    bytes_ -= block.size;
    return block;
  }

  std::mutex mutex_;
  std::array<MemoryBlock, 16> blocks_;
  std::size_t count_ = 0;
  std::size_t bytes_ = 0;
};

constinit RecentBlocks recent_blocks;

}  // namespace

MemoryBlock acquire_memory(std::size_t size) {
  if (size < smallest_mapped) return {static_cast<std::byte*>(std::malloc(size)), size};
  size = size_class(size);
  const MemoryBlock recent = recent_blocks.take(size);
  return recent.start != nullptr ? recent : MemoryBlock{map_memory(size), size};
}

void release_memory(MemoryBlock block) {
  if (block.size < smallest_mapped) {
    std::free(block.start);
  } else if (!recent_blocks.keep(block)) {
    unmap_memory(block.start, block.size);
  }
}

void Scratch::grow(std::size_t size) {
  release_memory(std::exchange(block_, {}));
  const MemoryBlock block = acquire_memory(size);
  if (block.start == nullptr) {
    fail(ErrorKind::memory, "cannot allocate {} bytes of working memory", size);
  }
  block_ = block;
}

}  // namespace plait

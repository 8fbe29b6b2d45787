#include "backend/gpu/cuda/staging.h"

#include <algorithm>
#include <bit>
#include <cstring>

namespace plait::gpu {
namespace {

constexpr int64_t smallest_pinned_block = 64 << 10;
/// A longer copy goes in pieces, so that the CPU fills or empties one while the next travels.
constexpr int64_t largest_pinned_block = 4 << 20;
constexpr int64_t most_spare_pinned_bytes = 128 << 20;

}  // namespace

Staging::Block::Block(int64_t size) : bytes(size) {
  require_cuda(cuda().cuMemHostAlloc(&start, static_cast<size_t>(size), 0), "pin memory");
}

std::unique_ptr<Staging::Block> Staging::take(int64_t bytes) {
  const auto size = static_cast<int64_t>(
      std::bit_ceil(static_cast<std::uint64_t>(std::max(bytes, smallest_pinned_block))));
  const std::lock_guard lock(mutex_);
  const auto found =
      std::ranges::find(spare_, size, [](const std::unique_ptr<Block>& own) { return own->bytes; });
  // A busy block is waited for only where a new one could not be kept.
  if (found == spare_.end() ||
      (!(*found)->last_use.is_done() && spare_bytes_ + size <= most_spare_pinned_bytes))
    return std::make_unique<Block>(size);
  std::unique_ptr<Block> block = std::move(*found);
  spare_.erase(found);
  spare_bytes_ -= size;
  block->last_use.wait();
  return block;
}

void Staging::give_back(std::unique_ptr<Block> block) {
  const InContext inside(context_);
  const std::lock_guard lock(mutex_);
  spare_bytes_ += block->bytes;
  spare_.push_back(std::move(block));
  for (; spare_bytes_ > most_spare_pinned_bytes; spare_.pop_front()) {
    cuda().cuEventSynchronize(spare_.front()->last_use.get());
    spare_bytes_ -= spare_.front()->bytes;
  }
}

void Staging::upload(std::byte* to, const std::byte* from, int64_t bytes) {
  const InContext inside(context_);
  // The driver takes its own copy of so little, and does not wait.
  if (bytes <= smallest_pinned_block) {
    return require_cuda(
        cuda().cuMemcpyHtoDAsync(reinterpret_cast<CUdeviceptr>(to), from, bytes, cuda_queue),
        "copy to the device");
  }
  for (int64_t done = 0; done < bytes; done += largest_pinned_block) {
    const int64_t count = std::min(bytes - done, largest_pinned_block);
    std::unique_ptr<Block> block = take(count);
    std::memcpy(block->start, from + done, count);
    require_cuda(cuda().cuMemcpyHtoDAsync(reinterpret_cast<CUdeviceptr>(to + done), block->start,
                                          count, cuda_queue),
                 "copy to the device");
    block->last_use.mark();
    give_back(std::move(block));
  }
}

class Staging::Download final : public Pending {
 public:
  explicit Download(Staging& staging) : staging_(staging) {}
  ~Download() override {
    for (Piece& piece : pieces_) staging_.give_back(std::move(piece.block));
  }

  void add(std::byte* to, const std::byte* from, int64_t bytes) {
    Block& block = *pieces_.emplace_back(Piece{to, bytes, staging_.take(bytes)}).block;
    require_cuda(cuda().cuMemcpyDtoHAsync(block.start, reinterpret_cast<CUdeviceptr>(from), bytes,
                                          cuda_queue),
                 "copy from the device");
    block.last_use.mark();
  }

  bool is_done() override { return pieces_.empty() || pieces_.back().block->last_use.is_done(); }
  void wait() override {
    for (; !pieces_.empty(); pieces_.pop_front()) {
      auto& [to, bytes, block] = pieces_.front();
      block->last_use.wait();
      std::memcpy(to, block->start, bytes);
      staging_.give_back(std::move(block));
    }
  }

 private:
  struct Piece {
    std::byte* to;
    int64_t bytes;
    std::unique_ptr<Block> block;
  };

  Staging& staging_;
  std::list<Piece> pieces_;
};

std::unique_ptr<Pending> Staging::download(std::byte* to, const std::byte* from, int64_t bytes) {
  const InContext inside(context_);
  auto all = std::make_unique<Download>(*this);
  if (bytes > most_spare_pinned_bytes) {
    // Pinning so much would take longer than the copy. This returns once `to` is filled.
    require_cuda(
        cuda().cuMemcpyDtoHAsync(to, reinterpret_cast<CUdeviceptr>(from), bytes, cuda_queue),
        "copy from the device");
    return all;
  }
  for (int64_t done = 0; done < bytes; done += largest_pinned_block)
    all->add(to + done, from + done, std::min(bytes - done, largest_pinned_block));
  return all;
}

}  // namespace plait::gpu

#include "base/bump_scope.h"

#include "base/fail.h"
#include "base/memory.h"

namespace plait {
namespace {

thread_local constinit BumpScope* latest_scope = nullptr;

/// Sits in the block, just before its elements.
struct CutStorage : detail::Storage {
  detail::StorageRef block;
};

}  // namespace

BumpScope::BumpScope(int64_t block_bytes) : outer_(latest_scope), block_bytes_(block_bytes) {
  if (block_bytes < 0) fail(ErrorKind::value, "Arena: expected a size, but got {}", block_bytes);
  renew_block();
  latest_scope = this;
  ++open_;
}

BumpScope::~BumpScope() {
  BumpScope** link = &latest_scope;
  while (*link != nullptr && *link != this) link = &(*link)->outer_;
  if (*link == this) *link = outer_;
  --open_;
}

void BumpScope::renew_block() {
  // A block comes from the heap, not from another.
  const std::unique_ptr<BumpScope, void (*)(BumpScope*)> restore(
      std::exchange(latest_scope, nullptr), [](BumpScope* scope) { latest_scope = scope; });
  block_ = allocate(uint8, {block_bytes_});
  used_ = 0;
}

detail::StorageRef BumpScope::cut(int64_t bytes) {
  constexpr int64_t header = round_up(sizeof(CutStorage), vector_alignment);
  const int64_t needed = header + round_up(bytes, vector_alignment);
  BumpScope* const scope = latest_scope;
  if (scope == nullptr || needed > scope->block_bytes_) return {};
  if (scope->block_.storage.is_unique()) scope->used_ = 0;
  if (scope->used_ + needed > scope->block_bytes_) scope->renew_block();
  std::byte* const place = scope->block_.data + std::exchange(scope->used_, scope->used_ + needed);
  auto* const storage = new (place) CutStorage;
  storage->block = scope->block_.storage;
  storage->start = place + header;
  storage->bytes = bytes;
  storage->destroy = [](detail::Storage* self) {
    const detail::StorageRef last = std::move(static_cast<CutStorage*>(self)->block);
  };
  return detail::StorageRef(storage);
}

}  // namespace plait

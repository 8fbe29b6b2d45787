// Cutting a thread's new arrays from one block, for the public Arena.
#pragma once

#include "base/array.h"

namespace plait {

/// Each array counts as a reference to its block, so none can dangle.
class BumpScope {
 public:
  explicit BumpScope(int64_t block_bytes);
  BumpScope(const BumpScope&) = delete;
  BumpScope& operator=(const BumpScope&) = delete;
  ~BumpScope();

  /// On any thread. Asking this first spares the others a look at their own.
  static bool is_any_open() { return open_.load(std::memory_order_relaxed) != 0; }
  /// From this thread's latest scope. Null if it has none, or if a block is too small.
  static detail::StorageRef cut(int64_t bytes);

  const Array& block() const { return block_; }

 private:
  void renew_block();

  static inline constinit std::atomic<int> open_ = 0;
  BumpScope* outer_;
  int64_t block_bytes_;
  Array block_;
  int64_t used_ = 0;
};

}  // namespace plait

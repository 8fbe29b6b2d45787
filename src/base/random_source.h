// Where random numbers come from: a key, and a count of the streams that it has handed out.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <memory>

namespace plait::detail {

class RandomSource {
 public:
  explicit RandomSource(std::uint64_t seed) : key_(seed) {}

  /// The process's own, seeded by the system. The child of a fork gets a new seed.
  static const std::shared_ptr<RandomSource>& shared();

  /// The key, and a stream that nothing has used. An Override takes this source's place.
  std::array<std::uint64_t, 2> draw();
  void reseed(std::uint64_t seed);

  /// While it lives, all of this thread's draws come from `source`, unless that is null.
  class Override {
   public:
    explicit Override(RandomSource* source);
    Override(const Override&) = delete;
    Override& operator=(const Override&) = delete;
    ~Override();

   private:
    RandomSource* previous_;
  };

 private:
  std::atomic<std::uint64_t> key_;
  std::atomic<std::uint64_t> streams_ = 0;
};

}  // namespace plait::detail

// Several steps as one kernel, which takes a strip of lines through all of them while it is in
// cache. A tensor that only they use never exists whole: each thread holds its latest lines.
// While the products multiply, they fetch the next strip of the other tensors.
//
// Each element is computed as its own step would compute it, so no result changes.
#pragma once

#include "backend/cpu/strips.h"

namespace plait::cpu {

class StripChain final : public Kernel {
 public:
  using Steps = std::span<const Schedule::Step>;

  /// Each step has strips. No other step uses the temporaries for which `is_private` is true.
  /// Null if the steps cannot be taken by strips. The kernel's operands are theirs, in order.
  static std::shared_ptr<StripChain> make(Steps steps, const std::function<bool(int)>& is_private);

  void run(int64_t task, std::byte* const* operands, std::byte* scratch) const override;
  std::string describe() const override;

  /// Whether the buffer needs no memory but the kernel's scratch.
  bool holds(int buffer) const;
  /// A rough gain over the steps one by one, which may be negative.
  double saved_nanoseconds() const { return saved_nanoseconds_; }

 private:
  class Planner;

  struct Stage {
    std::shared_ptr<const Kernel> kernel;
    size_t first_operand = 0;
    int64_t carried_offset = 0;
  };
  /// A tensor of which a task holds only some lines.
  struct Held {
    int buffer = 0;
    int64_t scratch_offset = 0;
    /// The operands that lie in it, and how far in.
    std::vector<std::pair<size_t, int64_t>> operands = {};
  };
  /// Where a held tensor's memory starts in one round, and how much of it is filled already.
  struct Holding {
    int64_t first_byte = 0;
    int64_t filled_bytes = 0;
  };
  /// One strip's trip through the stages.
  struct Round {
    std::vector<Span> lines;
    std::vector<Holding> holdings;
    /// The operands outside the scratch that it touches by lines, and their bytes.
    std::vector<std::pair<size_t, Span>> streams;
  };

  std::vector<Stage> stages_;
  std::vector<Held> held_;
  std::vector<std::vector<Round>> rounds_;  ///< of each task
  size_t operand_count_ = 0;
  int64_t fetching_step_ = 0;
  int64_t stage_scratch_offset_ = 0;
  double saved_nanoseconds_ = 0;
};

}  // namespace plait::cpu

#include "backend/cpu/join_steps.h"

#include "backend/cpu/strip_chain.h"
#include "base/thread_pool.h"

namespace plait::cpu {
namespace {

using Steps = StripChain::Steps;

/// The tasks of several kernels as one count. It is what one wide product would be to attention's
/// three, but it needs no second copy of their weights, and each keeps its own epilogue.
class SiblingKernel final : public Kernel {
 public:
  explicit SiblingKernel(Steps steps) : shares_(available_threads()) {
    size_t operands = 0;
    tasks_ = 0;
    for (const Schedule::Step& step : steps) {
      siblings_.push_back({step.kernel, std::exchange(operands, operands + step.operands.size())});
      tasks_ += step.kernel->tasks();
      scratch_bytes_ = std::max(scratch_bytes_, step.kernel->scratch_bytes());
    }
  }

  /// A thread starts on a run of tasks, in which it finds its usual share of each sibling's.
  void run(int64_t task, std::byte* const* operands, std::byte* scratch) const override {
    for (int64_t share = 0;; ++share) {
      for (const auto& [kernel, first_operand] : siblings_) {
        const int64_t first = kernel->tasks() * share / shares_;
        const int64_t count = kernel->tasks() * (share + 1) / shares_ - first;
        if (task < count) return kernel->run(first + task, operands + first_operand, scratch);
        task -= count;
      }
    }
  }

  std::string describe() const override {
    std::string text;
    for (const Sibling& sibling : siblings_)
      text += (text.empty() ? "" : ", beside ") + sibling.kernel->describe();
    return text;
  }

 private:
  struct Sibling {
    std::shared_ptr<const Kernel> kernel;
    size_t first_operand;
  };

  int64_t shares_;
  std::vector<Sibling> siblings_;
};

bool touches_result(const Schedule::Step& step, const Schedule::Step& writer) {
  for (size_t i = 0; i < writer.operands.size(); ++i) {
    if (writer.kernel->strips()->uses[i].is_written &&
        std::ranges::count(step.operands, writer.operands[i].buffer, &Schedule::Address::buffer) >
            0)
      return true;
  }
  return false;
}

/// How many steps from the first on are siblings. One task alone is not worth waking a thread for.
size_t sibling_count(Steps steps) {
  size_t count = 0;
  for (const Schedule::Step& step : steps) {
    const auto depends = [&](const Schedule::Step& earlier) {
      return touches_result(step, earlier) || touches_result(earlier, step);
    };
    if (step.kernel->strips() == nullptr || step.kernel->tasks() < 2 ||
        step.operands[0].buffer != steps[0].operands[0].buffer ||
        std::ranges::any_of(steps.first(count), depends))
      break;
    ++count;
  }
  return std::max<size_t>(count, 1);
}

bool touches_much(const Strips& strips) {
  constexpr int64_t cached_bytes = 1 << 18;
  return std::ranges::any_of(strips.uses, [&](const Strips::Use& use) {
    return use.extent * strips.lines() > cached_bytes;
  });
}

/// For each step, the best way to go on from it: a chain that starts there, or none.
struct Choice {
  std::shared_ptr<StripChain> chain;
  size_t steps = 1;
  double saved_nanoseconds = 0;  ///< from here to the schedule's end
};

std::vector<Choice> choose_chains(const Schedule& schedule) {
  constexpr size_t most_stages = 8;
  /// Each strip reads them all again.
  constexpr int64_t most_weight_bytes = 5 << 16;
  const Steps steps = schedule.steps;
  std::vector<std::pair<size_t, size_t>> lives(schedule.buffers.size(), {steps.size(), 0});
  for (size_t index = 0; index < steps.size(); ++index) {
    for (const auto [buffer, offset] : steps[index].operands)
      lives[buffer] = {std::min(lives[buffer].first, index), index};
  }

  std::vector<Choice> best(steps.size() + 1);
  for (size_t first = steps.size(); first-- > 0;) {
    best[first].saved_nanoseconds = best[first + 1].saved_nanoseconds;
    int64_t weight_bytes = 0;
    bool has_large_tensor = false;
    for (size_t end = first + 1; end <= std::min(first + most_stages, steps.size()); ++end) {
      const Strips* const strips = steps[end - 1].kernel->strips();
      if (strips == nullptr) break;
      weight_bytes += strips->weight_bytes;
      if (weight_bytes > most_weight_bytes) break;
      has_large_tensor = has_large_tensor || touches_much(*strips);
      // One step alone gains by fetching ahead, unless it has better tasks than strips.
      if (!has_large_tensor || (end == first + 1 && strips->carried_bytes > 0)) continue;
      auto chain = StripChain::make(steps.subspan(first, end - first), [&](int buffer) {
        return schedule.buffers[buffer].kind == Schedule::Buffer::Kind::temporary &&
               lives[buffer].first >= first && lives[buffer].second < end;
      });
      const double saved = chain ? chain->saved_nanoseconds() + best[end].saved_nanoseconds : 0;
      if (saved > best[first].saved_nanoseconds)
        best[first] = {std::move(chain), end - first, saved};
    }
  }
  return best;
}

}  // namespace

std::vector<size_t> join_steps(Schedule& schedule) {
  const std::vector<Choice> choices = choose_chains(schedule);
  std::vector<Schedule::Step> old = std::exchange(schedule.steps, {});
  std::vector<size_t> counts;
  for (size_t first = 0; first < old.size(); first += counts.back()) {
    const std::shared_ptr<StripChain>& chain = choices[first].chain;
    size_t count = chain ? choices[first].steps : sibling_count(Steps(old).subspan(first));
    for (size_t next = 1; next < count && !chain; ++next) {
      if (choices[first + next].chain) count = next;
    }
    counts.push_back(count);
    if (count == 1 && !chain) {
      schedule.steps.push_back(std::move(old[first]));
      continue;
    }
    const Steps parts = Steps(old).subspan(first, count);
    Schedule::Step& step = schedule.steps.emplace_back(chain);
    if (!chain) step.kernel = std::make_shared<SiblingKernel>(parts);
    for (const Schedule::Step& part : parts)
      step.operands.insert(step.operands.end(), part.operands.begin(), part.operands.end());
    for (const auto [buffer, offset] : step.operands) {
      if (chain && chain->holds(buffer)) schedule.buffers[buffer].bytes = 0;
    }
  }
  return counts;
}

}  // namespace plait::cpu

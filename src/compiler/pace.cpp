#include "compiler/pace.h"

#include "base/thread_pool.h"

namespace plait::compiler {

bool Pace::must_stop(Clock::duration margin) {
  if (cancelled != nullptr && cancelled->load(std::memory_order_relaxed)) return true;
  if (deadline == Clock::time_point::max()) return false;
  if (has_worked.load(std::memory_order_relaxed)) return Clock::now() + margin >= deadline;
  has_worked.store(true, std::memory_order_relaxed);
  return false;
}

void TaskProgress::reset() {
  waiting_.clear();
  next_ = 0;
  latest_task_ = Clock::duration::zero();
}

bool TaskProgress::advance(const cpu::Kernel& kernel, std::byte* const* operands, Pace& pace) {
  // After a stop, the threads still look at each waiting task, so not all wait at once.
  const size_t most_waiting = 128 * static_cast<size_t>(available_threads());
  constexpr int64_t done = -1;
  const bool is_timed = pace.deadline != Clock::time_point::max();
  while (next_ < kernel.tasks() || !waiting_.empty()) {
    while (waiting_.size() < most_waiting && next_ < kernel.tasks()) waiting_.push_back(next_++);
    parallel_for(std::ssize(waiting_), [&](int64_t index) {
      if (pace.must_stop(latest_task_.load(std::memory_order_relaxed) / 2)) return;
      const Clock::time_point start = is_timed ? Clock::now() : Clock::time_point();
      kernel.run_one(std::exchange(waiting_[index], done), operands);
      if (is_timed) latest_task_.store(Clock::now() - start, std::memory_order_relaxed);
    });
    std::erase(waiting_, done);
    if (!waiting_.empty()) return false;
  }
  reset();
  return true;
}

}  // namespace plait::compiler

#include "compiler/pace.h"

#include "base/thread_pool.h"

namespace plait::compiler {

bool Pace::must_stop() {
  if (cancelled != nullptr && cancelled->load(std::memory_order_relaxed)) return true;
  if (deadline == Clock::time_point::max()) return false;
  if (has_worked.load(std::memory_order_relaxed)) return Clock::now() >= deadline;
  has_worked.store(true, std::memory_order_relaxed);
  return false;
}

void TaskProgress::reset() {
  waiting_.clear();
  next_ = 0;
}

bool TaskProgress::advance(const cpu::Kernel& kernel, std::byte* const* operands, Pace& pace) {
  // After a stop, the threads still look at each waiting task, so not all wait at once.
  const size_t most_waiting = 128 * static_cast<size_t>(available_threads());
  constexpr int64_t done = -1;
  while (next_ < kernel.tasks() || !waiting_.empty()) {
    while (waiting_.size() < most_waiting && next_ < kernel.tasks()) waiting_.push_back(next_++);
    parallel_for(std::ssize(waiting_), [&](int64_t index) {
      if (!pace.must_stop()) kernel.run_one(std::exchange(waiting_[index], done), operands);
    });
    std::erase(waiting_, done);
    if (!waiting_.empty()) return false;
  }
  reset();
  return true;
}

}  // namespace plait::compiler

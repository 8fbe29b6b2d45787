// Stopping a run between two tasks, and going on from there.
#pragma once

#include <atomic>
#include <chrono>
#include <functional>

#include "backend/cpu/schedule.h"
#include "ir/graph.h"

namespace plait::compiler {

using Clock = std::chrono::steady_clock;

/// One run of one kernel.
struct KernelTime {
  const ir::Graph* graph;
  std::vector<int> positions;  ///< of its nodes, with -1 for a copy to an output
  std::shared_ptr<const cpu::Kernel> kernel;
  int64_t arena_bytes;  ///< of its plan
  Clock::time_point start;
  Clock::time_point end;
};

/// The terms of one stretch of a run.
struct Pace {
  Clock::time_point deadline = Clock::time_point::max();
  const std::atomic<bool>* cancelled = nullptr;
  std::function<void(const KernelTime&)> observer = {};
  /// However short the time, each stretch does something.
  std::atomic<bool> has_worked = false;

  /// Any thread may ask. The work that it asks for must follow a false.
  bool must_stop(Clock::duration margin = {});
};

/// Which of one kernel's tasks are still to do.
class TaskProgress {
 public:
  void reset();
  /// True once all are done, and it is then ready for the next kernel.
  bool advance(const cpu::Kernel& kernel, std::byte* const* operands, Pace& pace);

 private:
  std::vector<int64_t> waiting_;
  std::atomic<Clock::duration> latest_task_ = Clock::duration::zero();
  int64_t next_ = 0;  ///< the first that has not been in `waiting_`
};

}  // namespace plait::compiler

// Running a count of tasks on several threads.
#pragma once

#include <cstdint>

namespace plait {

/// The most threads that `set_threads` accepts.
inline constexpr int max_threads = 256;

namespace detail {
using TaskFunction = void (*)(const void* context, std::int64_t task);
void run_on_pool(std::int64_t count, TaskFunction function, const void* context);
}  // namespace detail

/// Calls `task(i)` for each i below `count`, on this thread and any idle workers, and returns when
/// all are done. If tasks throw, one of their exceptions is thrown here.
template <class Task>
void parallel_for(std::int64_t count, const Task& task) {
  if (count == 1) return task(0);
  const auto call = [](const void* context, std::int64_t index) {
    (*static_cast<const Task*>(context))(index);
  };
  detail::run_on_pool(count, call, &task);
}

/// While it lives, this thread's `parallel_for` calls use at most `threads`; 0 changes nothing.
class ThreadLimit {
 public:
  explicit ThreadLimit(int threads);
  ThreadLimit(const ThreadLimit&) = delete;
  ThreadLimit& operator=(const ThreadLimit&) = delete;
  ~ThreadLimit();

 private:
  int previous_;
};

/// The threads that a `parallel_for` from this thread may use.
int available_threads();

}  // namespace plait

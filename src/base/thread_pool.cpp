// One job runs on the pool at a time. A caller that finds it taken runs its own tasks, and tries
// again between them, so no caller ever waits for another.
//
// Each thread starts on its own share of the tasks and then steals from the ends of the others'.
// Consecutive layers thus give a core the same rows, which are still in its cache. A job is over
// when its tasks are, so a worker that is slow to wake delays nobody.
#include "base/thread_pool.h"

#include <plait/runtime.h>

#include <algorithm>
#include <atomic>
#include <charconv>
#include <chrono>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <thread>

#include "base/fail.h"
#include "base/system.h"

namespace plait {
namespace {

using detail::TaskFunction;
using std::int64_t;
using std::uint64_t;

constexpr auto time_before_sleep = std::chrono::microseconds(500);
constexpr auto time_between_moves = std::chrono::milliseconds(2);
constexpr int spins_between_checks = 64;
constexpr int64_t most_tasks_in_job = int64_t{1} << 31;

/// The tasks from `next` up to `end`, packed in one word so that a claim is one exchange.
class alignas(128) Share {
 public:
  void set(int64_t next, int64_t end) { range_.store(pack(next, end), std::memory_order_release); }

  /// The task that was claimed, or -1.
  int64_t claim(bool from_front) {
    uint64_t range = range_.load(std::memory_order_relaxed);
    while (true) {
      const auto next = static_cast<int64_t>(range >> 32);
      const auto end = static_cast<int64_t>(range & UINT32_MAX);
      if (next >= end) return -1;
      const uint64_t rest = from_front ? pack(next + 1, end) : pack(next, end - 1);
      if (range_.compare_exchange_weak(range, rest, std::memory_order_acquire)) {
        return from_front ? next : end - 1;
      }
    }
  }

 private:
  static uint64_t pack(int64_t next, int64_t end) {
    return static_cast<uint64_t>(next << 32 | end);
  }

  std::atomic<uint64_t> range_ = 0;
};

class Pool {
 public:
  /// Runs the tasks from `first` up to `last`, or returns false if another job has the pool.
  bool try_run(int64_t first, int64_t last, int threads, TaskFunction function,
               const void* context) {
    if (taken_.load(std::memory_order_relaxed) ||
        taken_.exchange(true, std::memory_order_acquire)) {
      return false;
    }
    const int64_t count = last - first;
    const int width = start_workers(static_cast<int>(std::min<int64_t>(threads, count)));
    job_ = {function, context, first};
    callers_core_.store(current_core(), std::memory_order_relaxed);
    unfinished_.store(count, std::memory_order_relaxed);
    for (int i = 0; i < width; ++i) shares_[i].set(count * i / width, count * (i + 1) / width);
    announce(width);

    work(0, width);
    for (int spins = 0; unfinished_.load(std::memory_order_acquire) != 0; ++spins) {
      // A worker that holds a task may have lost its core, and need this one.
      spins < 4096 ? pause_briefly() : std::this_thread::yield();
    }
    const std::exception_ptr error = std::exchange(error_, nullptr);
    if (error) failed_.store(false, std::memory_order_relaxed);
    taken_.store(false, std::memory_order_release);
    if (error) std::rethrow_exception(error);
    return true;
  }

 private:
  struct Job {
    TaskFunction function = nullptr;
    const void* context = nullptr;
    int64_t first = 0;
  };
  struct alignas(128) Sleeper {
    std::atomic<bool> asleep = false;
    std::mutex mutex;
    std::condition_variable wake;
  };

  // An announcement is a job's serial number, with its width in the low bits.
  static constexpr uint64_t width_mask = 0xffff;

  /// Returns how many threads there are, up to `wanted`, counting the caller.
  int start_workers(int wanted) {
    try {
      for (; threads_ < wanted; ++threads_) std::thread(&Pool::serve, this, threads_).detach();
    } catch (const std::exception&) {
      return threads_;  // the system allows no more, and fewer will do
    }
    return wanted;
  }

  void announce(int width) {
    const uint64_t serial = (announcement_.load(std::memory_order_relaxed) | width_mask) + 1;
    announcement_.store(serial | static_cast<uint64_t>(width));
    for (int i = 1; i < width; ++i) {
      Sleeper& sleeper = sleepers_[i];
      if (!sleeper.asleep.load()) continue;
      const std::lock_guard lock(sleeper.mutex);
      sleeper.asleep = false;
      sleeper.wake.notify_one();
    }
  }

  void work(int self, int width) {
    int64_t done = 0;
    for (int offset = 0; offset < width; ++offset) {
      Share& share = shares_[(self + offset) % width];
      // The job cannot end while a claimed task is not counted, so `job_` is this task's.
      for (int64_t task = 0; (task = share.claim(offset == 0)) >= 0; ++done) run_task(task);
    }
    if (done > 0) unfinished_.fetch_sub(done, std::memory_order_release);
  }

  void run_task(int64_t task) {
    if (failed_.load(std::memory_order_relaxed)) return;
    try {
      job_.function(job_.context, job_.first + task);
    } catch (...) {
      if (!failed_.exchange(true)) error_ = std::current_exception();
    }
  }

  [[noreturn]] void serve(int self) {
    std::chrono::steady_clock::time_point next_move;
    for (uint64_t seen = 0;;) {
      seen = await_job(self, seen);
      // While another library's idle threads spin on the other cores, the system wakes a worker on
      // the caller's, and leaves it there.
      const int core = callers_core_.load(std::memory_order_relaxed);
      if (core >= 0 && core == current_core() && std::chrono::steady_clock::now() >= next_move) {
        leave_core(core);
        next_move = std::chrono::steady_clock::now() + time_between_moves;
      }
      work(self, static_cast<int>(seen & width_mask));
    }
  }

  /// Waits for a new job that is wide enough to include this worker.
  uint64_t await_job(int self, uint64_t seen) {
    uint64_t latest = 0;
    const auto wanted = [&] {
      latest = announcement_.load();
      return latest != seen && static_cast<int>(latest & width_mask) > self;
    };
    while (true) {
      const auto deadline = std::chrono::steady_clock::now() + time_before_sleep;
      do {
        for (int spin = 0; spin < spins_between_checks; ++spin) {
          if (wanted()) return latest;
          pause_briefly();
        }
      } while (std::chrono::steady_clock::now() < deadline);
      Sleeper& sleeper = sleepers_[self];
      std::unique_lock lock(sleeper.mutex);
      sleeper.asleep = true;
      if (wanted()) sleeper.asleep = false;
      sleeper.wake.wait(lock, [&] { return !sleeper.asleep; });
    }
  }

  alignas(128) std::atomic<bool> taken_ = false;
  int threads_ = 1;
  alignas(128) std::atomic<uint64_t> announcement_ = 0;
  Job job_;
  std::atomic<int> callers_core_ = -1;
  std::atomic<bool> failed_ = false;
  std::exception_ptr error_;
  alignas(128) std::atomic<int64_t> unfinished_ = 0;
  std::array<Share, max_threads> shares_;
  std::array<Sleeper, max_threads> sleepers_;
};

// The pool is never destroyed, so that it serves code that runs at exit. The child of a fork has
// none of its threads, and starts another.
std::atomic<Pool*> current_pool = nullptr;
[[maybe_unused]] const bool forgets_pool_on_fork =
    (on_fork(nullptr, nullptr, [] { current_pool = nullptr; }), true);

Pool& pool() {
  Pool* existing = current_pool.load(std::memory_order_acquire);
  if (existing != nullptr) return *existing;
  auto fresh = std::make_unique<Pool>();
  return current_pool.compare_exchange_strong(existing, fresh.get()) ? *fresh.release() : *existing;
}

std::atomic<int> chosen_threads = 0;
thread_local int thread_limit = max_threads;

int default_threads() {
  const std::string text = environment_variable("PLAIT_THREADS");
  int count = 0;
  const char* end = std::from_chars(text.data(), text.data() + text.size(), count).ptr;
  if (end != text.data() + text.size() || count < 0 || count > max_threads) {
    fail(ErrorKind::value, "PLAIT_THREADS must be a number from 0 to {}, but is {}", max_threads,
         quote(text));
  }
  return count > 0 ? count : std::min(usable_cores(), max_threads);
}

}  // namespace

void set_threads(int count) {
  if (count < 0 || count > max_threads) {
    fail(ErrorKind::value, "set_threads: expected 0 to {} threads, but got {}", max_threads, count);
  }
  chosen_threads = count;
}

int get_threads() {
  int count = chosen_threads.load(std::memory_order_relaxed);
  if (count == 0) chosen_threads.compare_exchange_strong(count, default_threads());
  return chosen_threads.load(std::memory_order_relaxed);
}

int available_threads() { return std::min(std::max(get_threads(), 1), thread_limit); }

ThreadLimit::ThreadLimit(int threads) : previous_(thread_limit) {
  if (threads > 0) thread_limit = threads;
}

ThreadLimit::~ThreadLimit() { thread_limit = previous_; }

void detail::run_on_pool(int64_t count, TaskFunction function, const void* context) {
  const int threads = available_threads();
  for (int64_t next = 0; next < count;) {
    const int64_t last = std::min(count, next + most_tasks_in_job - 1);
    if (threads > 1 && last - next > 1 && pool().try_run(next, last, threads, function, context)) {
      next = last;
    } else {
      function(context, next++);
    }
  }
}

}  // namespace plait

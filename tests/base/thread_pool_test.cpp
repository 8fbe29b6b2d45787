#include "base/thread_pool.h"

#include <algorithm>
#include <atomic>
#include <thread>

#include "support/checks.h"

namespace plait::testing {
namespace {

class ThreadPool : public ::testing::Test {
  void SetUp() override { set_threads(4); }
  void TearDown() override { set_threads(0); }
};

bool runs_each_task_once(std::int64_t count) {
  std::vector<std::atomic<int>> runs(count);
  parallel_for(count, [&](std::int64_t task) { ++runs[task]; });
  return std::ranges::all_of(runs, [](const std::atomic<int>& times) { return times == 1; });
}

TEST_F(ThreadPool, RunsEachTaskOnce) {
  for (const std::int64_t count : {0, 1, 2, 3, 4, 5, 1000}) {
    EXPECT_TRUE(runs_each_task_once(count)) << count;
  }
}

TEST_F(ThreadPool, TakesManyCallers) {
  std::atomic<int> wrong = 0;
  {
    std::vector<std::jthread> callers(6);
    for (std::jthread& caller : callers) {
      caller = std::jthread([&] {
        for (int job = 0; job < 200; ++job) wrong += runs_each_task_once(job % 37) ? 0 : 1;
      });
    }
  }
  EXPECT_EQ(wrong, 0);
}

TEST_F(ThreadPool, Nests) {
  std::atomic<int> total = 0;
  parallel_for(7, [&](std::int64_t) { parallel_for(9, [&](std::int64_t) { ++total; }); });
  EXPECT_EQ(total, 63);
}

TEST_F(ThreadPool, HandsOnAnErrorAndKeepsWorking) {
  EXPECT_TRUE(fails(ErrorKind::index, "task 63", [] {
    parallel_for(64, [](std::int64_t task) {
      if (task == 63) throw Error(ErrorKind::index, "task 63");
    });
  }));
  EXPECT_TRUE(runs_each_task_once(64));
}

TEST_F(ThreadPool, KeepsToALimit) {
  const ThreadLimit limit(1);
  const std::thread::id caller = std::this_thread::get_id();
  parallel_for(100, [&](std::int64_t) { EXPECT_EQ(std::this_thread::get_id(), caller); });
}

TEST_F(ThreadPool, RefusesANegativeCount) {
  EXPECT_TRUE(fails(ErrorKind::value, "got -1", [] { set_threads(-1); }));
}

}  // namespace
}  // namespace plait::testing

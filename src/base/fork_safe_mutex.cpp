#include "base/fork_safe_mutex.h"

#include <algorithm>
#include <set>
#include <thread>

#include "base/system.h"

namespace plait {
namespace {

struct Registry {
  std::mutex mutex;
  std::set<std::mutex*> members;
};

Registry& registry();

/// Takes all or none, since a thread that holds one may be about to want another.
void lock_all() {
  for (Registry& all = registry();; std::this_thread::yield()) {
    all.mutex.lock();
    const auto busy = std::ranges::find_if_not(all.members, &std::mutex::try_lock);
    if (busy == all.members.end()) return;
    std::for_each(all.members.begin(), busy, [](std::mutex* member) { member->unlock(); });
    all.mutex.unlock();
  }
}

void unlock_all() {
  for (std::mutex* member : registry().members) member->unlock();
  registry().mutex.unlock();
}

Registry& registry() {
  static Registry* const instance = (on_fork(lock_all, unlock_all, unlock_all), new Registry);
  return *instance;
}

}  // namespace

ForkSafeMutex::ForkSafeMutex() {
  const std::lock_guard lock(registry().mutex);
  registry().members.insert(&mutex_);
}

ForkSafeMutex::~ForkSafeMutex() {
  const std::lock_guard lock(registry().mutex);
  registry().members.erase(&mutex_);
}

}  // namespace plait

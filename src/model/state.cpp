#include "model/state.h"

#include "compiler/passes/passes.h"

namespace plait {

const compiler::Executable& Model::State::executable() {
  if (compiled_.load(std::memory_order_acquire)) return *executable_;
  const std::lock_guard lock(shared_.mutex);
  if (!executable_) {
    shared_.chooses_layouts = options.optimize;
    executable_ = std::make_unique<compiler::Executable>(
        options.optimize ? std::make_shared<const ir::Graph>(compiler::optimize(*graph)) : graph,
        shared_);
    compiled_.store(true, std::memory_order_release);
  }
  return *executable_;
}

std::unique_ptr<Runner> Model::State::borrow_runner() {
  const std::lock_guard lock(runners_mutex_);
  if (idle_runners_.empty()) return std::make_unique<Runner>();
  std::unique_ptr<Runner> runner = std::move(idle_runners_.back());
  idle_runners_.pop_back();
  return runner;
}

void Model::State::give_back(std::unique_ptr<Runner> runner) {
  runner->outputs.clear();
  const std::lock_guard lock(runners_mutex_);
  idle_runners_.push_back(std::move(runner));
}

}  // namespace plait

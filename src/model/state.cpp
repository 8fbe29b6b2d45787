#include "model/state.h"

#include "base/fail.h"
#include "base/thread_pool.h"
#include "compiler/passes/passes.h"

namespace plait {

void require_usable(const ModelOptions& options) {
  if (options.threads < 0 || options.threads > max_threads)
    fail(ErrorKind::value, "expected 0 to {} threads, but got {}", max_threads, options.threads);
  if (!options.device.is_cpu()) gpu::driver_of(options.device);
}

const Origin& Model::State::origin() {
  const ThreadLimit limit(options.threads);
  const std::lock_guard lock(shared_.mutex);
  if (executable_ && !is_origin_read_) make_plain(origin_, shared_.packed.own);
  is_origin_read_ = true;
  return origin_;
}

const compiler::Executable& Model::State::executable() {
  if (compiled_.load(std::memory_order_acquire)) return *executable_;
  const std::lock_guard lock(shared_.mutex);
  if (!executable_) {
    shared_.chooses_layouts = options.optimize;
    shared_.target = {options.device, options.precision == Precision::bfloat16};
    executable_ = executable_for(compiler::optimize(origin_.graph, options));
    if (options.device.is_cpu() && !is_origin_read_)
      adopt_weights(origin_, executable_->graph(), shared_.packed.own);
    compiled_.store(true, std::memory_order_release);
  }
  return *executable_;
}

std::unique_ptr<compiler::Executable> Model::State::executable_for(ir::Graph variant) {
  return std::make_unique<compiler::Executable>(
      std::make_shared<const ir::Graph>(std::move(variant)), shared_);
}

std::unique_ptr<RunMemory> Model::State::borrow_memory() {
  const std::lock_guard lock(idle_mutex_);
  if (idle_memory_.empty()) return std::make_unique<RunMemory>();
  std::unique_ptr<RunMemory> memory = std::move(idle_memory_.back());
  idle_memory_.pop_back();
  return memory;
}

void Model::State::give_back(std::unique_ptr<RunMemory> memory) {
  memory->frame.clear();
  const std::lock_guard lock(idle_mutex_);
  idle_memory_.push_back(std::move(memory));
}

}  // namespace plait

// What the copies of one Model share.
#pragma once

#include <plait/model.h>

#include <atomic>
#include <mutex>

#include "compiler/executable.h"

namespace plait {

/// One run's memory. A Model lends them out, so any number of threads can run it at once.
struct RunMemory {
  compiler::Workspace workspace;
  std::vector<const Tensor*> tensors;
  std::vector<const Array*> inputs;
  std::vector<Array> outputs;
};

struct Model::State {
  /// As recorded, with no rewrites: the form that is inlined.
  std::shared_ptr<const ir::Graph> graph;
  std::vector<Spec> inputs;
  std::vector<Spec> outputs;
  ModelOptions options;

  /// Made on first use.
  const compiler::Executable& executable();

  std::unique_ptr<RunMemory> borrow_memory();
  void give_back(std::unique_ptr<RunMemory> memory);

 private:
  std::atomic<bool> compiled_ = false;
  compiler::Executable::Shared shared_;
  std::unique_ptr<compiler::Executable> executable_;
  ForkSafeMutex idle_mutex_;
  std::vector<std::unique_ptr<RunMemory>> idle_memory_;
};

}  // namespace plait

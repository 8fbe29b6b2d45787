// One call of a plain model.
#pragma once

#include <forward_list>

#include "base/thread_pool.h"
#include "model/state.h"

namespace plait {

/// It holds a run's memory, and the model's limit on threads.
class Call {
 public:
  explicit Call(Model::State& model, compiler::Pace* pace = nullptr)
      : model_(model), memory_(model.borrow_memory()), limit_(model.options.threads), pace_(pace) {}
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;
  ~Call() { model_.give_back(std::move(memory_)); }

  /// The inputs, in order, go here.
  std::vector<const Tensor*>& tensors() { return memory_->tensors; }

  /// Inside `compile`, this records the model's ops.
  NamedTensors run();
  void run_into(const NamedTensors& out);

 private:
  Bindings take_inputs();
  void execute(const Bindings& sizes, const compiler::Executable::OutputMaker& make_output);
  Array memory_for(size_t index, const Layout& type);

  Model::State& model_;
  std::unique_ptr<RunMemory> memory_;
  std::forward_list<Tensor> dequantized_;  ///< inputs
  ThreadLimit limit_;
  compiler::Pace* pace_;
};

/// Where the results for these inputs belong. An input on a device that is not the model's is an
/// error.
Device results_device(const Model::State& model, std::span<const Tensor* const> inputs);

/// The model itself, or its form for this feed.
Model plain_model(const Model& model, const NamedTensors& feed);

}  // namespace plait

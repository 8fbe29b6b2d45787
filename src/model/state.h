// What the copies of one Model share.
#pragma once

#include <plait/quantize.h>

#include <atomic>
#include <mutex>

#include "compiler/executable.h"
#include "model/origin.h"

namespace plait {

class Forms;

/// One run's memory. A Model lends them out, so any number of threads can run it at once.
struct RunMemory {
  compiler::Workspace workspace;
  std::vector<const Tensor*> tensors;
  std::vector<const Array*> inputs;
  compiler::Frame frame;
};

/// The options that a model hands on to those made from it: all but where it was cut.
inline ModelOptions lasting(ModelOptions options) {
  options.inputs.clear();
  options.outputs.clear();
  return options;
}
/// An error unless a model can run so.
void require_usable(const ModelOptions& options);

struct Model::State {
  std::vector<Spec> inputs;
  std::vector<Spec> outputs;
  ModelOptions options;
  std::shared_ptr<Forms> forms;
  std::vector<QuantizedLayer> quantized_layers;

  /// These come before any other use.
  void set_graph(ir::Graph graph) { origin_.graph = std::move(graph); }
  void set_import(std::shared_ptr<const onnx::Import> import) {
    origin_.import = std::move(import);
  }
  /// From the first call on, the model keeps plain weights beside the packed ones.
  const Origin& origin();

  /// Made on first use. Only a plan may read the elements of its graph's constants.
  const compiler::Executable& executable();

  /// For a variant of that one's graph. The two share their packed weights.
  std::unique_ptr<compiler::Executable> executable_for(ir::Graph variant);

  std::unique_ptr<RunMemory> borrow_memory();
  void give_back(std::unique_ptr<RunMemory> memory);

 private:
  Origin origin_;
  bool is_origin_read_ = false;
  std::atomic<bool> compiled_ = false;
  compiler::Executable::Shared shared_;
  std::unique_ptr<compiler::Executable> executable_;
  ForkSafeMutex idle_mutex_;
  std::vector<std::unique_ptr<RunMemory>> idle_memory_;
};

}  // namespace plait

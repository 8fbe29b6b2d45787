// Applying a graph's nodes in order, with the values that they name.
#pragma once

#include <filesystem>
#include <unordered_map>

#include "onnx/node.h"

namespace plait::onnx {

/// What all the graphs of one model share.
struct Source {
  int64_t opset = 0;
  const std::filesystem::path* file = nullptr;
};

class Scope {
 public:
  /// A subgraph may read the values of the scopes around it.
  Scope(const Source& source, const Scope* outer) : source_(source), outer_(outer) {}

  /// `inputs` has a tensor for each of `open_inputs(graph)`.
  NamedTensors run(const GraphProto& graph, const std::vector<Tensor>& inputs);

  const Tensor& find(std::string_view name) const;
  const Source& source() const { return source_; }

 private:
  void run_node(const NodeProto& proto);

  const Source& source_;
  const Scope* outer_;
  std::unordered_map<std::string_view, Tensor> values_;
};

/// The inputs that are not also initialisers, which older exporters list as both.
std::vector<const ValueInfoProto*> open_inputs(const GraphProto& graph);

const OpTable& op_table();

}  // namespace plait::onnx

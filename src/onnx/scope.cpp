#include "onnx/scope.h"

#include <unordered_set>

#include "onnx/tensors.h"

namespace plait::onnx {

const OpTable& op_table() {
  static const OpTable* const table = [] {
    auto* all = new OpTable;
    for (const auto add : {add_elementwise_ops, add_shape_ops, add_indexing_ops, add_reduction_ops,
                           add_layer_ops, add_resampling_ops, add_control_ops}) {
      add(*all);
    }
    return all;
  }();
  return *table;
}

std::vector<const ValueInfoProto*> open_inputs(const GraphProto& graph) {
  std::unordered_set<std::string_view> initialized;
  for (const TensorProto& tensor : graph.initializers) initialized.insert(tensor.name);
  std::vector<const ValueInfoProto*> inputs;
  for (const ValueInfoProto& input : graph.inputs) {
    if (!initialized.contains(input.name)) inputs.push_back(&input);
  }
  return inputs;
}

const Tensor& Scope::find(std::string_view name) const {
  for (const Scope* scope = this; scope != nullptr; scope = scope->outer_) {
    if (const auto found = scope->values_.find(name); found != scope->values_.end())
      return found->second;
  }
  fail(ErrorKind::value, "the value {} is read before any node makes it", quote(name));
}

NamedTensors Scope::run(const GraphProto& graph, const std::vector<Tensor>& inputs) {
  if (graph.has_sparse_initializers)
    fail(ErrorKind::unsupported, "sparse initialisers are not supported");
  const std::vector<const ValueInfoProto*> declared = open_inputs(graph);
  if (declared.size() != inputs.size()) {
    fail(ErrorKind::value, "a subgraph has {} inputs, but is given {}", declared.size(),
         inputs.size());
  }
  for (size_t i = 0; i < inputs.size(); ++i) values_[declared[i]->name] = inputs[i];
  for (const TensorProto& tensor : graph.initializers)
    values_[tensor.name] = read_tensor(tensor, source_.file);
  for (const NodeProto& node : graph.nodes) {
    try {
      run_node(node);
    } catch (const Error& error) {
      const std::string_view name =
          node.name.empty() && !node.outputs.empty() ? node.outputs[0] : node.name;
      fail(error.kind(), "{} node {}: {}", node.op_type, quote(name), error.what());
    }
  }
  NamedTensors outputs;
  for (const ValueInfoProto& output : graph.outputs)
    outputs.add(std::string(output.name), find(output.name));
  return outputs;
}

void Scope::run_node(const NodeProto& proto) {
  Node node(proto, *this);
  const Results results = op_table().at(proto.op_type)(node);
  node.require_all_attributes_read();
  node.require_all_inputs_read();
  for (size_t i = 0; i < proto.outputs.size(); ++i) {
    if (!node.wants_output(i)) continue;
    if (i >= results.size()) fail(ErrorKind::unsupported, "its output {} is not supported", i);
    // What was folded is the model's own, so recording need not copy it.
    values_[proto.outputs[i]] =
        results[i].is_recorded() ? results[i] : Tensor(frozen(results[i].array()));
  }
}

}  // namespace plait::onnx

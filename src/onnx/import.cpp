#include "onnx/import.h"

#include <plait/creation.h>

#include <algorithm>

#include "base/fail.h"
#include "shape/symbols.h"

namespace plait::onnx {
namespace {

void require_value(const GraphProto& graph, const std::string& name) {
  const auto makes_it = [&](const NodeProto& node) {
    return std::ranges::count(node.outputs, name) > 0;
  };
  if (name.empty() || (std::ranges::none_of(graph.nodes, makes_it) &&
                       std::ranges::count(graph.inputs, name, &ValueInfoProto::name) == 0 &&
                       std::ranges::count(graph.initializers, name, &TensorProto::name) == 0))
    fail(ErrorKind::value, "the model has no value named {}", quote(name));
}

Edits completed(const GraphProto& graph, Edits edits) {
  for (const std::string& name : edits.outputs) require_value(graph, name);
  for (const Spec& input : edits.inputs) require_value(graph, input.name);
  if (edits.outputs.empty()) {
    for (const ValueInfoProto& output : graph.outputs) edits.outputs.push_back(output.name);
  }
  return edits;
}

std::vector<std::string> given_names(const Edits& edits) {
  std::vector<std::string> names;
  for (const Spec& input : edits.inputs) names.push_back(input.name);
  for (const auto& entry : edits.values) names.push_back(entry.first);
  return names;
}

}  // namespace

std::string item_name(const std::string& sequence, size_t index) {
  return fmt::format("{}[{}]", sequence, index);
}

Import::Import(std::shared_ptr<const Source> source, Edits edits)
    : source_(std::move(source)),
      edits_(completed(source_->proto.graph, std::move(edits))),
      part_(source_->proto.graph, edits_.outputs, given_names(edits_)) {
  if (const std::set<std::string> ops = unsupported_ops(*source_, part_.nodes); !ops.empty())
    fail(ErrorKind::unsupported, "the model uses ops that Plait does not support: {}",
         join(ops, quote));
  list_inputs(!edits_.inputs.empty());
}

void Import::list_inputs(bool is_cut) {
  std::vector<Spec> all = edits_.inputs;
  for (const ValueInfoProto* input : open_inputs(source_->proto.graph)) {
    // Only a cut drops the inputs that nothing reads, so a feed suits any choice of outputs.
    const bool is_listed = std::ranges::count(all, input->name, &Spec::name) > 0;
    if (!is_listed && (!is_cut || part_.reads.contains(input->name)))
      all.push_back(spec_of(*input));
  }
  Bindings sizes;
  for (const auto& [name, size] : edits_.sizes) sizes.bind(name, size);
  for (Spec& input : all) {
    input.shape = sizes(input.shape);
    if (edits_.values.find(input.name) == nullptr) inputs_.push_back(input);
  }
}

NamedTensors Import::record(const Values& inputs, std::span<const Tensor> answers) const {
  Session session{*source_, answers};
  Scope scope(session, source_->proto.opsets);
  for (const auto& [name, value] : edits_.values) scope.define(name, value);
  for (size_t i = 0; i < inputs_.size(); ++i) scope.define(inputs_[i].name, inputs[i]);
  scope.add_initializers(source_->proto.graph);
  for (const NodeProto* node : part_.nodes) scope.run_node(*node);

  NamedTensors outputs;
  for (const std::string& name : edits_.outputs) {
    const Value& value = scope.find(name);
    if (value.tensor.defined()) outputs.add(name, value.tensor);
    if (!value.sequence) continue;
    const auto why = [&] { return "the length of the output " + quote(name); };
    const auto length = session.known(asarray(value.sequence->length()), why).item<size_t>();
    for (size_t i = 0; i < length; ++i)
      outputs.add(item_name(name, i), value.sequence->at(asarray(i)));
  }
  return outputs;
}

}  // namespace plait::onnx

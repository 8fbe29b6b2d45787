#include "onnx/scope.h"

#include <algorithm>

#include "onnx/node.h"
#include "tensor/recording.h"

namespace plait::onnx {
namespace {

constexpr int64_t oldest_opset = 7;
constexpr int64_t newest_opset = 29;
constexpr int deepest_calls = 64;
constexpr int64_t most_nodes_run = 10'000'000;

/// A model that imports only other domains can have no node of this one.
int64_t standard_opset(const Opsets& opsets) {
  const int64_t opset = opsets.contains("") ? opsets.at("") : newest_opset;
  if (opset < oldest_opset || opset > newest_opset) {
    fail(ErrorKind::unsupported, "the model has opset {}, but Plait reads {} to {}", opset,
         oldest_opset, newest_opset);
  }
  return opset;
}

Attribute public_attribute(std::string_view name, const AttributeProto& proto) {
  switch (proto.type) {
    case AttributeProto::real: return double{proto.f};
    case AttributeProto::integer: return proto.i;
    case AttributeProto::text: return proto.s;
    case AttributeProto::reals:
      return std::vector<double>(proto.floats.begin(), proto.floats.end());
    case AttributeProto::integers: return proto.ints;
    case AttributeProto::texts: return proto.strings;
    default: break;
  }
  if (!proto.t)
    fail(ErrorKind::unsupported, "a custom op cannot take its attribute {}", quote(name));
  return proto.t->value;
}

}  // namespace

std::string describe(const NodeProto& node) {
  return fmt::format(
      "{} node {}", node.op,
      quote(node.name.empty() && !node.outputs.empty() ? node.outputs[0] : node.name));
}

Tensor Session::known(const Tensor& x, const std::function<std::string()>& why) {
  if (!x.is_recorded()) return x;
  if (x.size().is(0) && is_static(x.shape())) return zeros(x.shape(), x.dtype());
  const auto before = std::ranges::find(asked, x.recorded(), &Tensor::recorded);
  if (before != asked.end()) return answers[static_cast<size_t>(before - asked.begin())];
  if (nesting > 0) throw NeedsValue();
  if (asked.size() == answers.size()) throw Question{x, why()};
  asked.push_back(x);
  return answers[asked.size() - 1];
}

Scope::Scope(Session& session, const Opsets& opsets, const BoundAttributes* call)
    : Scope(&session, standard_opset(opsets), call, nullptr) {}

Scope Scope::nested() const { return {session_, opset_, call_, this}; }

const Value& Scope::find(std::string_view name) const {
  static const Value absent;
  if (name.empty()) return absent;
  for (const Scope* scope = this; scope != nullptr; scope = scope->outer_) {
    if (const auto found = scope->values_.find(name); found != scope->values_.end())
      return found->second;
  }
  fail(ErrorKind::value, "the value {} is read before any node makes it", quote(name));
}

void Scope::define(std::string_view name, Value value) {
  if (value.tensor.is_recorded()) {
    Recording::current()->label(value.tensor, name);
  } else if (value.tensor.defined() && !value.tensor.is_quantized()) {
    // What was folded is the model's own, so recording need not copy it.
    value.tensor = Tensor(frozen(value.tensor.array()));
  }
  values_.try_emplace(name, std::move(value));
}

void Scope::add_initializers(const GraphProto& graph) {
  for (const TensorProto& tensor : graph.initializers) define(tensor.name, tensor.value);
}

Values Scope::run(const GraphProto& graph, const Values& inputs) {
  const std::vector<const ValueInfoProto*> declared = open_inputs(graph);
  if (declared.size() != inputs.size()) {
    fail(ErrorKind::value, "a subgraph has {} inputs, but is given {}", declared.size(),
         inputs.size());
  }
  for (size_t i = 0; i < inputs.size(); ++i) define(declared[i]->name, inputs[i]);
  add_initializers(graph);
  for (const NodeProto& node : graph.nodes) run_node(node);
  Values outputs;
  for (const ValueInfoProto& output : graph.outputs) outputs.push_back(find(output.name));
  return outputs;
}

BoundAttributes Scope::attributes_of(const NodeProto& proto) const {
  BoundAttributes bound;
  for (const AttributeProto& attribute : proto.attributes) {
    if (attribute.reference.empty() || call_ == nullptr) {
      bound.emplace_back(attribute.name, &attribute);
    } else if (const auto given = std::ranges::find(*call_, attribute.reference,
                                                    &BoundAttributes::value_type::first);
               given != call_->end()) {
      bound.emplace_back(attribute.name, given->second);
    }
  }
  return bound;
}

Values Scope::call_function(const NodeProto& proto, const FunctionProto& function) const {
  if (session_->calls == deepest_calls)
    fail(ErrorKind::unsupported, "functions call each other more than {} deep", deepest_calls);
  BoundAttributes attributes = attributes_of(proto);
  for (const AttributeProto& fallback : function.defaults)
    attributes.emplace_back(fallback.name, &fallback);
  Values inputs;
  for (const std::string& name : proto.inputs) inputs.push_back(find(name));
  if (inputs.size() < function.body.inputs.size()) inputs.resize(function.body.inputs.size());
  const Deeper within(session_->calls);
  return Scope(*session_, function.opsets, &attributes).run(function.body, inputs);
}

Values Scope::call_custom(const NodeProto& proto, const OpFunction& function) const {
  const Node node(proto, *this);
  std::vector<Tensor> inputs;
  while (inputs.size() < proto.inputs.size()) inputs.push_back(node.optional(inputs.size()));
  Attributes attributes;
  for (const auto& [name, attribute] : attributes_of(proto))
    attributes.emplace(name, public_attribute(name, *attribute));
  Values results;
  for (const Tensor& result : function(inputs, attributes)) results.emplace_back(detached(result));
  return results;
}

Values Scope::apply_node(const NodeProto& proto) const {
  const Source& source = session_->source;
  if (const auto custom = source.custom_ops.find(proto.op); custom != source.custom_ops.end())
    return call_custom(proto, custom->second);
  // A model may carry a function for an op that is quicker taken whole.
  const auto built_in = op_table().find(proto.op);
  if (built_in == op_table().end())
    return call_function(proto, source.proto.functions.at(proto.op));
  Node node(proto, *this);
  Values results = built_in->second(node);
  node.require_all_read();
  return results;
}

void Scope::run_node(const NodeProto& proto) {
  try {
    if (++session_->nodes_run > most_nodes_run)
      fail(ErrorKind::unsupported,
           "with its functions and loops expanded, the model has more than {} nodes",
           most_nodes_run);
    Values results = apply_node(proto);
    for (size_t i = 0; i < proto.outputs.size(); ++i) {
      if (proto.outputs[i].empty()) continue;
      if (i >= results.size()) fail(ErrorKind::unsupported, "its output {} is not supported", i);
      define(proto.outputs[i], std::move(results[i]));
    }
  } catch (const Error& error) {
    fail(error.kind(), "{}: {}", describe(proto), error.what());
  }
}

}  // namespace plait::onnx

#include "onnx/source.h"

#include <algorithm>
#include <mutex>
#include <unordered_set>

#include "base/fork_safe_mutex.h"
#include "onnx/node.h"
#include "onnx/tensors.h"

namespace plait {
namespace {

struct OpRegistry {
  ForkSafeMutex mutex;
  std::map<std::string, OpFunction, std::less<>> ops;
};

OpRegistry& op_registry() {
  static auto* const registry = new OpRegistry;
  return *registry;
}

}  // namespace

void register_op(const std::string& domain, const std::string& op_type, OpFunction function) {
  const std::lock_guard lock(op_registry().mutex);
  const std::string name = onnx::full_op_name(domain, op_type);
  if (function) {
    op_registry().ops[name] = std::move(function);
  } else {
    op_registry().ops.erase(name);
  }
}

}  // namespace plait

namespace plait::onnx {
namespace {

/// Exporters write these for a size that they do not know, with no promise that two are equal.
bool is_placeholder(std::string_view name) {
  constexpr std::array<std::string_view, 5> placeholders = {"", "?", "*", "-1", "None"};
  return std::ranges::find(placeholders, name) != placeholders.end();
}

}  // namespace

void for_each_read(const NodeProto& node, const std::function<void(std::string_view)>& visit) {
  for (const std::string& name : node.inputs) {
    if (!name.empty()) visit(name);
  }
  for (const AttributeProto& attribute : node.attributes) {
    if (!attribute.g) continue;
    for (const NodeProto& inner : attribute.g->nodes) for_each_read(inner, visit);
    for (const ValueInfoProto& output : attribute.g->outputs) visit(output.name);
  }
}

Part::Part(const GraphProto& graph, const std::vector<std::string>& outputs,
           const std::vector<std::string>& given)
    : reads(outputs.begin(), outputs.end()) {
  const std::unordered_set<std::string_view> stops(given.begin(), given.end());
  const auto is_wanted = [&](const std::string& name) {
    return reads.contains(name) && !stops.contains(name);
  };
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
    if (std::ranges::none_of(node->outputs, is_wanted)) continue;
    nodes.push_back(&*node);
    for_each_read(*node, [&](std::string_view name) { reads.insert(name); });
  }
  std::ranges::reverse(nodes);
}

void for_each_node(const Source& source, const std::vector<const NodeProto*>& nodes,
                   const std::function<void(const NodeProto&)>& visit) {
  std::set<const GraphProto*> seen;
  std::vector<const NodeProto*> waiting = nodes;
  const auto add = [&](const GraphProto* graph) {
    if (graph == nullptr || !seen.insert(graph).second) return;
    for (const NodeProto& node : graph->nodes) waiting.push_back(&node);
  };
  while (!waiting.empty()) {
    const NodeProto& node = *waiting.back();
    waiting.pop_back();
    visit(node);
    for (const AttributeProto& attribute : node.attributes) add(attribute.g.get());
    const auto called = source.proto.functions.find(node.op);
    if (called != source.proto.functions.end() && !source.custom_ops.contains(node.op))
      add(&called->second.body);
  }
}

std::set<std::string> unsupported_ops(const Source& source,
                                      const std::vector<const NodeProto*>& nodes) {
  std::set<std::string> ops;
  for_each_node(source, nodes, [&](const NodeProto& node) {
    if (!op_table().contains(node.op) && !source.custom_ops.contains(node.op) &&
        !source.proto.functions.contains(node.op))
      ops.insert(node.op);
  });
  return ops;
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

Spec spec_of(const ValueInfoProto& value) {
  if (value.elem_type == 0) {
    fail(ErrorKind::unsupported,
         "{} is not declared as a tensor, a sequence of tensors, or an optional one of those",
         quote(value.name));
  }
  Spec spec{dtype_from_code(value.elem_type), {}, value.name};
  spec.is_sequence = value.is_sequence;
  spec.is_optional = value.is_optional;
  spec.denotation = value.denotation;
  spec.any_shape = !value.shape || value.is_sequence;
  if (spec.any_shape) return spec;
  for (const auto& [size, param, denotation] : *value.shape) {
    const std::string name =
        is_placeholder(param) ? fmt::format("{}.{}", value.name, spec.shape.size()) : param;
    spec.shape.push_back(size >= 0 ? Size(size) : Size(name));
    spec.axis_denotations.push_back(denotation);
  }
  return spec;
}

std::optional<Spec> declared_spec(const GraphProto& graph, const std::string& name) {
  for (const auto* list : {&graph.outputs, &graph.inputs, &graph.value_info}) {
    const auto found = std::ranges::find(*list, name, &ValueInfoProto::name);
    if (found != list->end() && found->elem_type != 0) return spec_of(*found);
  }
  return {};
}

std::shared_ptr<Source> parse_source(std::string_view bytes, int64_t file_size) {
  auto source = std::make_shared<Source>();
  source->proto = parse_model(bytes, file_size);
  const std::lock_guard lock(op_registry().mutex);
  source->custom_ops = op_registry().ops;
  return source;
}

}  // namespace plait::onnx

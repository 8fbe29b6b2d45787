#include "onnx/import.h"

#include <algorithm>
#include <set>

#include "onnx/scope.h"
#include "onnx/tensors.h"

namespace plait::onnx {
namespace {

constexpr int64_t oldest_opset = 7;
constexpr int64_t newest_opset = 29;

void collect_unsupported(const GraphProto& graph, std::set<std::string>& ops) {
  for (const NodeProto& node : graph.nodes) {
    if (!node.domain.empty()) ops.insert(fmt::format("{}.{}", node.domain, node.op_type));
    if (node.domain.empty() && !op_table().contains(node.op_type)) ops.emplace(node.op_type);
    for (const AttributeProto& attribute : node.attributes) {
      if (attribute.g) collect_unsupported(*attribute.g, ops);
    }
  }
}

/// Exporters write these for a size that they do not know, with no promise that two are equal.
bool is_placeholder(std::string_view name) {
  constexpr std::array<std::string_view, 5> placeholders = {"", "?", "*", "-1", "None"};
  return std::ranges::find(placeholders, name) != placeholders.end();
}

Spec input_spec(const ValueInfoProto& input) {
  try {
    if (!input.is_tensor) fail(ErrorKind::unsupported, "only tensors are supported");
    if (!input.shape) fail(ErrorKind::unsupported, "it declares no shape, so its rank is unknown");
    Spec spec{dtype_from_code(input.elem_type), {}, std::string(input.name)};
    for (const auto& [value, param] : *input.shape) {
      const std::string name = is_placeholder(param)
                                   ? fmt::format("{}.{}", input.name, spec.shape.size())
                                   : std::string(param);
      spec.shape.push_back(value >= 0 ? Size(value) : Size(name));
    }
    return spec;
  } catch (const Error& error) {
    fail(error.kind(), "input {}: {}", quote(input.name), error.what());
  }
}

}  // namespace

Imported read_model(std::string_view bytes, const std::filesystem::path* file) {
  const auto model = std::make_shared<const ModelProto>(parse_model(bytes));
  std::set<std::string> unsupported;
  collect_unsupported(model->graph, unsupported);
  if (!unsupported.empty()) {
    fail(ErrorKind::unsupported, "the model uses ops that Plait does not support: {}",
         join(unsupported, quote));
  }
  const Source source{model->opset.value_or(0), file};
  if (source.opset < oldest_opset || source.opset > newest_opset) {
    fail(ErrorKind::unsupported, "the model has opset {}, but Plait reads {} to {}", source.opset,
         oldest_opset, newest_opset);
  }
  Imported imported;
  for (const ValueInfoProto* input : open_inputs(model->graph))
    imported.inputs.push_back(input_spec(*input));
  imported.function = [model, source](const std::vector<Tensor>& inputs) {
    return Scope(source, nullptr).run(model->graph, inputs);
  };
  return imported;
}

}  // namespace plait::onnx

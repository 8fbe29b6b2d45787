#include "onnx/node.h"

#include <algorithm>

#include "onnx/tensors.h"
#include "onnx/wire.h"

namespace plait::onnx {

const OpTable& op_table() {
  static const OpTable* const table = [] {
    auto* all = new OpTable;
    for (const auto add : {add_attention_ops,
                           add_control_ops,
                           add_elementwise_ops,
                           add_indexing_ops,
                           add_integer_product_ops,
                           add_layer_ops,
                           add_loss_ops,
                           add_microsoft_ops,
                           add_normalization_ops,
                           add_quantization_ops,
                           add_microsoft_quantized_ops,
                           add_random_ops,
                           add_recurrent_ops,
                           add_reduction_ops,
                           add_resampling_ops,
                           add_sequence_ops,
                           add_shape_ops,
                           add_signal_ops,
                           add_string_ops,
                           add_vision_ops}) {
      add(*all);
    }
    return all;
  }();
  return *table;
}

Node::Node(const NodeProto& proto, const Scope& scope)
    : proto_(proto),
      scope_(scope),
      attributes_(scope.attributes_of(proto)),
      attributes_read_(attributes_.size(), false) {}

const Value& Node::value(size_t index) const {
  inputs_read_ = std::max(inputs_read_, index + 1);
  return scope_.find(index < input_count() ? std::string_view(proto_.inputs[index]) : "");
}

const Tensor& Node::optional(size_t index) const {
  if (value(index).sequence)
    fail(ErrorKind::type, "its input {} must be a tensor, but is a sequence", index);
  return value(index).tensor;
}

const Tensor& Node::operator[](size_t index) const {
  const Tensor& tensor = optional(index);
  if (!tensor.defined()) fail(ErrorKind::value, "its input {} is missing", index);
  return tensor;
}

const Sequence& Node::sequence(size_t index) const {
  if (!value(index).sequence) fail(ErrorKind::type, "its input {} must be a sequence", index);
  return *value(index).sequence;
}

std::vector<Tensor> Node::inputs() const {
  std::vector<Tensor> all = {(*this)[0]};
  while (all.size() < input_count()) all.push_back((*this)[all.size()]);
  return all;
}

bool Node::has(std::string_view name) const {
  return std::ranges::count(attributes_, name, &BoundAttributes::value_type::first) > 0;
}

const AttributeProto* Node::find(std::string_view name, int type, bool may_be_absent) {
  const auto entry = std::ranges::find(attributes_, name, &BoundAttributes::value_type::first);
  if (entry == attributes_.end()) {
    if (!may_be_absent) fail(ErrorKind::value, "its attribute {} is missing", quote(name));
    return nullptr;
  }
  const AttributeProto* found = entry->second;
  const bool is_hollow =
      (type == AttributeProto::tensor && !found->t) || (type == AttributeProto::graph && !found->g);
  if ((type != 0 && found->type != type) || is_hollow) {
    fail(ErrorKind::value, "its attribute {} has the wrong type", quote(name));
  }
  attributes_read_[entry - attributes_.begin()] = true;
  return found;
}

int64_t Node::integer(std::string_view name, std::optional<int64_t> fallback) {
  const AttributeProto* attribute = find(name, AttributeProto::integer, fallback.has_value());
  return attribute != nullptr ? attribute->i : *fallback;
}

double Node::real(std::string_view name, std::optional<float> fallback) {
  const AttributeProto* attribute = find(name, AttributeProto::real, fallback.has_value());
  return attribute != nullptr ? attribute->f : *fallback;
}

std::string Node::text(std::string_view name, const std::optional<std::string>& fallback) {
  const AttributeProto* attribute = find(name, AttributeProto::text, fallback.has_value());
  return attribute != nullptr ? attribute->s : *fallback;
}

Ints Node::integers(std::string_view name, const std::optional<Ints>& fallback) {
  const AttributeProto* attribute = find(name, AttributeProto::integers, fallback.has_value());
  return attribute != nullptr ? Ints(attribute->ints) : *fallback;
}

std::vector<float> Node::reals(std::string_view name) {
  const AttributeProto* attribute = find(name, AttributeProto::reals, true);
  return attribute != nullptr ? attribute->floats : std::vector<float>();
}

std::vector<std::string> Node::texts(std::string_view name) {
  const AttributeProto* attribute = find(name, AttributeProto::texts, true);
  return attribute != nullptr ? attribute->strings : std::vector<std::string>();
}

DType Node::type(std::string_view name, std::optional<DType> fallback) {
  const int64_t code = fallback ? integer(name, 0) : integer(name);
  return code == 0 && fallback ? *fallback : dtype_from_code(code);
}

Tensor Node::tensor(std::string_view name) {
  return find(name, AttributeProto::tensor, false)->t->value;
}

Subgraph Node::graph(std::string_view name) {
  return {*find(name, AttributeProto::graph, false)->g, scope_};
}

size_t Node::choice(std::string_view name, std::initializer_list<std::string_view> options) {
  const std::string given = text(name, "");
  if (given.empty()) return 0;
  const auto* found = std::ranges::find(options, given);
  if (found == options.end()) {
    fail(ErrorKind::unsupported, "{} {} is not supported, only {}", name, quote(given),
         join(options, quote));
  }
  return static_cast<size_t>(found - options.begin());
}

std::string Node::serialized_attributes() const {
  Message node;
  // Of two names, the later one counts.
  for (const auto& [name, attribute] : attributes_)
    node.add(5, attribute->wire + Message().add(1, name).bytes);
  return node.bytes;
}

Tensor Node::known(const Tensor& x, std::string_view what) const {
  return session().known(x, [&] { return fmt::format("the {} of {}", what, describe(proto_)); });
}

int64_t Node::known(Size size, std::string_view what) const {
  return size.is_number() ? int64_t{size} : known(asarray(size), what).item<int64_t>();
}

Shape Node::sizes(size_t index) const {
  const Tensor& list = (*this)[index];
  return to_sizes(reshape(list, {known(list.size(), "count of sizes")}));
}

std::optional<Shape> Node::sizes(std::string_view name, size_t index, int64_t since) {
  if (opset() < since) return has(name) ? std::optional<Shape>(integers(name)) : std::nullopt;
  return has_input(index) ? std::optional(sizes(index)) : std::nullopt;
}

std::optional<Ints> Node::known(std::string_view name, size_t index, int64_t since) {
  if (opset() < since) return has(name) ? std::optional(integers(name)) : std::nullopt;
  if (!has_input(index)) return {};
  return known((*this)[index], name).to_vector<int64_t>();
}

void Node::require_attributes_read() const {
  for (size_t i = 0; i < attributes_.size(); ++i) {
    if (!attributes_read_[i])
      fail(ErrorKind::unsupported, "its attribute {} is not supported",
           quote(attributes_[i].first));
  }
}

void Node::require_all_read() const {
  require_attributes_read();
  for (size_t i = inputs_read_; i < input_count(); ++i) {
    if (!value(i).is_absent()) fail(ErrorKind::unsupported, "its input {} is not supported", i);
  }
}

}  // namespace plait::onnx

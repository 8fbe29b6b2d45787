#include "onnx/node.h"

#include <algorithm>

#include "onnx/scope.h"
#include "onnx/tensors.h"

namespace plait::onnx {

Node::Node(const NodeProto& proto, const Scope& scope)
    : proto_(proto), scope_(scope), read_(proto.attributes.size(), false) {
  for (const std::string_view name : proto.inputs)
    inputs_.push_back(name.empty() ? Tensor() : scope.find(name));
}

int64_t Node::opset() const { return scope_.source().opset; }

Tensor Node::optional(size_t index) const {
  inputs_read_ = std::max(inputs_read_, index + 1);
  return index < inputs_.size() ? inputs_[index] : Tensor();
}

const Tensor& Node::operator[](size_t index) const {
  if (!optional(index).defined()) fail(ErrorKind::value, "its input {} is missing", index);
  return inputs_[index];
}

const std::vector<Tensor>& Node::inputs() const {
  for (size_t i = 0; i < std::max<size_t>(inputs_.size(), 1); ++i) (*this)[i];
  return inputs_;
}

bool Node::has(std::string_view name) const {
  return std::ranges::find(proto_.attributes, name, &AttributeProto::name) !=
         proto_.attributes.end();
}

const AttributeProto* Node::find(std::string_view name, int type, bool may_be_absent) {
  const auto found = std::ranges::find(proto_.attributes, name, &AttributeProto::name);
  if (found == proto_.attributes.end()) {
    if (!may_be_absent) fail(ErrorKind::value, "its attribute {} is missing", quote(name));
    return nullptr;
  }
  const bool is_hollow =
      (type == AttributeProto::tensor && !found->t) || (type == AttributeProto::graph && !found->g);
  if ((type != 0 && found->type != type) || is_hollow) {
    fail(ErrorKind::value, "its attribute {} has the wrong type", quote(name));
  }
  read_[found - proto_.attributes.begin()] = true;
  return &*found;
}

int64_t Node::integer(std::string_view name, std::optional<int64_t> fallback) {
  const AttributeProto* attribute = find(name, AttributeProto::integer, fallback.has_value());
  return attribute != nullptr ? attribute->i : *fallback;
}

double Node::real(std::string_view name, std::optional<float> fallback) {
  const AttributeProto* attribute = find(name, AttributeProto::real, fallback.has_value());
  return attribute != nullptr ? attribute->f : *fallback;
}

Ints Node::integers(std::string_view name, const std::optional<Ints>& fallback) {
  const AttributeProto* attribute = find(name, AttributeProto::integers, fallback.has_value());
  return attribute != nullptr ? Ints(attribute->ints) : *fallback;
}

std::vector<float> Node::reals(std::string_view name) {
  return find(name, AttributeProto::reals, false)->floats;
}

Tensor Node::tensor(std::string_view name) {
  return read_tensor(*find(name, AttributeProto::tensor, false)->t, scope_.source().file);
}

TensorFunction Node::graph(std::string_view name) {
  return [&graph = *find(name, AttributeProto::graph, false)->g,
          &outer = scope_](const std::vector<Tensor>& inputs) {
    return Scope(outer.source(), &outer).run(graph, inputs);
  };
}

size_t Node::choice(std::string_view name, std::initializer_list<std::string_view> options) {
  const AttributeProto* attribute = find(name, AttributeProto::text, true);
  if (attribute == nullptr || attribute->s.empty()) return 0;
  const auto* found = std::ranges::find(options, attribute->s);
  if (found == options.end()) {
    fail(ErrorKind::unsupported, "{} {} is not supported, only {}", name, quote(attribute->s),
         join(options, quote));
  }
  return static_cast<size_t>(found - options.begin());
}

std::optional<Shape> Node::sizes(std::string_view name, size_t index, int64_t since) {
  if (opset() < since) return has(name) ? std::optional<Shape>(integers(name)) : std::nullopt;
  return optional(index).defined() ? std::optional(to_sizes(inputs_[index])) : std::nullopt;
}

std::optional<Ints> Node::known(std::string_view name, size_t index, int64_t since) {
  if (opset() >= since && optional(index).defined()) {
    // An empty list is known whatever it comes from.
    if (inputs_[index].size().is(0)) return Ints();
    known_input(name, index);
  }
  const std::optional<Shape> numbers = sizes(name, index, since);
  return numbers ? std::optional<Ints>(*numbers) : std::nullopt;
}

const Tensor& Node::known_input(std::string_view name, size_t index) const {
  if ((*this)[index].is_recorded()) {
    fail(ErrorKind::unsupported,
         "its input {} must be a constant, but is computed when the model runs", quote(name));
  }
  return inputs_[index];
}

void Node::require_all_attributes_read() const {
  for (size_t i = 0; i < read_.size(); ++i) {
    if (!read_[i])
      fail(ErrorKind::unsupported, "its attribute {} is not supported",
           quote(proto_.attributes[i].name));
  }
}

void Node::require_all_inputs_read() const {
  for (size_t i = inputs_read_; i < inputs_.size(); ++i) {
    if (inputs_[i].defined()) fail(ErrorKind::unsupported, "its input {} is not supported", i);
  }
}

}  // namespace plait::onnx

// What the importer of one op sees of its node.
#pragma once

#include <plait/control.h>
#include <plait/creation.h>
#include <plait/nn.h>
#include <plait/operators.h>
#include <plait/products.h>

#include <functional>
#include <map>

#include "base/array.h"
#include "base/fail.h"
#include "onnx/scope.h"

namespace plait::onnx {

struct Subgraph {
  Values operator()(const Values& inputs) const { return outer.nested().run(proto, inputs); }

  const GraphProto& proto;
  const Scope& outer;
};

/// It notes which attributes and inputs were read, so that none is silently ignored.
class Node {
 public:
  Node(const NodeProto& proto, const Scope& scope);

  const std::string& op() const { return proto_.op; }
  int64_t opset() const { return scope_.opset(); }
  Session& session() const { return scope_.session(); }
  size_t input_count() const { return proto_.inputs.size(); }
  size_t output_count() const { return proto_.outputs.size(); }
  bool wants_output(size_t index) const {
    return index < output_count() && !proto_.outputs[index].empty();
  }

  /// An input of any kind, which may be absent.
  const Value& value(size_t index) const;
  /// A required input.
  const Tensor& operator[](size_t index) const;
  const Sequence& sequence(size_t index) const;
  /// No tensor if it is absent.
  const Tensor& optional(size_t index) const;
  bool has_input(size_t index) const { return optional(index).defined(); }
  /// One or more, none absent.
  std::vector<Tensor> inputs() const;

  bool has(std::string_view name) const;
  /// With no fallback, the attribute is required.
  int64_t integer(std::string_view name, std::optional<int64_t> fallback = {});
  bool flag(std::string_view name, bool fallback = false) { return integer(name, fallback) != 0; }
  double real(std::string_view name, std::optional<float> fallback = {});
  std::string text(std::string_view name, const std::optional<std::string>& fallback = {});
  Ints integers(std::string_view name, const std::optional<Ints>& fallback = {});
  /// These two are empty if the attribute is absent.
  std::vector<float> reals(std::string_view name);
  std::vector<std::string> texts(std::string_view name);
  /// An element type, which is `fallback` if the attribute is absent or 0.
  DType type(std::string_view name, std::optional<DType> fallback = {});
  Tensor tensor(std::string_view name);
  Subgraph graph(std::string_view name);
  /// The position among `options` of a text attribute. The first is the default.
  size_t choice(std::string_view name, std::initializer_list<std::string_view> options);
  /// For an attribute that cannot change the result.
  void ignore(std::string_view name) { find(name, 0, true); }
  /// All of them, as the fields of a NodeProto.
  std::string serialized_attributes() const;

  /// The elements of a tensor, or the values of sizes, that decide the form of what is recorded.
  /// `what` says what they are.
  Tensor known(const Tensor& x, std::string_view what) const;
  int64_t known(Size size, std::string_view what) const;
  /// The sizes that an input lists. Only their count need be known.
  Shape sizes(size_t index) const;
  /// The one integer that an input holds.
  Size size(size_t index) const { return to_sizes(reshape((*this)[index], {}))[0]; }
  /// A list that is an attribute in older opsets, and the input at `index` from opset `since` on.
  std::optional<Shape> sizes(std::string_view name, size_t index, int64_t since);
  /// The same for a list, such as of axes, that must be known.
  std::optional<Ints> known(std::string_view name, size_t index, int64_t since);

  void require_attributes_read() const;
  void require_all_read() const;

 private:
  const AttributeProto* find(std::string_view name, int type, bool may_be_absent);

  const NodeProto& proto_;
  const Scope& scope_;
  BoundAttributes attributes_;
  std::vector<bool> attributes_read_;
  /// One past the last input that was asked for.
  mutable size_t inputs_read_ = 0;
};

/// What an op gives: one value, or several.
struct Results : Values {
  Results(Tensor tensor) : Values{std::move(tensor)} {}
  Results(Sequence sequence) : Values{std::move(sequence)} {}
  Results(Values values) : Values(std::move(values)) {}
  Results(const std::vector<Tensor>& tensors) : Values(tensors.begin(), tensors.end()) {}
};

/// In float32, if it is narrower.
inline Tensor widened(const Tensor& x) {
  return astype(x, x.dtype() == float64 ? float64 : float32);
}

/// The window of a convolution or a pool over the node's first input.
Window read_window(Node& node, const Ints& size);
/// The same with the size of a weight, unless the node gives one.
Window read_window(Node& node, const Tensor& weight);
/// The same for a pool.
Window pool_window(Node& node);

/// By a NodeProto's `op`.
using OpTable = std::map<std::string_view, std::function<Results(Node&)>>;
const OpTable& op_table();

// One for each file of ops/.
void add_attention_ops(OpTable& table);
void add_control_ops(OpTable& table);
void add_elementwise_ops(OpTable& table);
void add_indexing_ops(OpTable& table);
void add_integer_product_ops(OpTable& table);
void add_layer_ops(OpTable& table);
void add_loss_ops(OpTable& table);
void add_microsoft_ops(OpTable& table);
/// After the standard's.
void add_microsoft_quantized_ops(OpTable& table);
void add_normalization_ops(OpTable& table);
void add_quantization_ops(OpTable& table);
void add_random_ops(OpTable& table);
void add_recurrent_ops(OpTable& table);
void add_reduction_ops(OpTable& table);
void add_resampling_ops(OpTable& table);
void add_sequence_ops(OpTable& table);
void add_shape_ops(OpTable& table);
void add_signal_ops(OpTable& table);
void add_string_ops(OpTable& table);
void add_vision_ops(OpTable& table);

}  // namespace plait::onnx

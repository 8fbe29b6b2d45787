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
#include "onnx/proto.h"

namespace plait::onnx {

class Scope;

/// It notes which attributes and inputs were read, so that none is silently ignored.
class Node {
 public:
  Node(const NodeProto& proto, const Scope& scope);

  int64_t opset() const;
  size_t output_count() const { return proto_.outputs.size(); }
  bool wants_output(size_t index) const {
    return index < output_count() && !proto_.outputs[index].empty();
  }

  /// A required input.
  const Tensor& operator[](size_t index) const;
  /// No tensor if it is absent.
  Tensor optional(size_t index) const;
  /// One or more, none absent.
  const std::vector<Tensor>& inputs() const;

  bool has(std::string_view name) const;
  /// With no fallback, the attribute is required.
  int64_t integer(std::string_view name, std::optional<int64_t> fallback = {});
  bool flag(std::string_view name, bool fallback = false) { return integer(name, fallback) != 0; }
  double real(std::string_view name, std::optional<float> fallback = {});
  Ints integers(std::string_view name, const std::optional<Ints>& fallback = {});
  std::vector<float> reals(std::string_view name);
  Tensor tensor(std::string_view name);
  TensorFunction graph(std::string_view name);
  /// The position among `options` of a text attribute. The first is the default.
  size_t choice(std::string_view name, std::initializer_list<std::string_view> options);
  /// For an attribute that cannot change the result.
  void ignore(std::string_view name) { find(name, 0, true); }

  /// A list that is an attribute in older opsets, and the input at `index` from opset `since` on.
  std::optional<Shape> sizes(std::string_view name, size_t index, int64_t since);
  /// The same for a list, such as of axes, that must be known when the model loads.
  std::optional<Ints> known(std::string_view name, size_t index, int64_t since);
  const Tensor& known_input(std::string_view name, size_t index) const;

  void require_all_attributes_read() const;
  void require_all_inputs_read() const;

 private:
  const AttributeProto* find(std::string_view name, int type, bool may_be_absent);

  const NodeProto& proto_;
  const Scope& scope_;
  std::vector<Tensor> inputs_;
  std::vector<bool> read_;
  /// One past the last input that was asked for.
  mutable size_t inputs_read_ = 0;
};

/// What an op gives: one tensor, or several.
struct Results : std::vector<Tensor> {
  Results(Tensor tensor) : vector{std::move(tensor)} {}
  Results(std::vector<Tensor> tensors) : vector(std::move(tensors)) {}
};

using OpTable = std::map<std::string_view, std::function<Results(Node&)>>;

// One for each file of ops/.
void add_elementwise_ops(OpTable& table);
void add_shape_ops(OpTable& table);
void add_indexing_ops(OpTable& table);
void add_reduction_ops(OpTable& table);
void add_layer_ops(OpTable& table);
void add_resampling_ops(OpTable& table);
void add_control_ops(OpTable& table);

}  // namespace plait::onnx

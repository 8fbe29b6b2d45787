// Applying a graph's nodes in order, with the values that they name.
//
// A graph's form may depend on data: axes may be an input, or two branches may give different
// ranks. The recording then stops with a question. Once a run has the answer, the model is recorded
// again from the start, and gets that far and further.
#pragma once

#include <unordered_map>

#include "onnx/sequence.h"
#include "onnx/source.h"

namespace plait::onnx {

/// Thrown for the first value that is needed and has no answer.
struct Question {
  Tensor value;
  std::string reason;
};
/// Thrown in its place within a recorded branch or loop, which must then not be recorded as one.
struct NeedsValue {};

/// One recording of a model.
struct Session {
  const Source& source;
  std::span<const Tensor> answers;

  /// The elements of `x`, for the reason that `why` gives.
  Tensor known(const Tensor& x, const std::function<std::string()>& why);

  std::vector<Tensor> asked = {};
  int nesting = 0;  ///< of recorded branches and loops
  int calls = 0;    ///< of functions, one within another
  int64_t nodes_run = 0;
};

/// Counts one more level for as long as it lives.
class Deeper {
 public:
  explicit Deeper(int& depth) : depth_(++depth) {}
  Deeper(const Deeper&) = delete;
  Deeper& operator=(const Deeper&) = delete;
  ~Deeper() { --depth_; }

 private:
  int& depth_;
};

/// A node's attributes, with those that refer to a function's own replaced.
using BoundAttributes = std::vector<std::pair<std::string_view, const AttributeProto*>>;

class Scope {
 public:
  /// For a model's graph, or a function's with the attributes of its call.
  Scope(Session& session, const Opsets& opsets, const BoundAttributes* call = nullptr);
  /// For a subgraph, which may read the values of the scopes around it.
  Scope nested() const;

  /// `inputs` has a value for each of `open_inputs(graph)`.
  Values run(const GraphProto& graph, const Values& inputs);
  /// The steps of that. What is defined first stays, so a value can be given from outside.
  void define(std::string_view name, Value value);
  void add_initializers(const GraphProto& graph);
  void run_node(const NodeProto& proto);
  const Value& find(std::string_view name) const;

  Session& session() const { return *session_; }
  int64_t opset() const { return opset_; }
  BoundAttributes attributes_of(const NodeProto& proto) const;

 private:
  Values apply_node(const NodeProto& proto) const;
  Values call_function(const NodeProto& proto, const FunctionProto& function) const;
  Values call_custom(const NodeProto& proto, const OpFunction& function) const;

  Scope(Session* session, int64_t opset, const BoundAttributes* call, const Scope* outer)
      : session_(session), opset_(opset), call_(call), outer_(outer) {}

  Session* session_;
  int64_t opset_;
  const BoundAttributes* call_;
  const Scope* outer_;
  std::unordered_map<std::string_view, Value> values_;
};

/// Such as `Conv node "stem"`.
std::string describe(const NodeProto& node);

}  // namespace plait::onnx

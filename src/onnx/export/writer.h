// Writing ONNX nodes as arithmetic.
#pragma once

#include <plait/model.h>

#include <map>

#include "base/array.h"
#include "onnx/wire.h"

namespace plait::onnx::writing {

class Writer;

/// A value of the graph that is being written. A complex one is real, with a last axis of two.
struct Term {
  Writer* writer = nullptr;
  std::string name = {};
  DType dtype = float32;
  /// If it is a constant of one element.
  std::optional<double> number = {};

  /// A constant of this one's type.
  Term like(const Scalar& value) const;
};
using Terms = std::vector<Term>;

/// A node's attributes.
struct With : Message {
  With& integer(std::string_view name, int64_t value);
  With& integers(std::string_view name, const Ints& values);
  With& real(std::string_view name, double value);
  With& text(std::string_view name, std::string_view value);
  With& graph(std::string_view name, const Message& value);
};

class Writer {
 public:
  /// No name that it makes is one of `taken`.
  explicit Writer(std::span<const std::string> taken);

  Term fresh(DType dtype);
  void add_node(std::string_view op, const Terms& inputs, const Terms& outputs,
                const Message& with = {});
  Term node(std::string_view op, const Terms& inputs, DType dtype, const Message& with = {});
  Term constant(const Tensor& x);

  /// Says that a symbol is the size of one axis of `x`, or with no axis that it is `x`, an
  /// int64[1].
  void bind(Size symbol, const Term& x, std::optional<size_t> axis);
  /// As an int64 vector.
  Term sizes(const Shape& shape);
  Term scalar(Size size);

  /// The nodes that are added from now on go to a graph of their own, until `leave` gives them.
  void enter() { graphs_.emplace_back(); }
  Message leave(const Terms& inputs, const Terms& outputs);
  void require_opset(int64_t version) { opset_ = std::max(opset_, version); }

  /// Ends the main graph, whose inputs and outputs have these names.
  void save(const std::vector<Spec>& inputs, const std::vector<Spec>& outputs,
            const std::filesystem::path& path);

 private:
  struct Graph {
    Message nodes;
    std::map<std::uint64_t, Term> sizes;
    std::map<std::uint64_t, std::pair<Term, size_t>> axes;
  };
  struct Initializer {
    std::string name;
    Tensor value;
  };

  Term size(Size size);
  Term computed_size(Size size);

  std::string prefix_ = "plait:";
  int64_t names_made_ = 0;
  int64_t opset_ = 21;
  std::vector<Graph> graphs_ = {Graph()};
  std::vector<Initializer> initializers_;
  std::map<std::string, Term> constants_;
};

/// A node whose result has the type of its first input.
inline Term call(std::string_view op, const Terms& inputs, const Message& with = {}) {
  return inputs[0].writer->node(op, inputs, inputs[0].dtype, with);
}
/// One whose result is bool.
inline Term test(std::string_view op, const Terms& inputs) {
  return inputs[0].writer->node(op, inputs, bool_);
}

/// ONNX's own Cast, which does not saturate.
Term plain_cast(const Term& x, DType dtype);
Term reshaped(const Term& x, const Shape& shape);
Term expanded(const Term& x, const Shape& shape);
Term permuted(const Term& x, const Ints& order);
Term gathered(const Term& x, const Term& indices, size_t axis);
Term joined(const Terms& parts, int64_t axis);
/// The int64 positions along an axis that has `trailing` more after it.
Term positions(Writer& writer, Size size, size_t trailing = 0);
/// With a constant before and after each axis.
Term padded(const Term& x, const Shape& before, const Shape& after, const Term& value);

inline Term choose(const Term& condition, const Term& a, const Term& b) {
  return a.writer->node("Where", {condition, a, b}, a.dtype);
}
inline Term operator!(const Term& x) { return test("Not", {x}); }
inline Term is_nan(const Term& x) { return test("IsNaN", {x}); }

#define PLAIT_TERM_OPERATOR(symbol, make, op)                                            \
  inline Term operator symbol(const Term& a, const Term& b) { return make(op, {a, b}); } \
  inline Term operator symbol(const Term& a, double b) { return a symbol a.like(b); }    \
  inline Term operator symbol(double a, const Term& b) { return b.like(a) symbol b; }
PLAIT_TERM_OPERATOR(+, call, "Add")
PLAIT_TERM_OPERATOR(-, call, "Sub")
PLAIT_TERM_OPERATOR(*, call, "Mul")
PLAIT_TERM_OPERATOR(/, call, "Div")
PLAIT_TERM_OPERATOR(<, test, "Less")
PLAIT_TERM_OPERATOR(&, test, "And")
PLAIT_TERM_OPERATOR(|, test, "Or")
PLAIT_TERM_OPERATOR(^, test, "Xor")
#undef PLAIT_TERM_OPERATOR
inline Term equals(const Term& a, const Term& b) { return test("Equal", {a, b}); }
inline Term equals(const Term& a, double b) { return equals(a, a.like(b)); }

}  // namespace plait::onnx::writing

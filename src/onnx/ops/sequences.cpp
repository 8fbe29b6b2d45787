// Sequences and optionals.
#include "onnx/node.h"

namespace plait::onnx {
namespace {

Sequence split_to_sequence(Node& node) {
  const Tensor& x = node[0];
  const size_t axis = detail::normalize_axis("split", node.integer("axis", 0), x.ndim());
  const Size size = x.shape()[axis];
  const bool keepdims = node.flag("keepdims", true);
  if (!node.has_input(1)) {
    const Sequence parts = Sequence::cut(x, ones({size}, int64), axis);
    return keepdims ? parts : parts.squeezed(axis);
  }
  if (node[1].ndim() > 0) return Sequence::cut(x, astype(node[1], int64), axis);
  const Size each = node.size(1);
  detail::require_at_least(each, 1, {"split", "parts of a size above zero"});
  const Size count = (size + each - 1) / larger(each, 1);
  return Sequence::cut(x, minimum(size - arange(count) * each, each), axis);
}

Results optional_element(Node& node) {
  if (node.value(0).is_absent()) fail(ErrorKind::value, "the optional has nothing in it");
  return Values{node.value(0)};
}

}  // namespace

void add_sequence_ops(OpTable& table) {
  table["SequenceEmpty"] = [](Node& node) { return Sequence(node.type("dtype", float32), {}); };
  table["SequenceConstruct"] = [](Node& node) { return Sequence(node[0].dtype(), node.inputs()); };
  table["SequenceLength"] = [](Node& node) { return asarray(node.sequence(0).length()); };
  table["SequenceAt"] = [](Node& node) { return node.sequence(0).at(node[1]); };
  table["SequenceInsert"] = [](Node& node) {
    return node.sequence(0).spliced(node.optional(2), 0, node[1]);
  };
  table["SequenceErase"] = [](Node& node) {
    return node.sequence(0).spliced(node.optional(1), 1, {});
  };
  table["SplitToSequence"] = split_to_sequence;
  table["ConcatFromSequence"] = [](Node& node) {
    return node.sequence(0).joined(node.integer("axis"), node.flag("new_axis"));
  };
  table["Identity"] = [](Node& node) { return Values{node.value(0)}; };
  table["Optional"] = [](Node& node) {
    node.ignore("type");
    return Values{node.value(0)};
  };
  table["OptionalHasElement"] = [](Node& node) { return asarray(!node.value(0).is_absent()); };
  table["OptionalGetElement"] = optional_element;
}

}  // namespace plait::onnx

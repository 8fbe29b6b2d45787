// A recorded function: values, and the nodes that compute them, in order.
#pragma once

#include <string>
#include <vector>

#include "ir/op.h"
#include "shape/guards.h"

namespace plait::ir {

using ValueId = int;

struct Value {
  TensorType type;
  /// Has storage, which is frozen, only for a constant.
  Array constant = {};
  /// What the model's file calls it, if anything.
  std::string label = {};

  bool is_constant() const { return static_cast<bool>(constant.storage); }
};

struct Node {
  Op op;
  std::vector<ValueId> inputs;
  std::vector<ValueId> outputs;

  /// Empties the node but leaves its place, so that a pass can keep using positions.
  void erase() { *this = {}; }
  bool is_erased() const { return inputs.empty() && outputs.empty(); }
};

struct Graph {
  std::vector<Value> values;
  std::vector<Node> nodes;
  /// A nested graph's inputs include all that it reads from the graphs around it.
  std::vector<ValueId> inputs;
  std::vector<ValueId> outputs;
  std::vector<Guard> guards;

  ValueId add_value(TensorType type);
  /// The array must be frozen.
  ValueId add_constant(Array array);
  const Shape& shape(ValueId id) const { return values[id].type.shape; }
  void drop_erased_nodes() {
    std::erase_if(nodes, [](const Node& node) { return node.is_erased(); });
  }
};

/// The named sizes that get their values when this node runs.
Shape bound_symbols(const Node& node);

/// Whether it picks a branch, loops, reads sizes or makes text. Such nodes cut a graph into stages.
bool is_control(const Node& node);

/// For each stage, the guards whose sizes are first all known there.
std::vector<std::vector<const Guard*>> guards_by_stage(const Graph& graph);

/// The part of a Cond's inputs that goes to one of its branches.
template <class T>
std::span<T> branch_inputs(const Cond& cond, std::span<T> inputs, bool truth) {
  const size_t first_count = cond.branches[0]->inputs.size();
  return truth ? inputs.subspan(1, first_count) : inputs.subspan(1 + first_count);
}

/// Who writes and who reads each value, by the nodes' positions.
struct Uses {
  static constexpr int none = -1;

  explicit Uses(const Graph& graph);

  /// The one node that reads the value, however often; `none` if there are more, or it is an
  /// output.
  int only_reader(ValueId id) const;

  /// Puts `replacement` in place of the node at `position`, and keeps the lists true.
  void replace(Graph& graph, int position, Node replacement);

  std::vector<int> writer;
  /// In order. The graph's outputs are read at the position past the last node.
  std::vector<std::vector<int>> readers;
  int end = 0;
};

}  // namespace plait::ir

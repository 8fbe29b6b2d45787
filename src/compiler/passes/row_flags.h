// The small nodes that say, on each run, which rows of a value are read.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>

#include "ir/graph.h"

namespace plait::compiler {

/// The elements of a value that can reach an output.
struct RowNeed {
  /// The value's axes along which that varies, none of size 1. With none, all elements can.
  Ints axes = {};
  /// Each has a flag for each position along those axes. An element is needed if any is set.
  std::set<size_t> sources = {};

  bool is_all() const { return axes.empty(); }
};

/// These axes, without those of size 1.
Ints real_axes(const Shape& shape, const Ints& axes);

/// Makes flags only from values that no product leads to, so that they can be computed first. It
/// makes a source's nodes only once something asks for its flags.
class RowFlags {
 public:
  explicit RowFlags(ir::Graph& graph);

  /// For the input of a slice.
  RowNeed of_slice(const ir::Narrow& slice, const Shape& shape);
  /// The keys to which the mask lets any query attend, along the axes of the scores.
  RowNeed of_keys(ir::ValueId mask, const Shape& scores);
  /// For the inputs of a Tile node that reach its results only through a mask, by the axes of its
  /// domain.
  std::map<int, RowNeed> of_masked_inputs(int position);

  /// A bool vector.
  ir::ValueId flags(const std::set<size_t>& sources);
  /// Puts the new nodes, and what they read, at the start of the graph.
  void finish();

 private:
  size_t add_source(std::function<ir::ValueId()> make);
  ir::ValueId add_node(ir::Op op, std::vector<ir::ValueId> inputs);
  ir::ValueId flattened(ir::ValueId value);
  std::optional<ir::Node> mask_node(const ir::Node& node, int instruction) const;

  ir::Graph& graph_;
  ir::Uses uses_;
  std::vector<bool> is_early_;
  std::vector<std::function<ir::ValueId()>> makers_;
  std::map<std::set<size_t>, ir::ValueId> made_;
  std::map<ir::ValueId, std::pair<Shape, size_t>> key_sources_;  ///< with their domains
  std::vector<ir::Node> nodes_;
};

}  // namespace plait::compiler

// Assembling one Tile node from the programs of several.
#pragma once

#include <functional>
#include <optional>

#include "ir/builder.h"
#include "ir/graph.h"

namespace plait::compiler {

class TileMerger {
 public:
  /// What stands for a load or a gather of the node that is being added; nothing to keep it.
  using Substitute = std::function<std::optional<ir::Expr>(const ir::Instruction&)>;

  /// Copies a Tile node's program, and returns its results. Each input that it keeps is read
  /// through its own maps and then through `more_maps`.
  std::vector<ir::Expr> add(const ir::Node& node, const Substitute& substitute = {},
                            const std::vector<ir::AxisMap>& more_maps = {});

  /// Makes `value` the next input, read through these maps, unless it is one already.
  int add_input(ir::ValueId value, bool gathered = false, std::vector<ir::AxisMap> maps = {});
  void add_output(ir::ValueId value, ir::Expr result, bool reduced);

  ir::ValueId input(int index) const { return inputs_[index]; }
  ir::Builder& builder() { return builder_; }
  ir::Node finish(const Shape& domain, ir::AxisMask reduced) const;

 private:
  ir::Builder builder_;
  std::string name_;
  std::vector<ir::ValueId> inputs_;
  std::vector<bool> plain_;  ///< neither gathered nor mapped, and so fit to share
  std::vector<ir::AxisMap> maps_;
  std::vector<ir::ValueId> outputs_;
  std::vector<ir::Builder::Result> results_;
};

/// Longer programs outgrow the first-level cache, and gain little more.
bool is_short_enough(const ir::Tile& a, const ir::Tile& b);

/// Whether every result depends only on the inputs' elements at its own index.
bool is_pointwise(const ir::Tile& tile);

std::vector<ir::AxisMap> maps_of(const ir::Tile& tile, int input);

}  // namespace plait::compiler

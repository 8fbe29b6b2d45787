// Running a tile program that reduces, over values that fall into groups: a ragged tensor's rows,
// or the entries of a sparse one that share a result. So each reduction and normalisation, written
// once for dense tensors, serves these too.
#pragma once

#include "ir/program.h"
#include "tensor/apply.h"

namespace plait::structured {

struct Groups {
  Tensor of_values;  ///< the group of each, along their first axis
  Tensor stored;     ///< how many values each group has
  Tensor absent;     ///< how many zeros it has besides, if it can have any
  Tensor size;       ///< how many elements a reduction folds in all
  /// Further axes of the values that a reduction folds.
  Ints inner_axes = {};
};

/// A term of the program. The first axis of either tensor may be 1, for all alike.
struct Term {
  Tensor by_value;  ///< none, for a term that is the same all through a group
  Tensor by_group;  ///< that, or else what the elements that are not stored have
};

/// The program's one output. It must have no gather and no position.
Term evaluate(const ir::Program& program, std::span<const Term> inputs, const Groups& groups);

/// Whether the op is a program of one output, whose elements do not depend on where they lie.
bool ignores_positions(const ir::Tile& tile);

}  // namespace plait::structured

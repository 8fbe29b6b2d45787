// Finding the parts of a tile program that one fused kernel can do.
#pragma once

#include <optional>

#include "ir/program.h"
#include "kernels/fusions.h"

namespace plait::cpu {

/// What a translation knows of an instruction before it reaches it.
struct Usage {
  int reads = 0;
  bool is_steady = false;  ///< the same all along a tile's row
};

/// The instruction for each of a pattern's operands.
using Binding = std::array<int, kernels::most_operands>;

/// The operands, if the instruction `root` computes the pattern and nothing else needs what lies
/// within it.
std::optional<Binding> match_pattern(const kernels::Pattern& pattern, const ir::Program& program,
                                     std::span<const Usage> usage, int root);

}  // namespace plait::cpu

// Kernels that do several opcodes at once, with what lies between them in registers.
#pragma once

#include <span>

#include "kernels/blocks.h"

namespace plait::kernels {

/// A tree of opcodes over the operands of a kernel.
struct Pattern {
  struct Node {
    int operand = -1;  ///< of a leaf
    Opcode opcode = Opcode::add;
    int size = 1;  ///< the nodes of its subtree, itself among them
  };

  /// Where a node has its `side`-th child.
  constexpr int child(int node, int side) const {
    for (++node; side > 0; --side) node += nodes[node].size;
    return node;
  }

  /// Each is followed by its children's subtrees.
  std::array<Node, 24> nodes = {};
  int operands = 0;
  /// A bit for each operand that must be the same all along a row.
  unsigned steady = 0;
};

struct Fusion {
  const Pattern* pattern;
  BlockKernel kernel;
};

/// For operands of this type. Where several fit, the first is the best.
std::span<const Fusion> elementwise_fusions(DType dtype);
/// Kernels that sum a pattern pairwise, along each row or down each column. An operand that is not
/// steady has adjacent columns.
std::span<const Fusion> sum_fusions(DType dtype, bool fold_columns);

/// For two operands that each take every other element, as the parts of complex numbers do. Null
/// for all but the cheapest opcodes on float32, which a copy of each would slow the most.
BlockKernel every_other_kernel(Opcode opcode, DType dtype);

}  // namespace plait::kernels

// The order of each result's axes in memory.
//
// Shapes never change: a convolution's result is still [batch, channels, height, width], with the
// strides of channels last. Views are free, so a copy happens only where no strides will do.
#pragma once

#include "backend/cpu/lower.h"
#include "ir/graph.h"

namespace plait::compiler {

bool has_window(const ir::Op& op);

/// The axes as they lie in memory, the slowest first. Those of size 1 come before the others.
Ints memory_order(const Layout& layout);

/// The axes of one of a node's outputs, the slowest first.
Ints choose_order(const ir::Graph& graph, const ir::Uses& uses, const ir::Node& node,
                  ir::ValueId output, const Shape& shape, cpu::Regions inputs);

/// For the result of a reshape that must copy. It can be viewed in the input's shape.
Layout choose_reshaped_layout(const ir::Graph& graph, const ir::Uses& uses, ir::ValueId output,
                              const Shape& shape, const Layout& input);

}  // namespace plait::compiler

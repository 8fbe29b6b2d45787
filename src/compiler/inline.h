// Calling a graph from inside a recording.
#pragma once

#include <plait/tensor.h>

#include "ir/graph.h"

namespace plait::compiler {

/// Applies the graph's nodes again, to these inputs. `sizes` says what its named sizes stand for.
/// Whatever that makes known is folded on the way.
std::vector<Tensor> inline_graph(const ir::Graph& graph, std::span<const Tensor> inputs,
                                 Bindings sizes);

}  // namespace plait::compiler

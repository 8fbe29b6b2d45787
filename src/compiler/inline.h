// Calling a graph from inside a recording.
#pragma once

#include <plait/tensor.h>

#include "ir/graph.h"

namespace plait::compiler {

/// Sees each node that is not control flow, in nested graphs too, with its sizes bound in `op`. It
/// gives what stands for the node's one result; or no tensor, and may then have changed the inputs.
using Rewrite = std::function<Tensor(const ir::Graph& graph, const ir::Node& node, const ir::Op& op,
                                     std::vector<Tensor>& inputs)>;

/// Applies the graph's nodes again, to these inputs. `sizes` says what its named sizes stand for.
/// Whatever that makes known is folded on the way.
std::vector<Tensor> inline_graph(const ir::Graph& graph, std::span<const Tensor> inputs,
                                 Bindings sizes, const Rewrite& rewrite = {});

}  // namespace plait::compiler

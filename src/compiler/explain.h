// A plan as text.
#pragma once

#include <plait/model.h>

#include "compiler/plan.h"

namespace plait::compiler {

/// One line for each node. `plan`, if not null, covers the graph's first stage.
std::string explain(const ir::Graph& graph, const std::vector<Spec>& inputs,
                    const std::vector<Spec>& outputs, const Plan* plan, Device device);

}  // namespace plait::compiler

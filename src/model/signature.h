// Checking what a caller passes against what a model declares.
#pragma once

#include <plait/model.h>

#include "shape/symbols.h"

namespace plait {

/// Replaces `ordered` by the tensors in the order of the specs. `role` is "input" or "output".
void order_by_name(const char* role, const std::vector<Spec>& specs, const NamedTensors& given,
                   std::vector<const Tensor*>& ordered);

/// Checks each input's type and shape, and returns the values of the named sizes.
Bindings bind_inputs(const std::vector<Spec>& specs, std::span<const Tensor* const> inputs);

}  // namespace plait

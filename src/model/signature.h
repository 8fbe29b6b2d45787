// Checking what a caller passes against what a model declares.
#pragma once

#include <plait/model.h>

#include "shape/symbols.h"

namespace plait {

/// Replaces `ordered` by the tensors in the order of the specs. `role` is "input" or "output".
void order_by_name(const char* role, const std::vector<Spec>& specs, const NamedTensors& given,
                   std::vector<const Tensor*>& ordered);

/// A name that no spec has is an error.
size_t position_of(const char* role, const std::vector<Spec>& specs, std::string_view name);

Shape named_sizes(const std::vector<Spec>& specs);
void require_sizes_of(const std::vector<Spec>& specs, const Model::NamedSizes& values);

/// Checks one input, and adds to `sizes` the values that it gives.
void bind_input(const Spec& spec, const Tensor& input, Bindings& sizes);
/// Checks each input's type and shape, and returns the values of the named sizes.
Bindings bind_inputs(const std::vector<Spec>& specs, std::span<const Tensor* const> inputs);

}  // namespace plait

#pragma once

#include <functional>

#include "tensor/apply.h"

namespace plait {

/// Takes the trip's number and the carried tensors. Gives whether to go on, the new carried
/// tensors, and any to stack.
using LoopBody = std::function<std::vector<Tensor>(std::vector<Tensor>)>;

/// The last carried tensors, and then the stacked ones. It is recorded if anything is being
/// recorded.
std::vector<Tensor> loop(const char* op, const Tensor& starts, Size trips,
                         std::span<const Tensor> carried, const LoopBody& body);

}  // namespace plait

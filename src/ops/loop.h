#pragma once

#include <functional>

#include "tensor/apply.h"

namespace plait {

/// Takes the trip's number and the carried tensors. Gives whether to go on, the new carried
/// tensors, and any to stack.
using LoopBody = std::function<std::vector<Tensor>(std::vector<Tensor>)>;

enum class Carried : std::uint8_t { keep_shapes, may_change_sizes };

/// The last carried tensors, and then the stacked ones. It is recorded if anything is being
/// recorded, and must be if sizes may change or a loop that stacks may stop early. Recording may
/// call `body` several times.
std::vector<Tensor> loop(const char* op, const Tensor& starts, Size trips,
                         std::span<const Tensor> carried, const LoopBody& body,
                         Carried rule = Carried::keep_shapes);

}  // namespace plait

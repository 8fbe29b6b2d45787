// Small integer tensors whose elements are sizes. Ops on them are worked out while recording, so an
// exporter's chain of Shape, Gather, Concat and Reshape leaves no nodes behind.
#pragma once

#include <optional>

#include "tensor/apply.h"

namespace plait {

/// The elements in row-major order, if `x` is a small tensor of sizes or of plain integers.
std::optional<Shape> known_elements(const Tensor& x);

/// The elements of the op's one result, if its inputs' are known and sizes can express it.
std::optional<Shape> fold_sizes(const ir::Op& op, Inputs inputs, const ir::TensorType& result);

/// A tensor with these elements: a plain one if they are numbers, else a recorded one.
Tensor size_tensor(const ir::TensorType& type, const Shape& elements);

}  // namespace plait

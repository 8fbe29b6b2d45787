// Ops that change a tensor's shape or type. Those marked "view" share their input's memory.
#pragma once

#include <plait/arguments.h>
#include <plait/sampling.h>

#include <vector>

namespace plait {

/// The elements in another type, or `x` itself if it has that type. From float to integer the
/// cast saturates, and NaN gives 0.
Tensor astype(const Tensor& x, DType dtype);
/// A writable, row-major copy.
Tensor copy(const Tensor& x);
/// `x` itself if it is row-major, else a copy.
Tensor ascontiguousarray(const Tensor& x);

/// A view where the strides allow, else a copy. One size may be -1.
Tensor reshape(const Tensor& x, const Shape& shape);
/// Merges the axes from `start` to `end`, both included.
Tensor flatten(const Tensor& x, std::int64_t start = 0, std::int64_t end = -1);
/// A view with new axes of size 1, at these positions of the result.
Tensor expand_dims(const Tensor& x, const Axes& axis = 0);
/// A view without these axes of size 1; by default, without any.
Tensor squeeze(const Tensor& x, const Axes& axis = {});
/// A view with the axes in this order.
Tensor permute_dims(const Tensor& x, const Ints& axes);
/// A view with two axes exchanged.
Tensor swapaxes(const Tensor& x, std::int64_t axis1, std::int64_t axis2);
/// A view with the last two axes exchanged.
Tensor matrix_transpose(const Tensor& x);
/// A read-only view that repeats `x`.
Tensor broadcast_to(const Tensor& x, const Shape& shape);
/// A view with these axes reversed.
Tensor flip(const Tensor& x, const Axes& axis = {});

Tensor concat(const std::vector<Tensor>& tensors, std::int64_t axis = 0);
/// Joins tensors of one shape along a new axis.
Tensor stack(const std::vector<Tensor>& tensors, std::int64_t axis = 0);
/// Views of consecutive parts with these lengths.
std::vector<Tensor> split_sizes(const Tensor& x, const Shape& lengths, std::int64_t axis = 0);
/// `x` laid side by side this many times along each of its last axes.
Tensor tile(const Tensor& x, const Shape& repetitions);

/// How much to add before and after one axis. A negative amount cuts.
struct PadWidth {
  Size before;
  Size after;
};

/// NumPy's `pad`, with one PadWidth for each axis.
Tensor pad(const Tensor& x, const std::vector<PadWidth>& pad_width,
           PadMode mode = PadMode::constant, const Operand& constant_values = 0);

}  // namespace plait

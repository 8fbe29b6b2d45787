// Ops that change a tensor's shape or type. A view shares its input's memory.
#pragma once

#include <plait/arguments.h>
#include <plait/sampling.h>

#include <vector>

namespace plait {

// Types and copies

/// The elements in another type; in C++, `x` itself if it has that type. From float to integer the
/// cast saturates, and NaN gives 0. Strings are parsed and written as Python's numbers are.
Tensor astype(const Tensor& x, DType dtype);
/// A read-only view of the same bits as another type of the same width.
Tensor bitcast(const Tensor& x, DType dtype);
/// A writable copy.
Tensor copy(const Tensor& x, Order order = Order::C);
/// `x` itself if it is row-major, else a copy.
Tensor ascontiguousarray(const Tensor& x);
/// A view whose axes have these labels, which must differ. An empty one, or None, is no label.
/// Views, copies, elementwise ops and reductions keep them.
Tensor with_labels(const Tensor& x, const std::vector<std::string>& labels);
/// A view of the real parts.
Tensor real(const Tensor& x);
/// A view of the imaginary parts; for real numbers, zeros.
Tensor imag(const Tensor& x);

// Shapes

/// A view where the strides allow, else a copy. One size may be -1.
Tensor reshape(const Tensor& x, const Shape& shape);
/// The elements as a contiguous vector: a view if `x` is contiguous.
Tensor ravel(const Tensor& x);
/// Merges the axes from `start` to `end`, both included.
Tensor flatten(const Tensor& x, std::int64_t start = 0, std::int64_t end = -1);
/// A view with new axes of size 1, at these positions of the result.
Tensor expand_dims(const Tensor& x, const Axes& axis = 0);
/// A view without these axes of size 1; by default, without any.
Tensor squeeze(const Tensor& x, const Axes& axis = {});
/// A view with at least one axis.
Tensor atleast_1d(const Tensor& x);
/// A view with at least two axes: a vector becomes a row.
Tensor atleast_2d(const Tensor& x);
/// A view with at least three axes: [n] becomes [1, n, 1], and [m, n] becomes [m, n, 1].
Tensor atleast_3d(const Tensor& x);
/// A new tensor of this shape with the elements in row-major order, cut short or followed by zeros.
Tensor resize(const Tensor& x, const Shape& shape);

// Views in another order

/// A view with the axes in this order.
Tensor permute_dims(const Tensor& x, const Ints& axes);
/// A view with two axes exchanged.
Tensor swapaxes(const Tensor& x, std::int64_t axis1, std::int64_t axis2);
/// A view with some axes in new places, and the others in their old order.
Tensor moveaxis(const Tensor& x, const Axes& source, const Axes& destination);
/// A view with the last two axes exchanged.
Tensor matrix_transpose(const Tensor& x);
/// A view with these axes reversed.
Tensor flip(const Tensor& x, const Axes& axis = {});
/// A view with axis 1 reversed.
Tensor fliplr(const Tensor& x);
/// A view with axis 0 reversed.
Tensor flipud(const Tensor& x);

// Views that may repeat elements, and are then read-only

/// A read-only view that repeats `x`.
Tensor broadcast_to(const Tensor& x, const Shape& shape);
/// Views of the tensors, all with the shape to which they broadcast.
std::vector<Tensor> broadcast_arrays(const std::vector<Tensor>& arrays);
/// The shape to which these broadcast.
Shape broadcast_shapes(const std::vector<Shape>& shapes);
/// A view of the windows of `size` elements, `step` apart, along an axis. They run along a new last
/// axis.
Tensor unfold(const Tensor& x, std::int64_t axis, Size size, std::int64_t step);
/// A view of the `offset`-th diagonal of the last two axes.
Tensor diagonal(const Tensor& x, std::int64_t offset = 0);
/// Any view of `x`'s storage that stays inside it, in elements. It starts where `x` does unless
/// `storage_offset` is given. A recorded tensor's storage is its own elements in row-major order.
Tensor as_strided(const Tensor& x, const Shape& shape, const Ints& strides,
                  std::optional<std::int64_t> storage_offset = {});

// Joining and splitting

/// Joins tensors along an axis; with none, their flattened elements.
Tensor concat(const std::vector<Tensor>& arrays, std::optional<std::int64_t> axis = 0);
/// Joins tensors of one shape along a new axis.
Tensor stack(const std::vector<Tensor>& arrays, std::int64_t axis = 0);
/// A view of each position along an axis.
std::vector<Tensor> unstack(const Tensor& x, std::int64_t axis = 0);
/// Views of this many equal parts, or of the parts between these cut points.
std::vector<Tensor> split(const Tensor& x, const Sizes& indices_or_sections, std::int64_t axis = 0);
/// Views of consecutive parts: of one size, but for a shorter last one, or of these lengths.
std::vector<Tensor> split_sizes(const Tensor& x, const Sizes& lengths, std::int64_t axis = 0);

// Repeating, rolling and padding

/// `x` laid side by side this many times along each of its last axes.
Tensor tile(const Tensor& x, const Shape& repetitions);
/// Each position along an axis, as often as one count or its own says. No axis means the flattened
/// `x`.
Tensor repeat(const Tensor& x, const Operand& repeats, std::optional<std::int64_t> axis = {});
/// Moves the elements along these axes, around the end. No axis means in row-major order.
Tensor roll(const Tensor& x, const Sizes& shift, const Axes& axis = {});

/// How much to add before and after one axis. A negative amount cuts.
struct PadWidth {
  Size before;
  Size after;
};

/// NumPy's `pad`, with widths for each axis.
Tensor pad(const Tensor& x, const std::vector<PadWidth>& pad_width,
           PadMode mode = PadMode::constant, const Operand& constant_values = 0);

}  // namespace plait

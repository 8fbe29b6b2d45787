#include <plait/manipulation.h>

#include <algorithm>

#include "base/fail.h"
#include "ops/compose.h"
#include "shape/symbols.h"

namespace plait {

using detail::has_axis;
using detail::normalize_axis;

Tensor astype(const Tensor& x, DType dtype) {
  if (x.dtype() == dtype) return x;
  return apply(ir::Tile{ir::cast_program(x.dtype(), dtype), x.shape()}, {&x});
}

Tensor copy(const Tensor& x) {
  return apply(ir::Tile{ir::copy_program(x.dtype()), x.shape()}, {&x});
}

Tensor ascontiguousarray(const Tensor& x) {
  return x.is_recorded() || x.is_contiguous() ? x : copy(x);
}

Tensor reshape(const Tensor& x, const Shape& shape) {
  const ir::Reshape view{detail::reshaped(x.shape(), shape)};
  return same(view.shape, x.shape()) ? x : apply_view(view, x);
}

Tensor flatten(const Tensor& x, int64_t start, int64_t end) {
  if (x.ndim() == 0) return reshape(x, {1});
  const size_t first = normalize_axis("flatten", start, x.ndim());
  const size_t last = normalize_axis("flatten", end, x.ndim());
  detail::require(first <= last, {"flatten", "a start that is not after the end"});
  Shape shape = x.shape().part(0, first);
  shape.push_back(element_count(x.shape().part(first, last + 1)));
  shape.append(x.shape().part(last + 1, x.ndim()));
  return reshape(x, shape);
}

Tensor expand_dims(const Tensor& x, const Axes& axis) {
  const size_t rank = x.ndim() + axis.listed().size();
  const ir::AxisMask added = detail::axis_mask("expand_dims", axis.listed(), rank);
  Shape shape = x.shape();
  for (size_t i = 0; i < rank; ++i) {
    if (has_axis(added, i)) shape.insert(i, 1);
  }
  return apply_view(ir::Reshape{shape}, x);
}

Tensor squeeze(const Tensor& x, const Axes& axis) {
  const ir::AxisMask named = axis.mask("squeeze", x.ndim());
  Shape shape;
  for (size_t i = 0; i < x.ndim(); ++i) {
    const Size size = x.shape()[i];
    if (has_axis(named, i) && (!axis.is_all() || size.is(1))) {
      detail::require_equal(size, 1,
                            {"squeeze", "a size of 1 on each axis that it removes", &x.shape()});
      continue;
    }
    if (axis.is_all() && !size.is_number()) {
      // The result's rank is fixed now, so the size must not turn out to be 1.
      detail::require_at_least(
          larger(size - 1, 1 - size), 1,
          {"squeeze", "explicit axes where a named size may be 1", &x.shape()});
    }
    shape.push_back(size);
  }
  return apply_view(ir::Reshape{shape}, x);
}

Tensor permute_dims(const Tensor& x, const Ints& axes) {
  if (axes.size() != x.ndim()) {
    fail(ErrorKind::value, "permute_dims: expected one entry for each axis of {}, but got {}",
         x.shape(), axes);
  }
  detail::axis_mask("permute_dims", axes, x.ndim());
  ir::Permute view{axes};
  for (int64_t& axis : view.order) axis += axis < 0 ? std::ssize(axes) : 0;
  return std::ranges::is_sorted(view.order) ? x : apply_view(view, x);
}

Tensor swapaxes(const Tensor& x, int64_t axis1, int64_t axis2) {
  Ints order = row_major_order(x.ndim());
  std::swap(order[normalize_axis("swapaxes", axis1, x.ndim())],
            order[normalize_axis("swapaxes", axis2, x.ndim())]);
  return permute_dims(x, order);
}

Tensor matrix_transpose(const Tensor& x) {
  require_rank("matrix_transpose", "x", x, 2);
  return swapaxes(x, -1, -2);
}

Tensor broadcast_to(const Tensor& x, const Shape& shape) {
  detail::require_valid("broadcast_to", shape);
  if (is_static(shape)) byte_count(x.dtype(), shape);
  detail::require_broadcasts_to(
      x.shape(), shape,
      {"broadcast_to", "a shape that the tensor broadcasts to", &x.shape(), &shape});
  return x.is_recorded() && same(x.shape(), shape) ? x : apply_view(ir::Broadcast{shape}, x);
}

Tensor flip(const Tensor& x, const Axes& axis) {
  const ir::AxisMask flipped = axis.mask("flip", x.ndim());
  Tensor result = x;
  for (size_t i = 0; i < x.ndim(); ++i) {
    if (has_axis(flipped, i))
      result = apply_view(ir::Narrow{i, {x.shape()[i] - 1, x.shape()[i], -1}}, result);
  }
  return result;
}

Tensor concat(const std::vector<Tensor>& tensors, int64_t axis) {
  detail::require(!tensors.empty(), {"concat", "at least one tensor"});
  DType dtype = tensors[0].dtype();
  for (const Tensor& tensor : tensors) dtype = result_type(dtype, tensor.dtype());
  std::vector<Tensor> parts;
  parts.reserve(tensors.size());
  for (const Tensor& tensor : tensors) parts.push_back(as_tensor("concat", tensor, dtype));
  return apply(ir::Concat{normalize_axis("concat", axis, parts[0].ndim())}, pointers_to(parts));
}

Tensor stack(const std::vector<Tensor>& tensors, int64_t axis) {
  std::vector<Tensor> parts;
  for (const Tensor& tensor : tensors) {
    detail::require_equal(tensors[0].shape(), tensor.shape(),
                          {"stack", "tensors of one shape", &tensors[0].shape(), &tensor.shape()});
    parts.push_back(expand_dims(tensor, axis));
  }
  return concat(parts, axis);
}

std::vector<Tensor> split_sizes(const Tensor& x, const Shape& lengths, int64_t axis) {
  const Size size = x.shape()[normalize_axis("split_sizes", axis, x.ndim())];
  Size total = 0;
  for (const Size length : lengths) total += length;
  detail::require_equal(total, size,
                        {"split_sizes", "lengths that add up to the axis", &lengths, &x.shape()});
  std::vector<Tensor> parts;
  Size first = 0;
  for (const Size length : lengths)
    parts.push_back(narrow(x, axis, std::exchange(first, first + length), length));
  return parts;
}

Tensor tile(const Tensor& x, const Shape& repetitions) {
  detail::require_valid("tile", repetitions);
  const size_t rank = std::max(x.ndim(), repetitions.size());
  const auto from_back = [&](const Shape& shape, size_t axis) {
    return axis + shape.size() < rank ? Size(1) : shape[axis + shape.size() - rank];
  };
  // Each repeated axis gets a new one before it, along which the tensor is broadcast.
  Shape source;
  Shape spread;
  Shape result;
  for (size_t axis = 0; axis < rank; ++axis) {
    const Size size = from_back(x.shape(), axis);
    const Size count = from_back(repetitions, axis);
    source.append(count.is(1) ? Shape{size} : Shape{1, size});
    spread.append(count.is(1) ? Shape{size} : Shape{count, size});
    result.push_back(count * size);
  }
  return reshape(copy(broadcast_to(reshape(x, source), spread)), result);
}

}  // namespace plait

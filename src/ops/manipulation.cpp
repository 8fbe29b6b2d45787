// Casts, copies and views.
#include <plait/creation.h>
#include <plait/manipulation.h>

#include <algorithm>

#include "base/fail.h"
#include "base/text.h"
#include "ops/compose.h"
#include "tensor/extras.h"
#include "tensor/recording.h"

namespace plait {

using detail::has_axis;
using detail::normalize_axis;

Tensor astype(const Tensor& x, DType dtype) {
  if (x.dtype() == dtype) return x;
  if (dtype == string && is_storage(x.dtype())) return astype(astype(x, float32), string);
  if (dtype == string) {
    const ir::Host format{{{{string, x.shape()}}, {}},
                          [](std::span<const Array* const> inputs) {
                            return std::vector{format_numbers(*inputs[0])};
                          },
                          "Cast",
                          {}};
    return apply_host(format, std::array{x})[0];
  }
  require_castable("astype", x.dtype(), dtype);
  return apply_tile(ir::cast_program(x.dtype(), dtype), x.shape(), std::array{&x});
}

Tensor bitcast(const Tensor& x, DType dtype) {
  if (itemsize(x.dtype()) != itemsize(dtype) || x.dtype() == string || dtype == string) {
    fail(ErrorKind::type, "bitcast: expected two types of number of one width, but got {} and {}",
         x.dtype(), dtype);
  }
  return apply_view(ir::Reinterpret{dtype}, x);
}

Tensor copy(const Tensor& x, Order order) {
  if (order == Order::F) {
    const Ints reversed = column_major_order(x.ndim());
    return permute_dims(copy(permute_dims(x, reversed)), reversed);
  }
  return apply_tile(ir::copy_program(x.dtype()), x.shape(), std::array{&x});
}

Tensor ascontiguousarray(const Tensor& x) {
  if (x.is_recorded() && Recording::current() != nullptr)
    return Recording::current()->perhaps_copied(x);
  return is_contiguous(x.elements("ascontiguousarray")) ? x : copy(x);
}

Tensor real(const Tensor& x) {
  require_kind("real", x.dtype(), arithmetic);
  return is_complex(x.dtype()) ? apply_view(ir::Parts(), x)(ellipsis, 0) : x;
}

Tensor imag(const Tensor& x) {
  require_kind("imag", x.dtype(), arithmetic);
  return is_complex(x.dtype()) ? apply_view(ir::Parts(), x)(ellipsis, 1) : zeros_like(x);
}

Tensor ravel(const Tensor& x) { return flatten(ascontiguousarray(x)); }

Tensor reshape(const Tensor& x, const Shape& shape) {
  const ir::Reshape view{detail::reshaped(x.shape(), shape)};
  return same(view.shape, x.shape()) ? x : apply_view(view, x);
}

Tensor flatten(const Tensor& x, int64_t start, int64_t end) {
  if (x.ndim() == 0) return flatten(reshape(x, {1}), start, end);
  const size_t first = normalize_axis("flatten", start, x.ndim());
  const size_t last = normalize_axis("flatten", end, x.ndim());
  return reshape(x, detail::flattened_shape(x.shape(), first, last));
}

Tensor expand_dims(const Tensor& x, const Axes& axis) {
  const size_t rank = x.ndim() + axis.listed().size();
  const ir::AxisMask added = detail::axis_mask("expand_dims", axis.listed(), rank);
  const Shape shape = detail::expanded(x.shape(), added, 1);
  if (!x.has_labels()) return apply_view(ir::Reshape{shape}, x);
  AxisLabels labels = x.labels();
  for (size_t i = 0; i < rank; ++i) {
    if (has_axis(added, i)) labels.emplace(labels.begin() + static_cast<std::ptrdiff_t>(i));
  }
  return labelled(apply_view(ir::Reshape{shape}, x), labels);
}

Tensor squeeze(const Tensor& x, const Axes& axis) {
  ir::AxisMask removed = axis.mask("squeeze", x.ndim());
  AxisLabels labels;
  for (size_t i = 0; i < x.ndim(); ++i) {
    const Size size = x.shape()[i];
    if (axis.is_all() && !size.is(1)) removed &= ~detail::axis_bit(i);
    if (axis.is_all() && !size.is_number()) {
      // The result's rank is fixed now, so the size must not turn out to be 1.
      detail::require_at_least(
          larger(size - 1, 1 - size), 1,
          {"squeeze", "explicit axes where a named size may be 1", &x.shape()});
    }
    if (x.has_labels() && !has_axis(removed, i)) labels.emplace_back(label_text(x, i));
  }
  const Shape shape = detail::squeezed_shape(x.shape(), removed);
  if (!x.has_labels()) return apply_view(ir::Reshape{shape}, x);
  return labelled(apply_view(ir::Reshape{shape}, x), labels);
}

Tensor permute_dims(const Tensor& x, const Ints& axes) {
  const ir::Permute view{detail::checked_order(x.shape(), axes)};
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

Tensor fliplr(const Tensor& x) { return flip(x, 1); }
Tensor flipud(const Tensor& x) { return flip(x, 0); }

Tensor moveaxis(const Tensor& x, const Axes& source, const Axes& destination) {
  const Ints from = source.listed();
  const Ints to = destination.listed();
  detail::require(from.size() == to.size(), {"moveaxis", "as many destinations as sources"});
  const ir::AxisMask moved = detail::axis_mask("moveaxis", from, x.ndim());
  const ir::AxisMask taken = detail::axis_mask("moveaxis", to, x.ndim());
  Ints order(x.ndim(), 0);
  for (size_t i = 0; i < from.size(); ++i)
    order[normalize_axis("moveaxis", to[i], x.ndim())] = from[i];
  for (size_t place = 0, next = 0; place < x.ndim(); ++place) {
    if (has_axis(taken, place)) continue;
    while (has_axis(moved, next)) ++next;
    order[place] = static_cast<int64_t>(next++);
  }
  return permute_dims(x, order);
}

Tensor atleast_1d(const Tensor& x) { return x.ndim() >= 1 ? x : expand_dims(x, 0); }
Tensor atleast_2d(const Tensor& x) { return x.ndim() >= 2 ? x : expand_dims(atleast_1d(x), 0); }
Tensor atleast_3d(const Tensor& x) { return x.ndim() >= 3 ? x : expand_dims(atleast_2d(x), -1); }

Shape broadcast_shapes(const std::vector<Shape>& shapes) {
  Shape all;
  for (const Shape& shape : shapes) {
    detail::require_valid("broadcast_shapes", shape);
    all = detail::broadcast_shape("broadcast_shapes", all, shape);
  }
  return all;
}

std::vector<Tensor> broadcast_arrays(const std::vector<Tensor>& arrays) {
  Shape all;
  for (const Tensor& x : arrays) all = detail::broadcast_shape("broadcast_arrays", all, x.shape());
  std::vector<Tensor> views;
  for (const Tensor& x : arrays) views.push_back(same(x.shape(), all) ? x : broadcast_to(x, all));
  return views;
}

Tensor unfold(const Tensor& x, int64_t axis, Size size, int64_t step) {
  const size_t own = normalize_axis("unfold", axis, x.ndim());
  const Shape window = {size};
  detail::require(step > 0, {"unfold", "a step above zero"});
  detail::require_at_least(smaller(size, x.shape()[own] - size), 0,
                           {"unfold", "a size within the axis", &window, &x.shape()});
  ir::Restride view{x.shape(), {{x.ndim(), own, 1}}, !provably_at_least(step, size)};
  for (size_t i = 0; i < x.ndim(); ++i) view.steps.push_back({i, i, i == own ? step : 1});
  view.shape[own] = (x.shape()[own] - size) / step + 1;
  view.shape.push_back(size);
  detail::require_valid("unfold", view.shape);
  return apply_view(view, x);
}

Tensor diagonal(const Tensor& x, int64_t offset) {
  require_rank("diagonal", "x", x, 2);
  offset = std::clamp(offset, -INT64_MAX / 2, INT64_MAX / 2);
  const Tensor corner =
      x(ellipsis, slice(std::max<int64_t>(-offset, 0)), slice(std::max<int64_t>(offset, 0)));
  const size_t last = x.ndim() - 2;
  ir::Restride view{x.shape().part(0, last), {}};
  view.shape.push_back(smaller(corner.shape(-2), corner.shape(-1)));
  for (size_t i = 0; i < x.ndim(); ++i) view.steps.push_back({std::min(i, last), i, 1});
  return apply_view(view, corner);
}

Tensor as_strided(const Tensor& x, const Shape& shape, const Ints& strides,
                  std::optional<int64_t> storage_offset) {
  detail::require_valid("as_strided", shape);
  const Shape steps = strides;
  detail::require(strides.size() == shape.size(),
                  {"as_strided", "one stride for each axis", &shape, &steps});
  if (x.is_recorded() && !x.recorded()->is_dense && !x.recorded()->is_input) {
    fail(ErrorKind::unsupported, "as_strided: a recorded view has no storage yet; copy it first");
  }
  const Tensor storage = x.is_recorded() ? flatten(x) : x.storage();
  const Size first = storage_offset.value_or(x.is_recorded() ? 0 : x.storage_offset());
  ir::Restride view{shape, {}, !is_static(shape)};
  Size low = first;
  Size high = first;
  Ints backwards;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    view.steps.push_back({axis, 0, std::abs(strides[axis])});
    if (strides[axis] < 0) backwards.push_back(static_cast<int64_t>(axis));
    (strides[axis] < 0 ? low : high) += larger(shape[axis] - 1, 0) * strides[axis];
  }
  const Size filled = smaller(element_count(shape), 1);
  detail::require_at_least(
      filled * smaller(low, storage.size() - 1 - high), 0,
      {"as_strided", "a shape and strides that stay inside the storage", &shape, &steps});
  if (is_static(shape)) {
    byte_count(x.dtype(), shape);
    view.repeats = may_repeat({x.dtype(), shape, strides});
  }
  const ir::Narrow reach{0, {filled * low, filled * (high + 1 - low)}};
  return flip(apply_view(view, apply_view(reach, storage)), backwards);
}

}  // namespace plait

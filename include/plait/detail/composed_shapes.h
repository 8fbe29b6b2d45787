// The shape rules of the ops that are composed of primitives. Their checks at run time and
// `Typed` share them.
#pragma once

#include <plait/detail/shape_rules.h>

namespace plait::detail {

/// With the axes from `first` to `last` as one.
constexpr Shape flattened_shape(const Shape& shape, std::size_t first, std::size_t last,
                                Caller op = "flatten") {
  if (!require(first <= last, {op, "a start that is not after the end"})) return shape;
  Shape result = shape.part(0, first);
  result.push_back(element_count(shape.part(first, last + 1)));
  result.append(shape.part(last + 1, shape.size()));
  return result;
}

/// As rows, which are the axes before `axis`, and columns.
constexpr Shape matrix_shape(const Shape& shape, std::size_t axis) {
  return {element_count(shape.part(0, axis)), element_count(shape.part(axis, shape.size()))};
}

/// With `filler` at each of these positions of the result.
template <class Values>
constexpr Values expanded(Values values, AxisMask added, typename Values::value_type filler) {
  for (std::size_t i = 0; added >> i != 0; ++i) {
    if (has_axis(added, i)) values.insert(i, filler);
  }
  return values;
}

constexpr Shape squeezed_shape(const Shape& shape, AxisMask removed, Caller op = "squeeze") {
  for (std::size_t i = 0; i < shape.size(); ++i) {
    if (has_axis(removed, i))
      require_equal(shape[i], 1, {op, "a size of 1 on each axis that it removes", &shape});
  }
  return reduced_shape(shape, removed, false);
}

/// The order with no negative axis.
constexpr Ints checked_order(const Shape& shape, Ints order, Caller op = "permute_dims") {
  if (order.size() != shape.size()) {
    const Shape given = order;
    require(false, {op, "one entry for each axis", &shape, &given});
  }
  axis_mask(op, order, shape.size());
  for (std::int64_t& axis : order) axis += axis < 0 ? static_cast<std::int64_t>(shape.size()) : 0;
  return order;
}

constexpr void require_stackable(const Shape& a, const Shape& b, Caller op = "stack") {
  require_equal(a, b, {op, "tensors of one shape", &a, &b});
}

/// The shorter of the two is made up with leading ones.
constexpr Shape tiled_shape(const Shape& shape, const Shape& repetitions, Caller op = "tile") {
  require_valid(op, repetitions);
  const bool has_more = repetitions.size() > shape.size();
  Shape result = has_more ? repetitions : shape;
  const Shape& other = has_more ? shape : repetitions;
  for (std::size_t i = 0; i < other.size(); ++i)
    result[result.size() - other.size() + i] *= other[i];
  return result;
}

/// `widths` has a `before` and an `after` for each axis.
template <class Widths>
constexpr Shape padded_shape(Shape shape, const Widths& widths, Caller op = "pad") {
  for (std::size_t i = 0; i < shape.size(); ++i)
    shape[i] = widths[i].before + shape[i] + widths[i].after;
  require_valid(op, shape);
  return shape;
}

/// With `indices` in place of one axis.
template <class Values>
constexpr Values taken(const Values& values, const Values& indices, std::size_t axis) {
  Values result = values.part(0, axis);
  result.append(indices);
  result.append(values.part(axis + 1, values.size()));
  return result;
}

/// For two shapes of one rank. The result has the index's.
constexpr void require_gathers(const Shape& shape, const Shape& index, std::size_t axis,
                               Caller op = "gather") {
  for (std::size_t i = 0; i < shape.size(); ++i) {
    if (i != axis)
      require_at_least(shape[i], index[i],
                       {op, "an index no longer than x on the other axes", &index, &shape});
  }
}

/// For a slice that must not be clamped.
constexpr void require_within(const Slice& slice, const Shape& shape, std::size_t axis,
                              Caller op = "slice") {
  const Shape ends = {slice.start.value_or(0), slice.stop.value_or(shape[axis])};
  const Why why{op, "a start and a stop within the axis", &shape, &ends};
  const auto require_inside = [&](std::int64_t position, std::int64_t width) {
    require_at_least(shape[axis], position < 0 ? -position : position + width, why);
  };
  if (slice.start) require_inside(*slice.start, slice.step < 0 ? 1 : 0);
  if (slice.stop) require_inside(*slice.stop, 0);
}

constexpr void require_per_channel(Caller op, const Shape& input, const Shape& vector) {
  require_equal(vector, {input[1]},
                {op, "parameters with one entry for each channel", &input, &vector});
}

constexpr void require_ends_with(Caller op, const Shape& input, const Shape& normalized) {
  const Why why{op, "an input that ends with the normalized shape", &input, &normalized};
  if (require(normalized.size() <= input.size(), why))
    require_equal(input.part(input.size() - normalized.size(), input.size()), normalized, why);
}

constexpr void require_conv_bias(Caller op, const Shape& bias, const Shape& weight, Size outputs) {
  require_equal(bias, {outputs}, {op, "one bias for each output channel", &bias, &weight});
}

/// One number for each spatial axis, from that or from one for them all.
constexpr Ints per_axis(Caller op, const char* expected, const Ints& values, std::size_t axes) {
  if (values.size() == axes) return values;
  const Shape given = values;
  return Ints(axes, require(values.size() == 1, {op, expected, &given}) ? values[0] : 1);
}

constexpr Window symmetric_window(Caller op, std::size_t axes, const Ints& size, const Ints& stride,
                                  const Ints& padding, const Ints& dilation) {
  const Shape pads = per_axis(op, "one padding, or one for each spatial axis", padding, axes);
  return {per_axis(op, "one kernel_size, or one for each spatial axis", size, axes),
          per_axis(op, "one stride, or one for each spatial axis", stride, axes),
          per_axis(op, "one dilation, or one for each spatial axis", dilation, axes), pads, pads};
}

/// With no stride, the windows lie side by side.
constexpr Window pool_window(Caller op, std::size_t axes, const Ints& size, const Ints& stride,
                             const Ints& padding, const Ints& dilation, bool ceil_mode) {
  Window window =
      symmetric_window(op, axes, size, stride.empty() ? size : stride, padding, dilation);
  window.ceil_mode = ceil_mode;
  return window;
}

constexpr void pad_to_keep_size(Caller op, Window& window) {
  for (std::size_t i = 0; i < window.size.size(); ++i) {
    require(window.stride[i] == 1, {op, "a stride of 1 with the padding 'same'"});
    const Size total = Size(window.size[i] - 1) * window.dilation[i];
    window.pad_before[i] = total / 2;
    window.pad_after[i] = total - total / 2;
  }
}

}  // namespace plait::detail

#include "ir/views.h"

namespace plait::ir {

bool is_view(const Op& op) {
  return std::visit([]<class T>(const T&) { return View<T>; }, op);
}

bool is_read_only(const Op& view) {
  if (std::holds_alternative<Reinterpret>(view)) return true;
  const auto* restride = std::get_if<Restride>(&view);
  return restride != nullptr ? restride->repeats : std::holds_alternative<Broadcast>(view);
}

bool take_view(const Permute& op, Layout& layout, int64_t& /*offset*/) {
  layout.shape = view_shape(op, layout.shape);
  layout.strides = detail::permuted(layout.strides, op.order);
  return true;
}

bool take_view(const Reshape& op, Layout& layout, int64_t& /*offset*/) {
  if (is_contiguous(layout)) {
    layout.shape = op.shape;
    set_row_major_strides(layout);
    return true;
  }
  // From the last axis back, each new axis takes its share of a run of evenly spaced elements.
  Ints strides(op.shape.size(), 0);
  size_t old_axis = layout.rank();
  int64_t run_length = 1;
  int64_t run_stride = 1;
  for (size_t axis = op.shape.size(); axis-- > 0;) {
    const int64_t size = op.shape[axis];
    while (run_length % size != 0) {
      const int64_t old_size = layout.shape[--old_axis];
      const int64_t old_stride = layout.strides[old_axis];
      if (old_size == 1) continue;
      if (run_length == 1) run_stride = old_stride;
      if (old_stride != run_stride * run_length) return false;
      run_length *= old_size;
    }
    strides[axis] = run_stride;
    run_length /= size;
    run_stride *= size;
  }
  layout.shape = op.shape;
  layout.strides = std::move(strides);
  return true;
}

bool take_view(const Broadcast& op, Layout& layout, int64_t& /*offset*/) {
  Ints strides(op.shape.size() - layout.rank(), 0);
  for (size_t axis = 0; axis < layout.rank(); ++axis) {
    strides.push_back(layout.shape[axis].is(1) ? 0 : layout.strides[axis]);
  }
  layout.shape = op.shape;
  layout.strides = std::move(strides);
  return true;
}

bool take_view(const Narrow& op, Layout& layout, int64_t& offset) {
  const int64_t count = op.stretch.count;
  int64_t& stride = layout.strides[op.axis];
  if (count > 0) offset += int64_t{op.stretch.first} * stride * itemsize(layout.dtype);
  if (count > 1) stride *= op.stretch.step;
  layout.shape[op.axis] = count;
  return true;
}

bool take_view(const Restride& op, Layout& layout, int64_t& /*offset*/) {
  Ints strides(op.shape.size(), 0);
  for (const auto& [new_axis, old_axis, length] : op.steps) {
    if (op.shape[new_axis] > 1) strides[new_axis] += length * layout.strides[old_axis];
  }
  layout.shape = op.shape;
  layout.strides = std::move(strides);
  return true;
}

bool take_view(const Parts& /*op*/, Layout& layout, int64_t& /*offset*/) {
  layout.dtype = real_type(layout.dtype);
  for (int64_t& stride : layout.strides) stride *= 2;
  layout.shape.push_back(2);
  layout.strides.push_back(1);
  return true;
}

bool take_view(const Reinterpret& op, Layout& layout, int64_t& /*offset*/) {
  layout.dtype = op.dtype;
  return true;
}

bool take_view(const Op& op, Layout& layout, int64_t& offset) {
  return std::visit(
      Overloaded{[&](const View auto& view) { return take_view(view, layout, offset); },
                 [](const auto&) { return false; }},
      op);
}

}  // namespace plait::ir

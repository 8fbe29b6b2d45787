// What the view primitives do to a shape and to strides. Eager tensors and plans share this.
#pragma once

#include "ir/op.h"

namespace plait::ir {

template <class T>
concept View = std::same_as<T, Permute> || std::same_as<T, Reshape> || std::same_as<T, Broadcast> ||
               std::same_as<T, Narrow> || std::same_as<T, Restride> || std::same_as<T, Parts> ||
               std::same_as<T, Reinterpret>;

bool is_view(const Op& op);
/// Whether it changes the type, or lets several indices share an element.
bool is_read_only(const Op& view);

// The op that made the primitive has checked it against the shape.
inline Shape view_shape(const Permute& op, const Shape& shape) {
  return detail::permuted(shape, op.order);
}
inline Shape view_shape(const Reshape& op, const Shape& /*shape*/) { return op.shape; }
inline Shape view_shape(const Broadcast& op, const Shape& /*shape*/) { return op.shape; }
inline Shape view_shape(const Narrow& op, Shape shape) {
  shape[op.axis] = op.stretch.count;
  return shape;
}

inline Shape view_shape(const Restride& op, const Shape& /*shape*/) { return op.shape; }
inline Shape view_shape(const Parts& /*op*/, Shape shape) {
  shape.push_back(2);
  return shape;
}

// These change `layout` into the view's, and add to `offset` the bytes by which its first element
// moves. They return false, and change nothing, if no strides describe the view.
bool take_view(const Permute& op, Layout& layout, int64_t& offset);
bool take_view(const Reshape& op, Layout& layout, int64_t& offset);
bool take_view(const Broadcast& op, Layout& layout, int64_t& offset);
bool take_view(const Narrow& op, Layout& layout, int64_t& offset);
bool take_view(const Restride& op, Layout& layout, int64_t& offset);
bool take_view(const Parts& op, Layout& layout, int64_t& offset);
bool take_view(const Reinterpret& op, Layout& layout, int64_t& offset);
bool take_view(const Op& op, Layout& layout, int64_t& offset);

}  // namespace plait::ir

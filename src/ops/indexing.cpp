#include <plait/creation.h>
#include <plait/elementwise.h>
#include <plait/indexing.h>

#include <algorithm>

#include "base/fail.h"
#include "ops/compose.h"

namespace plait {
namespace {

using detail::normalize_axis;

/// A position from the start or the end, as one from the start.
Size resolve_position(const char* op, Size position, const Shape& shape, size_t axis) {
  const Size size = shape[axis];
  if (position.is_number() && size.is_number() && (position < -size || position >= size)) {
    fail(ErrorKind::index, "{}: index {} is out of range for axis {} of shape {}", op, position,
         axis, shape);
  }
  const Size resolved = position + detail::is_negative(position) * size;
  const detail::Why why{op, "an index within the axis", &shape};
  detail::require_at_least(resolved, 0, why);
  detail::require_at_least(size - 1, resolved, why);
  return resolved;
}

Tensor stretched(const Tensor& x, size_t axis, const detail::Stretch& stretch) {
  const bool whole =
      stretch.first.is(0) && same(stretch.count, x.shape()[axis]) && stretch.step == 1;
  return whole ? x : apply_view(ir::Narrow{axis, stretch}, x);
}

/// result[...] = source[..., indices[...]], where the two broadcast over the other axes.
Tensor gather(const char* op, const Tensor& source, const Tensor& indices) {
  require_defined(op, indices);
  if (!is_integer(indices.dtype())) {
    fail(ErrorKind::type, "{}: expected integer indices, but got {}", op, indices.dtype());
  }
  // The largest uint64 indices would otherwise wrap around to valid negative ones.
  const Tensor wide =
      astype(indices.dtype() == uint64 ? minimum(indices, INT64_MAX) : indices, int64);
  const ir::ProgramRef& program = cached_program(source.dtype(), [&](ir::Builder& builder) {
    return builder.finish("take", builder.gather(0, source.dtype(), builder.load(1, int64)));
  });
  const Shape others = source.shape().part(0, source.ndim() - 1);
  return apply(ir::Tile{program, detail::broadcast_shape(op, others, indices.shape())},
               {&source, &wide});
}

/// A view of `x` with `axis` moved to the end, and `count` axes of size 1 in its place.
Tensor gather_source(const Tensor& x, size_t axis, size_t count) {
  Ints order = row_major_order(x.ndim());
  std::rotate(order.begin() + axis, order.begin() + axis + 1, order.end());
  const Tensor moved = permute_dims(x, order);
  Shape shape = moved.shape();
  for (size_t i = 0; i < count; ++i) shape.insert(axis, 1);
  return reshape(moved, shape);
}

/// How far right of the main diagonal each element of the matrices lies.
Tensor diagonal_offsets(const char* op, const Tensor& x) {
  require_rank(op, "x", x, 2);
  return arange(x.shape(-1)) - expand_dims(arange(x.shape(-2)), 1);
}

}  // namespace

Tensor index(const Tensor& x, std::span<const Index> entries) {
  using Kind = Index::Kind;
  require_defined("index", x);
  const auto count = [&](Kind kind) {
    return static_cast<size_t>(std::ranges::count(entries, kind, &Index::kind));
  };
  const size_t indexed = count(Kind::position) + count(Kind::slice);
  if (indexed > x.ndim()) {
    fail(ErrorKind::index, "index: {} indices are too many for shape {}", indexed, x.shape());
  }
  if (count(Kind::ellipsis) > 1) fail(ErrorKind::index, "index: expected at most one ellipsis");

  Tensor view = x;
  Shape shape;
  size_t axis = 0;
  for (const Index& entry : entries) {
    if (entry.kind == Kind::position) {
      view = stretched(view, axis, {resolve_position("index", entry.position, x.shape(), axis), 1});
      ++axis;
    } else if (entry.kind == Kind::slice) {
      view = stretched(view, axis, detail::resolve_slice(entry.slice, x.shape()[axis]));
      shape.push_back(view.shape()[axis++]);
    } else if (entry.kind == Kind::new_axis) {
      shape.push_back(1);
    } else {
      for (size_t i = indexed; i < x.ndim(); ++i) shape.push_back(x.shape()[axis++]);
    }
  }
  shape.append(x.shape().part(axis, x.ndim()));
  if (shape.size() > max_rank) detail::fail_rank("index", shape.size());
  return same(shape, view.shape()) ? view : apply_view(ir::Reshape{shape}, view);
}

Tensor select(const Tensor& x, int64_t axis, Size index) {
  const size_t own = normalize_axis("select", axis, x.ndim());
  return squeeze(stretched(x, own, {resolve_position("select", index, x.shape(), own), 1}), own);
}

Tensor narrow(const Tensor& x, int64_t axis, Size start, Size length) {
  const size_t own = normalize_axis("narrow", axis, x.ndim());
  const Size size = x.shape()[own];
  const Size first = start + detail::is_negative(start) * size;
  const Shape asked = {start, length};
  const detail::Why why{"narrow", "a start and a length within the axis", &asked, &x.shape()};
  detail::require_at_least(smaller(first, length), 0, why);
  detail::require_at_least(size, first + length, why);
  return stretched(x, own, {first, length});
}

Tensor take(const Tensor& x, const Tensor& indices, std::optional<int64_t> axis) {
  if (!axis) return take(flatten(x), indices, 0);
  const size_t own = normalize_axis("take", *axis, x.ndim());
  Shape spread = indices.shape();
  spread.resize(indices.ndim() + x.ndim() - own - 1, 1);
  return gather("take", gather_source(x, own, indices.ndim()), reshape(indices, spread));
}

Tensor take_along_axis(const Tensor& x, const Tensor& indices, int64_t axis) {
  const size_t own = normalize_axis("take_along_axis", axis, x.ndim());
  require_rank("take_along_axis", "indices", indices, x.ndim(), x.ndim());
  return gather("take_along_axis", gather_source(x, own, 1), indices);
}

Tensor tril(const Tensor& x, const Operand& k) {
  return where(diagonal_offsets("tril", x) <= k, x, false);
}
Tensor triu(const Tensor& x, const Operand& k) {
  return where(diagonal_offsets("triu", x) >= k, x, false);
}

}  // namespace plait

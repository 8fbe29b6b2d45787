// Reading at indices and through masks.
#include <plait/creation.h>
#include <plait/operators.h>
#include <plait/sorting.h>

#include <algorithm>

#include "backend/cpu/eager.h"
#include "ops/formula.h"
#include "ops/indexed.h"
#include "ops/quantize.h"

namespace plait {
namespace {

using detail::normalize_axis;

Tensor as_indices(const char* op, const Tensor& indices) {
  require_defined(op, indices);
  require_kind(op, indices.dtype(), integers);
  // The largest uint64 indices would otherwise wrap around to valid negative ones.
  return astype(indices.dtype() == uint64 ? minimum(indices, INT64_MAX) : indices, int64);
}

/// result[...] = source[..., indices[...]], where the two broadcast over the other axes.
Tensor gather_last(const Tensor& source, const Tensor& indices, const Shape& shape) {
  const ir::ProgramRef& program = cached_program(source.dtype(), [&](ir::Builder& builder) {
    return builder.finish("take", builder.gather(0, source.dtype(), builder.load(1, int64)));
  });
  return apply(ir::Tile{program, shape}, {&source, &indices});
}

/// A view of `x` with `axis` moved to the end, and `count` axes of size 1 in its place.
Tensor gather_source(const Tensor& x, size_t axis, size_t count) {
  ir::Restride view;
  for (size_t i = 0; i < x.ndim(); ++i) {
    view.steps.push_back({i == axis ? x.ndim() - 1 + count : view.shape.size(), i, 1});
    view.shape.resize(view.shape.size() + (i == axis ? count : 1),
                      i == axis ? Size(1) : x.shape()[i]);
  }
  view.shape.push_back(x.shape()[axis]);
  if (view.shape.size() > max_rank + 1) detail::fail_rank("take", view.shape.size() - 1);
  return apply_view(view, x);
}

/// Replaces `count` axes from `first` by one that reaches all their elements, and gives each one's
/// step along it. Strides that are known need no copy, whatever they are.
std::pair<Tensor, Shape> merge_axes(const Tensor& x, size_t first, size_t count) {
  Shape steps(count, 1);
  if (x.is_recorded() || !x.has_elements() || is_empty(x.array())) {
    for (size_t i = count - 1; i-- > 0;) steps[i] = steps[i + 1] * x.shape()[first + i + 1];
    return {flatten(x, first, first + count - 1), steps};
  }
  Array span = x.array();
  Size length = 1;
  for (size_t i = count; i-- > 0;) {
    steps[i] = span.strides[first + i];
    length += (span.shape[first + i] - 1) * steps[i];
    span.shape.erase(first + i);
    span.strides.erase(first + i);
  }
  span.shape.insert(first, length);
  span.strides.insert(first, 1);
  return {Tensor(span), steps};
}

/// The elements on and below, or on and above, the `k`-th diagonal.
template <bool lower>
Tensor triangle(const char* op, const Tensor& x, const Operand& k) {
  require_rank(op, "x", x, 2);
  if (!x.is_dense()) x.elements(op);  // its mask would be dense
  const Tensor columns = beside(x, arange(x.shape(-1)));
  const Tensor limits = expand_dims(beside(x, arange(x.shape(-2))), 1) +
                        clip(as_indices(op, as_tensor(op, k)), -x.shape(-2), x.shape(-1));
  return where(lower ? columns <= limits : columns >= limits, x, zeros({}, x.dtype()));
}

Size count_of(const Tensor& mask) {
  if (!mask.is_recorded() && mask.device().is_cpu() && mask.is_contiguous())
    return cpu::count_true(mask.array());
  return larger(to_sizes(count_nonzero(mask))[0], 0);
}

}  // namespace

void IndexLists::add(const char* op, size_t axis, const Tensor& list) {
  axes.push_back(static_cast<int64_t>(axis));
  indices.push_back(as_indices(op, list));
}

Shape IndexLists::shape(const char* op) const {
  Shape all;
  for (const Tensor& list : indices) all = detail::broadcast_shape(op, all, list.shape());
  return all;
}

Shape IndexLists::others(const Tensor& x) const {
  Shape sizes;
  for (int64_t axis = 0; axis < std::ssize(x.shape()); ++axis) {
    if (std::ranges::count(axes, axis) == 0) sizes.push_back(x.shape()[axis]);
  }
  return sizes;
}

Tensor gather_at(const Tensor& x, const IndexLists& lists, size_t place) {
  const size_t count = lists.axes.size();
  if (count == 1 && lists.axes[0] == static_cast<int64_t>(place))
    return take(x, lists.indices[0], place);
  lists.shape("index");
  Ints places = row_major_order(count);
  for (int64_t& axis : places) axis += static_cast<int64_t>(place);
  Tensor source = moveaxis(dequantized(x), lists.axes, places);
  // A backward axis is read forwards from its other end, so that no position is negative.
  Ints backward;
  for (const int64_t axis : places) {
    if (!source.is_recorded() && source.strides()[axis] < 0) backward.push_back(axis);
  }
  const auto [merged, steps] = merge_axes(flip(source, backward), place, count);
  static constinit Formula add_step{
      "index", integers, [](Terms terms) {
        return terms[0] + compute(Opcode::wrap_index, terms[1], terms[2]) * terms[3];
      }};
  Tensor positions = asarray(0);
  for (size_t i = 0; i < count; ++i) {
    const Size size = source.shape()[place + i];
    const bool is_backward = std::ranges::count(backward, places[i]) > 0;
    if (is_backward) positions = positions + (size - 1) * steps[i];
    positions = add_step({positions, lists.indices[i], size, is_backward ? -steps[i] : steps[i]});
  }
  return take(merged, positions, place);
}

Tensor take(const Tensor& x, const Tensor& indices, std::optional<int64_t> axis) {
  if (!axis) return take(flatten(x), indices, 0);
  const size_t own = normalize_axis("take", *axis, x.ndim());
  if (x.is_quantized() && indices.device().is_cpu()) [[unlikely]] {
    if (Tensor rows = take_of_codes(x, indices, own); rows.defined()) return rows;
  }
  Shape spread = indices.shape();
  spread.resize(indices.ndim() + x.ndim() - own - 1, 1);
  return gather_last(gather_source(x, own, indices.ndim()),
                     apply_view(ir::Reshape{spread}, as_indices("take", indices)),
                     detail::taken(x.shape(), indices.shape(), own));
}

Tensor take_along_axis(const Tensor& x, const Tensor& indices, int64_t axis) {
  const size_t own = normalize_axis("take_along_axis", axis, x.ndim());
  require_rank("take_along_axis", "indices", indices, x.ndim(), x.ndim());
  const Tensor source = gather_source(x, own, 1);
  return gather_last(source, as_indices("take_along_axis", indices),
                     detail::broadcast_shape("take_along_axis", source.shape().part(0, x.ndim()),
                                             indices.shape()));
}

Tensor gather(const Tensor& x, int64_t axis, const Tensor& index) {
  require_rank("gather", "index", index, x.ndim(), x.ndim());
  if (x.ndim() == 0) return squeeze(gather(expand_dims(x), axis, expand_dims(index)), 0);
  const size_t own = normalize_axis("gather", axis, x.ndim());
  detail::require_gathers(x.shape(), index.shape(), own);
  Tensor source = x;
  for (size_t i = 0; i < x.ndim(); ++i) {
    if (i != own) source = narrow(source, i, 0, index.shape()[i]);
  }
  return take_along_axis(source, index, axis);
}

Tensor true_positions(const Tensor& mask) { return apply(ir::Compress{count_of(mask)}, {&mask}); }

Tensor masked_select(const Tensor& x, const Tensor& mask) {
  require_kind("masked_select", mask.dtype(), bools);
  if (same(x.shape(), mask.shape())) return apply(ir::Compress{count_of(mask)}, {&mask, &x});
  const Shape shape = detail::broadcast_shape("masked_select", x.shape(), mask.shape());
  return masked_select(broadcast_to(x, shape), copy(broadcast_to(mask, shape)));
}

std::vector<Tensor> nonzero(const Tensor& x) {
  require_rank("nonzero", "x", x, 1);
  std::vector<Tensor> indices(x.ndim());
  indices[0] = true_positions(x.dtype() == string ? x != asarray("") : astype(x, bool_));
  for (size_t axis = x.ndim(); axis-- > 1;) {
    indices[axis] = indices[0] % x.shape()[axis];
    indices[0] = floor_divide(indices[0], x.shape()[axis]);
  }
  return indices;
}

Tensor argwhere(const Tensor& x) {
  return x.ndim() > 0 ? stack(nonzero(x), 1) : narrow(argwhere(expand_dims(x)), 1, 0, 0);
}

Tensor tril(const Tensor& x, const Operand& k) { return triangle<true>("tril", x, k); }
Tensor triu(const Tensor& x, const Operand& k) { return triangle<false>("triu", x, k); }

}  // namespace plait

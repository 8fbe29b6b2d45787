// Joining, splitting, repeating and rolling.
#include <plait/creation.h>
#include <plait/operators.h>

#include <algorithm>

#include "ops/compose.h"

namespace plait {
namespace {

using detail::normalize_axis;

/// What `repeated_positions` gives, for a few counts that are known and valid. Else undefined.
Tensor few_repeated_positions(const Tensor& counts) {
  constexpr int64_t most = 1024;
  if (counts.is_recorded() || !counts.device().is_cpu() || !counts.is_contiguous()) return {};
  if (counts.size() > most) return {};
  const std::span<const int64_t> each = counts.span<const int64_t>();
  int64_t total = 0;
  for (const int64_t count : each) {
    if (count < 0 || count > most) return {};
    total += count;
  }
  Tensor positions = empty({total}, int64);
  int64_t* next = positions.span<int64_t>().data();
  for (int64_t i = 0; i < std::ssize(each); ++i) next = std::fill_n(next, each[i], i);
  return positions;
}

/// For each place of the result, the position that it repeats.
Tensor repeated_positions(const Tensor& counts, Size length) {
  require_kind("repeat", counts.dtype(), integers);
  const Tensor each = broadcast_to(astype(counts, int64), {length});
  if (Tensor positions = few_repeated_positions(each); positions.defined()) return positions;
  const Shape checked = to_sizes(stack({sum(each), count_nonzero(each < 0)}));
  detail::require_equal(checked[1], 0, {"repeat", "no negative count"});
  // Counting the runs that have ended by each place gives its position.
  const Size total = larger(checked[0], 0);
  const Tensor ends =
      scatter_add(beside(each, zeros({total + 1}, int64)), 0, cumulative_sum(each), 1);
  return cumulative_sum(narrow(ends, 0, 0, total));
}

}  // namespace

Tensor concat(const std::vector<Tensor>& arrays, std::optional<int64_t> axis) {
  detail::require(!arrays.empty(), {"concat", "at least one tensor"});
  DType dtype = arrays[0].dtype();
  for (const Tensor& tensor : arrays) dtype = result_type(dtype, tensor.dtype());
  std::vector<Tensor> converted;
  if (!axis || std::ranges::any_of(arrays, [&](const Tensor& x) { return x.dtype() != dtype; })) {
    for (const Tensor& x : arrays) converted.push_back(astype(axis ? x : flatten(x), dtype));
  }
  const std::vector<Tensor>& parts = converted.empty() ? arrays : converted;
  return apply(ir::Concat{normalize_axis("concat", axis.value_or(0), parts[0].ndim())},
               pointers_to(parts));
}

Tensor stack(const std::vector<Tensor>& arrays, int64_t axis) {
  std::vector<Tensor> parts;
  for (const Tensor& tensor : arrays) {
    detail::require_stackable(arrays[0].shape(), tensor.shape());
    parts.push_back(expand_dims(tensor, axis));
  }
  return concat(parts, axis);
}

std::vector<Tensor> unstack(const Tensor& x, int64_t axis) {
  std::vector<Tensor> views(x.shape()[normalize_axis("unstack", axis, x.ndim())]);
  for (size_t i = 0; i < views.size(); ++i) views[i] = select(x, axis, i);
  return views;
}

std::vector<Tensor> split(const Tensor& x, const Sizes& indices_or_sections, int64_t axis) {
  const size_t own = normalize_axis("split", axis, x.ndim());
  const Size size = x.shape()[own];
  const Shape& given = indices_or_sections.sizes;
  std::vector<Tensor> parts;
  if (!indices_or_sections.is_list) {
    const detail::Why why{"split", "a positive count that divides the axis", &given, &x.shape()};
    detail::require(given[0] > 0, why);
    detail::require_equal(size % given[0], 0, why);
    parts.resize(given[0]);
    for (size_t i = 0; i < parts.size(); ++i)
      parts[i] = narrow(x, axis, size / given[0] * i, size / given[0]);
    return parts;
  }
  std::vector<Index> entries(own + 1, slice());
  for (size_t i = 0; i <= given.size(); ++i) {
    entries[own] = slice(i > 0 ? given[i - 1] : Size(0), i < given.size() ? given[i] : size);
    parts.push_back(index(x, entries));
  }
  return parts;
}

std::vector<Tensor> split_sizes(const Tensor& x, const Sizes& lengths, int64_t axis) {
  const Size size = x.shape()[normalize_axis("split_sizes", axis, x.ndim())];
  Shape each = lengths.sizes;
  if (!lengths.is_list) {
    detail::require_at_least(each[0], 1, {"split_sizes", "a size above zero", &each});
    const int64_t count = larger((size - 1) / each[0] + 1, 1);
    each.resize(count, each[0]);
    each.back() = size - each[0] * (count - 1);
  }
  Size total = 0;
  for (const Size length : each) total += length;
  detail::require_equal(total, size,
                        {"split_sizes", "lengths that add up to the axis", &each, &x.shape()});
  std::vector<Tensor> parts;
  Size first = 0;
  for (const Size length : each)
    parts.push_back(narrow(x, axis, std::exchange(first, first + length), length));
  return parts;
}

Tensor tile(const Tensor& x, const Shape& repetitions) {
  const Shape result = detail::tiled_shape(x.shape(), repetitions);
  const size_t rank = result.size();
  const auto from_back = [&](const Shape& shape, size_t axis) {
    return axis + shape.size() < rank ? Size(1) : shape[axis + shape.size() - rank];
  };
  // Each repeated axis gets a new one before it, along which the tensor is broadcast.
  Shape source;
  Shape spread;
  for (size_t axis = 0; axis < rank; ++axis) {
    const Size size = from_back(x.shape(), axis);
    const Size count = from_back(repetitions, axis);
    source.append(count.is(1) ? Shape{size} : Shape{1, size});
    spread.append(count.is(1) ? Shape{size} : Shape{count, size});
  }
  return reshape(copy(broadcast_to(reshape(x, source), spread)), result);
}

Tensor repeat(const Tensor& x, const Operand& repeats, std::optional<int64_t> axis) {
  if (!axis) return repeat(flatten(x), repeats, 0);
  const size_t own = normalize_axis("repeat", *axis, x.ndim());
  if (repeats.tensor() != nullptr)
    return take(x, repeated_positions(*repeats.tensor(), x.shape()[own]), own);
  require_kind("repeat", repeats.scalar().dtype(), integers);
  const Size count = repeats.scalar().size();
  detail::require_at_least(count, 0, {"repeat", "no negative count"});
  Shape spread = x.shape();
  spread.insert(own + 1, count);
  Shape result = x.shape();
  result[own] *= count;
  return reshape(copy(broadcast_to(expand_dims(x, own + 1), spread)), result);
}

Tensor roll(const Tensor& x, const Sizes& shift, const Axes& axis) {
  if (axis.is_all()) return reshape(roll(flatten(x), shift, 0), x.shape());
  const Shape axes = axis.listed();
  const Size count = detail::broadcast_shape("roll", {shift.sizes.size()}, {axes.size()})[0];
  Tensor result = count == 0 ? copy(x) : x;
  for (size_t i = 0; i < count; ++i) {
    const size_t own = normalize_axis("roll", axes[i % axes.size()], x.ndim());
    const Size size = x.shape()[own];
    const Size tail = shift.sizes[i % shift.sizes.size()] % larger(size, 1);
    result =
        concat({narrow(result, own, size - tail, tail), narrow(result, own, 0, size - tail)}, own);
  }
  return result;
}

Tensor resize(const Tensor& x, const Shape& shape) {
  detail::require_valid("resize", shape);
  const Size count = element_count(shape);
  const Size kept = smaller(count, x.size());
  return reshape(
      concat({narrow(flatten(x), 0, 0, kept), beside(x, zeros({count - kept}, x.dtype()))}), shape);
}

}  // namespace plait

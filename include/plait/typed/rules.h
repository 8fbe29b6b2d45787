// The type of each op's result. Sizes come from the rules that run-time checks use, and these add
// what happens to names and meanings.
#pragma once

#include <plait/detail/composed_shapes.h>
#include <plait/typed/deduction.h>

namespace plait::detail::rules {

enum class Gives : std::uint8_t { same, truth, real_part, floats, real_floats, total, position };

constexpr DType type_given(Gives gives, DType dtype) {
  switch (gives) {
    case Gives::same: break;
    case Gives::truth: return bool_;
    case Gives::real_part: return real_type(dtype);
    case Gives::floats: return floating(dtype);
    case Gives::real_floats: return real_type(floating(dtype));
    case Gives::total: return total_type(dtype);
    case Gives::position: return int64;
  }
  return dtype;
}

// Conversions

/// Whether a tensor of one form may have the other too.
constexpr Deduction convert(const Form& from, const Form& to) {
  Deducer deducer("Typed");
  deducer.require(from.dtype == to.dtype, "the same element type");
  require_equal(from.shape(), to.shape(), {deducer.op(), "the same sizes"});
  deducer.joined(from.axes, to.axes);
  deducer.meaning(from, to);
  return deducer.give(to, {}, from, to);
}

/// Whether it has the other with no need to look.
constexpr bool implies(const Form& from, const Form& to) {
  if (!convert(from, to).error.empty()) return false;
  for (std::size_t i = 0; i < to.rank(); ++i) {
    if (to.axes[i].has_size() && !from.axes[i].has_size()) return false;
  }
  return true;
}

constexpr Deduction find(const char* op, const Form& x, const AxisId& id) {
  Deducer deducer(op);
  return deducer.give(x, deducer.axes(x, {id}), x, id);
}

constexpr Axis named(Deducer& deducer, const Axis& name, std::int64_t size) {
  deducer.require(!name.has_size() && !name.is_meaning, "a name alone for the axis");
  return {name.name, size};
}

constexpr Deduction rename(const Form& x, const AxisId& id, const Axis& name) {
  Deducer deducer("rename");
  const Ints axis = deducer.axes(x, {id});
  Form result = x;
  result.axes[axis[0]] = named(deducer, name, x.axes[axis[0]].size);
  return deducer.give(result, axis, x, id);
}

constexpr Deduction astype(const Form& x, DType dtype) {
  Deducer deducer("astype");
  deducer.require(!drops_imaginary_parts(x.dtype, dtype), "a cast that keeps the imaginary parts");
  return deducer.give({dtype, x.axes, x.meaning}, {}, x, dtype);
}

// Elementwise ops

constexpr Form broadcast(Deducer& deducer, DType dtype, const Form& a, const Form& b) {
  const Shape shape = broadcast_shape(deducer.op(), a.shape(), b.shape());
  return sized({dtype, deducer.joined(a.axes, b.axes), deducer.meaning(a, b)}, shape);
}

constexpr DType worked(Deducer& deducer, DType operands, Kinds accepts, Gives gives) {
  const DType working = working_type(operands, accepts);
  deducer.require(is_among(working, accepts), "an element type that it is defined on");
  return type_given(gives, working);
}

constexpr Deduction elementwise(const char* op, Kinds accepts, Gives gives, const Form& x) {
  Deducer deducer(op);
  return deducer.give({worked(deducer, x.dtype, accepts, gives), x.axes, x.meaning}, {}, x);
}

constexpr Deduction elementwise(const char* op, Kinds accepts, Gives gives, const Form& a,
                                const Form& b) {
  Deducer deducer(op);
  const DType dtype = worked(deducer, deducer.common_type(a, b), accepts, gives);
  return deducer.give(broadcast(deducer, dtype, a, b), {}, a, b);
}

/// For `a += b` and its like.
constexpr Deduction update(const char* op, Kinds accepts, const Form& a, const Form& b) {
  Deducer deducer(op);
  require_broadcasts_to(
      b.shape(), a.shape(),
      {deducer.op(), "operands that broadcast to the tensor that takes the result"});
  const DType dtype = worked(deducer, deducer.common_type(a, b), accepts, Gives::same);
  deducer.require(kind_of(dtype) <= kind_of(a.dtype),
                  "a result that the tensor's element type can hold");
  broadcast(deducer, dtype, a, b);
  return deducer.give(a, {}, a, b);
}

/// The bounds take the type of `x`.
constexpr Deduction clip(const Form& x, const Form& low, const Form& high) {
  Deducer deducer("clip");
  deducer.require(is_among(x.dtype, truths_and_reals), "an element type that it is defined on");
  return deducer.give(broadcast(deducer, x.dtype, broadcast(deducer, x.dtype, x, low), high), {}, x,
                      low, high);
}

constexpr Deduction where(const Form& condition, const Form& a, const Form& b) {
  Deducer deducer("where");
  const Form choices = broadcast(deducer, deducer.common_type(a, b), a, b);
  return deducer.give(broadcast(deducer, choices.dtype, {bool_, condition.axes}, choices), {},
                      condition, a, b);
}

/// For an op such as softmax, which works along an axis and keeps the shape.
constexpr Deduction along(const char* op, const Form& x, const AxisId& id) {
  Deduction found = find(op, x, id);
  found.form.dtype = floating(x.dtype);
  return found;
}

// Products and reductions

constexpr AxisList without(const AxisList& axes, AxisMask removed) {
  AxisList rest;
  for (std::size_t i = 0; i < axes.size(); ++i) {
    if (!has_axis(removed, i)) rest.push_back(axes[i]);
  }
  return rest;
}

/// A vector is a matrix of one row on the left, and of one column on the right.
constexpr Form product(Deducer& deducer, Form a, Form b) {
  if (!deducer.require(a.rank() > 0 && b.rank() > 0, "operands with at least one axis")) return a;
  const bool has_rows = a.rank() > 1;
  const bool has_columns = b.rank() > 1;
  if (!has_rows) a.axes.insert(0, 1);
  if (!has_columns) b.axes.push_back(1);
  const Shape shape = matmul_shape(a.shape(), b.shape(), deducer.op());
  deducer.joined(a.axes.back(), b.axes[b.rank() - 2], "inner axes whose names agree");
  AxisList axes = deducer.joined(a.axes.part(0, a.rank() - 2), b.axes.part(0, b.rank() - 2));
  axes.push_back(a.axes[a.rank() - 2]);
  axes.push_back(b.axes.back());
  Form result = sized({deducer.common_type(a, b), axes}, shape);
  result.axes = without(result.axes, (has_rows ? 0 : axis_bit(axes.size() - 2)) |
                                         (has_columns ? 0 : axis_bit(axes.size() - 1)));
  return result;
}

constexpr Deduction matmul(const Form& a, const Form& b) {
  Deducer deducer("matmul");
  return deducer.give(product(deducer, a, b), {}, a, b);
}

/// With no axes given, over them all.
constexpr Deduction reduce(const char* op, Gives gives, const Form& x, const AxisIds& ids,
                           bool keepdims) {
  Deducer deducer(op);
  const Ints axes = deducer.axes(x, ids);
  const AxisMask mask =
      ids.empty() ? axis_bit(x.rank()) - 1 : axis_mask(deducer.op(), axes, x.rank());
  const Form result = sized({type_given(gives, x.dtype), without(x.axes, keepdims ? 0 : mask)},
                            reduced_shape(x.shape(), mask, keepdims));
  return deducer.give(result, axes, x, ids);
}

// Joining

constexpr Form joined(Deducer& deducer, const Form& a, const Form& b, std::size_t axis) {
  const Shape shape = concat_shape(a.shape(), b.shape(), axis, deducer.op());
  return sized({deducer.common_type(a, b), deducer.joined(a.axes, b.axes), deducer.meaning(a, b)},
               shape);
}

template <std::same_as<Form>... Others>
constexpr Deduction concat(const AxisId& id, const Form& first, const Others&... others) {
  Deducer deducer("concat");
  const std::size_t axis = deducer.axis(first, id);
  Form all = first;
  ((all = deducer.is_right() ? joined(deducer, all, others, axis) : all), ...);
  return deducer.give(all, {static_cast<std::int64_t>(axis)}, first, others...);
}

template <std::same_as<Form>... Others>
constexpr Deduction stack(std::int64_t position, const Axis& name, const Form& first,
                          const Others&... others) {
  Deducer deducer("stack");
  const std::size_t axis = normalize_axis(deducer.op(), position, first.rank() + 1);
  Form all = first;
  all.axes.insert(axis, named(deducer, name, 1));
  for (Form other : std::initializer_list<Form>{others...}) {
    require_stackable(reduced_shape(all.shape(), axis_bit(axis), false), other.shape(),
                      deducer.op());
    if (!deducer.is_right()) break;
    other.axes.insert(axis, 1);
    all = joined(deducer, all, other, axis);
  }
  return deducer.give(all, {}, first, others...);
}

// Other shapes

constexpr Deduction flatten(const Form& x, const AxisId& start, const AxisId& end) {
  Deducer deducer("flatten");
  Form own{x.dtype, x.rank() > 0 ? x.axes : AxisList{1}};
  const Ints ends = deducer.axes(own, {start, end});
  const Shape shape = flattened_shape(own.shape(), ends[0], ends[1], deducer.op());
  for (std::int64_t axis = ends[0]; axis < ends[1]; ++axis) {
    own.axes.erase(ends[0]);
    own.axes[ends[0]] = {};
  }
  return deducer.give(sized(own, shape), ends, x, AxisIds{start, end});
}

/// The axis may also be one past the last.
constexpr Deduction flatten_at(const Form& x, const AxisId& id) {
  Deducer deducer("flatten_at");
  const bool is_end = id.name[0] == 0 && std::cmp_equal(id.number, x.rank());
  const std::size_t axis = is_end ? x.rank() : deducer.axis(x, id);
  Form names{x.dtype, AxisList(2, {})};
  if (axis == 1) names.axes[0] = x.axes[0];
  if (axis + 1 == x.rank()) names.axes[1] = x.axes.back();
  return deducer.give(sized(names, matrix_shape(x.shape(), axis)),
                      {static_cast<std::int64_t>(axis)}, x, id);
}

/// A name alone has the size of the axis of `x` with that name, if there is one, and is otherwise
/// worked out. The numbers are, for each axis, that axis of `x` or -1.
constexpr Deduction reshape(const Form& x, const Form& target) {
  Deducer deducer("reshape");
  Shape before = x.shape();
  Shape after;
  Ints sources;
  for (const Axis& axis : target.axes) {
    bool is_there = false;
    for (const Axis& own : x.axes)
      is_there = is_there || (!axis.has_size() && own.is_named(axis.name));
    sources.push_back(is_there ? static_cast<std::int64_t>(deducer.axis(x, axis.name)) : -1);
    after.push_back(is_there ? x.shape()[sources.back()] : Size(axis.size));
    // A size that is on both sides cancels, whatever it is.
    if (is_there && before[sources.back()].is_unknown()) before[sources.back()] = after.back() = 1;
  }
  Form result = sized(target, reshaped(before, after, deducer.op()));
  for (std::size_t i = 0; i < sources.size(); ++i) {
    if (sources[i] >= 0) result.axes[i].size = x.axes[sources[i]].size;
  }
  return deducer.give(result, sources, x, target.axes);
}

constexpr Deduction permute_dims(const Form& x, const AxisIds& ids) {
  Deducer deducer("permute_dims");
  const Ints order = checked_order(x.shape(), deducer.axes(x, ids), deducer.op());
  return deducer.give({x.dtype, deducer.is_right() ? permuted(x.axes, order) : x.axes, x.meaning},
                      order, x, ids);
}

constexpr Deduction swapaxes(const char* op, const Form& x, const AxisId& first,
                             const AxisId& second) {
  Deducer deducer(op);
  const Ints both = deducer.axes(x, {first, second});
  Form result = x;
  if (deducer.is_right()) std::swap(result.axes[both[0]], result.axes[both[1]]);
  return deducer.give(result, both, x, AxisIds{first, second});
}

/// With no axes given, it removes those whose type says that their size is 1.
constexpr Deduction squeeze(const Form& x, const AxisIds& ids) {
  Deducer deducer("squeeze");
  Ints axes = deducer.axes(x, ids);
  for (std::size_t i = 0; i < x.rank() && ids.empty(); ++i) {
    if (x.axes[i].size == 1) axes.push_back(static_cast<std::int64_t>(i));
  }
  const AxisMask mask = axis_mask(deducer.op(), axes, x.rank());
  const Shape shape = squeezed_shape(x.shape(), mask, deducer.op());
  return deducer.give(sized({x.dtype, without(x.axes, mask), x.meaning}, shape), axes, x, ids);
}

constexpr Deduction expand_dims(const Form& x, std::int64_t position, const Axis& name) {
  Deducer deducer("expand_dims");
  const AxisMask added = axis_mask(deducer.op(), {position}, x.rank() + 1);
  return deducer.give({x.dtype, expanded(x.axes, added, named(deducer, name, 1)), x.meaning}, {}, x,
                      position);
}

constexpr Deduction tile(const Form& x, const Ints& repetitions) {
  Deducer deducer("tile");
  const Shape shape = tiled_shape(x.shape(), repetitions, deducer.op());
  Form result = x;
  while (result.rank() < shape.size()) result.axes.insert(0, {});
  return deducer.give(sized(result, shape), {}, x, repetitions);
}

constexpr Deduction pad(const Form& x, const AxisIds& ids, const Ints& before, const Ints& after) {
  struct Width {
    Size before;
    Size after;
  };
  Deducer deducer("pad");
  const Ints axes = deducer.axes(x, ids);
  axis_mask(deducer.op(), axes, x.rank());
  SmallVector<Width> all(x.rank(), {});
  for (std::size_t i = 0; i < axes.size() && deducer.is_right(); ++i)
    all[axes[i]] = {before[i], after[i]};
  return deducer.give(sized(x, padded_shape(x.shape(), all, deducer.op())), axes, x, ids, before,
                      after);
}

// Selecting

constexpr Deduction slice(const Form& x, const AxisId& id, const Slice& range) {
  Deducer deducer("slice");
  const std::size_t axis = deducer.axis(x, id);
  Shape shape = x.shape();
  if (deducer.is_right()) {
    require_within(range, shape, axis, deducer.op());
    const Size start = range.start.value_or(range.step > 0 ? 0 : -1);
    // Never being clamped, a slice whose ends count from one side has one length for every size.
    const bool stops_from_back = range.stop ? *range.stop < 0 : range.step > 0;
    if (shape[axis].is_unknown() && (start < 0) == stops_from_back)
      shape[axis] = std::int64_t{1} << 60;
    if (!shape[axis].is_unknown())
      shape[axis] = resolve_slice(range, shape[axis], deducer.op()).count;
  }
  Ints ends = {range.start.value_or(0)};
  if (range.stop) ends.push_back(*range.stop);
  return deducer.give(sized(x, shape), {static_cast<std::int64_t>(axis)}, x, ends, id);
}

constexpr Deduction take(const Form& x, const Form& indices, const AxisId& id) {
  Deducer deducer("take");
  const std::size_t axis = deducer.axis(x, id);
  if (!deducer.require(is_integer(indices.dtype), "indices that are integers"))
    return deducer.give(x, {}, x, indices, id);
  Form result{x.dtype, taken(x.axes, indices.axes, axis)};
  if (indices.rank() == 1 && !indices.axes[0].has_name())
    result.axes[axis] = Axis(x.axes[axis].name, indices.axes[0].size);
  return deducer.give(result, {static_cast<std::int64_t>(axis)}, x, indices, id);
}

constexpr Deduction gather(const Form& x, const Form& index, const AxisId& id) {
  Deducer deducer("gather");
  const std::size_t axis = deducer.axis(x, id);
  deducer.require(is_integer(index.dtype), "indices that are integers");
  if (!deducer.require(index.rank() == x.rank(), "an index with as many axes as x"))
    return deducer.give(x, {}, x, index, id);
  require_gathers(x.shape(), index.shape(), axis, deducer.op());
  AxisList names = x.axes;
  if (index.axes[axis].has_name()) names[axis] = {};
  return deducer.give(sized({x.dtype, deducer.joined(names, index.axes)}, index.shape()),
                      {static_cast<std::int64_t>(axis)}, x, index, id);
}

}  // namespace plait::detail::rules

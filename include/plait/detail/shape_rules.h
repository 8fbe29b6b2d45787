// The shape of each primitive's result. One rule serves eager calls and recorded ones, and on
// numbers it is constexpr.
//
// A rule states what it needs with `require_*`. On numbers that is checked at once. On named
// sizes it is proved if possible, and otherwise checked when a model binds its sizes. For `Typed`,
// what fails is noted and not thrown, and what depends on an unknown size waits for run time.
#pragma once

#include <plait/size.h>

#include <cstdint>
#include <optional>
#include <span>

namespace plait {

/// `start:stop:step`, as in Python: negative positions count from the end, and are clamped.
struct Slice {
  std::optional<Size> start;
  std::optional<Size> stop;
  std::int64_t step = 1;
};

/// A window that slides over the spatial axes. Each member has one entry for each of them.
struct Window {
  Ints size;
  Ints stride;
  Ints dilation;
  Shape pad_before;
  Shape pad_after;
  /// Keep a last window that hangs over the end, provided that it starts inside the input.
  bool ceil_mode = false;
};

}  // namespace plait

namespace plait::detail {

/// The op for which a rule works.
struct Caller {
  constexpr Caller(const char* name, const char** failure = nullptr)
      : name(name), failure(failure) {}

  const char* name;
  /// If not null, it gets what the first requirement that fails expected, and the rule goes on.
  const char** failure;
};

/// The parts of an error message, put together only if it is needed.
struct Why {
  Caller op;
  const char* expected;
  const Shape* first = nullptr;
  const Shape* second = nullptr;
};

enum class Relation : std::uint8_t { equal, at_least, broadcasts_to };

constexpr bool holds(Relation relation, std::int64_t a, std::int64_t b) {
  if (relation == Relation::at_least) return a >= b;
  return a == b || (relation == Relation::broadcasts_to && a == 1);
}

[[noreturn]] void fail_shape(const Why& why);
[[noreturn]] void fail_axis(const char* op, std::int64_t axis, std::size_t rank);
[[noreturn]] void fail_rank(const char* op, std::size_t rank);
void require_symbolic(Relation relation, Size a, Size b, const Why& why);
Size broadcast_symbolic(Size a, Size b);

constexpr bool require(bool condition, const Why& why) {
  if (!condition) [[unlikely]] {
    if (why.op.failure == nullptr) fail_shape(why);
    if (*why.op.failure == nullptr) *why.op.failure = why.expected;
  }
  return condition;
}
constexpr void require(Relation relation, Size a, Size b, const Why& why) {
  if (a.is_number() && b.is_number()) {
    require(holds(relation, a, b), why);
  } else if (!a.is_unknown() && !b.is_unknown()) {
    require_symbolic(relation, a, b, why);
  }
}
constexpr void require_equal(Size a, Size b, const Why& why) {
  require(Relation::equal, a, b, why);
}
constexpr void require_at_least(Size a, Size b, const Why& why) {
  require(Relation::at_least, a, b, why);
}
constexpr void require_equal(const Shape& a, const Shape& b, const Why& why) {
  if (!require(a.size() == b.size(), why)) return;
  for (std::size_t i = 0; i < a.size(); ++i) require_equal(a[i], b[i], why);
}
constexpr void require_valid(Caller op, const Shape& shape) {
  if (shape.size() > max_rank) fail_rank(op.name, shape.size());
  for (const Size size : shape) require_at_least(size, 0, {op, "no negative size", &shape});
}

/// 1 where `size` is below zero, else 0: a choice that can wait until sizes are bound.
constexpr Size is_negative(Size size) { return -larger(smaller(size, 0), -1); }

constexpr std::size_t normalize_axis(Caller op, std::int64_t axis, std::size_t rank) {
  const auto count = static_cast<std::int64_t>(rank);
  if (axis < -count || axis >= count) [[unlikely]] {
    if (op.failure == nullptr) fail_axis(op.name, axis, rank);
    require(false, {op, "an axis that is in range"});
    return 0;
  }
  return static_cast<std::size_t>(axis < 0 ? axis + count : axis);
}

/// A set of axes, one bit each.
using AxisMask = std::uint64_t;
constexpr bool has_axis(AxisMask mask, std::size_t axis) { return (mask >> axis & 1) != 0; }
constexpr AxisMask axis_bit(std::size_t axis) { return AxisMask{1} << axis; }

constexpr AxisMask axis_mask(Caller op, const Ints& axes, std::size_t rank) {
  if (rank > max_rank) fail_rank(op.name, rank);
  AxisMask mask = 0;
  for (const std::int64_t axis : axes) {
    const std::size_t index = normalize_axis(op, axis, rank);
    require(!has_axis(mask, index), {op, "no axis to be named twice"});
    mask |= axis_bit(index);
  }
  return mask;
}

constexpr void require_broadcasts_to(const Shape& from, const Shape& to, const Why& why) {
  if (!require(from.size() <= to.size(), why)) return;
  const std::size_t lead = to.size() - from.size();
  for (std::size_t i = 0; i < from.size(); ++i) {
    require(Relation::broadcasts_to, from[i], to[lead + i], why);
  }
}

constexpr Shape broadcast_shape(const Shape& a, const Shape& b, const Why& why) {
  Shape result = a.size() >= b.size() ? a : b;
  const Shape& shorter = a.size() >= b.size() ? b : a;
  const std::size_t lead = result.size() - shorter.size();
  for (std::size_t i = 0; i < shorter.size(); ++i) {
    const Size x = result[lead + i];
    const Size y = shorter[i];
    if (same(x, y) || y.is(1)) continue;
    Size both = y;
    if (!x.is(1)) both = x.is_number() ? x : y.is_number() ? y : broadcast_symbolic(x, y);
    require(Relation::broadcasts_to, x, both, why);
    require(Relation::broadcasts_to, y, both, why);
    result[lead + i] = both;
  }
  return result;
}

constexpr Shape broadcast_shape(Caller op, const Shape& a, const Shape& b) {
  return broadcast_shape(a, b, {op, "shapes that broadcast together", &a, &b});
}

constexpr Shape reduced_shape(const Shape& shape, AxisMask axes, bool keepdims) {
  Shape result;
  for (std::size_t i = 0; i < shape.size(); ++i) {
    if (!has_axis(axes, i)) {
      result.push_back(shape[i]);
    } else if (keepdims) {
      result.push_back(1);
    }
  }
  return result;
}

/// `target` with its -1, if it has one, worked out.
constexpr Shape reshaped(const Shape& shape, const Shape& target, Caller op = "reshape") {
  const Why why{op, "the same number of elements", &shape, &target};
  Shape result = target;
  Size* open = nullptr;
  for (Size& size : result) {
    if (!size.is(-1)) continue;
    require(open == nullptr, {op, "at most one size of -1", &target});
    open = &size;
    size = 1;
  }
  require_valid(op, result);
  if (open != nullptr) {
    const Size known = element_count(result);
    if (!require(!known.is(0), {op, "no size of 0 beside a -1", &shape, &target})) return result;
    *open = element_count(shape) / known;
  }
  require_equal(element_count(shape), element_count(result), why);
  return result;
}

template <class Values>
constexpr Values permuted(const Values& values, const Ints& order) {
  Values result;
  for (const std::int64_t axis : order) result.push_back(values[static_cast<std::size_t>(axis)]);
  return result;
}

/// What a Slice selects along an axis of a given size.
struct Stretch {
  Size first;
  Size count;
  std::int64_t step = 1;
};

constexpr Stretch resolve_slice(const Slice& slice, Size size, Caller op = "slice") {
  const Size start = slice.start.value_or(0);
  const Size stop = slice.stop.value_or(size);
  if (slice.step == 1 && size.is_number() && start.is_number() && stop.is_number()) {
    // The usual case, which is most of the time that a view takes.
    const auto place = [end = std::int64_t{size}](std::int64_t at) {
      return at < 0 ? (at < -end ? 0 : at + end) : at < end ? at : end;
    };
    const std::int64_t count = place(stop) - place(start);
    return {place(start), count > 0 ? count : 0, 1};
  }
  if (!require(slice.step != 0, {op, "a step that is not zero"})) return {};
  constexpr std::int64_t beyond = std::int64_t{1} << 62;
  const bool forward = slice.step > 0;
  const Size low = forward ? 0 : -1;
  const Size high = size + low;
  const auto clamp = [&](const std::optional<Size>& position, Size absent) {
    if (!position) return absent;
    if (position->is_number()) {
      if (*position >= beyond) return high;
      if (*position <= -beyond) return low;
      return *position < 0 ? larger(*position + size, low) : smaller(*position, high);
    }
    return larger(smaller(*position + is_negative(*position) * size, high), low);
  };
  const Size first = clamp(slice.start, forward ? low : high);
  const Size last = clamp(slice.stop, forward ? high : low);
  if (slice.step == 1) return {first, larger(last - first, 0), 1};
  const std::int64_t step = smaller(larger(Size(slice.step), -beyond), beyond);
  const Size count = forward ? (last - first + step - 1) / step : (first - last - step - 1) / -step;
  return {first, larger(count, 0), step};
}

constexpr Shape concat_shape(const Shape& a, const Shape& b, std::size_t axis,
                             Caller op = "concat") {
  const Why why{op, "equal sizes on all but the joined axis", &a, &b};
  if (!require(a.size() == b.size(), why)) return a;
  Shape result = a;
  for (std::size_t i = 0; i < a.size(); ++i) {
    if (i == axis) {
      result[i] += b[i];
    } else {
      require_equal(a[i], b[i], why);
      if (b[i].is_number()) result[i] = b[i];
    }
  }
  return result;
}

/// For operands of two or more axes.
constexpr Shape matmul_shape(const Shape& a, const Shape& b, Caller op = "matmul") {
  const std::size_t m = a.size() - 2;
  const std::size_t k = b.size() - 2;
  require_equal(a[m + 1], b[k], {op, "equal inner sizes", &a, &b});
  Shape result = broadcast_shape(a.part(0, m), b.part(0, k),
                                 {op, "leading axes that broadcast together", &a, &b});
  result.push_back(a[m]);
  result.push_back(b[k + 1]);
  return result;
}

/// For an input of [batch, channels, spatial axes...].
constexpr Shape windowed_shape(Caller op, const Shape& input, const Window& window) {
  Shape result = input;
  const Shape window_size = window.size;
  for (std::size_t i = 0; i < window.size.size(); ++i) {
    if (!require(window.size[i] > 0 && window.stride[i] > 0 && window.dilation[i] > 0,
                 {op, "a window, strides and dilations above zero"}))
      return result;
    require_at_least(smaller(window.pad_before[i], window.pad_after[i]), 0,
                     {op, "padding that is not negative", &window.pad_before, &window.pad_after});
    const Size size = input[i + 2];
    const Size stride = window.stride[i];
    const Size reach = Size(window.size[i] - 1) * window.dilation[i] + 1;
    Size room = size + window.pad_before[i] + window.pad_after[i] - reach;
    if (window.ceil_mode) room = smaller(room + stride - 1, size + window.pad_before[i] - 1);
    require_at_least(room, 0,
                     {op, "an input at least as large as the window", &input, &window_size});
    result[i + 2] = room / stride + 1;
  }
  return result;
}

/// For a weight of [output channels, input channels / groups, window...].
constexpr Shape conv_shape(const Shape& input, const Shape& weight, const Window& window,
                           std::int64_t groups, Caller op = "conv") {
  if (!require(groups > 0, {op, "at least one group"})) return input;
  require_equal(
      input[1], weight[1] * groups,
      {op, "as many input channels as the weight has in all its groups", &input, &weight});
  require_equal(weight[0] % groups, 0,
                {op, "output channels that divide into the groups", &weight});
  Shape result = windowed_shape(op, input, window);
  result[1] = weight[0];
  return result;
}

}  // namespace plait::detail

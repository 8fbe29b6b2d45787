// Working out a result's type at compile time, or else the text of an error.
#pragma once

#include <plait/detail/shape_rules.h>
#include <plait/detail/type_rules.h>
#include <plait/typed/axis.h>

namespace plait::detail {

/// What `static_assert` prints. Text that does not fit is dropped.
class Message {
 public:
  constexpr const char* data() const { return text_; }
  constexpr std::size_t size() const { return size_; }
  constexpr bool empty() const { return size_ == 0; }

  template <class... Parts>
  constexpr void add(const Parts&... parts) {
    (put(parts), ...);
  }

 private:
  constexpr void put(const char* text) { put(std::string_view(text)); }
  constexpr void put(std::string_view text) {
    for (std::size_t i = 0; i < text.size() && size_ < sizeof text_; ++i) text_[size_++] = text[i];
  }
  constexpr void put(std::int64_t number) {
    if (number < 0) put(number > -10 ? "-" : "");
    if (number / 10 != 0) put(number / 10);
    put(std::string_view("0123456789").substr(number < 0 ? -(number % 10) : number % 10, 1));
  }
  constexpr void put(DType dtype) { put(dtype_names[static_cast<std::size_t>(dtype)]); }
  constexpr void put(const Axis& axis) {
    add(axis.name, axis.has_name() ? (axis.has_size() ? "=" : "") : axis.has_size() ? "" : "?");
    if (axis.has_size()) put(axis.size);
  }
  constexpr void put(const AxisId& axis) {
    axis.name[0] != 0 ? add("\"", axis.name, "\"") : put(axis.number);
  }
  template <class T, std::size_t Inline>
  constexpr void put(const SmallVector<T, Inline>& list) {
    put("[");
    for (std::size_t i = 0; i < list.size(); ++i) add(i == 0 ? "" : ", ", list[i]);
    put("]");
  }
  constexpr void put(const Form& form) {
    if (form.is_number) return put("a number");
    add(form.meaning.name, form.meaning.has_name() ? " " : "", form.dtype, form.axes);
  }

  char text_[400] = {};
  std::size_t size_ = 0;
};

using AxisIds = SmallVector<AxisId, most_typed_axes>;

struct Deduction {
  Form form;
  /// What the op at run time needs to be told, such as the numbers of named axes.
  SmallVector<std::int64_t, most_typed_axes> numbers = {};
  Message error = {};
};

/// Runs the shape rules for one op, and keeps the first thing that they found wrong.
class Deducer {
 public:
  constexpr explicit Deducer(const char* op) : op_(op) {}

  constexpr Caller op() { return {op_, &expected_}; }
  constexpr bool is_right() const { return expected_ == nullptr; }
  /// Whether all is still right.
  constexpr bool require(bool condition, const char* expected) {
    detail::require(condition, {op(), expected});
    return is_right();
  }

  constexpr std::size_t axis(const Form& x, const AxisId& id) {
    if (id.name[0] == 0) return normalize_axis(op(), id.number, x.rank());
    std::size_t found = 0;
    std::size_t count = 0;
    for (std::size_t i = 0; i < x.rank(); ++i) {
      if (x.axes[i].is_named(id.name) && ++count == 1) found = i;
    }
    require(count > 0, "the name of one of the axes");
    require(count < 2, "a name that only one axis has");
    return found;
  }
  constexpr Ints axes(const Form& x, const AxisIds& ids) {
    Ints all;
    for (const AxisId& id : ids) all.push_back(static_cast<std::int64_t>(axis(x, id)));
    return all;
  }

  /// The name of two axes that meet. One with no name takes the other's.
  constexpr Axis joined(const Axis& a, const Axis& b,
                        const char* expected = "axes whose names agree") {
    require(!a.has_name() || !b.has_name() || a.is_named(b.name), expected);
    return a.has_name() ? a : b;
  }
  /// The same for two lists, whose last axes meet.
  constexpr AxisList joined(const AxisList& a, const AxisList& b) {
    AxisList all = a.size() >= b.size() ? a : b;
    for (std::size_t back = 1; back <= a.size() && back <= b.size(); ++back)
      all[all.size() - back] = joined(a[a.size() - back], b[b.size() - back]);
    return all;
  }
  constexpr Axis meaning(const Form& a, const Form& b) {
    return joined(a.meaning, b.meaning, "tensors of one meaning");
  }
  constexpr DType common_type(const Form& a, const Form& b) {
    if (a.is_number && b.is_number) return *promoted(default_type(a.dtype), default_type(b.dtype));
    const std::optional<DType> both =
        promoted(a.is_number ? type_beside(b.dtype, a.dtype) : a.dtype,
                 b.is_number ? type_beside(a.dtype, b.dtype) : b.dtype);
    require(both.has_value(), "element types that one type can hold");
    return both.value_or(a.dtype);
  }

  /// The error shows the operands. The first then stands in for the result.
  template <class... Others>
  constexpr Deduction give(const Form& result, const Ints& numbers, const Form& first,
                           const Others&... others) {
    if (require(result.rank() <= most_typed_axes, "at most 16 axes")) return {result, numbers};
    Deduction wrong{first};
    wrong.error.add(op_, ": expected ", expected_, ", but got ", first);
    (wrong.error.add(" and ", others), ...);
    return wrong;
  }

 private:
  const char* op_;
  const char* expected_ = nullptr;
};

/// The form with these sizes, and its own names.
constexpr Form sized(Form form, const Shape& shape) {
  form.axes.resize(shape.size());
  for (std::size_t i = 0; i < shape.size(); ++i)
    form.axes[i].size = shape[i].is_number() ? std::int64_t{shape[i]} : Axis::unknown;
  return form;
}

}  // namespace plait::detail

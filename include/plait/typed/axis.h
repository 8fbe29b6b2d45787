// What a Typed tensor's template arguments are.
#pragma once

#include <plait/dtype.h>
#include <plait/error.h>
#include <plait/size.h>

namespace plait {
namespace detail {

inline constexpr std::size_t longest_axis_name = 31;
using AxisName = char[longest_axis_name + 1];

// In a template argument these cannot be called, and the compiler's error then shows their names.
[[noreturn]] inline void a_name_may_have_at_most_31_characters() {
  throw Error(ErrorKind::value, "an axis's name may have at most 31 characters");
}
[[noreturn]] inline void a_size_must_not_be_negative() {
  throw Error(ErrorKind::value, "an axis's size must not be negative");
}

constexpr void set_name(AxisName& name, std::string_view text) {
  if (text.size() > longest_axis_name) a_name_may_have_at_most_31_characters();
  for (std::size_t i = 0; i < text.size(); ++i) name[i] = text[i];
}

}  // namespace detail

/// What a tensor is as a whole, such as `Meaning{"image"}`. It goes before the axes.
struct Meaning {
  const char* text;
};

/// A size, as in `3`; a name, whose size is known at run time, as in `"batch"`; or both, as in
/// `Axis{"channel", 3}`.
struct Axis {
  static constexpr std::int64_t unknown = -1;

  constexpr Axis() = default;
  template <std::integral T>
  constexpr Axis(T size) : Axis("", static_cast<std::int64_t>(size)) {}
  constexpr Axis(const char* text, std::int64_t size = unknown) : size(size) {
    detail::set_name(name, text);
    if (size < unknown) detail::a_size_must_not_be_negative();
  }
  constexpr Axis(Meaning meaning) : is_meaning(true) { detail::set_name(name, meaning.text); }

  constexpr bool has_name() const { return name[0] != 0; }
  constexpr bool has_size() const { return size != unknown; }
  constexpr bool is_named(std::string_view text) const { return has_name() && text == name; }
  bool operator==(const Axis&) const = default;

  detail::AxisName name = {};
  std::int64_t size = unknown;
  bool is_meaning = false;
};

/// An axis with no name, whose size is known at run time.
inline constexpr Axis dynamic;

/// Says which axis an op works on: its number, which may count from the back, or its name.
struct AxisId {
  constexpr AxisId() = default;
  template <std::integral T>
  constexpr AxisId(T number) : number(static_cast<std::int64_t>(number)) {}
  constexpr AxisId(const char* text) { detail::set_name(name, text); }

  detail::AxisName name = {};
  std::int64_t number = 0;
};

/// Stands for an element type that C++ lacks, as in `Typed<Of<float16>, 2, 3>`.
template <DType dtype>
struct Of {};

namespace detail {

inline constexpr std::size_t most_typed_axes = 16;
using AxisList = SmallVector<Axis, most_typed_axes>;

/// All that a Typed tensor's type says, as a value.
struct Form {
  constexpr std::size_t rank() const { return axes.size(); }
  constexpr Shape shape() const {
    Shape sizes;
    for (const Axis& axis : axes)
      sizes.push_back(axis.has_size() ? Size(axis.size) : Size::unknown());
    return sizes;
  }

  DType dtype = float32;
  AxisList axes = {};
  Axis meaning = {};
  /// For an operand that is a plain number.
  bool is_number = false;
};

constexpr bool has_meaning_only_first(std::initializer_list<Axis> arguments) {
  for (const Axis& axis : arguments) {
    if (axis.is_meaning && &axis != arguments.begin()) return false;
  }
  return true;
}

/// From template arguments, which may start with a meaning.
constexpr Form form_from(DType dtype, std::initializer_list<Axis> arguments) {
  Form form{dtype};
  for (const Axis& axis : arguments) {
    if (axis.is_meaning) {
      form.meaning = axis;
    } else {
      form.axes.push_back(axis);
    }
  }
  return form;
}

}  // namespace detail
}  // namespace plait

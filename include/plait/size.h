// Sizes and shapes.
#pragma once

#include <plait/detail/small_vector.h>

#include <concepts>
#include <cstdint>
#include <iosfwd>
#include <limits>
#include <string>
#include <string_view>

namespace plait {

/// A number or, while recording, an expression of named sizes such as `2 * batch + 1`.
///
/// Arithmetic works on both; `/` and `%` round down, as in Python. Reading an expression as a
/// number is an error, and so is a comparison whose answer depends on the named sizes.
class Size {
 public:
  constexpr Size() = default;
  template <std::integral T>
  constexpr Size(T number) : bits_(static_cast<std::int64_t>(number)) {
    if (!is_number()) bits_ = lowest;
  }
  /// The named size, which stands for any number from 0 up.
  Size(const char* name) : Size(named(name)) {}
  Size(const std::string& name) : Size(named(name)) {}

  /// For the shape rules at compile time: a size of which nothing is known, and nothing is
  /// required.
  static constexpr Size unknown() {
    Size size;
    size.bits_ = unknown_bits;
    return size;
  }
  constexpr bool is_unknown() const { return bits_ == unknown_bits; }

  constexpr bool is_number() const { return expression_id() >= expression_ids; }
  /// Whether this is the very number. Unlike `==`, it never throws.
  constexpr bool is(std::int64_t number) const { return bits_ == number; }
  constexpr operator std::int64_t() const {
    if (!is_number()) [[unlikely]]
      fail_as_number();
    return bits_;
  }

  /// Whether the two are equal whatever the named sizes turn out to be.
  friend constexpr bool same(Size a, Size b) { return a.bits_ == b.bits_; }

  constexpr Size operator-() const { return combine(Operation::subtract, 0, *this); }
  constexpr Size& operator+=(Size other) { return *this = combine(Operation::add, *this, other); }
  constexpr Size& operator-=(Size other) {
    return *this = combine(Operation::subtract, *this, other);
  }
  constexpr Size& operator*=(Size other) {
    return *this = combine(Operation::multiply, *this, other);
  }

  enum class Operation : std::uint8_t { add, subtract, multiply, divide, min, max };
  static constexpr Size combine(Operation operation, Size a, Size b) {
    if (a.is_number() && b.is_number()) [[likely]] {
      std::int64_t result = 0;
      if (combine_numbers(operation, a.bits_, b.bits_, result)) return result;
    }
    return a.is_unknown() || b.is_unknown() ? unknown() : combine_expressions(operation, a, b);
  }
  static constexpr bool equal(Size a, Size b) {
    return same(a, b) || (!(a.is_number() && b.is_number()) && decide_equal(a, b));
  }
  static constexpr bool less(Size a, Size b) {
    return a.is_number() && b.is_number() ? a.bits_ < b.bits_ : decide_less(a, b);
  }

 private:
  friend class SizeTable;

  // Expressions are interned, and their ids take a band of negative numbers that no size or
  // index needs. A Size is thus eight plain bytes, and equal expressions have equal bits.
  static constexpr std::int64_t lowest = std::numeric_limits<std::int64_t>::min();
  static constexpr std::int64_t first_expression = lowest + (std::int64_t{1} << 40);
  static constexpr std::uint64_t expression_ids = std::uint64_t{1} << 32;
  static constexpr std::int64_t unknown_bits = first_expression + std::int64_t{expression_ids - 1};
  constexpr std::uint64_t expression_id() const {
    return static_cast<std::uint64_t>(bits_) - static_cast<std::uint64_t>(first_expression);
  }

  /// False where the result overflows or does not exist.
  static constexpr bool combine_numbers(Operation operation, std::int64_t a, std::int64_t b,
                                        std::int64_t& result) {
    switch (operation) {
      case Operation::add: return !__builtin_add_overflow(a, b, &result);
      case Operation::subtract: return !__builtin_sub_overflow(a, b, &result);
      case Operation::multiply: return !__builtin_mul_overflow(a, b, &result);
      case Operation::divide:
        if (b == 0 || (a == lowest && b == -1)) return false;
        result = a / b - (a % b != 0 && (a < 0) != (b < 0));
        return true;
      case Operation::min: result = a < b ? a : b; return true;
      case Operation::max: result = a < b ? b : a; return true;
    }
    return false;
  }

  static Size named(std::string_view name);
  static Size combine_expressions(Operation operation, Size a, Size b);
  static bool decide_equal(Size a, Size b);
  static bool decide_less(Size a, Size b);
  [[noreturn]] void fail_as_number() const;

  std::int64_t bits_ = 0;
};

namespace detail {
template <class T>
concept SizeLike = std::integral<T> || std::same_as<T, Size>;
/// The operators are templates so that they outrank the built-in ones on `size + 1`.
template <class A, class B>
concept SizePair = SizeLike<A> && SizeLike<B> && !(std::integral<A> && std::integral<B>);
}  // namespace detail

#define PLAIT_SIZE_FUNCTION(Result, name, expression) \
  template <class A, class B>                         \
    requires detail::SizePair<A, B>                   \
  constexpr Result name(A a, B b) {                   \
    return expression;                                \
  }
PLAIT_SIZE_FUNCTION(Size, operator+, Size::combine(Size::Operation::add, a, b))
PLAIT_SIZE_FUNCTION(Size, operator-, Size::combine(Size::Operation::subtract, a, b))
PLAIT_SIZE_FUNCTION(Size, operator*, Size::combine(Size::Operation::multiply, a, b))
PLAIT_SIZE_FUNCTION(Size, operator/, Size::combine(Size::Operation::divide, a, b))
PLAIT_SIZE_FUNCTION(Size, operator%, a - a / b * b)
PLAIT_SIZE_FUNCTION(Size, smaller, Size::combine(Size::Operation::min, a, b))
PLAIT_SIZE_FUNCTION(Size, larger, Size::combine(Size::Operation::max, a, b))
PLAIT_SIZE_FUNCTION(bool, operator==, Size::equal(a, b))
PLAIT_SIZE_FUNCTION(bool, operator!=, !Size::equal(a, b))
PLAIT_SIZE_FUNCTION(bool, operator<, Size::less(a, b))
PLAIT_SIZE_FUNCTION(bool, operator>, Size::less(b, a))
PLAIT_SIZE_FUNCTION(bool, operator<=, !Size::less(b, a))
PLAIT_SIZE_FUNCTION(bool, operator>=, !Size::less(a, b))
#undef PLAIT_SIZE_FUNCTION

using Shape = detail::SmallVector<Size>;
/// Plain numbers, one for each axis: strides, an order of axes, a window's steps.
using Ints = detail::SmallVector<std::int64_t>;

/// The most axes that a tensor may have.
inline constexpr std::size_t max_rank = 32;

constexpr bool same(const Shape& a, const Shape& b) {
  if (a.size() != b.size()) return false;
  for (std::size_t i = 0; i < a.size(); ++i) {
    if (!same(a[i], b[i])) return false;
  }
  return true;
}

constexpr Size element_count(const Shape& shape) {
  Size count = 1;
  for (const Size size : shape) count *= size;
  return count;
}

std::string to_string(Size size);
std::string to_string(const Shape& shape);
std::string to_string(const Ints& numbers);
std::ostream& operator<<(std::ostream& stream, Size size);
std::ostream& operator<<(std::ostream& stream, const Shape& shape);

}  // namespace plait

// A Tensor whose element type and axes are in its C++ type.
#pragma once

#include <plait/typed/checks.h>
#include <plait/typed/rules.h>

// A static_assert whose text is worked out is C++26. GCC and Clang take it in C++23 too.
#define PLAIT_BEGIN_TYPED \
  _Pragma("GCC diagnostic push") _Pragma("GCC diagnostic ignored \"-Wc++26-extensions\"")
#define PLAIT_END_TYPED _Pragma("GCC diagnostic pop")

/// Declares `deduced`, or stops the compiler with the rule's error.
#define PLAIT_DEDUCE(...)                                                                    \
  static constexpr ::plait::detail::Deduction deduced = ::plait::detail::rules::__VA_ARGS__; \
  static_assert(deduced.error.empty(), deduced.error)

/// The untyped op's result as the type that was deduced, with no copy and no check.
#define PLAIT_AS_DEDUCED(...) \
  ::plait::detail::Deduced<deduced>(::plait::detail::Unchecked(), [&] { return __VA_ARGS__; })

PLAIT_BEGIN_TYPED
namespace plait {

template <class T, Axis... Axes>
class Typed;

/// Any `Typed<...>`.
template <class X>
concept TypedTensor =
    requires(const X& x) { []<class T, Axis... Axes>(const Typed<T, Axes...>&) {}(x); };

namespace detail {

struct Unchecked {};

template <class T>
inline constexpr DType typed_dtype = dtype_of<T>;
template <DType dtype>
inline constexpr DType typed_dtype<Of<dtype>> = dtype;

template <DType dtype, class... Candidates>
struct FirstHolding : std::type_identity<Of<dtype>> {};
template <DType dtype, class T, class... Others>
struct FirstHolding<dtype, T, Others...>
    : std::conditional_t<dtype_of<T> == dtype, std::type_identity<T>,
                         FirstHolding<dtype, Others...>> {};
template <DType dtype>
using ElementType =
    FirstHolding<dtype, float, std::int64_t, bool, double, std::int8_t, std::int16_t, std::int32_t,
                 std::uint8_t, std::uint16_t, std::uint32_t, std::uint64_t, std::complex<float>,
                 std::complex<double>, std::string>::type;

template <const Deduction& deduced, class Axes = std::make_index_sequence<deduced.form.rank()>>
struct DeducedType;
template <const Deduction& deduced, std::size_t... I>
struct DeducedType<deduced, std::index_sequence<I...>> {
  using T = ElementType<deduced.form.dtype>;
  using type = std::conditional_t<deduced.form.meaning.has_name(),
                                  Typed<T, deduced.form.meaning, deduced.form.axes[I]...>,
                                  Typed<T, deduced.form.axes[I]...>>;
};
template <const Deduction& deduced>
using Deduced = DeducedType<deduced>::type;

template <const Deduction& deduced, std::size_t I = 0>
inline constexpr std::int64_t deduced_number = I < deduced.numbers.size() ? deduced.numbers[I] : 0;

template <const Deduction& deduced>
Ints deduced_numbers() {
  return []<std::size_t... I>(std::index_sequence<I...>) {
    return Ints{deduced_number<deduced, I>...};
  }(std::make_index_sequence<deduced.numbers.size()>());
}

/// With no numbers, all of them.
template <const Deduction& deduced>
Axes deduced_axes() {
  return deduced.numbers.empty() ? Axes() : Axes(deduced_numbers<deduced>());
}

}  // namespace detail

/// A handle to a tensor, with its element type and axes in its type, as in
/// `Typed<float, "batch", Axis{"channel", 3}, 224, 224>`. A `Meaning` may come before the axes.
template <class T, Axis... Axes>
class Typed {
 public:
  using value_type = T;
  static constexpr detail::Form form = detail::form_from(detail::typed_dtype<T>, {Axes...});
  static constexpr std::size_t rank = form.rank();
  static_assert(rank <= detail::most_typed_axes, "a Typed tensor may have at most 16 axes");
  static_assert(detail::has_meaning_only_first({Axes...}), "a Meaning must come before the axes");

  /// What the type says of one axis, for use in another type.
  static constexpr Axis axis(std::size_t position) { return form.axes[position]; }

  /// Checks the tensor's element type, sizes and labels.
  explicit Typed(const Tensor& tensor) : tensor_(detail::checked(tensor, form)) {}

  /// From another type. It is explicit, and checks, where this one knows a size that the other does
  /// not. Names may be added or forgotten, but not changed.
  template <TypedTensor Other>
  explicit(!detail::rules::implies(Other::form, form)) Typed(const Other& other)
      : tensor_(other.tensor()) {
    PLAIT_DEDUCE(convert(Other::form, form));
    if constexpr (!detail::rules::implies(Other::form, form)) detail::require_form(tensor_, form);
  }

  /// For the ops, whose results are known to be right.
  template <class Make>
  Typed(detail::Unchecked /*tag*/, const Make& make) : tensor_(make()) {}

  /// As a conversion, so that a wrong shape gets the same error.
  template <TypedTensor Other>
  Typed& operator=(const Other& other) {
    static_assert(
        !detail::rules::convert(Other::form, form).error.empty() ||
            detail::rules::implies(Other::form, form),
        "Typed: this type knows a size that the other does not, so convert it explicitly");
    *this = Typed(other);
    return *this;
  }

  // A temporary gives a handle of its own, since a reference would dangle.
  const Tensor& tensor() const& { return tensor_; }
  Tensor tensor() && { return std::move(tensor_); }
  template <class Self>
    requires std::is_lvalue_reference_v<Self>
  operator const Tensor&(this Self&& self) {
    return self.tensor_;
  }
  operator Tensor() && { return std::move(tensor_); }
  operator Tensor() const&& { return tensor_; }

  const Tensor* operator->() const { return &tensor_; }
  /// Indexes the plain tensor.
  template <std::convertible_to<Index>... Entries>
  Selection operator[](const Entries&... entries) const {
    return tensor_(entries...);
  }

  const Shape& shape() const { return tensor_.shape(); }
  /// The size of one axis, given by number or by name.
  template <AxisId id>
  Size shape() const {
    PLAIT_DEDUCE(find("shape", form, id));
    return shape()[detail::deduced_number<deduced>];
  }

  /// One element. A type that C++ lacks is read as a double.
  template <std::integral... Indices>
  auto at(Indices... indices) const {
    static_assert(sizeof...(Indices) == rank, "at: expected one index for each axis");
    return tensor_.at<std::conditional_t<Element<T>, T, double>>(indices...);
  }

 private:
  Tensor tensor_;
};

}  // namespace plait
PLAIT_END_TYPED

// Small types that let one function take its argument in several forms.
#pragma once

#include <plait/detail/shape_rules.h>
#include <plait/dtype.h>
#include <plait/size.h>

#include <concepts>
#include <optional>
#include <vector>

namespace plait {

class Tensor;

/// A plain number or a Size. Beside a tensor it takes that tensor's type, if it is of its kind.
class Scalar {
 public:
  template <Number T>
  Scalar(T value) {
    if constexpr (Complex<T>) {
      dtype_ = complex128;
      real_ = value.real();
      imag_ = value.imag();
    } else if constexpr (std::is_floating_point_v<T>) {
      dtype_ = float64;
      real_ = value;
    } else {
      integer_ = static_cast<std::int64_t>(value);
      const bool huge = std::is_unsigned_v<T> && integer_ < 0;
      dtype_ = std::is_same_v<T, bool> ? bool_ : huge ? uint64 : int64;
    }
  }
  Scalar(Size size) : integer_(size.is_number() ? std::int64_t{size} : 0), size_(size) {}

  /// bool_, int64, float64, complex128, or uint64 for what int64 cannot hold.
  DType dtype() const { return dtype_; }
  bool is_symbolic() const { return !size_.is_number(); }
  /// The value of an integer, which may be an expression.
  Size size() const { return is_symbolic() ? size_ : Size(integer_); }

  template <Arithmetic T>
  T as() const {
    if (is_symbolic()) return static_cast<T>(std::int64_t{size_});
    if (dtype_ == uint64) return static_cast<T>(static_cast<std::uint64_t>(integer_));
    if (dtype_ == complex128) {
      if constexpr (std::is_same_v<T, bool>) return real_ != 0 || imag_ != 0;
      fail_as_real();
    }
    return dtype_ == float64 ? from_real<T>() : static_cast<T>(integer_);
  }
  template <Complex T>
  T as() const {
    return T(std::complex(dtype_ == complex128 ? real_ : as<double>(), imag_));
  }

 private:
  [[noreturn]] static void fail_as_real();

  /// An integer saturates, as in a cast of a tensor.
  template <class T>
  T from_real() const {
    if constexpr (std::is_integral_v<T> && !std::is_same_v<T, bool>) {
      using Limits = std::numeric_limits<T>;
      if (real_ >= static_cast<double>(Limits::max())) return Limits::max();
      if (!(real_ > static_cast<double>(Limits::min()))) return real_ < 0 ? Limits::min() : 0;
    }
    return static_cast<T>(real_);
  }

  DType dtype_ = int64;
  std::int64_t integer_ = 0;
  double real_ = 0;
  double imag_ = 0;
  Size size_;
};

/// The type of an op on a tensor of this type and a scalar, which never widens one of its own kind.
DType result_type(DType tensor, const Scalar& scalar);

/// A tensor or a scalar. It borrows the tensor, so use it only as a parameter.
class Operand {
 public:
  template <std::convertible_to<const Tensor&> T>
  Operand(const T& tensor) : tensor_(&static_cast<const Tensor&>(tensor)) {}
  template <Number T>
  Operand(T value) : scalar_(value) {}
  Operand(Size size) : scalar_(size) {}
  Operand(const Scalar& scalar) : scalar_(scalar) {}

  /// Null for a scalar.
  const Tensor* tensor() const { return tensor_; }
  const Scalar& scalar() const { return scalar_; }

 private:
  const Tensor* tensor_ = nullptr;
  Scalar scalar_ = 0;
};

/// A tensor that takes an op's result, or by default none. It may overlap the operands. It is
/// borrowed, so use this only as a parameter.
struct Out {
  Out() = default;
  Out(const Tensor& tensor) : tensor(&tensor) {}

  const Tensor* tensor = nullptr;
};

/// How a new tensor lies in memory: row-major as in C, or column-major as in Fortran.
enum class Order : std::uint8_t { C, F };

/// One axis, several, or by default all of them.
class Axes {
 public:
  Axes() = default;
  Axes(std::nullopt_t /*all*/) {}
  template <std::integral T>
  Axes(T axis) : axes_(Ints{static_cast<std::int64_t>(axis)}) {}
  Axes(std::initializer_list<std::int64_t> axes) : axes_(Ints(axes)) {}
  Axes(const Ints& axes) : axes_(axes) {}
  Axes(const std::vector<std::int64_t>& axes) : axes_(Ints(axes)) {}

  bool is_all() const { return !axes_; }
  /// Empty where `is_all`.
  Ints listed() const { return axes_.value_or(Ints()); }
  detail::AxisMask mask(const char* op, std::size_t rank) const {
    return axes_ ? detail::axis_mask(op, *axes_, rank) : detail::axis_bit(rank) - 1;
  }

 private:
  std::optional<Ints> axes_;
};

/// One size or a list of them, where the two mean different things.
struct Sizes {
  template <detail::SizeLike T>
  Sizes(T one) : sizes{one}, is_list(false) {}
  Sizes(std::initializer_list<Size> list) : sizes(list) {}
  Sizes(Shape list) : sizes(std::move(list)) {}

  Shape sizes;
  bool is_list = true;
};

/// `slice()` is Python's `:`, `slice(2, 5)` is `2:5`, and `slice({}, {}, -1)` is `::-1`.
inline Slice slice(std::optional<Size> start = {}, std::optional<Size> stop = {},
                   std::int64_t step = 1) {
  return {start, stop, step};
}

/// One entry of an index expression. It borrows a tensor of indices or a mask.
struct Index {
  enum class Kind : std::uint8_t { position, slice, new_axis, ellipsis, array };

  constexpr explicit Index(Kind kind) : kind(kind) {}
  template <detail::SizeLike T>
  Index(T position) : position(position) {}
  Index(const Slice& slice) : kind(Kind::slice), slice(slice) {}
  Index(const Tensor& array) : kind(Kind::array), array(&array) {}

  Kind kind = Kind::position;
  Size position;
  Slice slice;
  const Tensor* array = nullptr;
};
inline constexpr Index newaxis{Index::Kind::new_axis};
inline constexpr Index ellipsis{Index::Kind::ellipsis};

}  // namespace plait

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
  template <Arithmetic T>
  Scalar(T value) {
    if constexpr (std::is_floating_point_v<T>) {
      dtype_ = float64;
      real_ = value;
    } else {
      integer_ = static_cast<std::int64_t>(value);
      const bool huge = std::is_unsigned_v<T> && integer_ < 0;
      dtype_ = std::is_same_v<T, bool> ? bool_ : huge ? uint64 : int64;
    }
  }
  Scalar(Size size) : integer_(size.is_number() ? std::int64_t{size} : 0), size_(size) {}

  /// bool_, int64, float64, or uint64 for what int64 cannot hold.
  DType dtype() const { return dtype_; }
  bool is_symbolic() const { return !size_.is_number(); }
  /// The value of an integer, which may be an expression.
  Size size() const { return is_symbolic() ? size_ : Size(integer_); }

  template <Arithmetic T>
  T as() const {
    if (is_symbolic()) return static_cast<T>(std::int64_t{size_});
    if (dtype_ == uint64) return static_cast<T>(static_cast<std::uint64_t>(integer_));
    return dtype_ == float64 ? static_cast<T>(real_) : static_cast<T>(integer_);
  }

 private:
  DType dtype_ = int64;
  std::int64_t integer_ = 0;
  double real_ = 0;
  Size size_;
};

/// A tensor or a scalar. It borrows the tensor, so use it only as a parameter.
class Operand {
 public:
  template <std::convertible_to<const Tensor&> T>
  Operand(const T& tensor) : tensor_(&static_cast<const Tensor&>(tensor)) {}
  template <Arithmetic T>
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

/// `slice()` is Python's `:`, `slice(2, 5)` is `2:5`, and `slice({}, {}, -1)` is `::-1`.
inline Slice slice(std::optional<Size> start = {}, std::optional<Size> stop = {},
                   std::int64_t step = 1) {
  return {start, stop, step};
}

/// One entry of an index expression.
struct Index {
  enum class Kind : std::uint8_t { position, slice, new_axis, ellipsis };

  constexpr explicit Index(Kind kind) : kind(kind) {}
  template <detail::SizeLike T>
  Index(T position) : position(position) {}
  Index(const Slice& slice) : kind(Kind::slice), slice(slice) {}

  Kind kind = Kind::position;
  Size position;
  Slice slice;
};
inline constexpr Index newaxis{Index::Kind::new_axis};
inline constexpr Index ellipsis{Index::Kind::ellipsis};

}  // namespace plait

// Making tensors. Unless told otherwise, floats are float32 and integers are int64.
#pragma once

#include <plait/tensor.h>

#include <functional>

namespace plait {

/// A tensor whose elements are not set.
Tensor empty(const Shape& shape, DType dtype = float32, Order order = Order::C);
/// A tensor of zeros, or of empty strings.
Tensor zeros(const Shape& shape, DType dtype = float32, Order order = Order::C);
/// A tensor of ones.
Tensor ones(const Shape& shape, DType dtype = float32, Order order = Order::C);
/// A tensor with one value everywhere.
Tensor full(const Shape& shape, const Operand& fill_value, std::optional<DType> dtype = {},
            Order order = Order::C);
/// `empty` with the shape of `x`, and by default its type.
Tensor empty_like(const Tensor& x, std::optional<DType> dtype = {}, Order order = Order::C);
/// `zeros` with the shape of `x`, and by default its type.
Tensor zeros_like(const Tensor& x, std::optional<DType> dtype = {}, Order order = Order::C);
/// `ones` with the shape of `x`, and by default its type.
Tensor ones_like(const Tensor& x, std::optional<DType> dtype = {}, Order order = Order::C);
/// `full` with the shape of `x`, and by default its type.
Tensor full_like(const Tensor& x, const Operand& fill_value, std::optional<DType> dtype = {},
                 Order order = Order::C);
/// A matrix with ones on its `k`-th diagonal. It is square unless `n_cols` is given.
Tensor eye(Size n_rows, std::optional<Size> n_cols = {}, Size k = 0, DType dtype = float32,
           Order order = Order::C);

// Ranges

/// `start`, `start + step`, and so on, short of `stop`. Integers may be named sizes.
Tensor arange(const Scalar& start, const Scalar& stop, const Scalar& step = 1,
              std::optional<DType> dtype = {});
Tensor arange(const Scalar& stop, std::optional<DType> dtype = {});
/// `num` evenly spaced numbers from `start` to `stop`, or short of it without `endpoint`.
Tensor linspace(const Scalar& start, const Scalar& stop, Size num, bool endpoint = true,
                std::optional<DType> dtype = {});
/// `base` to the powers that `linspace` gives.
Tensor logspace(const Scalar& start, const Scalar& stop, Size num = 50, bool endpoint = true,
                double base = 10, std::optional<DType> dtype = {});

enum class Indexing : std::uint8_t { xy, ij };

/// For each vector, its elements spread over the grid of all of them. "xy" swaps the first two
/// axes.
std::vector<Tensor> meshgrid(const std::vector<Tensor>& arrays, Indexing indexing = Indexing::xy);

// From the caller's data

/// A tensor over memory that the caller owns; nothing is copied.
struct Borrowed {
  const void* data = nullptr;
  DType dtype = float32;
  Shape shape;
  /// In elements; empty for row-major.
  Ints strides = {};
  bool read_only = false;
  /// Called once the last handle is gone. Without it, the memory must outlive every handle.
  std::function<void()> release = {};
  /// The CPU, or a CUDA device, whose memory must be ready for its legacy default stream.
  Device device = Device::cpu;
};
/// A tensor over the described memory.
Tensor wrap(Borrowed memory);

/// A tensor over the caller's memory, which must outlive it. A const pointer makes it read-only.
template <Number T>
Tensor wrap(T* data, const Shape& shape, const Ints& strides = {}) {
  return wrap({data, dtype_of<T>, shape, strides, std::is_const_v<T>});
}

namespace detail {
void require_room(std::size_t elements, const Shape& shape, const Ints& strides);
}

/// The same over a std::vector, a std::array or a span, whose length is checked.
template <class Range>
  requires requires(Range& range) { wrap(range.data(), Shape{range.size()}); }
Tensor wrap(Range& range, const Shape& shape, const Ints& strides = {}) {
  detail::require_room(range.size(), shape, strides);
  return wrap(range.data(), shape, strides);
}

/// A vector of `count` elements, or of all that there are, from `offset` bytes into a contiguous
/// buffer. Nothing is copied.
Tensor frombuffer(const Tensor& buffer, DType dtype = float32, std::int64_t count = -1,
                  std::int64_t offset = 0);

/// A tensor of a number, a string, or lists of them. In Python, an array or a buffer is shared
/// unless `copy` or `dtype` needs a copy.
Tensor asarray(const Scalar& value, std::optional<DType> dtype = {});
Tensor asarray(const std::vector<std::string>& texts);
template <std::convertible_to<std::string_view> Text>
Tensor asarray(const Text& text) {
  return asarray(std::vector{std::string(text)}).reshape({});
}
inline Tensor asarray(std::initializer_list<const char*> texts) {
  return asarray(std::vector<std::string>(texts.begin(), texts.end()));
}

/// A copy of the values, with their own element type unless another is given.
template <Number T>
Tensor asarray(std::span<const T> values, std::optional<DType> dtype = {}) {
  const Tensor borrowed = wrap(values.data(), {values.size()});
  return dtype && *dtype != dtype_of<T> ? borrowed.astype(*dtype) : borrowed.copy();
}
template <Number T>
Tensor asarray(const std::vector<T>& values, std::optional<DType> dtype = {}) {
  return asarray(std::span(values), dtype);
}
template <Number T>
Tensor asarray(std::initializer_list<T> values, std::optional<DType> dtype = {}) {
  return asarray(std::span(values), dtype);
}
template <Number T>
Tensor asarray(std::initializer_list<std::initializer_list<T>> rows,
               std::optional<DType> dtype = {}) {
  std::vector<Tensor> tensors;
  for (const std::initializer_list<T>& row : rows) tensors.push_back(asarray(row, dtype));
  return stack(tensors);
}

// Sizes as tensors

/// The sizes as an int64 vector. Named sizes stay expressions through integer arithmetic,
/// indexing and joining, so `to_sizes` can read them back.
Tensor from_sizes(const Shape& sizes);
/// The elements of a small integer tensor. Those that depend on data become new named sizes.
Shape to_sizes(const Tensor& x);

}  // namespace plait

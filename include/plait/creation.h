// Making tensors. Unless told otherwise, floats are float32 and integers are int64.
#pragma once

#include <plait/tensor.h>

#include <functional>

namespace plait {

/// A tensor whose elements are not set.
Tensor empty(const Shape& shape, DType dtype = float32);
Tensor zeros(const Shape& shape, DType dtype = float32);
Tensor ones(const Shape& shape, DType dtype = float32);
Tensor full(const Shape& shape, const Scalar& fill_value, std::optional<DType> dtype = {});
Tensor zeros_like(const Tensor& x, std::optional<DType> dtype = {});
Tensor ones_like(const Tensor& x, std::optional<DType> dtype = {});

/// `start`, `start + step`, and so on, short of `stop`. Integers may be named sizes.
Tensor arange(const Scalar& start, const Scalar& stop, const Scalar& step = 1,
              std::optional<DType> dtype = {});
Tensor arange(const Scalar& stop, std::optional<DType> dtype = {});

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
};
Tensor wrap(Borrowed memory);

/// A tensor over the caller's memory, which must outlive it. A const pointer makes it read-only.
template <Arithmetic T>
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

/// A tensor of no axes.
Tensor asarray(const Scalar& value, std::optional<DType> dtype = {});

/// A copy of the values, with their own element type unless another is given.
template <Arithmetic T>
Tensor asarray(std::span<const T> values, std::optional<DType> dtype = {}) {
  const Tensor borrowed = wrap(values.data(), {values.size()});
  return dtype && *dtype != dtype_of<T> ? borrowed.astype(*dtype) : borrowed.copy();
}
template <Arithmetic T>
Tensor asarray(const std::vector<T>& values, std::optional<DType> dtype = {}) {
  return asarray(std::span(values), dtype);
}
template <Arithmetic T>
Tensor asarray(std::initializer_list<T> values, std::optional<DType> dtype = {}) {
  return asarray(std::span(values), dtype);
}
template <Arithmetic T>
Tensor asarray(std::initializer_list<std::initializer_list<T>> rows,
               std::optional<DType> dtype = {}) {
  std::vector<Tensor> tensors;
  for (const std::initializer_list<T>& row : rows) tensors.push_back(asarray(row, dtype));
  return stack(tensors);
}

/// The sizes as an int64 vector. Named sizes stay expressions through integer arithmetic,
/// indexing and joining, so `to_sizes` can read them back.
Tensor from_sizes(const Shape& sizes);
/// The elements of a small integer tensor. Those that depend on data become new named sizes.
Shape to_sizes(const Tensor& x);

}  // namespace plait

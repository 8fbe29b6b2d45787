// The functions that are also methods of a tensor, in C++ and in Python.
#pragma once

// X(name, (parameters), arguments...)
// clang-format off
#define PLAIT_REDUCING_METHOD(X, name) \
  X(name, (const Axes& axis = {}, bool keepdims = false), axis, keepdims)
#define PLAIT_METHODS(X)                                                                          \
  X(astype, (DType dtype), dtype)                                                                 \
  X(copy, (Order order = Order::C), order)                                                        \
  X(reshape, (const Shape& shape), shape)                                                         \
  X(with_labels, (const std::vector<std::string>& labels), labels)                                \
  X(ravel, ())                                                                                    \
  X(flatten, (std::int64_t start = 0, std::int64_t end = -1), start, end)                         \
  X(expand_dims, (const Axes& axis = 0), axis)                                                    \
  X(squeeze, (const Axes& axis = {}), axis)                                                       \
  X(permute_dims, (const Ints& axes), axes)                                                       \
  X(swapaxes, (std::int64_t axis1, std::int64_t axis2), axis1, axis2)                             \
  X(moveaxis, (const Axes& source, const Axes& destination), source, destination)                 \
  X(matrix_transpose, ())                                                                         \
  X(broadcast_to, (const Shape& shape), shape)                                                    \
  X(flip, (const Axes& axis = {}), axis)                                                          \
  X(tile, (const Shape& repetitions), repetitions)                                                \
  X(unfold, (std::int64_t axis, Size size, std::int64_t step), axis, size, step)                  \
  X(select, (std::int64_t axis, const Operand& index), axis, index)                               \
  X(narrow, (std::int64_t axis, const Operand& start, Size length), axis, start, length)          \
  X(argmax, (std::optional<std::int64_t> axis = {}, bool keepdims = false), axis, keepdims)       \
  X(argmin, (std::optional<std::int64_t> axis = {}, bool keepdims = false), axis, keepdims)       \
  X(var, (const Axes& axis = {}, const VarianceOptions& options = {}), axis, options)             \
  X(std, (const Axes& axis = {}, const VarianceOptions& options = {}), axis, options)             \
  PLAIT_REDUCING_METHOD(X, sum) PLAIT_REDUCING_METHOD(X, prod) PLAIT_REDUCING_METHOD(X, mean)     \
  PLAIT_REDUCING_METHOD(X, min) PLAIT_REDUCING_METHOD(X, max) PLAIT_REDUCING_METHOD(X, all)       \
  PLAIT_REDUCING_METHOD(X, any) PLAIT_REDUCING_METHOD(X, logsumexp)                               \
  PLAIT_REDUCING_METHOD(X, count_nonzero)
// clang-format on

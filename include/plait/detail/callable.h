// What the functions with callbacks share.
#pragma once

#include <plait/creation.h>

#include <functional>
#include <tuple>

namespace plait::detail {

template <class Result, class... Arguments>
std::tuple<std::decay_t<Arguments>...> parameters_of(const std::function<Result(Arguments...)>&);

/// A callback must name the types of its parameters; `auto` will not do.
template <class Function>
using Parameters = decltype(parameters_of(std::function(std::declval<Function>())));
template <class Function, std::size_t I>
using Parameter = std::tuple_element_t<I, Parameters<Function>>;

/// A tensor's elements as T, in row-major order.
template <Element T>
class Elements {
 public:
  explicit Elements(const Tensor& x)
      : flat_(ravel(astype(to_device(x, Device::cpu), dtype_of<T>))), data_(flat_.raw_data()) {}

  T operator[](std::int64_t position) const {
    if constexpr (Number<T>) {
      return static_cast<const T*>(data_)[position];
    } else {
      return flat_.at<T>(position);
    }
  }

 private:
  Tensor flat_;
  const void* data_;
};

/// A tensor of `element(position)`, called in row-major order.
template <class Make>
Tensor generate(const Shape& shape, Make element) {
  using T = std::decay_t<decltype(element(0))>;
  const std::int64_t count = element_count(shape);
  if constexpr (Number<T>) {
    Tensor result = empty(shape, dtype_of<T>);
    T* const data = result.data<T>();
    for (std::int64_t i = 0; i < count; ++i) data[i] = element(i);
    return result;
  } else {
    std::vector<std::string> texts;
    for (std::int64_t i = 0; i < count; ++i) texts.emplace_back(element(i));
    return reshape(asarray(texts), shape);
  }
}

}  // namespace plait::detail

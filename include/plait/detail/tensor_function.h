// Lets `compile` and `cond` take lambdas with any number of tensors in and out.
#pragma once

#include <plait/tensor.h>

#include <functional>
#include <tuple>

namespace plait {

/// The general form of a function over tensors.
using TensorFunction = std::function<NamedTensors(const std::vector<Tensor>&)>;

namespace detail {

/// A function's result, which may be a tensor, a vector, an array or a tuple of them.
template <class Result>
NamedTensors to_named_tensors(const Result& result) {
  NamedTensors named;
  if constexpr (std::is_same_v<Result, NamedTensors>) {
    named = result;
  } else if constexpr (std::is_convertible_v<Result, Tensor>) {
    named.add("", result);
  } else if constexpr (requires { result.begin(); }) {
    for (const Tensor& tensor : result) named.add("", tensor);
  } else {
    std::apply([&](const auto&... tensors) { (named.add("", tensors), ...); }, result);
  }
  return named;
}

template <std::size_t Arity, class Function>
TensorFunction to_tensor_function(Function& function) {
  return [&function](const std::vector<Tensor>& arguments) {
    return [&]<std::size_t... I>(std::index_sequence<I...>) {
      if constexpr (std::is_void_v<decltype(function(arguments[I]...))>) {
        function(arguments[I]...);
        return NamedTensors();
      } else {
        return to_named_tensors(function(arguments[I]...));
      }
    }(std::make_index_sequence<Arity>());
  };
}

}  // namespace detail
}  // namespace plait

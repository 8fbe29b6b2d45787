// Functions that call back for each element, in row-major order, on the caller's thread. They
// cannot be recorded. In C++ the callback is inlined: its parameters say what the elements are cast
// to, and its result gives the type of the result.
#pragma once

#include <plait/creation.h>
#include <plait/detail/callable.h>

namespace plait {

/// A tensor of `function(elements...)`, for tensors that broadcast together.
template <class Function, std::convertible_to<Tensor>... Tensors>
Tensor map(Function function, const Tensors&... tensors) {
  return [&]<std::size_t... I>(std::index_sequence<I...>) {
    const std::vector<Tensor> spread = broadcast_arrays({Tensor(tensors)...});
    const std::tuple inputs{detail::Elements<detail::Parameter<Function, I>>(spread[I])...};
    return detail::generate(spread[0].shape(),
                            [&](std::int64_t i) { return function(std::get<I>(inputs)[i]...); });
  }(std::index_sequence_for<Tensors...>());
}

/// Replaces an axis by `function(total, element)` applied along it, from `initial` or else from the
/// first element.
template <class Function>
Tensor fold(Function function, const Tensor& x, std::int64_t axis = 0,
            const std::optional<detail::Parameter<Function, 0>>& initial = {}) {
  using Total = detail::Parameter<Function, 0>;
  const Tensor lines = moveaxis(x, axis, -1);
  const std::int64_t length = lines.shape(-1);
  detail::require(initial || length > 0,
                  {"fold", "an initial value for an empty axis", &x.shape()});
  const detail::Elements<detail::Parameter<Function, 1>> elements(lines);
  return detail::generate(lines.shape().part(0, x.ndim() - 1), [&](std::int64_t line) {
    Total total = initial ? *initial : Total(elements[line * length]);
    for (std::int64_t i = initial ? 0 : 1; i < length; ++i)
      total = function(total, elements[line * length + i]);
    return total;
  });
}

/// A tensor of `function(i, j, ...)`, called once for each index. In C++ it may take one `Ints`
/// instead.
template <class Function>
Tensor fromfunction(Function function, const Shape& shape) {
  Ints index(shape.size(), 0);
  return detail::generate(shape, [&](std::int64_t position) {
    for (std::size_t axis = shape.size(); position > 0 && axis-- > 0; index[axis] = 0) {
      if (++index[axis] < shape[axis]) break;
    }
    if constexpr (std::is_invocable_v<Function, const Ints&>) {
      return function(index);
    } else {
      return [&]<std::size_t... I>(std::index_sequence<I...>) {
        detail::require(sizeof...(I) == shape.size(),
                        {"fromfunction", "one parameter for each axis", &shape});
        return function(index[I]...);
      }(std::make_index_sequence<std::tuple_size_v<detail::Parameters<Function>>>());
    }
  });
}

}  // namespace plait

// Control flow that can be recorded.
#pragma once

#include <plait/detail/tensor_function.h>

namespace plait {

/// `if_true(operands)` where the one element of `predicate` is true, else `if_false(operands)`.
///
/// With a recorded predicate both functions are recorded, and each run takes one. They must give
/// the same number of tensors, with the same types and ranks; sizes may differ.
NamedTensors cond(const Tensor& predicate, const TensorFunction& if_true,
                  const TensorFunction& if_false, const std::vector<Tensor>& operands);

/// The same for functions that take each operand as its own parameter.
template <class IfTrue, class IfFalse, std::convertible_to<Tensor>... Operands>
NamedTensors cond(const Tensor& predicate, IfTrue if_true, IfFalse if_false,
                  const Operands&... operands) {
  return cond(predicate, detail::to_tensor_function<sizeof...(Operands)>(if_true),
              detail::to_tensor_function<sizeof...(Operands)>(if_false),
              std::vector<Tensor>{Tensor(operands)...});
}

/// Replaces the carried tensors by `body(carried)` for as long as `condition(carried)` is true, and
/// gives the last ones. Each must keep its type and shape.
std::vector<Tensor> while_loop(const TensorFunction& condition, const TensorFunction& body,
                               const std::vector<Tensor>& carried);

/// The same for functions that take each carried tensor as its own parameter.
template <class Condition, class Body, std::convertible_to<Tensor>... Carried>
NamedTensors while_loop(Condition condition, Body body, const Carried&... carried) {
  return detail::to_named_tensors(
      while_loop(detail::to_tensor_function<sizeof...(Carried)>(condition),
                 detail::to_tensor_function<sizeof...(Carried)>(body),
                 std::vector<Tensor>{Tensor(carried)...}));
}

struct ScanOptions {
  /// The number of steps, which is needed where there is nothing to scan.
  std::optional<Size> length = {};
  bool reverse = false;
};

/// Calls `function` on the carried tensors and one row of each of `xs`, row after row. It gives the
/// new carried tensors and then any others, which are stacked. So does `scan`.
std::vector<Tensor> scan(const TensorFunction& function, const std::vector<Tensor>& init,
                         const std::vector<Tensor>& xs, const ScanOptions& options = {});

/// The same for one carried tensor and one to scan.
template <class Function>
NamedTensors scan(Function function, const std::convertible_to<Tensor> auto& init,
                  const std::convertible_to<Tensor> auto& xs, const ScanOptions& options = {}) {
  return detail::to_named_tensors(scan(detail::to_tensor_function<2>(function),
                                       std::vector<Tensor>{init}, std::vector<Tensor>{xs},
                                       options));
}

}  // namespace plait

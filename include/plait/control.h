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

}  // namespace plait

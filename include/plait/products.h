#pragma once

#include <plait/tensor.h>

namespace plait {

/// The matrix product over the last two axes; the others broadcast. A vector on the left counts
/// as a row, and on the right as a column.
Tensor matmul(const Tensor& x1, const Tensor& x2);

}  // namespace plait

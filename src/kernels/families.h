// The files among which the elementwise kernels are divided. Each gives null for what is not its
// own.
#pragma once

#include "kernels/blocks.h"

namespace plait::kernels {

BlockKernel arithmetic_kernel(Opcode opcode, DType dtype);
BlockKernel division_kernel(Opcode opcode, DType dtype);
BlockKernel function_kernel(Opcode opcode, DType dtype);
BlockKernel complex_kernel(Opcode opcode, DType dtype);
BlockKernel text_kernel(Opcode opcode, DType dtype);
BlockKernel random_kernel(Opcode opcode, DType dtype);

BlockKernel complex_cast_kernel(DType from, DType to);
BlockKernel storage_cast_kernel(DType from, DType to);
/// Complex sums need no kernel, since they are sums of the parts.
BlockKernel complex_product_kernel(DType dtype, bool fold_columns);
/// From strings.
BlockKernel parse_kernel(DType to);

}  // namespace plait::kernels

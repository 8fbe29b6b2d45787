// Transcendental functions of complex numbers, with C's answers at infinities and on branch cuts.
#pragma once

#include "kernels/blocks.h"

namespace plait::kernels {

BlockKernel complex_function_kernel(Opcode opcode, DType dtype);

}  // namespace plait::kernels

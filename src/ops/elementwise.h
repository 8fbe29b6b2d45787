// One opcode as an op, with promotion and broadcasting.
#pragma once

#include <plait/tensor.h>

#include "kernels/opcodes.h"

namespace plait {

Tensor apply_opcode(Opcode opcode, const Tensor& x);
Tensor apply_opcode(Opcode opcode, const Operand& a, const Operand& b);

}  // namespace plait

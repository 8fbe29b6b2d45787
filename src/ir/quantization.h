// The programs between floats and codes of 8 bits. Until they are fused, passes and the exporter
// know them by their addresses.
#pragma once

#include <cfloat>

#include "ir/op.h"

namespace plait::ir {

// The inputs of each are its operand, and a scale and a zero point of float32.

/// round(x / scale) + zero, which saturates in int8 or uint8.
const ProgramRef& quantize_program(DType codes);
/// (codes - zero) * scale
const ProgramRef& dequantize_program(DType codes);

/// The scale at which the largest of its one input, over the reduced axes, has the code 127.
const ProgramRef& scale_program();
inline constexpr float least_scale = FLT_MIN;
inline constexpr float greatest_scale = 0x1.020406p121;  ///< 127 times this is finite

bool is_quantize(const Op& op);
bool is_dequantize(const Op& op);

}  // namespace plait::ir

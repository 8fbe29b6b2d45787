// Quantised tensors in files of plain arrays.
#pragma once

#include <plait/tensor.h>

namespace plait::io {

/// Each quantised tensor becomes four, whose names add ".plait_form", ".plait_codes",
/// ".plait_scales" and ".plait_zero_points" to its own.
NamedTensors split_quantized(const NamedTensors& tensors);
NamedTensors join_quantized(NamedTensors entries);

}  // namespace plait::io

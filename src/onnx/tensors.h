// ONNX's element types and stored tensors.
#pragma once

#include <plait/tensor.h>

#include <filesystem>

#include "onnx/proto.h"

namespace plait::onnx {

DType dtype_from_code(std::int64_t code);

/// A frozen copy of the elements. External data lies beside `model_file`, which may be null.
Tensor read_tensor(const TensorProto& proto, const std::filesystem::path* model_file);

}  // namespace plait::onnx

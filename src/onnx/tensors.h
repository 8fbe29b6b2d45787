// Tensors as ONNX stores them.
#pragma once

#include <filesystem>

#include "onnx/proto.h"

namespace plait::onnx {

/// From and to TensorProto.DataType.
DType dtype_from_code(std::int64_t code);
int code_of(DType dtype);

/// Gives each tensor its `value`, after which the model no longer needs its file. External data is
/// beside `model_file`, which is null for a model that came as bytes. With `own_bytes`, the memory
/// from which the model was parsed, the tensors may take that over and change it.
void load_tensors(ModelProto& model, const std::filesystem::path* model_file,
                  const detail::Array* own_bytes);

/// A row-major array whose bytes are the tensor's raw data. Not for strings.
detail::Array raw_data_of(const Tensor& x);

}  // namespace plait::onnx

// Tensors as ONNX stores them.
#pragma once

#include "onnx/model_file.h"
#include "onnx/proto.h"

namespace plait::onnx {

/// From and to TensorProto.DataType.
DType dtype_from_code(std::int64_t code);
int code_of(DType dtype);

/// Gives each tensor its `value`, after which the model no longer needs its bytes or any file.
/// `file` is the one whose outline was parsed, or null for a model that came as bytes.
void load_tensors(ModelProto& model, const ModelFile* file);

/// Gives all the bytes of the file that a model calls by this name, or throws.
using ExternalFiles = std::function<std::string_view(const std::string& name)>;
/// Points the tensors whose data is in other files at those bytes. It asks for each file once.
void attach_external_files(ModelProto& model, const ExternalFiles& files);

/// A row-major array whose bytes are the tensor's raw data. Not for strings.
detail::Array raw_data_of(const Tensor& x);

}  // namespace plait::onnx

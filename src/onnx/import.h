// An ONNX model as a function over tensors, written with the public ops as any user could.
#pragma once

#include <plait/model.h>

#include <filesystem>
#include <string_view>

namespace plait::onnx {

struct Imported {
  std::vector<Spec> inputs;
  /// It reads the model's bytes, which must still be there.
  TensorFunction function;
};

/// `file` is where the bytes came from, beside which any external weights lie; or null.
Imported read_model(std::string_view bytes, const std::filesystem::path* file);

}  // namespace plait::onnx

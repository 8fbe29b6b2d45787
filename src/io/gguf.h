// GGUF, the format of llama.cpp: typed metadata, a list of tensors, and their aligned elements.
#pragma once

#include "io/tensor_file.h"

namespace plait::io {

NamedTensors read_gguf(const TensorFile& file);
NamedTensors read_gguf_metadata(const InputFile& file);

}  // namespace plait::io

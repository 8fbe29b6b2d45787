// The safetensors format: the length of a JSON header, that header, and the elements with no gaps.
#pragma once

#include "base/draft_file.h"
#include "io/tensor_file.h"

namespace plait::io {

/// In the order of their elements.
NamedTensors read_safetensors(const TensorFile& file);
NamedTensors read_safetensors_metadata(const InputFile& file);
void write_safetensors(DraftFile& draft, const NamedTensors& tensors, const SaveOptions& options);

}  // namespace plait::io

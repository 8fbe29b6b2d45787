// NumPy's zip archive of npy files.
#pragma once

#include "base/draft_file.h"
#include "io/tensor_file.h"

namespace plait::io {

NamedTensors read_npz(const TensorFile& file);
/// Stores the tensors without compression, as `numpy.savez` does, and aligned for mapping.
void write_npz(DraftFile& draft, const NamedTensors& tensors, const SaveOptions& options);

}  // namespace plait::io

// NumPy's zip archive of npy files.
#pragma once

#include <plait/tensor.h>

#include <filesystem>

namespace plait::io {

NamedTensors read_npz(const std::filesystem::path& path);
/// Stores the tensors without compression, as `numpy.savez` does.
void write_npz(const std::filesystem::path& path, const NamedTensors& tensors);

}  // namespace plait::io

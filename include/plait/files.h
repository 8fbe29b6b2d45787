// Tensors and images in files. A write that fails leaves the old file as it was.
#pragma once

#include <plait/tensor.h>

#include <filesystem>

namespace plait {

/// Reads a .npy file, which gives one tensor named after the file, or a .npz file.
NamedTensors load(const std::filesystem::path& path);
/// Writes a .npy file, which holds one tensor, or a .npz file. Neither can hold bfloat16.
void save(const std::filesystem::path& path, const NamedTensors& tensors);
/// In a .npz file the tensor is named "arr_0", as by NumPy.
void save(const std::filesystem::path& path, const Tensor& tensor);

namespace image {

/// Reads a PNG or a JPEG as uint8 [height, width, channels], turned upright by its EXIF tag.
/// `channels` is 1 for grey, 3 for RGB or 4 for RGBA; the file is converted to it.
/// A damaged file is an error, and so is one of more than 2^28 pixels.
Tensor read(const std::filesystem::path& path, int channels = 3);
/// Writes uint8 [height, width] or [height, width, 1, 3 or 4] as PNG or JPEG, by the extension.
/// JPEG is written at quality 95, and cannot hold 4 channels.
void write(const std::filesystem::path& path, const Tensor& pixels);

}  // namespace image
}  // namespace plait

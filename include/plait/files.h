// Tensors and images in files. A write that fails leaves the old file as it was.
#pragma once

#include <plait/error.h>
#include <plait/tensor.h>

#include <filesystem>
#include <map>

namespace plait {

struct LoadOptions {
  /// Gives read-only views of the file, whose pages are read when they are used. What cannot be
  /// used as it lies is copied. Nothing may shorten the file while a view lives.
  bool mmap = false;
  /// Maps a .npy file so that writing the tensor writes the file. It never copies.
  bool writable = false;
};

struct SaveOptions {
  /// False refuses to replace a file, even one that appears meanwhile.
  bool overwrite = true;
  /// Only a .safetensors file can hold it.
  std::map<std::string, std::string> metadata = {};
};

/// What `overwrite = false` throws. Its kind is `ErrorKind::io`.
class FileExistsError : public Error {
 public:
  explicit FileExistsError(const std::string& message) : Error(ErrorKind::io, message) {}
};

/// Reads a .npy file, which gives one tensor named after the file, or a .npz, .safetensors or
/// .gguf file. GGUF's Q8_0 and Q4_0 stay quantised, and its other blocks become float32.
NamedTensors load(const std::filesystem::path& path, const LoadOptions& options = {});
/// The metadata of a .safetensors or .gguf file. In C++ each value is a tensor of rank 0 or 1, and
/// in Python a string, a number or a list.
NamedTensors load_metadata(const std::filesystem::path& path);

/// Writes a .npy file, which holds one tensor, or a .npz or .safetensors file. Only the last can
/// hold bfloat16 and float8.
void save(const std::filesystem::path& path, const NamedTensors& tensors,
          const SaveOptions& options = {});
/// A lone tensor is named "arr_0", as by NumPy.
void save(const std::filesystem::path& path, const Tensor& tensor, const SaveOptions& options = {});

/// Makes a .npy file of zeros, which may be larger than memory, and gives a writable view of it.
Tensor create_mapped(const std::filesystem::path& path, const Shape& shape, DType dtype = float32,
                     const SaveOptions& options = {});

namespace image {

/// Reads a PNG or a JPEG as uint8 [height, width, channels], turned upright by its EXIF tag.
/// `channels` is 1 for grey, 3 for RGB or 4 for RGBA; the file is converted to it.
/// A damaged file is an error, and so is one of more than 2^28 pixels.
Tensor read(const std::filesystem::path& path, int channels = 3);
/// Writes uint8 [height, width] or [height, width, 1, 3 or 4] as PNG or JPEG, by the extension.
/// JPEG is written at quality 95, and cannot hold 4 channels.
void write(const std::filesystem::path& path, const Tensor& pixels,
           const SaveOptions& options = {});

}  // namespace image
}  // namespace plait

// Choosing the format of a file of tensors by its extension.
#include <plait/files.h>

#include "base/file.h"
#include "io/npy.h"
#include "io/npz.h"

namespace plait {
namespace {

bool is_archive(const std::filesystem::path& path) {
  const std::string extension = lower_case_extension(path);
  if (extension != ".npy" && extension != ".npz") {
    fail(ErrorKind::value, "expected the extension .npy or .npz, but got {}", quote(extension));
  }
  return extension == ".npz";
}

Tensor read_npy_file(const std::filesystem::path& path) {
  const InputFile file(path);
  int64_t offset = 0;
  return io::read_npy(file.size(), [&](int64_t count, void* destination) {
    file.read(offset, count, destination);
    offset += count;
  });
}

}  // namespace

NamedTensors load(const std::filesystem::path& path) {
  return naming_file(path, [&] {
    if (is_archive(path)) return io::read_npz(path);
    return NamedTensors{{path.stem().string(), read_npy_file(path)}};
  });
}

void save(const std::filesystem::path& path, const NamedTensors& tensors) {
  naming_file(path, [&] {
    if (is_archive(path)) return io::write_npz(path, tensors);
    if (tensors.size() != 1) {
      fail(ErrorKind::value, "an .npy file holds one tensor, but there are {}; use .npz",
           tensors.size());
    }
    const io::NpyParts parts = io::npy_parts(tensors[0]);
    write_file(path, {parts.header, bytes_of(parts.elements)});
  });
}

void save(const std::filesystem::path& path, const Tensor& tensor) {
  save(path, NamedTensors{{"arr_0", tensor}});  // NumPy's name for an unnamed array
}

}  // namespace plait

// Choosing the format of a file of tensors by its extension.
#include <plait/files.h>

#include "io/gguf.h"
#include "io/npy.h"
#include "io/npz.h"
#include "io/quantized_entries.h"
#include "io/safetensors.h"
#include "io/saving.h"

namespace plait {
namespace {

/// A function is null where the format, or Plait, has no such thing.
struct FileFormat {
  std::string_view extension;
  NamedTensors (*read)(const io::TensorFile&);
  NamedTensors (*read_metadata)(const InputFile&);
  void (*write)(DraftFile&, const NamedTensors&, const SaveOptions&);
};

constexpr std::array file_formats = {
    FileFormat{".npy", io::read_npy_file, nullptr, io::write_npy},
    FileFormat{".npz", io::read_npz, nullptr, io::write_npz},
    FileFormat{".safetensors", io::read_safetensors, io::read_safetensors_metadata,
               io::write_safetensors},
    FileFormat{".gguf", io::read_gguf, io::read_gguf_metadata, nullptr},
};

template <class Function>
Function function_for(const std::filesystem::path& path, Function FileFormat::* function) {
  const std::string extension = lower_case_extension(path);
  std::vector<std::string_view> able;
  for (const FileFormat& format : file_formats) {
    if (format.*function == nullptr) continue;
    if (format.extension == extension) return format.*function;
    able.push_back(format.extension);
  }
  fail(ErrorKind::value, "expected the extension {} or {}, but got {}",
       join(std::span(able).first(able.size() - 1), std::identity()), able.back(),
       quote(extension));
}

void require_npy_to_write_through(const std::filesystem::path& path) {
  if (lower_case_extension(path) != ".npy")
    fail(ErrorKind::value, "only a .npy file can be mapped for writing");
}

}  // namespace

NamedTensors load(const std::filesystem::path& path, const LoadOptions& options) {
  return naming_file(path, [&] {
    const auto read = function_for(path, &FileFormat::read);
    if (options.writable) require_npy_to_write_through(path);
    return io::join_quantized(read(io::TensorFile(path, options)));
  });
}

NamedTensors load_metadata(const std::filesystem::path& path) {
  return naming_file(
      path, [&] { return function_for(path, &FileFormat::read_metadata)(InputFile(path)); });
}

void save(const std::filesystem::path& path, const NamedTensors& tensors,
          const SaveOptions& options) {
  naming_file(path, [&] {
    const auto write = function_for(path, &FileFormat::write);
    // A .npy file has room for only the elements.
    const NamedTensors entries = write == io::write_npy ? tensors : io::split_quantized(tensors);
    io::write_atomically(path, options, [&](DraftFile& draft) { write(draft, entries, options); });
  });
}

void save(const std::filesystem::path& path, const Tensor& tensor, const SaveOptions& options) {
  save(path, NamedTensors{{"arr_0", tensor}}, options);  // NumPy's name for an unnamed array
}

Tensor create_mapped(const std::filesystem::path& path, const Shape& shape, DType dtype,
                     const SaveOptions& options) {
  return naming_file(path, [&] {
    require_npy_to_write_through(path);
    detail::require_valid("create_mapped", shape);
    const std::string header = io::npy_header(dtype, shape);
    Tensor tensor;
    io::write_atomically(path, options, [&](DraftFile& draft) {
      draft.write(header);
      draft.extend_to(std::ssize(header) + byte_count(dtype, shape));
      // By the draft's name, since the target's may soon be someone else's file.
      tensor = io::read_npy_file(io::TensorFile(draft.path(), {.writable = true}))[0];
    });
    return tensor;
  });
}

}  // namespace plait

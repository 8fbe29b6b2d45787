// What the writers of all formats share.
#pragma once

#include <plait/files.h>

#include "base/draft_file.h"
#include "base/file.h"
#include "tensor/quantized.h"

namespace plait::io {

/// Lets `write` fill a draft, which then takes the file's place.
template <class Write>
void write_atomically(const std::filesystem::path& path, const SaveOptions& options, Write write) {
  if (!options.metadata.empty() && lower_case_extension(path) != ".safetensors")
    fail(ErrorKind::value, "only a .safetensors file can hold metadata");
  // This only saves the work. It is the commit that cannot be raced.
  std::error_code ignored;
  if (options.overwrite || !exists(symlink_status(path, ignored))) {
    DraftFile draft(path);
    write(draft);
    if (draft.commit(options.overwrite)) return;
  }
  throw FileExistsError(
      fmt::format("cannot write {}: it exists, and overwrite is false", quote(path.string())));
}

/// The elements in row-major order on the CPU, copied only if they must be.
inline Array elements_to_save(const Tensor& tensor) {
  if (tensor.is_quantized()) return elements_to_save(dequantized(tensor));
  tensor.elements("save");
  return ascontiguousarray(tensor.to_device(Device::cpu)).array();
}

}  // namespace plait::io

// Elements that lie in a file as they would in memory: mapped if that is asked for, or else read.
#pragma once

#include <plait/files.h>

#include <optional>

#include "base/file.h"

namespace plait::io {

/// Row-major, little-endian elements. The reader of the format has checked that they fit the file.
struct StoredElements {
  DType dtype = float32;
  Shape shape = {};
  int64_t offset = 0;
};

class TensorFile {
 public:
  TensorFile(const std::filesystem::path& path, const LoadOptions& options);

  const InputFile& input() const { return input_; }
  bool is_mapped() const { return static_cast<bool>(mapping_.storage); }

  /// Nothing if the file is not mapped, or if kernels could not use the elements as they lie.
  std::optional<Array> view(const StoredElements& stored) const;
  /// A view of each where there can be one, and else a copy.
  std::vector<Array> fetch(std::span<const StoredElements> stored) const;
  /// A result of `load`. With `mmap` a copy is read-only too, so that no caller depends on it.
  Tensor result(Array array) const;

 private:
  InputFile input_;
  Array mapping_;
};

/// Kernels count on 0 or 1, while other libraries take any other byte as true.
void normalize_bools(const Array& array);

/// Whether the elements take no more than `bytes`. A damaged header's sizes cannot overflow it.
bool fits_in(int64_t bytes, DType dtype, const Shape& shape);

/// Calls `work`, and puts the tensor's name before the message of any error.
template <class Work>
auto naming_tensor(std::string_view name, Work work) {
  try {
    return work();
  } catch (const Error& error) {
    fail(error.kind(), "tensor {}: {}", quote(name), error.what());
  }
}

}  // namespace plait::io

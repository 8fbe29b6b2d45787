// NumPy's format for one array, wherever its bytes are kept.
#pragma once

#include <plait/tensor.h>

#include <functional>
#include <string>

#include "base/array.h"

namespace plait::io {

/// Copies the next `count` bytes, or throws.
using ReadNext = std::function<void(int64_t count, void* destination)>;

/// Reads a row-major tensor from a stream of `size` bytes.
Tensor read_npy(int64_t size, const ReadNext& read_next);

/// A file's contents: the header, and then the memory of the elements.
struct NpyParts {
  std::string header;
  Array elements;
};
NpyParts npy_parts(const Tensor& tensor);

}  // namespace plait::io

// NumPy's format for one array, wherever its bytes are kept.
#pragma once

#include <functional>
#include <string>

#include "base/draft_file.h"
#include "io/tensor_file.h"

namespace plait::io {

/// Copies the next `count` bytes, or throws.
using ReadNext = std::function<void(int64_t count, void* destination)>;

struct NpyHeader {
  DType dtype = float32;
  bool big_endian = false;
  bool fortran_order = false;
  Shape shape;
  int64_t length = 0;  ///< the bytes before the elements
};

/// Reads the start of a stream of `size` bytes, and checks that the elements fit in the rest.
NpyHeader read_npy_header(int64_t size, const ReadNext& read_next);
/// Reads the rest of the stream, as a row-major array.
Array read_npy_elements(const NpyHeader& header, const ReadNext& read_next);
/// A view in place of that, if there can be one. The header starts at byte `start` of the file.
std::optional<Array> view_npy_elements(const NpyHeader& header, const TensorFile& file,
                                       int64_t start);

/// What goes before row-major elements.
std::string npy_header(DType dtype, const Shape& shape);

NamedTensors read_npy_file(const TensorFile& file);
void write_npy(DraftFile& draft, const NamedTensors& tensors, const SaveOptions& options);

}  // namespace plait::io

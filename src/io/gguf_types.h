// The element types of GGUF, and the decoding of those that are quantised in blocks.
#pragma once

#include <cstdint>
#include <string_view>

#include "base/dtype.h"

namespace plait::io {

struct GgufType {
  std::uint32_t code;
  std::string_view name;
  DType dtype;  ///< of the loaded tensor
  int64_t block_elements = 1;
  int64_t block_bytes = itemsize(dtype);
  /// For blocks that load as floats.
  void (*decode)(const std::uint8_t* blocks, int64_t count, float* elements) = nullptr;
  /// For those that load as a quantised tensor: writes their codes and their scales.
  void (*split)(const std::uint8_t* blocks, int64_t count, std::uint8_t* codes,
                float* scales) = nullptr;

  bool has_blocks() const { return block_elements > 1; }
};

/// A type that Plait does not read is refused by name.
const GgufType& gguf_type(std::uint32_t code);

}  // namespace plait::io

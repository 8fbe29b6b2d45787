// Weights that stay as codes of 4 or 8 bits, with a scale and a zero point for each block of a row.
// They are read where they lie, so nothing is packed.
#pragma once

#include "kernels/register_tile.h"

namespace plait::kernels {

struct Coding {
  /// Of two codes in a byte, the first has the low bits.
  int bits = 8;
  /// A power of two, from 16 up.
  int64_t block = 32;
};

struct CodedRows {
  Coding coding;
  bool is_signed = false;  ///< only with 8 bits
  int64_t length = 0;
  Rows codes;  ///< of bytes
  // Of float32.
  Rows scales;
  Rows zeros;
  bool has_one_zero = false;  ///< for each row
};

struct CodeKernels {
  /// Writes the values of one row, from the element `first`, which is a multiple of 16.
  void (*expand)(const CodedRows& from, int64_t row, int64_t first, int64_t count, float* to);
  /// Lays a vector out for `dots`, in `arranged_floats` elements.
  void (*arrange)(const CodedRows& with, const float* vector, float* arranged);
  /// Multiplies each of some rows by that vector.
  void (*dots)(const CodedRows& from, int64_t row, int64_t count, const float* arranged, float* to);
};

const CodeKernels& code_kernels(int bits);

constexpr int64_t arranged_floats(int64_t length) { return (length / 128 + 1) * 160; }

}  // namespace plait::kernels

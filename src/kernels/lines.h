// Loops that work along a whole line of elements, for the routines.
#pragma once

#include <optional>

#include "kernels/blocks.h"

namespace plait::kernels {

/// Running sums or products along each row, in order, with any strides. 32-bit floats keep their
/// running values in 64 bits.
BlockKernel accumulate_kernel(Opcode opcode, DType dtype);

/// For adjacent elements of a real register type other than bool, or of strings, which have only
/// `order` and `search`. NaN is the largest value.
struct SortKernels {
  void (*sort)(std::byte* result, const std::byte* line, int64_t length, bool descending);
  /// The positions of the first `count` in stable order. `scratch` has room for 2 * length int64.
  void (*order)(int64_t* result, const std::byte* line, int64_t length, int64_t count,
                bool descending, std::byte* scratch);
  void (*search)(int64_t* result, const std::byte* values, int64_t count, const std::byte* sorted,
                 int64_t length, bool after_equals);
};
const SortKernels& sort_kernels(DType dtype);

/// For each row of adjacent elements: the position of its first NaN, or else of its first extreme.
BlockKernel extreme_kernel(DType dtype, bool largest);

int64_t count_true(const std::byte* mask, int64_t length);

/// Writes the elements where the mask is true, but no more than `room`. With no `values`, it writes
/// their positions as int64, counting from `first`.
using CompressKernel = void (*)(std::byte* result, int64_t room, const std::byte* mask,
                                const std::byte* values, int64_t first, int64_t length);
/// For elements of this many bytes, or 0 for positions.
CompressKernel compress_kernel(int64_t width);

/// Writes or combines the updates, which lie `stride` bytes apart, at these offsets into `target`.
using ScatterKernel = void (*)(std::byte* target, const int64_t* offsets, const std::byte* updates,
                               int64_t stride, int64_t count);
/// Only register types can be combined.
ScatterKernel scatter_kernel(DType dtype, std::optional<Opcode> combines);

}  // namespace plait::kernels

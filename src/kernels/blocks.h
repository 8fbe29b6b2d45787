// The loops that the tile interpreter strings together. Each works on a two-dimensional block.
#pragma once

#include <plait/dtype.h>

#include <cstddef>
#include <cstdint>

#include "kernels/opcodes.h"

namespace plait::kernels {

using std::int64_t;

/// Strides are in bytes.
struct Block {
  std::byte* data;
  int64_t row_stride;
  int64_t column_stride;
};

template <class T>
[[gnu::always_inline]] inline T& element(const Block& block, int64_t row, int64_t column) {
  return *reinterpret_cast<T*>(block.data + row * block.row_stride + column * block.column_stride);
}

/// `blocks[0]` is the result, and the operands follow. Unless a kernel says otherwise, the
/// result's columns are adjacent, and an operand's are adjacent or have a stride of 0.
using BlockKernel = void (*)(const Block* blocks, int64_t rows, int64_t columns);

constexpr int most_operands = 5;

/// The type in which arithmetic on `dtype` is done.
constexpr DType register_type(DType dtype) {
  if (dtype == float16 || dtype == bfloat16 || is_storage(dtype)) return float32;
  if (dtype == uint32) return int64;
  return is_integer(dtype) && itemsize(dtype) < 4 ? int32 : dtype;
}

/// For `where`, `dtype` is that of the choices. Each register type that the opcode accepts has a
/// kernel. A narrower type has one only for the cheapest opcodes; else this is null.
BlockKernel elementwise_kernel(Opcode opcode, DType dtype);

/// Null unless the cast takes one step, as it does between two register types and between a type
/// and its register type; complex numbers go by way of their parts' type. A float saturates in an
/// integer type, and an integer wraps around.
BlockKernel cast_kernel(DType from, DType to);

/// The next type on the way from one type to another.
inline DType next_cast(DType from, DType to) {
  if (cast_kernel(from, to) != nullptr) return to;
  if (register_type(from) != from) return register_type(from);
  return is_complex(from) ? real_type(from) : register_type(real_type(to));
}

/// Folds a register type with add, multiply, maximum or minimum, pairwise. Folding the columns
/// leaves one element in each of the result's rows; folding the rows leaves one row. The operand's
/// columns are adjacent.
BlockKernel reduce_kernel(Opcode opcode, DType dtype, bool fold_columns);

struct MoveKernels {
  /// Both blocks may have any strides.
  BlockKernel copy;
  /// result[r][c] = source[r][c][indices[r][c]], where `blocks` holds the three in that order and
  /// the source's last axis has this count and stride. The source may have any strides. On an int64
  /// index outside [-count, count), it sets `bad_index` and returns false.
  bool (*gather)(const Block* blocks, int64_t rows, int64_t columns, int64_t count, int64_t stride,
                 int64_t& bad_index);
  /// result[r][c] = the element `offsets[c]` bytes into the source's row r.
  void (*lookup)(const Block* blocks, int64_t rows, int64_t columns, const int64_t* offsets);
};

/// For elements of this many bytes.
const MoveKernels& move_kernels(int64_t width);

/// The two halves of a resize. Elements and weights have one type, float32 or float64.
struct ResampleKernels {
  /// result[i] = the sum over taps t of weights[t] * rows[t][i]. With `has_room` it writes whole
  /// vectors, which can be read back sooner.
  void (*blend)(std::byte* result, const std::byte* const* rows, const double* weights,
                int64_t taps, int64_t count, bool has_room);
  /// result[r][c] = the sum over taps t of weights[j] * source[r][positions[j] - origin], where j
  /// is t * tap_stride + c. Two vectors past the end of a source's row must be readable.
  void (*sample)(const Block* blocks, int64_t rows, int64_t columns, const std::int32_t* positions,
                 std::int32_t origin, const std::byte* weights, int64_t taps, int64_t tap_stride);

  /// `sample` is quickest for this many rows.
  static constexpr int rows_at_once = 4;
};

const ResampleKernels& resample_kernels(DType dtype);

}  // namespace plait::kernels

// From the sums of an integer product to the next layer's input: a list of simple steps, taken on
// a tile that stays in registers. No two are contracted, so every instruction set gives the same
// bits.
#pragma once

#include <span>

#include "kernels/register_tile.h"

namespace plait::kernels {

struct RequantizeStep {
  enum class Kind : std::uint8_t {
    multiply,          ///< by `first`
    add,               ///< `first`
    multiply_columns,  ///< by a vector, times `first`
    add_columns,       ///< a vector, times `first`
    slope_columns,     ///< multiplies what is negative by a vector
    slope,             ///< or by `first`
    multiply_rows,     ///< by a vector whose stride is `first`
    add_floats,        ///< laid out as the result is
    add_codes,         ///< the same of uint8, less `second` and then times `first`
    clamp,             ///< between `first` and `second`
    round,
  };

  Kind kind = Kind::round;
  int operand = -1;
  float first = 1;
  float second = 0;
};

struct Requantization {
  Rows sums;
  bool sums_are_integers = false;  ///< int32, or else float32
  std::span<const RequantizeStep> steps;
  std::byte* const* operands = nullptr;
  int64_t first_row = 0;
  int64_t rows = 0;
  int64_t first_column = 0;
  int64_t columns = 0;
  /// Of the corner and the rows, in the operands that are laid out as the whole result is.
  int64_t offset = 0;
  int64_t stride = 0;

  std::byte* result = nullptr;  ///< its corner. It may be where the sums are.
  int64_t result_stride = 0;
  /// Whether the result is uint8: clamped between `low` and `high`, rounded, and added to `zero`.
  /// If not, it is float32.
  bool gives_codes = false;
  float low = 0;
  float high = 0;
  int zero = 0;
};

using RequantizeKernel = void (*)(const Requantization&);
RequantizeKernel requantize_kernel();

}  // namespace plait::kernels

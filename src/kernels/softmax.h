// The step between attention's two products.
#pragma once

#include <cstdint>

namespace plait::kernels {

/// The rows whose softmax is zeros, where it would be NaN.
enum class EmptyRows : std::uint8_t {
  nan,             ///< none
  zero_if_masked,  ///< those whose scores are all minus infinity
  zero,            ///< all
};

/// Strides count elements.
struct ScoreRows {
  float* scores;
  std::int64_t stride;  ///< whole vectors, all of which may be overwritten
  std::int64_t rows;
  std::int64_t count;
  float scale;
  const float* mask;  ///< or null
  std::int64_t mask_stride;
  EmptyRows empty_rows;
};

/// Replaces each row by softmax(scale * row + mask).
using SoftmaxKernel = void (*)(const ScoreRows&);
SoftmaxKernel softmax_kernel();

}  // namespace plait::kernels

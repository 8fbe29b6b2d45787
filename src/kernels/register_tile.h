// Kernels that keep a tile of float32 sums in registers: the matrix product, which also serves
// dense convolution, and the sliding window of depthwise convolution and pooling.
#pragma once

#include <array>
#include <cstdint>

namespace plait::kernels {

using std::int64_t;

/// Rows of floats. Strides count elements.
struct Rows {
  const float* data = nullptr;
  int64_t stride = 0;
};

/// Where a tile's sums start and where they go, and what happens to them on the way, in the
/// order of the members.
struct TileEnds {
  Rows start;  ///< a bias has a stride of 0; null starts from zero
  Rows residual;
  const float* slopes = nullptr;  ///< for each column, the factor on negative sums
  bool clamps = false;
  float low = 0;
  float high = 0;
  float* result = nullptr;
  int64_t result_stride = 0;
};

inline constexpr int product_rows = 6;
inline constexpr int most_product_vectors = 4;

/// A few rows of A times one panel of B.
///
/// A row of A is a list of segments of one length, so a convolution can point at its input where it
/// lies, and at zeros for the padding.
struct ProductTile {
  const float* const* a = nullptr;  ///< [segments][product_rows]
  int64_t segments = 0;
  int64_t length = 0;
  Rows b;  ///< read in whole vectors
  int64_t columns = 0;
  /// Tiles to do, one below the other, and how far each moves every pointer of `a`.
  int64_t repeats = 1;
  int64_t a_step = 0;
  /// Weights that will be needed soon. Each step of the sum fetches one line, `prefetch_step` on.
  const float* prefetch = nullptr;
  int64_t prefetch_step = 0;
  TileEnds ends;
};

struct ProductKernels {
  int64_t lanes;
  int64_t most_vectors;
  /// By rows and by vectors of columns, each less one.
  std::array<std::array<void (*)(const ProductTile&), most_product_vectors>, product_rows> kernels;
};

const ProductKernels& product_kernels();

enum class WindowFold : std::uint8_t { weighted_sum, average, maximum };

/// Pixels in a row, channels last, whose windows have the same taps inside the input.
struct WindowRun {
  struct Tap {
    int64_t input;
    int64_t weight;
  };
  Rows input;  ///< a row for each pixel, to which the taps' offsets are added
  const float* weights = nullptr;
  const Tap* taps = nullptr;
  int64_t tap_count = 0;
  int64_t pixels = 0;
  int64_t channels = 0;
  float divisor = 1;  ///< of an average
  TileEnds ends;
};

using WindowKernel = void (*)(const WindowRun&);
WindowKernel window_kernel(WindowFold fold);

}  // namespace plait::kernels

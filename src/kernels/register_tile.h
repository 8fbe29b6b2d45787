// Kernels that keep a tile of sums in registers: the matrix product, which also serves dense
// convolution, and the sliding window of depthwise convolution and pooling. Unless it says
// otherwise, all of a kernel's elements are float32, or all are float64.
#pragma once

#include <plait/dtype.h>

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>

namespace plait::kernels {

using std::int64_t;

/// Strides count elements.
struct Rows {
  const std::byte* data = nullptr;
  int64_t stride = 0;
};

/// Where a tile's sums start and where they go, and what happens to them on the way, in the
/// order of the members. Unless they are float32, nothing happens on the way.
struct TileEnds {
  Rows start;  ///< a bias has a stride of 0; null is zero. A product adds it after its terms.
  Rows residual;
  const std::byte* slopes = nullptr;  ///< for each column, the factor on negative sums
  bool clamps = false;
  float low = 0;
  float high = 0;
  std::byte* result = nullptr;
  int64_t result_stride = 0;

  /// For one part of a longer sum. Between parts, the sums wait in the result.
  TileEnds for_part(bool is_first, bool is_last) const {
    TileEnds part =
        is_last
            ? *this
            : TileEnds{
                  .start = start, .residual = {}, .result = result, .result_stride = result_stride};
    if (!is_first) part.start = {result, result_stride};
    return part;
  }
};

inline constexpr int product_rows = 6;
inline constexpr int most_product_vectors = 4;
/// A tile this low has too few sums to keep the processor busy, unless it repeats across.
inline constexpr int most_rows_across = 2;

/// A few rows of A times one panel of B.
///
/// A row of A is a list of segments of one length, so a convolution can point at its input where it
/// lies, and at zeros for the padding.
struct ProductTile {
  const std::byte* const* a = nullptr;  ///< [segments][product_rows]
  int64_t a_offset = 0;                 ///< added to each of those
  int64_t segments = 0;
  int64_t length = 0;
  Rows b;  ///< read in whole vectors
  int64_t columns = 0;
  /// Tiles to do, one below the other, and how far each moves every pointer of `a`, and `b`.
  int64_t repeats = 1;
  int64_t a_step = 0;
  int64_t b_step = 0;
  /// The tiles lie side by side instead, each with a panel of its own.
  bool repeats_across = false;
  /// Weights that will be needed soon. Each step of the sum fetches one line, `prefetch_step`
  /// bytes on.
  const std::byte* prefetch = nullptr;
  int64_t prefetch_step = 0;
  TileEnds ends;
};

/// Each of some rows times one vector, with the lanes running along the sums.
struct Dots {
  Rows matrix;
  int64_t rows = 0;
  const std::byte* vector = nullptr;
  int64_t length = 0;
  Rows start;  ///< one term for each row, or null
  std::byte* result = nullptr;
  int64_t result_stride = 0;
};

struct ProductKernels {
  /// How many hold these columns. Lanes are a power of two, and a division would be slow.
  int64_t vectors(int64_t columns) const {
    return (columns + lanes - 1) >> std::countr_zero(static_cast<std::uint64_t>(lanes));
  }

  int64_t lanes;
  int64_t most_vectors;
  /// By rows and by vectors of columns, each less one.
  std::array<std::array<void (*)(const ProductTile&), most_product_vectors>, product_rows> kernels;
  void (*dots)(const Dots&);
};

const ProductKernels& product_kernels(DType dtype);
/// Each element is a word of 32 bits that holds consecutive terms, and there are no dots. With
/// `uint8`, which needs `has_byte_dots`, B has int8. That and `int16` give exact sums of int32, and
/// `bfloat16` gives float32.
const ProductKernels& word_kernels(DType terms);

enum class WindowFold : std::uint8_t { weighted_sum, average, maximum };

/// Pixels in a row, channels last, whose windows have the same taps inside the input.
struct WindowRun {
  struct Tap {
    int64_t input;
    int64_t weight;
  };
  Rows input;  ///< a row for each pixel, to which the taps' offsets are added
  const std::byte* weights = nullptr;
  const Tap* taps = nullptr;
  int64_t tap_count = 0;
  int64_t pixels = 0;
  int64_t channels = 0;
  double divisor = 1;  ///< of an average
  TileEnds ends;
};

using WindowKernel = void (*)(const WindowRun&);
/// The lanes run along the channels; or `along_pixels`, for one channel and ends with only a bias.
/// A maximum may also be of uint8, along the channels.
WindowKernel window_kernel(WindowFold fold, DType dtype, bool along_pixels);

/// One line of a depthwise convolution in float32, of at least a vector of channels.
struct DepthwiseLine {
  Rows input;  ///< the pixels of the first line that the window reads
  int64_t input_pixels = 0;
  int64_t padding = 0;  ///< before the first. That on either side is narrower than the window.
  int64_t lines = 0;
  int64_t line_stride = 0;
  Rows weights;  ///< a row for each tap, from that line's
  int64_t pixels = 0;
  int64_t channels = 0;
  /// Channels may come in groups that divide a vector, each of whose results reads all the group's
  /// inputs. The weights for one input follow those for another at this stride.
  int64_t group = 1;
  int64_t member_stride = 0;
  TileEnds ends;
};

using DepthwiseKernel = void (*)(const DepthwiseLine&);
/// For a window of this width and stride along lines of `pixels` results, or null.
DepthwiseKernel depthwise_kernel(int64_t size, int64_t stride, int64_t pixels, int64_t group);

}  // namespace plait::kernels

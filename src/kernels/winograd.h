// The three transforms of Winograd's F(4x4, 3x3), in float32. They turn 3 by 3 taps on a patch of
// 4 by 4 results into 36 products, one in each "plane", where the direct sum has 144.
#pragma once

#include "kernels/register_tile.h"

namespace plait::kernels {

inline constexpr int patch_side = 4;
/// Of the input that a patch reads, and of the grid of planes.
inline constexpr int plane_side = 6;
inline constexpr int plane_count = plane_side * plane_side;

/// Strides count elements.
struct Planes {
  float* data;
  int64_t stride;
};

struct WinogradKernels {
  /// Writes whole vectors, for the channels from `first` up to `end` of 6 by 6 pixels.
  void (*transform_input)(const float* const* pixels, int64_t first, int64_t end, Planes to);
  /// From [depth][9 taps][width], the six planes of one row of the grid, each [depth][width].
  /// For each vector of a plane it prefetches at `ahead`, and moves that on by its stride in bytes.
  void (*transform_weights)(const float* taps, int64_t depth, int64_t width, int row, Planes to,
                            Rows ahead);
  /// Finishes the first `height` by `width` results of a patch, in an image `line` pixels wide.
  /// Each has an error in proportion to the patch's largest. It returns false if that dwarfs some
  /// pixel's results, or is not finite, and the patch must then be summed directly.
  bool (*transform_sums)(Planes sums, int64_t channels, int64_t height, int64_t width, int64_t line,
                         const TileEnds& ends);
};

const WinogradKernels& winograd_kernels();

}  // namespace plait::kernels

// The rows of a convolution's A, as pointers into the input: there is no im2col buffer.
#pragma once

#include <span>
#include <vector>

#include "backend/cpu/window_geometry.h"
#include "kernels/register_tile.h"

namespace plait::cpu {

class WindowRows {
 public:
  /// A tap has `tap_depth` channels. A block of taps has up to `block_depth` in all, or one tap.
  /// Each word of the padding is `fill`.
  WindowRows(const WindowGeometry& geometry, DType dtype, int64_t tap_depth, int64_t block_depth,
             std::uint32_t fill = 0);

  int64_t taps_per_block() const { return taps_per_block_; }

  /// Fills in A for `rows` pixels from `pixel`, and for the block of taps from `first_tap`.
  /// `pointers` has room for `product_rows` for each tap of a block.
  void point(kernels::ProductTile& tile, const std::byte** pointers, const std::byte* input,
             int64_t pixel, int64_t rows, int64_t first_tap) const;

 private:
  struct Tap {
    int64_t z;
    int64_t y;
    int64_t x;
    int64_t offset;
  };

  WindowGeometry geometry_;
  int64_t width_;
  int64_t tap_depth_;
  int64_t taps_per_block_;
  /// Whether the taps along a line of the window are adjacent in memory, and so make one segment.
  bool joins_taps_;
  std::vector<Tap> taps_;
  std::vector<std::uint32_t> padding_;
};

}  // namespace plait::cpu

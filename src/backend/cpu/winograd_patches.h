// How Winograd's method cuts a convolution's result into patches of 4 by 4.
#pragma once

#include <cmath>

#include "backend/cpu/product.h"
#include "kernels/winograd.h"

namespace plait::cpu {

/// The sizes of the work. Patches go in groups, each the rows of one register tile, and the input's
/// channels in blocks.
struct Patches {
  Patches(const WindowGeometry& geometry, int64_t outputs)
      : geometry(geometry),
        outputs(outputs),
        down(ceil_div(geometry.axes[1].output, kernels::patch_side)),
        across(ceil_div(geometry.axes[2].output, kernels::patch_side)),
        count(geometry.batch * down * across),
        groups(count),
        panels(float32, outputs),
        is_wide(geometry.channels * outputs > int64_t{64} * 128),
        depth_blocks(ceil_div(geometry.channels, is_wide ? 32 : 256)),
        block_depth(round_up(ceil_div(geometry.channels, depth_blocks), lanes)) {}

  /// The cycles that one core takes, if a wide layer's tasks have this many patches.
  double cycles(int64_t sharing_weights) const {
    const auto vectors = static_cast<double>(ceil_div(outputs, lanes));
    const auto depth = static_cast<double>(geometry.channels);
    const double each = 20 * depth * vectors + 120 * (vectors + std::ceil(depth / lanes));
    const int64_t weight_transforms = is_wide ? ceil_div(count, sharing_weights) : 0;
    return static_cast<double>(count) * each +
           static_cast<double>(weight_transforms * weight_cycles()) * depth * vectors;
  }
  /// To transform one vector of each tap. The time goes to moving bytes, so it grows with the
  /// lanes.
  int64_t weight_cycles() const { return std::max<int64_t>(15 * lanes / 2, 60); }

  /// The first patch that starts at or after this line of the batch.
  int64_t first_at(int64_t line) const {
    const int64_t height = geometry.axes[1].output;
    return (line / height * down + ceil_div(line % height, kernels::patch_side)) * across;
  }

  /// The transformed input is [groups][blocks][planes][kernels::product_rows][block_depth].
  int64_t plane_size() const { return kernels::product_rows * block_depth; }
  int64_t group_size() const { return depth_blocks * kernels::plane_count * plane_size(); }
  int64_t depth_of(int64_t block) const {
    return std::clamp<int64_t>(geometry.channels - block * block_depth, 0, block_depth);
  }

  WindowGeometry geometry;
  int64_t lanes = kernels::product_kernels(float32).lanes;
  int64_t outputs;
  int64_t down;
  int64_t across;
  int64_t count;
  RowTiles groups;
  Panels panels;
  bool is_wide;
  int64_t depth_blocks;
  int64_t block_depth;
};

/// Steps through the patches in order, with no division.
struct PatchCursor {
  PatchCursor(const Patches& patches, int64_t index)
      : image(index / (patches.down * patches.across)),
        y(index / patches.across % patches.down * kernels::patch_side),
        x(index % patches.across * kernels::patch_side) {}

  void advance(const Patches& patches) {
    x += kernels::patch_side;
    if (x < patches.geometry.axes[2].output) return;
    x = 0;
    y += kernels::patch_side;
    if (y < patches.geometry.axes[1].output) return;
    y = 0;
    ++image;
  }

  /// The patch's input, row by row, with `zeros` for the padding.
  std::array<const float*, kernels::plane_count> pixels(const WindowGeometry& geometry,
                                                        const float* input,
                                                        const float* zeros) const {
    const auto& [z_axis, y_axis, x_axis] = geometry.axes;
    const int64_t corner = geometry.origin({image, 0, y}, x);
    std::array<const float*, kernels::plane_count> all;
    for (int row = 0; row < kernels::plane_side; ++row) {
      const bool has_line = y_axis.contains(y_axis.origin(y) + row);
      for (int column = 0; column < kernels::plane_side; ++column) {
        all[row * kernels::plane_side + column] =
            has_line && x_axis.contains(x_axis.origin(x) + column)
                ? input + (corner + row * y_axis.input_stride + column * geometry.channels)
                : zeros;
      }
    }
    return all;
  }

  int64_t image;
  int64_t y;
  int64_t x;
};

}  // namespace plait::cpu

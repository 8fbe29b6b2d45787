#include "backend/cpu/window_rows.h"

namespace plait::cpu {

using kernels::product_rows;

WindowRows::WindowRows(const WindowGeometry& geometry, DType dtype, int64_t tap_depth,
                       int64_t block_depth, std::uint32_t fill)
    : geometry_(geometry),
      width_(itemsize(dtype)),
      tap_depth_(tap_depth),
      taps_per_block_(std::clamp<int64_t>(block_depth / tap_depth, 1, geometry.taps())) {
  const auto& [z_axis, y_axis, x_axis] = geometry.axes;
  if (taps_per_block_ > x_axis.size) taps_per_block_ -= taps_per_block_ % x_axis.size;
  joins_taps_ =
      taps_per_block_ % x_axis.size == 0 && x_axis.dilation == 1 && tap_depth == geometry.channels;
  padding_.resize(
      static_cast<size_t>(width_ / 4 * geometry.channels * (joins_taps_ ? x_axis.size : 1)), fill);
  for (int64_t z = 0; z < z_axis.size; ++z) {
    for (int64_t y = 0; y < y_axis.size; ++y) {
      for (int64_t x = 0; x < x_axis.size; ++x) {
        taps_.push_back({z * z_axis.dilation, y * y_axis.dilation, x * x_axis.dilation,
                         geometry.tap_offset(z, y, x)});
      }
    }
  }
}

void WindowRows::point(kernels::ProductTile& tile, const std::byte** pointers,
                       const std::byte* input, int64_t pixel, int64_t rows,
                       int64_t first_tap) const {
  const auto& [z_axis, y_axis, x_axis] = geometry_.axes;
  std::array<Tap, product_rows> origins;
  bool joined = joins_taps_;
  WindowGeometry::Line line = geometry_.line(pixel / x_axis.output);
  for (int64_t row = 0, x = pixel % x_axis.output; row < rows; ++row, ++x) {
    if (x == x_axis.output) {
      line = geometry_.line((pixel + row) / x_axis.output);
      x = 0;
    }
    origins[row] = {z_axis.origin(line.z), y_axis.origin(line.y), x_axis.origin(x),
                    geometry_.origin(line, x)};
    joined = joined && origins[row].x >= 0 && origins[row].x + x_axis.size <= x_axis.input;
  }

  const int64_t step = joined ? x_axis.size : 1;
  const int64_t end = std::min(first_tap + taps_per_block_, std::ssize(taps_));
  bool is_inside = true;
  tile.a = pointers;
  tile.segments = 0;
  tile.length = step * tap_depth_;
  for (int64_t index = first_tap; index < end;
       index += step, pointers += product_rows, ++tile.segments) {
    const Tap tap = taps_[index];
    for (int64_t row = 0; row < rows; ++row) {
      const Tap& origin = origins[row];
      const bool real = z_axis.contains(origin.z + tap.z) && y_axis.contains(origin.y + tap.y) &&
                        x_axis.contains(origin.x + tap.x);
      is_inside = is_inside && real;
      pointers[row] = real ? input + (origin.offset + tap.offset) * width_
                           : std::as_bytes(std::span(padding_)).data();
    }
  }

  // Further tiles of this line differ only by a step, for as long as they need no padding.
  const int64_t x = pixel % x_axis.output;
  const int64_t last_origin = x_axis.input - 1 - (x_axis.size - 1) * x_axis.dilation;
  const int64_t room =
      last_origin < origins[0].x ? 0 : (last_origin - origins[0].x) / x_axis.stride + 1;
  tile.repeats =
      is_inside ? std::clamp<int64_t>(std::min(room, x_axis.output - x) / rows, 1, tile.repeats)
                : 1;
  tile.a_step = rows * x_axis.stride * geometry_.channels;
}

}  // namespace plait::cpu

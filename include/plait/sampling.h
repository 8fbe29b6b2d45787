// Which of an input's elements a padded or resized result reads.
#pragma once

#include <cstdint>

namespace plait {

enum class PadMode : std::uint8_t { constant, edge, reflect, wrap };

/// How `nn::resize` samples, in the terms of ONNX's Resize.
struct Sampling {
  enum class Filter : std::uint8_t { nearest, linear, cubic };
  enum class Coordinates : std::uint8_t {
    half_pixel,
    half_pixel_symmetric,
    pytorch_half_pixel,
    align_corners,
    asymmetric,
    tf_half_pixel_for_nn,
    /// From `crop_start` to `crop_end` of the way between the first element and the last. It is
    /// for resizing the last axis alone.
    tf_crop_and_resize,
  };
  enum class Rounding : std::uint8_t { round_prefer_floor, round_prefer_ceil, floor, ceil };

  Filter filter = Filter::nearest;
  Coordinates coordinates = Coordinates::half_pixel;
  Rounding rounding = Rounding::round_prefer_floor;  ///< for `nearest`
  double cubic_coefficient = -0.75;
  bool exclude_outside = false;  ///< drop taps beyond the edge, not repeat the edge
  bool antialias = false;        ///< widen the filter by as much as an axis shrinks
  double crop_start = 0;
  double crop_end = 1;

  bool operator==(const Sampling&) const = default;
};

}  // namespace plait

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
  };
  enum class Rounding : std::uint8_t { round_prefer_floor, round_prefer_ceil, floor, ceil };

  Filter filter = Filter::nearest;
  Coordinates coordinates = Coordinates::half_pixel;
  Rounding rounding = Rounding::round_prefer_floor;  ///< for `nearest`
  double cubic_coefficient = -0.75;
  bool exclude_outside = false;  ///< for `cubic`: drop taps beyond the edge, not repeat the edge
};

}  // namespace plait

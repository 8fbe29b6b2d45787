// A sliding window over an input whose channels come last, always as three spatial axes.
#pragma once

#include <plait/detail/shape_rules.h>

#include <algorithm>
#include <array>

#include "base/array.h"

namespace plait::cpu {

struct WindowAxis {
  struct Taps {
    int64_t first;
    int64_t last;  ///< one past the end
    bool operator==(const Taps&) const = default;
  };

  int64_t input = 1;
  int64_t output = 1;
  int64_t size = 1;
  int64_t stride = 1;
  int64_t dilation = 1;
  int64_t pad_before = 0;
  int64_t pad_after = 0;
  int64_t input_stride = 0;  ///< in elements

  /// The input position of the window's first tap. It is negative in the padding.
  int64_t origin(int64_t position) const { return position * stride - pad_before; }
  /// From the first tap to just past the last.
  int64_t reach() const { return (size - 1) * dilation + 1; }

  bool contains(int64_t position) const {
    return static_cast<std::uint64_t>(position) < static_cast<std::uint64_t>(input);
  }

  /// The taps of the window at this output position that fall in [low, high).
  Taps taps_within(int64_t position, int64_t low, int64_t high) const {
    const auto taps_before = [&](int64_t edge) {
      const int64_t distance = std::max<int64_t>(edge - origin(position), 0);
      return std::min(dilation == 1 ? distance : ceil_div(distance, dilation), size);
    };
    return {taps_before(low), taps_before(high)};
  }
  Taps taps_inside(int64_t position) const { return taps_within(position, 0, input); }
};

struct WindowGeometry {
  WindowGeometry(const Window& window, const Shape& input, const Shape& output)
      : batch(input[0]), channels(input[1]) {
    const size_t spatial = window.size.size();
    for (size_t i = 0; i < spatial; ++i) {
      axes[3 - spatial + i] = {input[i + 2],       output[i + 2],      window.size[i],
                               window.stride[i],   window.dilation[i], window.pad_before[i],
                               window.pad_after[i]};
    }
    image_stride = channels;
    for (size_t i = 3; i-- > 0;)
      axes[i].input_stride = std::exchange(image_stride, image_stride * axes[i].input);
  }

  int64_t taps() const { return axes[0].size * axes[1].size * axes[2].size; }
  bool is_flat() const { return axes[0].input == 1 && axes[0].output == 1; }
  /// The rows of output pixels, over the whole batch.
  int64_t lines() const { return batch * axes[0].output * axes[1].output; }
  int64_t pixels() const { return lines() * axes[2].output; }

  struct Line {
    int64_t image;
    int64_t z;
    int64_t y;
  };
  Line line(int64_t index) const {
    const int64_t plane = index / axes[1].output;
    return {plane / axes[0].output, plane % axes[0].output, index % axes[1].output};
  }
  /// The offset of the first tap of the window at a pixel, as if the padding were there.
  int64_t origin(const Line& at, int64_t x) const {
    return at.image * image_stride + axes[0].origin(at.z) * axes[0].input_stride +
           axes[1].origin(at.y) * axes[1].input_stride + axes[2].origin(x) * channels;
  }
  int64_t tap_offset(int64_t z, int64_t y, int64_t x) const {
    return z * axes[0].dilation * axes[0].input_stride +
           y * axes[1].dilation * axes[1].input_stride + x * axes[2].dilation * channels;
  }

  int64_t batch;
  int64_t channels;
  int64_t image_stride = 0;
  std::array<WindowAxis, 3> axes;
};

}  // namespace plait::cpu

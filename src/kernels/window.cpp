// The inner loop of depthwise convolution and pooling: vectors run along the channels.
#include "kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/window.cpp"
#include <hwy/foreach_target.h>

#include <algorithm>
#include <limits>
#include <utility>

#include "kernels/register_tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace plait::kernels::HWY_NAMESPACE {
namespace {

template <WindowFold fold, int Pixels, int Vectors>
HWY_INLINE void slide_tile(const WindowRun& run, int64_t pixel, int64_t channel, int64_t channels) {
  RegisterTile<Pixels, Vectors> tile(channels);
  if constexpr (fold == WindowFold::maximum) {
    tile.fill(-std::numeric_limits<float>::infinity());
  } else {
    tile.start(run.ends, pixel, channel);
  }
  const int64_t stride = run.input.stride;
  const float* corner = run.input.data + pixel * stride + channel;
  for (const WindowRun::Tap* tap = run.taps; tap != run.taps + run.tap_count; ++tap) {
    PLAIT_EACH(v, Vectors) {
      FloatVector weight = hn::Zero(Floats());
      if constexpr (fold == WindowFold::weighted_sum) {
        weight = tile.load(run.weights + tap->weight + channel, v);
      }
      PLAIT_EACH(p, Pixels) {
        const FloatVector value = tile.load(corner + tap->input + p * stride, v);
        FloatVector& sum = tile.sums[p][v];
        if constexpr (fold == WindowFold::weighted_sum) sum = hn::MulAdd(value, weight, sum);
        if constexpr (fold == WindowFold::average) sum = hn::Add(sum, value);
        if constexpr (fold == WindowFold::maximum) sum = maximum(sum, value);
      }
    }
  }
  if constexpr (fold == WindowFold::average) {
    const FloatVector divisor = hn::Set(Floats(), run.divisor);
    PLAIT_EACH(p, Pixels)
    PLAIT_EACH(v, Vectors) tile.sums[p][v] = hn::Div(tile.sums[p][v], divisor);
  }
  tile.finish(run.ends, pixel, channel);
}

template <WindowFold fold, int Pixels>
HWY_NOINLINE void slide_pixels(const WindowRun& run, int64_t pixel) {
  int64_t channel = 0;
  for (; channel + most_vectors * float_lanes <= run.channels;
       channel += most_vectors * float_lanes) {
    slide_tile<fold, Pixels, most_vectors>(run, pixel, channel, most_vectors * float_lanes);
  }
  if (most_vectors > 2 && channel + 2 * float_lanes <= run.channels) {
    slide_tile<fold, Pixels, 2>(run, pixel, channel, 2 * float_lanes);
    channel += 2 * float_lanes;
  }
  for (; channel < run.channels; channel += float_lanes) {
    slide_tile<fold, Pixels, 1>(run, pixel, channel, std::min(float_lanes, run.channels - channel));
  }
}

template <WindowFold fold>
void slide(const WindowRun& run) {
  int64_t pixel = 0;
  for (; pixel + 4 <= run.pixels; pixel += 4) slide_pixels<fold, 4>(run, pixel);
  if (pixel + 2 <= run.pixels) slide_pixels<fold, 2>(run, std::exchange(pixel, pixel + 2));
  if (pixel < run.pixels) slide_pixels<fold, 1>(run, pixel);
}

WindowKernel find_window(WindowFold fold) {
  if (fold == WindowFold::weighted_sum) return slide<WindowFold::weighted_sum>;
  return fold == WindowFold::average ? slide<WindowFold::average> : slide<WindowFold::maximum>;
}

}  // namespace
}  // namespace plait::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace plait::kernels {

WindowKernel window_kernel(WindowFold fold) { return PLAIT_DISPATCH(find_window)(fold); }

}  // namespace plait::kernels
#endif

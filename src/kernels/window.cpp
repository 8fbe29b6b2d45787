// The inner loop of depthwise convolution and pooling.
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

template <WindowFold fold, class V>
HWY_INLINE V folded(V sum, V value, V weight) {
  if constexpr (fold == WindowFold::weighted_sum) {
    return hn::MulAdd(value, weight, sum);
  } else if constexpr (hwy::IsFloat<hn::TFromV<V>>()) {
    return fold == WindowFold::average ? hn::Add(sum, value) : maximum(sum, value);
  } else {
    return hn::Max(sum, value);
  }
}

template <WindowFold fold, class T, int RowCount, int Vectors>
HWY_INLINE void finish(RegisterTile<T, RowCount, Vectors>& tile, const WindowRun& run, int64_t row,
                       int64_t column) {
  if constexpr (fold == WindowFold::average) {
    const auto divisor = splat(tile.sums[0][0], run.divisor);
    PLAIT_EACH(r, RowCount)
    PLAIT_EACH(v, Vectors) tile.sums[r][v] = hn::Div(tile.sums[r][v], divisor);
  }
  if constexpr (fold == WindowFold::weighted_sum) tile.adjust(run.ends, row, column);
  tile.store(run.ends, row, column);
}

template <class T, WindowFold fold, int Pixels, int Vectors>
HWY_INLINE void slide_tile(const WindowRun& run, int64_t pixel, int64_t channel, int64_t channels) {
  RegisterTile<T, Pixels, Vectors> tile(channels);
  if constexpr (fold == WindowFold::weighted_sum) {
    tile.start(run.ends, pixel, channel);
  } else {
    tile.fill(fold == WindowFold::maximum ? -std::numeric_limits<T>::infinity() : 0);
  }
  const int64_t stride = run.input.stride;
  const T* corner = elements<T>(run.input.data) + pixel * stride + channel;
  for (const WindowRun::Tap* tap = run.taps; tap != run.taps + run.tap_count; ++tap) {
    PLAIT_EACH(v, Vectors) {
      auto weight = hn::Zero(hn::ScalableTag<T>());
      if constexpr (fold == WindowFold::weighted_sum) {
        weight = tile.load(elements<T>(run.weights) + tap->weight + channel, v);
      }
      PLAIT_EACH(p, Pixels) {
        tile.sums[p][v] =
            folded<fold>(tile.sums[p][v], tile.load(corner + tap->input + p * stride, v), weight);
      }
    }
  }
  finish<fold>(tile, run, pixel, channel);
}

template <class T, WindowFold fold, int Pixels>
HWY_NOINLINE void slide_pixels(const WindowRun& run, int64_t pixel) {
  constexpr int64_t lanes = lanes_of<T>;
  int64_t channel = 0;
  for (; channel + most_vectors * lanes <= run.channels; channel += most_vectors * lanes) {
    slide_tile<T, fold, Pixels, most_vectors>(run, pixel, channel, most_vectors * lanes);
  }
  if (most_vectors > 2 && channel + 2 * lanes <= run.channels) {
    slide_tile<T, fold, Pixels, 2>(run, pixel, channel, 2 * lanes);
    channel += 2 * lanes;
  }
  for (; channel < run.channels; channel += lanes) {
    slide_tile<T, fold, Pixels, 1>(run, pixel, channel, std::min(lanes, run.channels - channel));
  }
}

template <class T, WindowFold fold>
void slide_channels(const WindowRun& run) {
  int64_t pixel = 0;
  if constexpr (!std::is_same_v<T, double>) {
    for (; pixel + 4 <= run.pixels; pixel += 4) slide_pixels<T, fold, 4>(run, pixel);
    if (pixel + 2 <= run.pixels) slide_pixels<T, fold, 2>(run, std::exchange(pixel, pixel + 2));
  }
  for (; pixel < run.pixels; ++pixel) slide_pixels<T, fold, 1>(run, pixel);
}

/// `count` elements, `step` apart. Nothing past the last is read.
template <class T>
HWY_INLINE auto load_stepped(const T* from, int64_t step, int64_t count) {
  const hn::ScalableTag<T> d;
  constexpr int64_t lanes = lanes_of<T>;
  const auto load = [&](int64_t first, int64_t end) HWY_ATTR {
    if (end - first >= lanes) return hn::LoadU(d, from + first);
    return hn::LoadN(d, from + first, static_cast<size_t>(std::max<int64_t>(end - first, 0)));
  };
  if (step == 1) return load(0, count);
  if (step == 2) return hn::ConcatEven(d, load(lanes, 2 * count - 1), load(0, 2 * count - 1));
  const hn::RebindToSigned<decltype(d)> di;
  const auto steps =
      hn::Mul(hn::Iota(di, 0), hn::Set(di, static_cast<hn::TFromD<decltype(di)>>(step)));
  return hn::GatherIndexN(d, from, steps, static_cast<size_t>(count));
}

template <class T, WindowFold fold, int Vectors>
HWY_INLINE void slide_stretch(const WindowRun& run, int64_t pixel, int64_t pixels, int64_t step) {
  const hn::ScalableTag<T> d;
  constexpr int64_t lanes = lanes_of<T>;
  const std::byte* const bias = run.ends.start.data;
  RegisterTile<T, 1, Vectors> tile(pixels);
  tile.fill(fold == WindowFold::maximum ? -std::numeric_limits<T>::infinity()
            : bias != nullptr           ? *elements<T>(bias)
                                        : 0);
  const T* const corner = elements<T>(run.input.data) + pixel * step;
  for (const WindowRun::Tap* tap = run.taps; tap != run.taps + run.tap_count; ++tap) {
    const auto weight =
        hn::Set(d, fold == WindowFold::weighted_sum ? elements<T>(run.weights)[tap->weight] : 0);
    PLAIT_EACH(v, Vectors) {
      const auto value =
          load_stepped(corner + tap->input + v * lanes * step, step, Vectors > 1 ? lanes : pixels);
      tile.sums[0][v] = folded<fold>(tile.sums[0][v], value, weight);
    }
  }
  finish<fold>(tile, run, 0, pixel);
}

template <class T, WindowFold fold>
void slide_line(const WindowRun& run) {
  constexpr int64_t lanes = lanes_of<T>;
  int64_t pixel = 0;
  for (; run.input.stride == 1 && pixel + 4 * lanes <= run.pixels; pixel += 4 * lanes) {
    slide_stretch<T, fold, 4>(run, pixel, 4 * lanes, 1);
  }
  for (; pixel < run.pixels; pixel += lanes) {
    slide_stretch<T, fold, 1>(run, pixel, std::min(lanes, run.pixels - pixel), run.input.stride);
  }
}

template <WindowFold fold>
WindowKernel kernel_for(DType dtype, bool along_pixels) {
  if (along_pixels) return dtype == float64 ? slide_line<double, fold> : slide_line<float, fold>;
  return dtype == float64 ? slide_channels<double, fold> : slide_channels<float, fold>;
}

WindowKernel find_window(WindowFold fold, DType dtype, bool along_pixels) {
  using enum WindowFold;
  if (dtype == uint8) return slide_channels<std::uint8_t, WindowFold::maximum>;
  if (fold == weighted_sum) return kernel_for<weighted_sum>(dtype, along_pixels);
  return fold == average ? kernel_for<average>(dtype, along_pixels)
                         : kernel_for<WindowFold::maximum>(dtype, along_pixels);
}

}  // namespace
}  // namespace plait::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace plait::kernels {

WindowKernel window_kernel(WindowFold fold, DType dtype, bool along_pixels) {
  return PLAIT_DISPATCH(find_window)(fold, dtype, along_pixels);
}

}  // namespace plait::kernels
#endif

// Depthwise convolution with the usual windows. Each input is loaded once for all the taps of a
// line that read it.
#include "kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/depthwise.cpp"
#include <hwy/foreach_target.h>

#include <algorithm>

#include "kernels/register_tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace plait::kernels::HWY_NAMESPACE {
namespace {

template <int Size, int Stride, int Pixels>
HWY_INLINE void convolve_tile(const DepthwiseLine& job, int64_t pixel, int64_t channel) {
  const hn::ScalableTag<float> d;
  constexpr int reach = (Pixels - 1) * Stride + Size;
  const int64_t first = pixel * Stride - job.padding;
  const int64_t stride = job.input.stride;
  const int64_t inside = job.input_pixels - first;
  RegisterTile<float, Pixels, 1> tile(lanes_of<float>);
  tile.start(job.ends, pixel, channel);
  const float* weight = elements<float>(job.weights.data) + channel;
  for (int64_t line = 0; line < job.lines; ++line) {
    hn::Vec<decltype(d)> weights[Size];
    PLAIT_EACH(tap, Size) {
      weights[tap] = hn::LoadU(d, weight);
      weight += job.weights.stride;
    }
    const float* input =
        elements<float>(job.input.data) + (line * job.line_stride + first * stride + channel);
    PLAIT_EACH(i, reach) {
      if ((i >= Size - 1 || first + i >= 0) && (i <= reach - Size || i < inside)) [[likely]] {
        const auto value = hn::LoadU(d, input);
        PLAIT_EACH(tap, Size) {
          if (const int p = (i - tap) / Stride; i >= tap && (i - tap) % Stride == 0 && p < Pixels)
            tile.sums[p][0] = hn::MulAdd(value, weights[tap], tile.sums[p][0]);
        }
      }
      input += stride;
      asm("" : "+r"(input));  // or the compiler keeps every address, on the stack
    }
  }
  tile.adjust(job.ends, pixel, channel);
  tile.store(job.ends, pixel, channel);
}

/// The last tile along each axis overlaps the one before it, so all are whole.
template <int Size, int Stride, int Pixels>
void convolve_line(const DepthwiseLine& job) {
  constexpr int64_t lanes = lanes_of<float>;
  for (int64_t pixel = 0; pixel < job.pixels; pixel += Pixels) {
    for (int64_t channel = 0; channel < job.channels; channel += lanes) {
      convolve_tile<Size, Stride, Pixels>(job, std::min(pixel, job.pixels - Pixels),
                                          std::min(channel, job.channels - lanes));
    }
  }
}

template <int Size, int Stride>
DepthwiseKernel for_pixels(int64_t pixels) {
  if (pixels < 7) return nullptr;
  const bool eights = pixels >= 8 && (8 - pixels % 8) % 8 <= (7 - pixels % 7) % 7;
  return eights ? convolve_line<Size, Stride, 8> : convolve_line<Size, Stride, 7>;
}

DepthwiseKernel find_depthwise(int64_t size, int64_t stride, int64_t pixels) {
  if (size == 3 && stride == 1) return for_pixels<3, 1>(pixels);
  if (size == 3 && stride == 2) return for_pixels<3, 2>(pixels);
  if (size == 5 && stride == 1) return for_pixels<5, 1>(pixels);
  if (size == 5 && stride == 2) return for_pixels<5, 2>(pixels);
  return size == 7 && stride == 1 ? for_pixels<7, 1>(pixels) : nullptr;
}

}  // namespace
}  // namespace plait::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace plait::kernels {

DepthwiseKernel depthwise_kernel(int64_t size, int64_t stride, int64_t pixels) {
  return PLAIT_DISPATCH(find_depthwise)(size, stride, pixels);
}

}  // namespace plait::kernels
#endif

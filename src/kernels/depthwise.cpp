// Depthwise convolution with the usual windows, and the same for narrow groups. Each input is
// loaded once for all the taps of a line that read it.
#include "kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/depthwise.cpp"
#include <hwy/foreach_target.h>

#include <algorithm>

#include "kernels/register_tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace plait::kernels::HWY_NAMESPACE {
namespace {

/// Adds the window's terms, where `pick` gives each lane its input from a pixel's vector.
template <int Size, int Stride, int Pixels, class Pick>
HWY_INLINE void add_window(RegisterTile<float, Pixels, 1>& tile, const DepthwiseLine& job,
                           int64_t pixel, int64_t channel, const float* weight, const Pick& pick) {
  const hn::ScalableTag<float> d;
  constexpr int reach = (Pixels - 1) * Stride + Size;
  const int64_t first = pixel * Stride - job.padding;
  const int64_t stride = job.input.stride;
  const int64_t inside = job.input_pixels - first;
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
        const auto value = pick(hn::LoadU(d, input));
        PLAIT_EACH(tap, Size) {
          if (const int p = (i - tap) / Stride; i >= tap && (i - tap) % Stride == 0 && p < Pixels)
            tile.sums[p][0] = hn::MulAdd(value, weights[tap], tile.sums[p][0]);
        }
      }
      input += stride;
      asm("" : "+r"(input));  // or the compiler keeps every address, on the stack
    }
  }
}

template <int Size, int Stride, int Pixels, bool InGroups>
HWY_INLINE void convolve_tile(const DepthwiseLine& job, int64_t pixel, int64_t channel) {
  RegisterTile<float, Pixels, 1> tile(lanes_of<float>);
  tile.start(job.ends, pixel, channel);
  const float* const weights = elements<float>(job.weights.data) + channel;
  if constexpr (InGroups) {
    const hn::ScalableTag<float> d;
    const hn::RebindToSigned<decltype(d)> di;
    auto members = hn::And(hn::Iota(di, 0), hn::Set(di, static_cast<std::int32_t>(-job.group)));
    for (int64_t member = 0; member < job.group;
         ++member, members = hn::Add(members, hn::Set(di, 1))) {
      const auto lanes = hn::IndicesFromVec(d, members);
      add_window<Size, Stride>(tile, job, pixel, channel, weights + member * job.member_stride,
                               [&](auto all) HWY_ATTR { return hn::TableLookupLanes(all, lanes); });
    }
  } else {
    add_window<Size, Stride>(tile, job, pixel, channel, weights,
                             [](auto all) HWY_ATTR { return all; });
  }
  tile.adjust(job.ends, pixel, channel);
  tile.store(job.ends, pixel, channel);
}

/// The last tile along each axis overlaps the one before it, so all are whole.
template <int Size, int Stride, int Pixels, bool InGroups>
void convolve_line(const DepthwiseLine& job) {
  constexpr int64_t lanes = lanes_of<float>;
  for (int64_t pixel = 0; pixel < job.pixels; pixel += Pixels) {
    for (int64_t channel = 0; channel < job.channels; channel += lanes) {
      convolve_tile<Size, Stride, Pixels, InGroups>(job, std::min(pixel, job.pixels - Pixels),
                                                    std::min(channel, job.channels - lanes));
    }
  }
}

template <int Size, int Stride, bool InGroups = false>
DepthwiseKernel for_pixels(int64_t pixels) {
  if (pixels < 7) return nullptr;
  const bool eights = pixels >= 8 && (8 - pixels % 8) % 8 <= (7 - pixels % 7) % 7;
  return eights ? convolve_line<Size, Stride, 8, InGroups>
                : convolve_line<Size, Stride, 7, InGroups>;
}

DepthwiseKernel find_depthwise(int64_t size, int64_t stride, int64_t pixels, int64_t group) {
  if (group != 1) {
    // A group that fills a vector does as well in a product.
    if (size != 3 || stride > 2 || group < 1 || group >= lanes_of<float> ||
        lanes_of<float> % group != 0)
      return nullptr;
    return stride == 1 ? for_pixels<3, 1, true>(pixels) : for_pixels<3, 2, true>(pixels);
  }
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

DepthwiseKernel depthwise_kernel(int64_t size, int64_t stride, int64_t pixels, int64_t group) {
  return PLAIT_DISPATCH(find_depthwise)(size, stride, pixels, group);
}

}  // namespace plait::kernels
#endif

// Counting and picking the elements where a mask is true.
#include "kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/compress.cpp"
#include <hwy/foreach_target.h>

#include <complex>

#include "kernels/block_loop-inl.h"
#include "kernels/lines.h"

HWY_BEFORE_NAMESPACE();
namespace plait::kernels::HWY_NAMESPACE {
namespace {

int64_t count_mask(const std::byte* mask, int64_t length) {
  const hn::ScalableTag<Bool> d;
  constexpr auto lanes = static_cast<int64_t>(hn::MaxLanes(d));
  const auto* bools = reinterpret_cast<const Bool*>(mask);
  size_t count = 0;
  int64_t done = 0;
  for (; done + lanes <= length; done += lanes)
    count += hn::CountTrue(d, to_mask(d, hn::LoadU(d, bools + done)));
  return static_cast<int64_t>(
      count + hn::CountTrue(d, to_mask(d, hn::LoadN(d, bools + done, length - done))));
}

/// Each step writes whether or not it keeps what it wrote, so that no branch depends on the mask.
template <class T, bool positions>
void compress(std::byte* result, int64_t room, const std::byte* mask, const std::byte* values,
              int64_t first, int64_t length) {
  auto* const to = reinterpret_cast<T*>(result);
  const auto* const from = reinterpret_cast<const T*>(values);
  const auto* const bools = reinterpret_cast<const Bool*>(mask);
  int64_t done = 0;
  int64_t kept = 0;
  if constexpr (sizeof(T) == 4 || sizeof(T) == 8) {
    const hn::ScalableTag<T> d;
    constexpr auto lanes = static_cast<int64_t>(hn::MaxLanes(d));
    for (; done + lanes <= length && kept + lanes <= room; done += lanes) {
      const auto keeps = to_mask(d, hn::LoadU(hn::Rebind<Bool, decltype(d)>(), bools + done));
      const auto all = positions ? hn::Add(hn::Iota(d, 0), hn::Set(d, static_cast<T>(first + done)))
                                 : hn::LoadU(d, from + done);
      hn::StoreU(hn::Compress(all, keeps), d, to + kept);
      kept += static_cast<int64_t>(hn::CountTrue(d, keeps));
    }
  }
  for (; done < length && kept < room; ++done) {
    to[kept] = positions ? static_cast<T>(first + done) : from[done];
    kept += bools[done] != 0 ? 1 : 0;
  }
}

CompressKernel find_compress(int64_t width) {
  switch (width) {
    case 0: return compress<std::uint64_t, true>;
    case 1: return compress<std::uint8_t, false>;
    case 2: return compress<std::uint16_t, false>;
    case 4: return compress<std::uint32_t, false>;
    case 8: return compress<std::uint64_t, false>;
    default: return compress<std::complex<double>, false>;
  }
}

}  // namespace
}  // namespace plait::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace plait::kernels {

int64_t count_true(const std::byte* mask, int64_t length) {
  return PLAIT_DISPATCH(count_mask)(mask, length);
}

CompressKernel compress_kernel(int64_t width) { return PLAIT_DISPATCH(find_compress)(width); }

}  // namespace plait::kernels
#endif

// Weighted sums of rows and of neighbours within a row, from which every resize is made.
#include "kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/resample.cpp"
#include <hwy/foreach_target.h>

#include "kernels/block_loop-inl.h"

HWY_BEFORE_NAMESPACE();
namespace plait::kernels::HWY_NAMESPACE {
namespace {

template <class T>
struct Resample {
  using D = hn::ScalableTag<T>;
  using V = hn::Vec<D>;
  using Positions = hn::RebindToSigned<D>;
  static constexpr auto lanes = static_cast<int64_t>(hn::MaxLanes(D()));

  template <class Tag, class Element>
  static HWY_INLINE auto load(Tag tag, const Element* from, int64_t count) {
    return count >= lanes ? hn::LoadU(tag, from) : hn::LoadN(tag, from, static_cast<size_t>(count));
  }

  static HWY_INLINE void store(V values, std::byte* result, int64_t done, int64_t count) {
    T* to = reinterpret_cast<T*>(result) + done;
    if (count - done >= lanes) return hn::StoreU(values, D(), to);
    hn::StoreN(values, D(), to, static_cast<size_t>(count - done));
  }

  static void blend(std::byte* result, const std::byte* const* rows, const double* weights,
                    int64_t taps, int64_t count, bool has_room) {
    for (int64_t done = 0; done < count; done += lanes) {
      V total = hn::Zero(D());
      for (int64_t tap = 0; tap < taps; ++tap) {
        const V values = load(D(), reinterpret_cast<const T*>(rows[tap]) + done, count - done);
        total = hn::MulAdd(values, hn::Set(D(), static_cast<T>(weights[tap])), total);
      }
      store(total, result, done, has_room ? done + lanes : count);
    }
  }

  /// row[positions[i] - origin] for the first `count` lanes.
  static HWY_INLINE V pick(const T* row, const std::int32_t* positions, std::int32_t origin,
                           int64_t count) {
    const hn::Rebind<std::int32_t, D> narrow;
    const auto first = hn::Set(narrow, positions[0]);
    const auto loaded = count >= lanes
                            ? hn::LoadU(narrow, positions)
                            : hn::LoadNOr(first, narrow, positions, static_cast<size_t>(count));
    hn::Vec<Positions> steps;
    if constexpr (sizeof(T) == 4) {
      steps = hn::Sub(loaded, first);
    } else {
      steps = hn::PromoteTo(Positions(), hn::Sub(loaded, first));
    }
    row += positions[0] - origin;
    // Neighbours mostly lie within two vectors, and a shuffle is far quicker than a gather.
    const hn::RebindToUnsigned<D> du;
    if (hn::AllTrue(du, hn::Lt(hn::BitCast(du, steps), hn::Set(du, 2 * lanes)))) {
      return hn::TwoTablesLookupLanes(D(), hn::LoadU(D(), row), hn::LoadU(D(), row + lanes),
                                      hn::IndicesFromVec(D(), steps));
    }
    HWY_ALIGN T values[lanes] = {};
    for (int64_t i = 0; i < std::min(count, lanes); ++i)
      values[i] = row[positions[i] - positions[0]];
    return hn::Load(D(), values);
  }

  static void sample(std::byte* result, const std::byte* row, const std::int32_t* positions,
                     std::int32_t origin, const std::byte* weights, int64_t taps,
                     int64_t tap_stride, int64_t count) {
    for (int64_t done = 0; done < count; done += lanes) {
      V total = hn::Zero(D());
      for (int64_t tap = 0, at = done; tap < taps; ++tap, at += tap_stride) {
        const V values =
            pick(reinterpret_cast<const T*>(row), positions + at, origin, count - done);
        total = hn::MulAdd(
            values, load(D(), reinterpret_cast<const T*>(weights) + at, count - done), total);
      }
      store(total, result, done, count);
    }
  }

  static constexpr ResampleKernels kernels = {blend, sample};
};

const ResampleKernels& find_resample(DType dtype) {
  return dtype == float64 ? Resample<double>::kernels : Resample<float>::kernels;
}

}  // namespace
}  // namespace plait::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace plait::kernels {

const ResampleKernels& resample_kernels(DType dtype) {
  return PLAIT_DISPATCH(find_resample)(dtype);
}

}  // namespace plait::kernels
#endif

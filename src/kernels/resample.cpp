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
    store_first(values, D(), to, static_cast<size_t>(count - done));
  }

  /// The whole vectors of a linear resize, with its weights in registers.
  static HWY_INLINE int64_t blend_two(T* result, const std::byte* const* rows,
                                      const double* weights, int64_t count) {
    const auto* const upper = reinterpret_cast<const T*>(rows[0]);
    const auto* const lower = reinterpret_cast<const T*>(rows[1]);
    const V first = hn::Set(D(), static_cast<T>(weights[0]));
    const V second = hn::Set(D(), static_cast<T>(weights[1]));
    int64_t done = 0;
    for (; done + lanes <= count; done += lanes) {
      const V part = hn::MulAdd(hn::LoadU(D(), upper + done), first, hn::Zero(D()));
      hn::StoreU(hn::MulAdd(hn::LoadU(D(), lower + done), second, part), D(), result + done);
    }
    return done;
  }

  static void blend(std::byte* result, const std::byte* const* rows, const double* weights,
                    int64_t taps, int64_t count, bool has_room) {
    int64_t done = 0;
    if (taps == 2) done = blend_two(reinterpret_cast<T*>(result), rows, weights, count);
    for (; done < count; done += lanes) {
      V total = hn::Zero(D());
      for (int64_t tap = 0; tap < taps; ++tap) {
        const V values = load(D(), reinterpret_cast<const T*>(rows[tap]) + done, count - done);
        total = hn::MulAdd(values, hn::Set(D(), static_cast<T>(weights[tap])), total);
      }
      store(total, result, done, has_room ? done + lanes : count);
    }
  }

  /// How far beyond the first position the first `count` lie.
  static HWY_INLINE hn::Vec<Positions> steps_of(const std::int32_t* positions, int64_t count) {
    const hn::Rebind<std::int32_t, D> narrow;
    const auto first = hn::Set(narrow, positions[0]);
    const auto loaded = count >= lanes
                            ? hn::LoadU(narrow, positions)
                            : hn::LoadNOr(first, narrow, positions, static_cast<size_t>(count));
    if constexpr (sizeof(T) == 4) {
      return hn::Sub(loaded, first);
    } else {
      return hn::PromoteTo(Positions(), hn::Sub(loaded, first));
    }
  }

  static HWY_INLINE V gathered(const T* row, const std::int32_t* positions, int64_t count) {
    HWY_ALIGN T values[lanes] = {};
    for (int64_t i = 0; i < std::min(count, lanes); ++i)
      values[i] = row[positions[i] - positions[0]];
    return hn::Load(D(), values);
  }

  /// The rows share the work on positions and weights.
  template <int Rows>
  static HWY_INLINE void sample_rows(Block result, Block source, int64_t count,
                                     const std::int32_t* positions, std::int32_t origin,
                                     const T* weights, int64_t taps, int64_t tap_stride) {
    const hn::RebindToUnsigned<D> du;
    for (int64_t done = 0; done < count; done += lanes) {
      V totals[Rows];
      HWY_UNROLL(4)
      for (V& total : totals) total = hn::Zero(D());
      for (int64_t tap = 0, at = done; tap < taps; ++tap, at += tap_stride) {
        const auto steps = steps_of(positions + at, count - done);
        const V weight = load(D(), weights + at, count - done);
        // Neighbours mostly lie within two vectors, and a shuffle is far quicker than a gather.
        const bool are_near =
            hn::AllTrue(du, hn::Lt(hn::BitCast(du, steps), hn::Set(du, 2 * lanes)));
        HWY_UNROLL(4)
        for (int r = 0; r < Rows; ++r) {
          const T* const row = &element<T>(source, r, 0) + (positions[at] - origin);
          const V values =
              HWY_LIKELY(are_near)
                  ? hn::TwoTablesLookupLanes(D(), hn::LoadU(D(), row), hn::LoadU(D(), row + lanes),
                                             hn::IndicesFromVec(D(), steps))
                  : gathered(row, positions + at, count - done);
          totals[r] = hn::MulAdd(values, weight, totals[r]);
        }
      }
      HWY_UNROLL(4)
      for (int r = 0; r < Rows; ++r)
        store(totals[r], result.data + r * result.row_stride, done, count);
    }
  }

  static void sample(const Block* blocks, int64_t rows, int64_t columns,
                     const std::int32_t* positions, std::int32_t origin, const std::byte* weights,
                     int64_t taps, int64_t tap_stride) {
    constexpr int most = ResampleKernels::rows_at_once;
    const auto* const factors = reinterpret_cast<const T*>(weights);
    Block result = blocks[0];
    Block source = blocks[1];
    for (int64_t done = 0; rows > 0; rows -= done) {
      if (done = rows >= most ? most : 1; done == most) {
        sample_rows<most>(result, source, columns, positions, origin, factors, taps, tap_stride);
      } else {
        sample_rows<1>(result, source, columns, positions, origin, factors, taps, tap_stride);
      }
      result.data += done * result.row_stride;
      source.data += done * source.row_stride;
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

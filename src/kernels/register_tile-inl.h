// A tile of sums in registers, with its start and its finish.
// Highway includes this once for each target, so the guard toggles.
#if defined(PLAIT_REGISTER_TILE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef PLAIT_REGISTER_TILE_INL_H
#undef PLAIT_REGISTER_TILE_INL_H
#else
#define PLAIT_REGISTER_TILE_INL_H
#endif

#include <hwy/highway.h>

#include "kernels/float_math-inl.h"
#include "kernels/register_tile.h"

// The compiler keeps a tile in registers only if every loop over it is unrolled.
#define PLAIT_EACH(index, count) \
  _Pragma("GCC unroll 16") for (int index = 0; (index) < (count); ++(index))

HWY_BEFORE_NAMESPACE();
namespace plait::kernels::HWY_NAMESPACE {

using Floats = hn::ScalableTag<float>;
using FloatVector = hn::Vec<Floats>;
inline constexpr auto float_lanes = static_cast<int64_t>(hn::MaxLanes(Floats()));
/// With a tile of up to six rows, what the target's registers hold.
inline constexpr int most_vectors = HWY_REGISTERS >= 32 ? 4 : 2;

template <int RowCount, int Vectors>
struct RegisterTile {
  /// `columns` may end inside the last vector.
  explicit HWY_INLINE RegisterTile(int64_t columns)
      : last_lanes(static_cast<size_t>(columns - (Vectors - 1) * float_lanes)) {}

  HWY_INLINE FloatVector load(const float* row, int vector) const {
    row += vector * float_lanes;
    if (vector + 1 < Vectors || last_lanes == float_lanes) return hn::LoadU(Floats(), row);
    return hn::LoadN(Floats(), row, last_lanes);
  }

  HWY_INLINE void fill(float value) {
    PLAIT_EACH(r, RowCount) PLAIT_EACH(v, Vectors) sums[r][v] = hn::Set(Floats(), value);
  }

  /// The tile's corner is at `row` and `column` of the ends.
  HWY_INLINE void start(const TileEnds& ends, int64_t row, int64_t column) {
    if (ends.start.data == nullptr) return fill(0);
    const float* from = ends.start.data + row * ends.start.stride + column;
    PLAIT_EACH(r, RowCount) {
      PLAIT_EACH(v, Vectors) sums[r][v] = load(from, v);
      from += ends.start.stride;
    }
  }

  HWY_INLINE void finish(const TileEnds& ends, int64_t row, int64_t column) {
    if (ends.residual.data != nullptr) {
      const float* from = ends.residual.data + row * ends.residual.stride + column;
      PLAIT_EACH(r, RowCount) {
        PLAIT_EACH(v, Vectors) sums[r][v] = hn::Add(sums[r][v], load(from, v));
        from += ends.residual.stride;
      }
    }
    if (ends.slopes != nullptr) {
      PLAIT_EACH(v, Vectors) {
        const FloatVector slope = load(ends.slopes + column, v);
        PLAIT_EACH(r, RowCount) sums[r][v] = prelu(sums[r][v], slope);
      }
    }
    if (ends.clamps) {
      const FloatVector low = hn::Set(Floats(), ends.low);
      const FloatVector high = hn::Set(Floats(), ends.high);
      PLAIT_EACH(r, RowCount) PLAIT_EACH(v, Vectors) {
        sums[r][v] = at_most(at_least(sums[r][v], low), high);
      }
    }
    const int64_t stride = ends.result_stride;
    float* to = ends.result + row * stride + column;
    PLAIT_EACH(r, RowCount) {
      PLAIT_EACH(v, Vectors) {
        if (v + 1 < Vectors || last_lanes == float_lanes) {
          hn::StoreU(sums[r][v], Floats(), to + v * float_lanes);
        } else {
          hn::StoreN(sums[r][v], Floats(), to + v * float_lanes, last_lanes);
        }
      }
      to += stride;
    }
  }

  size_t last_lanes;
  FloatVector sums[RowCount][Vectors];
};

}  // namespace plait::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

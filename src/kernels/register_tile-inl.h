// A tile of sums in registers, with its start and its finish.
// Highway includes this once for each target, so the guard toggles.
#if defined(PLAIT_REGISTER_TILE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef PLAIT_REGISTER_TILE_INL_H
#undef PLAIT_REGISTER_TILE_INL_H
#else
#define PLAIT_REGISTER_TILE_INL_H
#endif

#include <hwy/highway.h>

#include "kernels/block_loop-inl.h"
#include "kernels/float_math-inl.h"
#include "kernels/register_tile.h"

// The compiler keeps a tile in registers only if every loop over it is unrolled.
#define PLAIT_EACH(index, count) \
  _Pragma("GCC unroll 32") for (int index = 0; (index) < (count); ++(index))

HWY_BEFORE_NAMESPACE();
namespace plait::kernels::HWY_NAMESPACE {

template <class T>
inline constexpr auto lanes_of = static_cast<int64_t>(hn::MaxLanes(hn::ScalableTag<T>()));

template <class T>
HWY_INLINE const T* elements(const std::byte* data) {
  return reinterpret_cast<const T*>(data);
}

/// With a tile of up to six rows, what the target's registers hold.
inline constexpr int most_vectors = HWY_REGISTERS >= 32 ? 4 : 2;

template <class T, int RowCount, int Vectors>
struct RegisterTile {
  using D = hn::ScalableTag<T>;
  using V = hn::Vec<D>;
  static constexpr int64_t lanes = lanes_of<T>;

  /// `columns` may end inside the last vector.
  explicit HWY_INLINE RegisterTile(int64_t columns)
      : last_lanes(static_cast<size_t>(columns - (Vectors - 1) * lanes)) {}

  HWY_INLINE V load(const T* row, int vector) const {
    row += vector * lanes;
    if (vector + 1 < Vectors || last_lanes == lanes) return hn::LoadU(D(), row);
    return hn::LoadN(D(), row, last_lanes);
  }

  HWY_INLINE void fill(T value) {
    PLAIT_EACH(r, RowCount) PLAIT_EACH(v, Vectors) sums[r][v] = hn::Set(D(), value);
  }

  /// The tile's corner is at `row` and `column` of the ends.
  HWY_INLINE void start(const TileEnds& ends, int64_t row, int64_t column) {
    if (ends.start.data == nullptr) return fill(0);
    const T* from = elements<T>(ends.start.data) + row * ends.start.stride + column;
    PLAIT_EACH(r, RowCount) {
      PLAIT_EACH(v, Vectors) sums[r][v] = load(from, v);
      from += ends.start.stride;
    }
  }

  HWY_INLINE void add(const Rows& terms, int64_t row, int64_t column) {
    if (terms.data == nullptr) return;
    const T* from = elements<T>(terms.data) + row * terms.stride + column;
    PLAIT_EACH(r, RowCount) {
      PLAIT_EACH(v, Vectors) sums[r][v] = hn::Add(sums[r][v], load(from, v));
      from += terms.stride;
    }
  }

  HWY_INLINE void adjust(const TileEnds& /*ends*/, int64_t /*row*/, int64_t /*column*/) {}
  HWY_INLINE void adjust(const TileEnds& ends, int64_t row, int64_t column)
    requires std::is_same_v<T, float>
  {
    add(ends.residual, row, column);
    if (ends.slopes != nullptr) {
      PLAIT_EACH(v, Vectors) {
        const V slope = load(elements<T>(ends.slopes) + column, v);
        PLAIT_EACH(r, RowCount) sums[r][v] = prelu(sums[r][v], slope);
      }
    }
    if (ends.clamps) {
      const V low = hn::Set(D(), ends.low);
      const V high = hn::Set(D(), ends.high);
      PLAIT_EACH(r, RowCount) PLAIT_EACH(v, Vectors) {
        sums[r][v] = at_most(at_least(sums[r][v], low), high);
      }
    }
  }

  HWY_INLINE void store(const TileEnds& ends, int64_t row, int64_t column) {
    const int64_t stride = ends.result_stride;
    T* to = reinterpret_cast<T*>(ends.result) + row * stride + column;
    PLAIT_EACH(r, RowCount) {
      PLAIT_EACH(v, Vectors) {
        if (v + 1 < Vectors || last_lanes == lanes) {
          hn::StoreU(sums[r][v], D(), to + v * lanes);
        } else {
          store_first(sums[r][v], D(), to + v * lanes, last_lanes);
        }
      }
      to += stride;
    }
  }

  size_t last_lanes;
  V sums[RowCount][Vectors];
};

}  // namespace plait::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

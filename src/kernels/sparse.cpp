#include "kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/sparse.cpp"
#include <hwy/foreach_target.h>

#include "kernels/register_tile-inl.h"
#include "kernels/sparse.h"

HWY_BEFORE_NAMESPACE();
namespace plait::kernels::HWY_NAMESPACE {
namespace {

template <class T, class Position>
struct Sparse {
  using D = hn::ScalableTag<T>;
  static constexpr int64_t lanes = lanes_of<T>;

  static HWY_INLINE bool is_below(int64_t position, int64_t end) {
    return static_cast<std::uint64_t>(position) < static_cast<std::uint64_t>(end);
  }

  /// Gives `add` the entries of a row, `Chains` at a time, so that no sum waits for the one before.
  template <int Chains, class Add>
  static HWY_INLINE bool for_each_entry(const SparseProduct& job, int64_t row, const Add& add) {
    const auto* const columns = static_cast<const Position*>(job.columns);
    const T* const values = elements<T>(job.values);
    const int64_t depth = job.depth;
    int64_t entry = static_cast<const Position*>(job.rows)[row];
    const int64_t end = static_cast<const Position*>(job.rows)[row + 1];
    if (entry < 0 || end > job.entries) return false;
    for (; entry + Chains <= end; entry += Chains) {
      PLAIT_EACH(chain, Chains) {
        const int64_t column = columns[entry + chain];
        if (!is_below(column, depth)) [[unlikely]]
          return false;
        add(chain, values[entry + chain], column);
      }
    }
    for (; Chains > 1 && entry < end; ++entry) {
      const int64_t column = columns[entry];
      if (!is_below(column, depth)) [[unlikely]]
        return false;
      add(0, values[entry], column);
    }
    return true;
  }

  static bool times_vector(const SparseProduct& job, int64_t first, int64_t end) {
    const T* const vector = elements<T>(job.dense.data);
    for (int64_t row = first; row < end; ++row) {
      T sums[4] = {};
      const auto add = [&](int chain, T value, int64_t column)
                           HWY_ATTR { sums[chain] += value * vector[column]; };
      if (!for_each_entry<4>(job, row, add)) return false;
      reinterpret_cast<T*>(job.result)[row] = (sums[0] + sums[1]) + (sums[2] + sums[3]);
    }
    return true;
  }

  /// `width` columns from `corner`, which may end inside the last vector if that is the only one.
  template <int Vectors, bool is_whole = true>
  static bool times_columns(const SparseProduct& job, int64_t first, int64_t end, int64_t corner,
                            int64_t width) {
    constexpr int chains = Vectors >= 4 ? 1 : 4 / Vectors;
    const T* const dense = elements<T>(job.dense.data) + corner;
    const int64_t stride = job.dense.stride;
    for (int64_t row = first; row < end; ++row) {
      RegisterTile<T, chains, Vectors> tile(Vectors * lanes);
      tile.fill(0);
      const auto add = [&](int chain, T value, int64_t column) HWY_ATTR {
        const T* const from = dense + column * stride;
        PLAIT_EACH(v, Vectors) {
          const auto factor = is_whole ? hn::LoadU(D(), from + v * lanes)
                                       : hn::LoadN(D(), from, static_cast<size_t>(width));
          tile.sums[chain][v] = hn::MulAdd(hn::Set(D(), value), factor, tile.sums[chain][v]);
        }
      };
      if (!for_each_entry<chains>(job, row, add)) return false;
      RegisterTile<T, 1, Vectors> total(width);
      PLAIT_EACH(v, Vectors) {
        total.sums[0][v] = tile.sums[0][v];
        PLAIT_EACH(c, chains - 1) total.sums[0][v] = hn::Add(total.sums[0][v], tile.sums[c + 1][v]);
      }
      total.store(
          {.start = {}, .residual = {}, .result = job.result, .result_stride = job.result_stride},
          row, corner);
    }
    return true;
  }

  static bool by_rows(const SparseProduct& job, int64_t first, int64_t end) {
    if (job.dense.stride == 1) return times_vector(job, first, end);
    for (int64_t corner = 0, width = 0; corner < job.width; corner += width) {
      const int64_t vectors = (job.width - corner) / lanes;
      width = vectors == 0 ? job.width - corner
                           : lanes * static_cast<int64_t>(std::bit_floor<std::uint64_t>(
                                         std::min<int64_t>(vectors, 8)));
      const auto kernel = vectors >= 8   ? times_columns<8>
                          : vectors >= 4 ? times_columns<4>
                          : vectors >= 2 ? times_columns<2>
                          : vectors == 1 ? times_columns<1>
                                         : times_columns<1, false>;
      if (!kernel(job, first, end, corner, width)) return false;
    }
    return true;
  }

  static bool by_entries(const SparseProduct& job, int64_t first, int64_t end) {
    const SparseProduct own = job;  // which no store can change
    for (int64_t entry = 0; entry < own.entries; ++entry) {
      const int64_t row = static_cast<const Position*>(own.rows)[entry];
      const int64_t column = static_cast<const Position*>(own.columns)[entry];
      if (!is_below(row - first, end - first)) continue;
      if (!is_below(column, own.depth)) return false;
      const T value = elements<T>(own.values)[entry];
      const T* const from = elements<T>(own.dense.data) + column * own.dense.stride;
      T* const to = reinterpret_cast<T*>(own.result) + row * own.result_stride;
      int64_t i = 0;
      for (; i + lanes <= own.width; i += lanes) {
        hn::StoreU(
            hn::MulAdd(hn::Set(D(), value), hn::LoadU(D(), from + i), hn::LoadU(D(), to + i)), D(),
            to + i);
      }
      for (; i < own.width; ++i) to[i] += value * from[i];
    }
    return true;
  }

  static constexpr SparseKernels kernels = {by_rows, by_entries};
};

const SparseKernels& find_sparse(DType values, DType positions) {
  if (values == float32)
    return positions == int32 ? Sparse<float, std::int32_t>::kernels
                              : Sparse<float, int64_t>::kernels;
  return positions == int32 ? Sparse<double, std::int32_t>::kernels
                            : Sparse<double, int64_t>::kernels;
}

}  // namespace
}  // namespace plait::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace plait::kernels {

const SparseKernels& sparse_kernels(DType values, DType positions) {
  return PLAIT_DISPATCH(find_sparse)(values, positions);
}

}  // namespace plait::kernels
#endif

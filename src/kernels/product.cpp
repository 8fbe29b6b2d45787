// The inner loop of every matrix product and dense convolution.
#include "kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/product.cpp"
#include <hwy/foreach_target.h>

#include <algorithm>
#include <utility>

#include "kernels/register_tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace plait::kernels::HWY_NAMESPACE {
namespace {

/// A running sum's error grows as the root of its length, so a long one is taken in runs of this
/// many terms.
constexpr int64_t run_terms = 192;

/// Does the repeats from `first` on, `Panels` at a time, and returns how far it came.
template <class T, int RowCount, int Vectors, int Panels, bool InRuns>
HWY_INLINE int64_t multiply_from(const ProductTile& job, int64_t first) {
  constexpr int64_t width = lanes_of<T> * Vectors * Panels;
  alignas(64) std::byte spilled[sizeof(T) * RowCount * width];
  const hn::ScalableTag<T> d;
  const int64_t length = job.length;
  const int64_t b_stride = job.b.stride;
  const int64_t b_step = job.b_step;
  const int64_t prefetch_step = job.prefetch_step;
  const std::byte* prefetch = job.prefetch;
  int64_t repeat = first;
  for (; repeat + Panels <= job.repeats; repeat += Panels) {
    RegisterTile<T, RowCount, Vectors * Panels> tile(job.columns * Panels);
    const int64_t row = job.repeats_across ? 0 : repeat * RowCount;
    const int64_t column = job.repeats_across ? repeat * job.columns : 0;
    tile.fill(0);
    Rows earlier_runs;
    int64_t left_in_run = run_terms;
    const T* b = elements<T>(job.b.data) + repeat * b_step;
    const int64_t a_offset = job.a_offset + repeat * job.a_step;
    for (int64_t segment = 0; segment < job.segments; ++segment) {
      const T* a[RowCount];
      PLAIT_EACH(r, RowCount) a[r] = elements<T>(job.a[segment * product_rows + r]) + a_offset;
      for (int64_t k = 0; k < length;) {
        if (InRuns && left_in_run == 0) {
          tile.add(earlier_runs, 0, 0);
          tile.store({.start = {}, .residual = {}, .result = spilled, .result_stride = width}, 0,
                     0);
          tile.fill(0);
          earlier_runs = {spilled, width};
          left_in_run = run_terms;
        }
        const int64_t end = InRuns ? std::min(k + left_in_run, length) : length;
        left_in_run -= end - k;
        for (; k < end; ++k, b += b_stride, prefetch += prefetch_step) {
          if (Panels == 1) __builtin_prefetch(prefetch, 0, 2);
          hn::Vec<decltype(d)> weights[Vectors * Panels];
          PLAIT_EACH(v, Vectors * Panels)
          weights[v] = hn::LoadU(d, b + v / Vectors * b_step + v % Vectors * lanes_of<T>);
          PLAIT_EACH(r, RowCount) {
            const auto value = hn::Set(d, a[r][k]);
            PLAIT_EACH(v, Vectors * Panels)
            tile.sums[r][v] = hn::MulAdd(value, weights[v], tile.sums[r][v]);
          }
        }
      }
    }
    tile.add(earlier_runs, 0, 0);
    // Last, or every term would be rounded as coarsely as a large bias or the parts before.
    tile.add(job.ends.start, row, column);
    tile.adjust(job.ends, row, column);
    tile.store(job.ends, row, column);
  }
  return repeat;
}

template <class T, int RowCount, int Vectors, bool InRuns = false>
HWY_NOINLINE void multiply(const ProductTile& job) {
  if constexpr (std::is_same_v<T, float> && !InRuns) {
    if (job.segments * job.length > 2 * run_terms) return multiply<T, RowCount, Vectors, true>(job);
  }
  constexpr int busy_sums = 8;  // with fewer, each step waits for the one before
  constexpr int panels = busy_sums / (RowCount * Vectors);
  int64_t done = 0;
  if constexpr (panels > 1 && Vectors == most_vectors) {
    if (job.repeats_across && job.a_step == 0 && job.columns == Vectors * lanes_of<T>)
      done = multiply_from<T, RowCount, Vectors, panels, InRuns>(job, 0);
  }
  multiply_from<T, RowCount, Vectors, 1, InRuns>(job, done);
}

/// Every row is summed in the same order, however many are done together.
template <class T, int RowCount>
HWY_INLINE void dot_rows(const Dots& job, int64_t first) {
  const hn::ScalableTag<T> d;
  constexpr int64_t lanes = lanes_of<T>;
  const int64_t stride = job.matrix.stride;
  const T* const rows = elements<T>(job.matrix.data) + first * stride;
  const T* const vector = elements<T>(job.vector);
  RegisterTile<T, RowCount, 2> tile(2 * lanes);
  tile.fill(0);
  int64_t k = 0;
  for (; k + 2 * lanes <= job.length; k += 2 * lanes) {
    PLAIT_EACH(v, 2) {
      const auto factor = tile.load(vector + k, v);
      PLAIT_EACH(r, RowCount) {
        tile.sums[r][v] = hn::MulAdd(tile.load(rows + r * stride + k, v), factor, tile.sums[r][v]);
      }
    }
  }
  for (; k < job.length; k += lanes) {
    const auto count = static_cast<size_t>(std::min(lanes, job.length - k));
    const auto factor = hn::LoadN(d, vector + k, count);
    PLAIT_EACH(r, RowCount) {
      tile.sums[r][0] =
          hn::MulAdd(hn::LoadN(d, rows + r * stride + k, count), factor, tile.sums[r][0]);
    }
  }
  PLAIT_EACH(r, RowCount) {
    T total = hn::ReduceSum(d, hn::Add(tile.sums[r][0], tile.sums[r][1]));
    if (job.start.data != nullptr)
      total += elements<T>(job.start.data)[(first + r) * job.start.stride];
    reinterpret_cast<T*>(job.result)[(first + r) * job.result_stride] = total;
  }
}

template <class T>
void dots(const Dots& job) {
  int64_t row = 0;
  for (; row + 4 <= job.rows; row += 4) dot_rows<T, 4>(job, row);
  for (; row < job.rows; ++row) dot_rows<T, 1>(job, row);
}

template <class T, int RowCount, int... V>
constexpr auto kernels_for_rows(std::integer_sequence<int, V...> /*vectors*/) {
  return std::array<void (*)(const ProductTile&), most_product_vectors>{
      multiply<T, RowCount, V + 1>...};
}

template <class T, int... R>
constexpr ProductKernels all_kernels(std::integer_sequence<int, R...> /*rows*/) {
  return {lanes_of<T>,
          most_vectors,
          {kernels_for_rows<T, R + 1>(std::make_integer_sequence<int, most_vectors>())...},
          dots<T>};
}

const ProductKernels& find_product(DType dtype) {
  constexpr auto rows = std::make_integer_sequence<int, product_rows>();
  static constexpr ProductKernels singles = all_kernels<float>(rows);
  static constexpr ProductKernels doubles = all_kernels<double>(rows);
  return dtype == float64 ? doubles : singles;
}

}  // namespace
}  // namespace plait::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace plait::kernels {

const ProductKernels& product_kernels(DType dtype) { return PLAIT_DISPATCH(find_product)(dtype); }

}  // namespace plait::kernels
#endif

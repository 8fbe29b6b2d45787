// The register tile of every matrix product and dense convolution, for any kind of terms.
// Highway includes this once for each target, so the guard toggles.
#if defined(PLAIT_PRODUCT_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef PLAIT_PRODUCT_INL_H
#undef PLAIT_PRODUCT_INL_H
#else
#define PLAIT_PRODUCT_INL_H
#endif

#include <algorithm>
#include <utility>

#include "kernels/register_tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace plait::kernels::HWY_NAMESPACE {

/// A kind of terms says how an element of A fills a vector, and how that and a vector of B add to
/// a vector of sums.
template <class T>
struct PlainTerms {
  using Sum = T;
  using V = hn::Vec<hn::ScalableTag<T>>;

  static HWY_INLINE V spread(const T* a) { return hn::Set(hn::ScalableTag<T>(), *a); }
  static HWY_INLINE V add(V a, V b, V sums) { return hn::MulAdd(a, b, sums); }
};

/// A running sum's error grows as the root of its length, so a long one is taken in runs of this
/// many terms.
inline constexpr int64_t run_terms = 192;

/// Does the repeats from `first` on, `Panels` at a time, and returns how far it came.
template <class Terms, int RowCount, int Vectors, int Panels, bool InRuns>
HWY_INLINE int64_t multiply_from(const ProductTile& job, int64_t first) {
  using T = typename Terms::Sum;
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
            const auto value = Terms::spread(a[r] + k);
            PLAIT_EACH(v, Vectors * Panels)
            tile.sums[r][v] = Terms::add(value, weights[v], tile.sums[r][v]);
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

template <class Terms, int RowCount, int Vectors, bool InRuns = false>
HWY_NOINLINE void multiply(const ProductTile& job) {
  using T = typename Terms::Sum;
  if constexpr (std::is_same_v<Terms, PlainTerms<float>> && !InRuns) {
    if (job.segments * job.length > 2 * run_terms)
      return multiply<Terms, RowCount, Vectors, true>(job);
  }
  constexpr int busy_sums = 8;  // with fewer, each step waits for the one before
  constexpr int panels = busy_sums / (RowCount * Vectors);
  int64_t done = 0;
  if constexpr (panels > 1 && Vectors == most_vectors && std::is_same_v<Terms, PlainTerms<T>>) {
    if (job.repeats_across && job.a_step == 0 && job.columns == Vectors * lanes_of<T>)
      done = multiply_from<Terms, RowCount, Vectors, panels, InRuns>(job, 0);
  }
  multiply_from<Terms, RowCount, Vectors, 1, InRuns>(job, done);
}

template <class Terms, int RowCount, int... V>
constexpr auto kernels_for_rows(std::integer_sequence<int, V...> /*vectors*/) {
  return std::array<void (*)(const ProductTile&), most_product_vectors>{
      multiply<Terms, RowCount, V + 1>...};
}

template <class Terms>
constexpr ProductKernels all_kernels(void (*dots)(const Dots&) = nullptr) {
  return [&]<int... R>(std::integer_sequence<int, R...>) {
    constexpr auto vectors = std::make_integer_sequence<int, most_vectors>();
    return ProductKernels{lanes_of<typename Terms::Sum>,
                          most_vectors,
                          {kernels_for_rows<Terms, R + 1>(vectors)...},
                          dots};
  }(std::make_integer_sequence<int, product_rows>());
}

}  // namespace plait::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

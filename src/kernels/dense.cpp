#include "kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/dense.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include <algorithm>

#include "kernels/block_loop-inl.h"
#include "kernels/dense.h"

#define PLAIT_UNROLLED _Pragma("GCC unroll 8")

HWY_BEFORE_NAMESPACE();
namespace plait::kernels::HWY_NAMESPACE {
namespace {

using Complex = DenseKernels::Complex;
using D = hn::ScalableTag<double>;
using V = hn::Vec<D>;

constexpr auto lanes = static_cast<int64_t>(hn::MaxLanes(D()));
constexpr int panel_vectors = 3;
constexpr int tile_columns = HWY_MAX_BYTES == 64 ? 8 : 4;  // as many sums as the registers hold
static_assert(panel_vectors * lanes <= most_panel_rows);

HWY_INLINE V load(const double* from, int64_t count) {
  return count >= lanes ? hn::LoadU(D(), from) : hn::LoadN(D(), from, count);
}
HWY_INLINE void store(V value, double* to, int64_t count) {
  count >= lanes ? hn::StoreU(value, D(), to) : store_first(value, D(), to, count);
}

template <int vectors>
void product_tiles(const PanelProduct& p) {
  for (int64_t first = 0; first < p.columns; first += tile_columns) {
    const int64_t columns = std::min<int64_t>(tile_columns, p.columns - first);
    const double* b[tile_columns];
    V sums[tile_columns][vectors];
    PLAIT_UNROLLED
    for (int64_t j = 0; j < tile_columns; ++j) {
      b[j] = p.b + (first + std::min(j, columns - 1)) * p.b_stride;
      PLAIT_UNROLLED
      for (int i = 0; i < vectors; ++i) sums[j][i] = hn::Zero(D());
    }
    const double* a = p.a;
    for (int64_t k = 0, at = 0; k < p.depth; at += p.b_steps[k++ & 1], a += panel_vectors * lanes) {
      PLAIT_UNROLLED
      for (int j = 0; j < tile_columns; ++j) {
        const V factor = hn::Set(D(), b[j][at]);
        PLAIT_UNROLLED
        for (int i = 0; i < vectors; ++i)
          sums[j][i] = hn::MulAdd(hn::LoadU(D(), a + i * lanes), factor, sums[j][i]);
      }
    }
    const int64_t rest = p.rows - (vectors - 1) * lanes;
    PLAIT_UNROLLED
    for (int j = 0; j < tile_columns; ++j) {
      if (j >= columns) break;
      PLAIT_UNROLLED
      for (int i = 0; i < vectors; ++i) {
        double* const c = p.c + (first + j) * p.c_stride + i * lanes;
        const int64_t count = i + 1 < vectors ? lanes : rest;
        store(load(c, count) + sums[j][i], c, count);
      }
    }
  }
}

void product(const PanelProduct& p) {
  (p.rows > 2 * lanes ? product_tiles<3> : p.rows > lanes ? product_tiles<2> : product_tiles<1>)(p);
}

/// Calls `step(first, count)` for each vector, of which only the last may be short.
template <class Step>
HWY_INLINE void for_vectors(int64_t first, int64_t end, const Step& step) {
  for (; first + lanes <= end; first += lanes) step(first, lanes);
  if (first < end) step(first, end - first);
}

void add_scaled(double* y, const double* x, double factor, int64_t count) {
  for_vectors(0, count, [=](int64_t i, int64_t n) HWY_ATTR {
    store(hn::MulAdd(load(x + i, n), hn::Set(D(), factor), load(y + i, n)), y + i, n);
  });
}

void add_scaled_complex(Complex* sums, const Complex* terms, Complex factor, int64_t count) {
  auto* const y = reinterpret_cast<double*>(sums);
  const auto* const x = reinterpret_cast<const double*>(terms);
  const V straight = hn::Set(D(), factor.real());
  const V crossed = hn::OddEven(hn::Set(D(), factor.imag()), hn::Set(D(), -factor.imag()));
  for_vectors(0, 2 * count, [&](int64_t i, int64_t n) HWY_ATTR {
    const V term = load(x + i, n);
    const V sum = hn::MulAdd(term, straight, load(y + i, n));
    store(hn::MulAdd(hn::Reverse2(D(), term), crossed, sum), y + i, n);
  });
}

/// The sums by lane of `x * y`, or of `x` times `y` with its pairs exchanged.
template <bool crossed>
HWY_INLINE V lane_sums(const double* x, const double* y, int64_t count) {
  const auto add = [=](V& sum, int64_t i, int64_t n) HWY_ATTR {
    const V other = load(y + i, n);
    sum = hn::MulAdd(load(x + i, n), crossed ? hn::Reverse2(D(), other) : other, sum);
  };
  V sums[4] = {hn::Zero(D()), hn::Zero(D()), hn::Zero(D()), hn::Zero(D())};
  int64_t done = 0;
  for (; done + 4 * lanes <= count; done += 4 * lanes) {
    PLAIT_UNROLLED
    for (int i = 0; i < 4; ++i) add(sums[i], done + i * lanes, lanes);
  }
  for_vectors(done, count, [&](int64_t i, int64_t n) HWY_ATTR { add(sums[0], i, n); });
  return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

double dot(const double* x, const double* y, int64_t count) {
  return hn::ReduceSum(D(), lane_sums<false>(x, y, count));
}

Complex dot_complex(const Complex* first, const Complex* second, bool conjugates, int64_t count) {
  const auto* const x = reinterpret_cast<const double*>(first);
  const auto* const y = reinterpret_cast<const double*>(second);
  const V straight = lane_sums<false>(x, y, 2 * count);
  const V crossed = lane_sums<true>(x, y, 2 * count);
  return {hn::ReduceSum(D(), conjugates ? straight : hn::OddEven(hn::Neg(straight), straight)),
          hn::ReduceSum(D(), conjugates ? hn::OddEven(hn::Neg(crossed), crossed) : crossed)};
}

/// Several columns at once, so that `x` or `y` is read once for them all.
template <int width>
HWY_INLINE void columns_times_vector(double* y, double alpha, const double* a, int64_t stride,
                                     int64_t rows, const double* x, bool transposes) {
  V held[width];
  PLAIT_UNROLLED
  for (int j = 0; j < width; ++j) held[j] = hn::Set(D(), transposes ? 0 : alpha * x[j]);
  if (transposes) {
    for_vectors(0, rows, [&](int64_t i, int64_t n) HWY_ATTR {
      const V other = load(x + i, n);
      PLAIT_UNROLLED
      for (int j = 0; j < width; ++j)
        held[j] = hn::MulAdd(load(a + j * stride + i, n), other, held[j]);
    });
    PLAIT_UNROLLED
    for (int j = 0; j < width; ++j) y[j] += alpha * hn::ReduceSum(D(), held[j]);
    return;
  }
  for_vectors(0, rows, [&](int64_t i, int64_t n) HWY_ATTR {
    V sum = load(y + i, n);
    PLAIT_UNROLLED
    for (int j = 0; j < width; ++j) sum = hn::MulAdd(load(a + j * stride + i, n), held[j], sum);
    store(sum, y + i, n);
  });
}

void times_vector(double* y, double alpha, const double* a, int64_t stride, int64_t rows,
                  int64_t columns, const double* x, bool transposes) {
  constexpr int most = 6;
  int64_t j = 0;
  for (; j + most <= columns; j += most) {
    columns_times_vector<most>(y + (transposes ? j : 0), alpha, a + j * stride, stride, rows,
                               x + (transposes ? 0 : j), transposes);
  }
  for (; j < columns; ++j) {
    if (transposes) {
      y[j] += alpha * dot(a + j * stride, x, rows);
    } else {
      add_scaled(y, a + j * stride, alpha * x[j], rows);
    }
  }
}

void rotate(double* a, int64_t stride, int64_t rows, int64_t columns,
            std::span<const ColumnRotation> rotations, double* panel) {
  const auto place = [panel](int64_t column, int64_t i) {
    return panel + (column * panel_vectors + i) * lanes;
  };
  for (int64_t j = 0; j < columns; ++j) {
    for (int i = 0; i < panel_vectors; ++i) {
      const int64_t count = rows - i * lanes;
      hn::Store(count > 0 ? load(a + j * stride + i * lanes, count) : hn::Zero(D()), D(),
                place(j, i));
    }
  }
  for (auto by = rotations.begin(); by != rotations.end();) {
    // Along a step, one rotation's second column is the next one's first, and stays in registers.
    int held = by->x;
    V x[panel_vectors];
    PLAIT_UNROLLED
    for (int i = 0; i < panel_vectors; ++i) x[i] = hn::Load(D(), place(held, i));
    for (; by != rotations.end() && by->x == held; ++by) {
      const V c = hn::Set(D(), by->cosine);
      const V s = hn::Set(D(), by->sine);
      double* const done = place(std::exchange(held, by->y), 0);
      PLAIT_UNROLLED
      for (int i = 0; i < panel_vectors; ++i) {
        const V y = hn::Load(D(), place(held, i));
        hn::Store(hn::MulAdd(c, x[i], s * y), D(), done + i * lanes);
        x[i] = hn::NegMulAdd(s, x[i], c * y);
      }
    }
    PLAIT_UNROLLED
    for (int i = 0; i < panel_vectors; ++i) hn::Store(x[i], D(), place(held, i));
  }
  for (int64_t j = 0; j < columns; ++j) {
    for_vectors(0, rows, [&](int64_t i, int64_t n) HWY_ATTR {
      store(hn::Load(D(), place(j, 0) + i), a + j * stride + i, n);
    });
  }
}

/// Reflects `count` triples or pairs that lie `step` apart, and whose members lie `gap` apart.
template <bool has_third, class Tag>
HWY_INLINE void reflect(Tag d, double* a, int64_t gap, int64_t step, int64_t count,
                        const ShortReflection& by) {
  const auto second = hn::Set(d, by.second);
  const auto third = hn::Set(d, by.third);
  const auto factor = hn::Set(d, by.factor);
  const auto second_factor = second * factor;
  const auto third_factor = third * factor;
  for (; count > 0; --count, a += step) {
    const auto x = hn::LoadU(d, a);
    const auto y = hn::LoadU(d, a + gap);
    auto sum = hn::MulAdd(second, y, x);
    if constexpr (has_third) {
      const auto z = hn::LoadU(d, a + 2 * gap);
      sum = hn::MulAdd(third, z, sum);
      hn::StoreU(hn::NegMulAdd(third_factor, sum, z), d, a + 2 * gap);
    }
    hn::StoreU(hn::NegMulAdd(factor, sum, x), d, a);
    hn::StoreU(hn::NegMulAdd(second_factor, sum, y), d, a + gap);
  }
}

template <class Tag>
HWY_INLINE void reflect(Tag d, double* a, int64_t gap, int64_t step, int64_t count,
                        const ShortReflection& by) {
  by.has_third ? reflect<true>(d, a, gap, step, count, by)
               : reflect<false>(d, a, gap, step, count, by);
}

void reflect_rows(double* a, int64_t stride, int64_t count, const ShortReflection& by) {
  reflect(hn::CappedTag<double, 1>(), a, 1, stride, count, by);
}

void reflect_columns(double* a, int64_t stride, int64_t count, const ShortReflection& by) {
  reflect(D(), a, stride, lanes, count / lanes, by);
  reflect(hn::CappedTag<double, 1>(), a + count / lanes * lanes, stride, 1, count % lanes, by);
}

DenseKernels find_dense() {
  return {panel_vectors * lanes, product,      add_scaled, add_scaled_complex, dot,
          dot_complex,           times_vector, rotate,     reflect_rows,       reflect_columns};
}

}  // namespace
}  // namespace plait::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace plait::kernels {

const DenseKernels& dense_kernels() {
  static const DenseKernels kernels = PLAIT_DISPATCH(find_dense)();
  return kernels;
}

}  // namespace plait::kernels
#endif

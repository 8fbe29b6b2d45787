// Decimation in frequency, in place. No pass moves anything between lanes, so every radix runs at
// full width; the shuffles are all in reading and writing the signals.
#include "kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/fourier.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include <algorithm>
#include <numbers>

#include "kernels/fourier.h"

#define PLAIT_UNROLLED _Pragma("GCC unroll 16")

HWY_BEFORE_NAMESPACE();
namespace plait::kernels::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

/// One point of each signal.
template <class D>
struct Point {
  using T = hn::TFromD<D>;
  using V = hn::Vec<D>;

  static HWY_INLINE Point repeated(const T* parts) {
    return {hn::Set(D(), parts[0]), hn::Set(D(), parts[1])};
  }
  HWY_INLINE Point operator+(const Point& b) const { return {re + b.re, im + b.im}; }
  HWY_INLINE Point operator-(const Point& b) const { return {re - b.re, im - b.im}; }
  HWY_INLINE Point operator*(const Point& b) const {
    return {hn::NegMulAdd(im, b.im, re * b.re), hn::MulAdd(im, b.re, re * b.im)};
  }
  HWY_INLINE Point operator*(T b) const { return {re * hn::Set(D(), b), im * hn::Set(D(), b)}; }
  HWY_INLINE Point plus_times(const Point& b, T factor) const {
    const V all = hn::Set(D(), factor);
    return {hn::MulAdd(b.re, all, re), hn::MulAdd(b.im, all, im)};
  }
  HWY_INLINE Point plus_i(const Point& b) const { return {re - b.im, im + b.re}; }
  HWY_INLINE Point minus_i(const Point& b) const { return {re + b.im, im - b.re}; }
  HWY_INLINE Point conjugate() const { return {re, hn::Neg(im)}; }
  HWY_INLINE Point reversed() const { return {hn::Reverse(D(), re), hn::Reverse(D(), im)}; }

  V re;
  V im;
};

template <class T>
using Points = Point<hn::ScalableTag<T>>;
template <class T>
constexpr auto lanes_of = static_cast<int64_t>(hn::MaxLanes(hn::ScalableTag<T>()));

template <class P>
HWY_INLINE void butterfly(P& a, P& b, P& c, P& d) {
  const P even_sum = a + c, even_gap = a - c, odd_sum = b + d, odd_gap = b - d;
  a = even_sum + odd_sum;
  b = even_gap.minus_i(odd_gap);
  c = even_sum - odd_sum;
  d = even_gap.plus_i(odd_gap);
}

template <int radix, class P>
HWY_INLINE void even_butterfly(P* x) {
  if constexpr (radix == 2) {
    const P gap = x[0] - x[1];
    x[0] = x[0] + x[1];
    x[1] = gap;
  } else if constexpr (radix == 4) {
    butterfly(x[0], x[1], x[2], x[3]);
  } else {
    constexpr auto root = std::numbers::sqrt2_v<typename P::T> / 2;
    P a = x[0], b = x[2], c = x[4], d = x[6], e = x[1], f = x[3], g = x[5], h = x[7];
    butterfly(a, b, c, d);
    butterfly(e, f, g, h);
    f = f.minus_i(f);
    h = h.plus_i(h);
    x[0] = a + e;
    x[1] = b.plus_times(f, root);
    x[2] = c.minus_i(g);
    x[3] = d.plus_times(h, -root);
    x[4] = a - e;
    x[5] = b.plus_times(f, -root);
    x[6] = c.plus_i(g);
    x[7] = d.plus_times(h, root);
  }
}

/// Points k and `radix - k` share their cosines and sines. The roots of `radix` are `step` apart.
template <int most, class P, class T>
HWY_INLINE void odd_butterfly(P* x, int radix, const T* roots, int64_t step) {
  P sums[most / 2 + 1];
  P gaps[most / 2 + 1];
  const P first = x[0];
#pragma GCC unroll 3
  for (int j = 1; j <= radix / 2; ++j) {
    sums[j] = x[j] + x[radix - j];
    gaps[j] = x[j] - x[radix - j];
    x[0] = x[0] + sums[j];
  }
#pragma GCC unroll 3
  for (int k = 1; k <= radix / 2; ++k) {
    P cosines = first.plus_times(sums[1], roots[k * step]);
    P sines = gaps[1] * roots[k * step + 1];
    int turn = k;
#pragma GCC unroll 2
    for (int j = 2; j <= radix / 2; ++j) {
      turn += turn + k < radix ? k : k - radix;
      cosines = cosines.plus_times(sums[j], roots[turn * step]);
      sines = sines.plus_times(gaps[j], roots[turn * step + 1]);
    }
    x[k] = cosines.plus_i(sines);
    x[radix - k] = cosines.minus_i(sines);
  }
}

/// Splits each block of `span` points, among `count`, into `radix` blocks. Only the instance for
/// the largest radix takes others.
template <int most, class T>
HWY_NOINLINE void pass(Points<T>* data, int64_t count, int64_t span, int given, const T* roots,
                       int64_t length) {
  constexpr bool is_fixed = most != largest_radix;
  const int radix = is_fixed ? most : given;
  const int64_t gap = span / radix;
  const int64_t step = 2 * (length / span);
  for (Points<T>* block = data; block < data + count; block += span) {
    for (int64_t j = 0; j < gap; ++j) {
      Points<T> x[most];
#pragma GCC unroll 8
      for (int k = 0; k < radix; ++k) x[k] = block[j + k * gap];
      if constexpr (most % 2 == 0) {
        even_butterfly<most>(x);
      } else {
        odd_butterfly<most>(x, radix, roots, gap * step);
      }
      if (j > 0) {
#pragma GCC unroll 8
        for (int k = 1; k < radix; ++k) x[k] = x[k] * Points<T>::repeated(roots + j * k * step);
      }
#pragma GCC unroll 8
      for (int k = 0; k < radix; ++k) block[j + k * gap] = x[k];
    }
  }
}

/// Depth first, until a block fits the first-level cache.
template <class T>
void run_passes(Points<T>* data, int64_t count, std::span<const int64_t> radices, const T* roots,
                int64_t length) {
  int64_t span = count;
  for (size_t level = 0; level < radices.size(); ++level) {
    const auto radix = static_cast<int>(radices[level]);
    const auto own = radix == 8   ? pass<8, T>
                     : radix == 4 ? pass<4, T>
                     : radix == 2 ? pass<2, T>
                     : radix == 3 ? pass<3, T>
                     : radix == 5 ? pass<5, T>
                                  : pass<largest_radix, T>;
    own(data, count, span, radix, roots, length);
    span /= radix;
    if (count * sizeof(Points<T>) > 24 << 10) {
      for (int k = 0; k < radix; ++k)
        run_passes<T>(data + k * span, span, radices.subspan(level + 1), roots, length);
      return;
    }
  }
}

template <class D>
HWY_INLINE void transpose(D d, hn::Vec<D>* rows) {
  constexpr size_t lanes = hn::MaxLanes(D());
  PLAIT_UNROLLED
  for (size_t round = 1; round < lanes; round *= 2) {
    hn::Vec<D> next[lanes];
    PLAIT_UNROLLED
    for (size_t i = 0; i < lanes / 2; ++i) {
      next[i] = hn::ConcatEven(d, rows[2 * i + 1], rows[2 * i]);
      next[i + lanes / 2] = hn::ConcatOdd(d, rows[2 * i + 1], rows[2 * i]);
    }
    PLAIT_UNROLLED
    for (size_t i = 0; i < lanes; ++i) rows[i] = next[i];
  }
}

/// Points that are far apart are in lines that no hardware would fetch ahead.
template <class T>
HWY_INLINE void fetch_ahead(const T* point, int64_t step) {
  constexpr int64_t ahead = 12;
  const auto address = reinterpret_cast<std::uintptr_t>(point) + ahead * step * sizeof(T);
  // NOLINTBEGIN(performance-no-int-to-ptr): it may lie beyond the signal
  __builtin_prefetch(reinterpret_cast<const void*>(address));
  __builtin_prefetch(reinterpret_cast<const void*>(address + sizeof(Points<T>) / 2));
  // NOLINTEND(performance-no-int-to-ptr)
}

template <class T>
void read_signals(const FourierGroup& group, Points<T>* data) {
  const hn::ScalableTag<T> d;
  constexpr int64_t lanes = lanes_of<T>;
  const auto* from = reinterpret_cast<const T*>(group.from);
  const int64_t length = group.length;
  const int64_t signals = group.signals;
  if (group.from_steps.point != 1) {
    const int64_t step = 2 * group.from_steps.point;
    const auto rest = static_cast<size_t>(std::max<int64_t>(2 * signals - lanes, 0));
    for (int64_t k = 0; k < length; ++k, from += step) {
      fetch_ahead(from, step);
      const auto low = signals == lanes ? hn::LoadU(d, from) : hn::LoadN(d, from, 2 * signals);
      const auto high =
          signals == lanes ? hn::LoadU(d, from + lanes) : hn::LoadN(d, from + lanes, rest);
      data[k] = {hn::ConcatEven(d, high, low), hn::ConcatOdd(d, high, low)};
    }
    return;
  }
  const int64_t step = 2 * group.from_steps.signal;
  if (2 * length < lanes) {
    std::fill_n(data, length, Points<T>{hn::Zero(d), hn::Zero(d)});
    for (int64_t i = 0; i < signals; ++i) {
      for (int64_t k = 0; k < 2 * length; ++k)
        reinterpret_cast<T*>(data)[k * lanes + i] = from[i * step + k];
    }
    return;
  }
  for (int64_t next = 0; next < length; next += lanes / 2) {
    const int64_t k = std::min(next, length - lanes / 2);  // the last square overlaps
    hn::Vec<decltype(d)> rows[lanes];
    PLAIT_UNROLLED
    for (int64_t i = 0; i < lanes; ++i)
      rows[i] = hn::LoadU(d, from + std::min(i, signals - 1) * step + 2 * k);
    transpose(d, rows);
    PLAIT_UNROLLED
    for (int64_t i = 0; i < lanes / 2; ++i) data[k + i] = {rows[2 * i], rows[2 * i + 1]};
  }
}

template <class T>
void write_signals(const FourierGroup& group, const Points<T>* data) {
  const hn::ScalableTag<T> d;
  constexpr int64_t lanes = lanes_of<T>;
  auto* to = reinterpret_cast<T*>(group.to);
  const int64_t length = group.length;
  const int64_t signals = group.signals;
  const int64_t* places = group.places;
  const auto scale = static_cast<T>(group.scale);
  if (group.to_steps.point != 1) {
    const int64_t step = 2 * group.to_steps.point;
    for (int64_t k = 0; k < length; ++k, to += step) {
      fetch_ahead(to, step);
      const auto [re, im] = data[places[k]] * scale;
      const auto low = hn::InterleaveWholeLower(d, re, im);
      const auto high = hn::InterleaveWholeUpper(d, re, im);
      if (signals == lanes) {
        hn::StoreU(low, d, to);
        hn::StoreU(high, d, to + lanes);
      } else {
        hn::StoreN(low, d, to, 2 * signals);
        if (2 * signals > lanes) hn::StoreN(high, d, to + lanes, 2 * signals - lanes);
      }
    }
    return;
  }
  const int64_t step = 2 * group.to_steps.signal;
  if (2 * length < lanes) {
    for (int64_t k = 0; k < 2 * length; ++k) {
      const T* parts = reinterpret_cast<const T*>(data + places[k / 2]) + k % 2 * lanes;
      for (int64_t i = 0; i < signals; ++i) to[i * step + k] = parts[i] * scale;
    }
    return;
  }
  for (int64_t next = 0; next < length; next += lanes / 2) {
    const int64_t k = std::min(next, length - lanes / 2);
    hn::Vec<decltype(d)> rows[lanes];
    PLAIT_UNROLLED
    for (int64_t i = 0; i < lanes / 2; ++i) {
      const Points<T> point = data[places[k + i]] * scale;
      rows[2 * i] = point.re;
      rows[2 * i + 1] = point.im;
    }
    transpose(d, rows);
    PLAIT_UNROLLED
    for (int64_t i = 0; i < lanes; ++i) {
      if (i < signals) hn::StoreU(rows[i], d, to + i * step + 2 * k);
    }
  }
}

template <class T>
void transform(const FourierGroup& group, std::byte* scratch) {
  auto* const data = reinterpret_cast<Points<T>*>(scratch);
  read_signals<T>(group, data);
  run_passes<T>(data, group.length, group.radices, reinterpret_cast<const T*>(group.roots),
                group.length);
  if (group.lane_factors != nullptr) {
    const auto* by_lane = reinterpret_cast<const Points<T>*>(group.lane_factors);
    const auto* common = reinterpret_cast<const T*>(group.common_factors);
    for (int64_t k = 1; k < group.length; ++k) {
      Points<T>& point = data[group.places[k]];
      point = point * (by_lane[k] * Points<T>::repeated(common + 2 * k));
    }
  }
  write_signals<T>(group, data);
}

/// Does whole vectors from `k` on, and returns where they end.
template <class D>
HWY_INLINE int64_t combine_from(D d, const MirroredPairs& pairs, int64_t k) {
  using T = hn::TFromD<D>;
  constexpr auto lanes = static_cast<int64_t>(hn::MaxLanes(D()));
  const auto* from = reinterpret_cast<const T*>(pairs.from);
  const auto* factors = reinterpret_cast<const T*>(pairs.factors);
  auto* to = reinterpret_cast<T*>(pairs.to);
  const T scale = pairs.mixes ? 1 : 0.5;
  for (const int64_t end = pairs.end, half = pairs.half; k + lanes <= end; k += lanes) {
    const int64_t mirror = half - k - lanes + 1;
    Point<D> a, b, factor;
    hn::LoadInterleaved2(d, from + 2 * k, a.re, a.im);
    hn::LoadInterleaved2(d, from + 2 * mirror, b.re, b.im);
    hn::LoadInterleaved2(d, factors + 2 * k, factor.re, factor.im);
    a = a * scale;
    b = b.reversed().conjugate() * scale;
    const Point<D> sum = a + b, gap = (a - b) * factor;
    a = sum + gap;
    b = (sum - gap).conjugate().reversed();
    hn::StoreInterleaved2(a.re, a.im, d, to + 2 * k);
    hn::StoreInterleaved2(b.re, b.im, d, to + 2 * mirror);
  }
  return k;
}

template <class T>
void combine(const MirroredPairs& pairs) {
  if (pairs.first == 0) {
    // The two ends of the spectrum are real, and share one point.
    const auto* from = reinterpret_cast<const T*>(pairs.from);
    auto* to = reinterpret_cast<T*>(pairs.to);
    const int64_t last = 2 * pairs.half;
    const T a = from[0], b = from[pairs.mixes ? last : 1];
    to[0] = a + b;
    to[pairs.mixes ? 1 : last] = a - b;
    if (!pairs.mixes) to[1] = to[last + 1] = 0;
  }
  int64_t k = combine_from(hn::ScalableTag<T>(), pairs, std::max<int64_t>(pairs.first, 1));
  if constexpr (lanes_of<T> > 4) k = combine_from(hn::CappedTag<T, 4>(), pairs, k);
  combine_from(hn::CappedTag<T, 1>(), pairs, k);
}

FourierKernels find_fourier(DType dtype) {
  if (dtype == complex64) return {lanes_of<float>, transform<float>, combine<float>};
  return {lanes_of<double>, transform<double>, combine<double>};
}

}  // namespace
}  // namespace plait::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace plait::kernels {

FourierKernels fourier_kernels(DType dtype) { return PLAIT_DISPATCH(find_fourier)(dtype); }

}  // namespace plait::kernels
#endif

// Folding a block pairwise, along its rows or its columns.
// Highway includes this once for each target, so the guard toggles.
#if defined(PLAIT_FOLD_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef PLAIT_FOLD_INL_H
#undef PLAIT_FOLD_INL_H
#else
#define PLAIT_FOLD_INL_H
#endif

#include "kernels/block_loop-inl.h"
#include "kernels/float_math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace plait::kernels::HWY_NAMESPACE {

/// What a fold takes from one row of its operands: here, the elements as they are.
template <class T>
struct PlainTerms {
  using D = hn::ScalableTag<T>;

  HWY_INLINE PlainTerms(const Block* /*blocks*/, int64_t /*row*/) {}
  HWY_INLINE hn::Vec<D> operator()(const T* at) const { return hn::LoadU(D(), at); }
  HWY_INLINE hn::Vec<D> last(hn::Vec<D> neutral, const T* at, size_t count) const {
    return hn::LoadNOr(neutral, D(), at, count);
  }
};

template <Opcode opcode, class T>
struct Fold {
  using D = hn::ScalableTag<T>;
  using V = hn::Vec<D>;
  static constexpr auto lanes = static_cast<int64_t>(hn::MaxLanes(D()));
  /// The most terms that a running value takes before a fold splits in two.
  static constexpr int64_t longest_run = 8;

  static HWY_INLINE V merge(V a, V b) {
    if constexpr (opcode == Opcode::add) return hn::Add(a, b);
    if constexpr (opcode == Opcode::multiply) return hn::Mul(a, b);
    if constexpr (opcode == Opcode::maximum) return maximum(a, b);
    if constexpr (opcode == Opcode::minimum) return minimum(a, b);
  }

  /// What lanes with no element hold. `any` is one of the elements.
  static HWY_INLINE V neutral(T any) {
    return hn::Set(D(), opcode == Opcode::add ? T{0} : opcode == Opcode::multiply ? T{1} : any);
  }

  static HWY_INLINE T merge_lanes(V v) {
    if constexpr (opcode == Opcode::add) {
      return hn::ReduceSum(D(), v);
    } else if constexpr (opcode == Opcode::multiply) {
      HWY_ALIGN T values[lanes];
      hn::Store(v, D(), values);
      for (int64_t i = 1; i < lanes; ++i) v = hn::Mul(v, hn::Set(D(), values[i]));
      return hn::GetLane(v);
    } else {
      if constexpr (std::is_floating_point_v<T>) {
        if (!hn::AllFalse(D(), hn::IsNaN(v))) return std::numeric_limits<T>::quiet_NaN();
      }
      return opcode == Opcode::maximum ? hn::ReduceMax(D(), v) : hn::ReduceMin(D(), v);
    }
  }

  /// Merges `count` steps, at least one, of `Width` vectors that lie `stride` elements apart. With
  /// `ahead`, it asks for the memory that many elements further on.
  template <int Width, int ahead = 0, class Terms>
  static HWY_INLINE V merge_run(const Terms& terms, const T* at, int64_t stride, int64_t count) {
    constexpr int line = std::max<int>(64 / sizeof(V), 1);
    const auto term = [&](int i) HWY_ATTR {
      if (ahead > 0 && i % line == 0) __builtin_prefetch(at + i * stride + ahead);
      return terms(at + i * stride);
    };
    V running[Width];
    HWY_UNROLL(8)
    for (int i = 0; i < Width; ++i) running[i] = term(i);
    while (--count > 0) {
      at += Width * stride;
      HWY_UNROLL(8)
      for (int i = 0; i < Width; ++i) running[i] = merge(running[i], term(i));
    }
    HWY_UNROLL(4)
    for (int i = 4; i < Width; ++i) running[i - 4] = merge(running[i - 4], running[i]);
    return merge(merge(running[0], running[1]), merge(running[2], running[3]));
  }

  /// Along a row a step has eight vectors, and down the columns four.
  template <bool along_row>
  static constexpr int width = along_row ? 8 : 4;

  template <bool along_row, class Terms>
  static HWY_NOINLINE void merge_halves(const Terms& terms, const T* at, int64_t stride,
                                        int64_t count, V& result) {
    constexpr int ahead = along_row ? 2048 / sizeof(T) : 0;
    if (along_row) stride = lanes;  // as it is, but now the compiler knows
    const int64_t half = count / 2;
    const T* const middle = at + half * width<along_row> * stride;
    if (count <= 2 * longest_run) {
      const V first = merge_run<width<along_row>, ahead>(terms, at, stride, half);
      result =
          merge(first, merge_run<width<along_row>, ahead>(terms, middle, stride, count - half));
      return;
    }
    V second;
    merge_halves<along_row>(terms, at, stride, half, result);
    merge_halves<along_row>(terms, middle, stride, count - half, second);
    result = merge(result, second);
  }

  template <bool along_row, class Terms>
  static HWY_INLINE V merge_steps(const Terms& terms, const T* at, int64_t stride, int64_t count) {
    if (count <= longest_run) return merge_run<width<along_row>>(terms, at, stride, count);
    V result;
    merge_halves<along_row>(terms, at, stride, count, result);
    return result;
  }

  /// For four or more vectors of floats. The order does not matter, and watching for NaN on the
  /// side is cheaper than keeping it at each step.
  static HWY_INLINE V extreme_of(const T* values, int64_t length) {
    const auto pick = [](V a, V b) HWY_ATTR {
      return opcode == Opcode::maximum ? hn::Max(a, b) : hn::Min(a, b);
    };
    V first = hn::LoadU(D(), values);
    V second = first;
    auto has_nan = hn::MaskFalse(D());
    const auto take = [&](const T* at) HWY_ATTR {
      const V a = hn::LoadU(D(), at), b = hn::LoadU(D(), at + lanes);
      const V c = hn::LoadU(D(), at + 2 * lanes), d = hn::LoadU(D(), at + 3 * lanes);
      first = pick(first, pick(a, b));
      second = pick(second, pick(c, d));
      has_nan = hn::Or(has_nan, hn::Or(hn::IsEitherNaN(a, b), hn::IsEitherNaN(c, d)));
    };
    // The first four vectors and the last four overlap the others, so that those are aligned.
    const T* const last = values + length - 4 * lanes;
    take(values);
    const auto overhang = reinterpret_cast<std::uintptr_t>(values) % sizeof(V) / sizeof(T);
    for (const T* at = values + 4 * lanes - overhang; at < last; at += 4 * lanes) take(at);
    take(last);
    return hn::IfThenElse(has_nan, hn::NaN(D()), pick(first, second));
  }

  template <class Terms = PlainTerms<T>>
  static HWY_NOINLINE void columns(const Block* blocks, int64_t rows, int64_t columns) {
    const int64_t steps = columns / (8 * lanes);
    const auto rest = static_cast<size_t>(columns % lanes);
    for (int64_t row = 0; row < rows; ++row) {
      const T* const values = &element<T>(blocks[1], row, 0);
      if constexpr (std::is_floating_point_v<T> &&
                    (opcode == Opcode::maximum || opcode == Opcode::minimum)) {
        if (columns >= 4 * lanes) {
          element<T>(blocks[0], row, 0) = merge_lanes(extreme_of(values, columns));
          continue;
        }
      }
      const Terms terms(blocks, row);
      V total = neutral(values[0]);
      const V body = steps > 0 ? merge_steps<true>(terms, values, lanes, steps) : total;
      const T* const whole_end = values + columns - rest;
      if (rest != 0) total = terms.last(total, whole_end, rest);
      for (const T* at = values + steps * 8 * lanes; at < whole_end; at += lanes)
        total = merge(total, terms(at));
      if (steps > 0) total = merge(body, total);
      element<T>(blocks[0], row, 0) = merge_lanes(total);
    }
  }

  template <class Terms>
  static HWY_INLINE V merge_down(const Terms& terms, const T* at, int64_t stride, int64_t count) {
    // The coordinates of points in space.
    if (count == 3) return merge(merge(terms(at), terms(at + stride)), terms(at + 2 * stride));
    int64_t done = count / 4 * 4;
    V total = done > 0 ? merge_steps<false>(terms, at, stride, count / 4) : terms(at);
    for (done = std::max<int64_t>(done, 1); done < count; ++done)
      total = merge(total, terms(at + done * stride));
    return total;
  }

  template <class Terms = PlainTerms<T>>
  static void rows(const Block* blocks, int64_t rows, int64_t columns) {
    const auto* const source = reinterpret_cast<const T*>(blocks[1].data);
    const int64_t stride = blocks[1].row_stride / int64_t{sizeof(T)};
    auto* const result = reinterpret_cast<T*>(blocks[0].data);
    const Terms terms(blocks, 0);
    int64_t done = 0;
    for (; done + lanes <= columns; done += lanes) {
      hn::StoreU(merge_down(terms, source + done, stride, rows), D(), result + done);
    }
    if (const auto rest = static_cast<size_t>(columns - done); rest != 0) {
      const auto part = [&](const T* at) HWY_ATTR { return terms.last(hn::Zero(D()), at, rest); };
      store_first(merge_down(part, source + done, stride, rows), D(), result + done, rest);
    }
  }
};

}  // namespace plait::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

// Folding a block along its rows or its columns.
#include "kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/reduce.cpp"
#include <hwy/foreach_target.h>

#include "kernels/block_loop-inl.h"
#include "kernels/families.h"
#include "kernels/float_math-inl.h"
#include "kernels/lines.h"

HWY_BEFORE_NAMESPACE();
namespace plait::kernels::HWY_NAMESPACE {
namespace {

/// The most terms that four running sums take before a fold splits in two.
constexpr int64_t longest_run = 32;
constexpr int64_t longest_row = 4096;

template <Opcode opcode, class T>
struct Fold {
  using D = hn::ScalableTag<T>;
  using V = hn::Vec<D>;
  static constexpr auto lanes = static_cast<int64_t>(hn::MaxLanes(D()));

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

  template <bool whole>
  static HWY_INLINE V load(const std::byte* at, size_t width) {
    const auto* first = reinterpret_cast<const T*>(at);
    return whole ? hn::LoadU(D(), first) : hn::LoadN(D(), first, width);
  }

  /// Merges `count` vectors, at least one, that lie `stride` bytes apart.
  template <bool whole>
  static HWY_INLINE V merge_run(const std::byte* at, int64_t stride, int64_t count, size_t width) {
    V a = load<whole>(at, width);
    int64_t done = 1;
    if (count >= 4) {
      V b = load<whole>(at + stride, width);
      V c = load<whole>(at + 2 * stride, width);
      V d = load<whole>(at + 3 * stride, width);
      for (done = 4; done + 4 <= count; done += 4) {
        a = merge(a, load<whole>(at + done * stride, width));
        b = merge(b, load<whole>(at + (done + 1) * stride, width));
        c = merge(c, load<whole>(at + (done + 2) * stride, width));
        d = merge(d, load<whole>(at + (done + 3) * stride, width));
      }
      a = merge(merge(a, b), merge(c, d));
    }
    for (; done < count; ++done) a = merge(a, load<whole>(at + done * stride, width));
    return a;
  }

  template <bool whole>
  static HWY_NOINLINE void merge_halves(const std::byte* at, int64_t stride, int64_t count,
                                        size_t width, V& result) {
    if (count <= longest_run) return void(result = merge_run<whole>(at, stride, count, width));
    const int64_t half = count / 8 * 4;
    V second;
    merge_halves<whole>(at, stride, half, width, result);
    merge_halves<whole>(at + half * stride, stride, count - half, width, second);
    result = merge(result, second);
  }

  template <bool whole>
  static HWY_INLINE V merge_all(const std::byte* at, int64_t stride, int64_t count, size_t width) {
    if (whole && count <= longest_run) return merge_run<whole>(at, stride, count, width);
    V result;
    merge_halves<whole>(at, stride, count, width, result);
    return result;
  }

  /// A long row is read at four places at once, which draws more from the memory.
  static HWY_NOINLINE void merge_quarters(const std::byte* at, int64_t count, V& result) {
    const int64_t groups = count / 16;
    const int64_t quarter = groups * 4 * int64_t{sizeof(V)};
    const auto across = [&](int64_t i)
                            HWY_ATTR { return merge_run<true>(at + i * sizeof(V), quarter, 4, 0); };
    // GCC warns of reading past it unless it holds a whole run.
    HWY_ALIGN T merged[std::max(longest_row / 16, longest_run * lanes)];
    for (int64_t i = 0; i < 4 * groups; i += 4) {
      hn::Store(merge(merge(across(i), across(i + 1)), merge(across(i + 2), across(i + 3))), D(),
                merged + i / 4 * lanes);
    }
    result = merge_all<true>(reinterpret_cast<const std::byte*>(merged), sizeof(V), groups, 0);
    if (count % 16 != 0)
      result = merge(result, merge_run<true>(at + 4 * quarter, sizeof(V), count % 16, 0));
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
    for (int64_t done = 0; done < length; done += 4 * lanes) {
      // The last four vectors overlap those before them.
      const T* const at = values + std::min(done, length - 4 * lanes);
      const V a = hn::LoadU(D(), at), b = hn::LoadU(D(), at + lanes);
      const V c = hn::LoadU(D(), at + 2 * lanes), d = hn::LoadU(D(), at + 3 * lanes);
      first = pick(first, pick(a, b));
      second = pick(second, pick(c, d));
      has_nan = hn::Or(has_nan, hn::Or(hn::IsEitherNaN(a, b), hn::IsEitherNaN(c, d)));
    }
    return hn::IfThenElse(has_nan, hn::NaN(D()), pick(first, second));
  }

  static HWY_NOINLINE void columns(const Block* blocks, int64_t rows, int64_t columns) {
    const Block source = blocks[1];
    const int64_t vectors = columns / lanes;
    const auto rest = static_cast<size_t>(columns % lanes);
    for (int64_t row = 0; row < rows; ++row) {
      const std::byte* at = source.data + row * source.row_stride;
      const auto* values = reinterpret_cast<const T*>(at);
      if constexpr (std::is_floating_point_v<T> &&
                    (opcode == Opcode::maximum || opcode == Opcode::minimum)) {
        if (vectors >= 4) {
          element<T>(blocks[0], row, 0) = merge_lanes(extreme_of(values, columns));
          continue;
        }
      }
      V total = neutral(values[0]);
      if (rest != 0) total = hn::LoadNOr(total, D(), values + vectors * lanes, rest);
      if (vectors > 2 * longest_run && columns <= longest_row) {
        V merged;
        merge_quarters(at, vectors, merged);
        total = merge(merged, total);
      } else if (vectors > 0) {
        total = merge(merge_all<true>(at, sizeof(V), vectors, 0), total);
      }
      element<T>(blocks[0], row, 0) = merge_lanes(total);
    }
  }

  static void rows(const Block* blocks, int64_t rows, int64_t columns) {
    const Block source = blocks[1];
    auto* result = reinterpret_cast<T*>(blocks[0].data);
    int64_t done = 0;
    for (; done + lanes <= columns; done += lanes) {
      hn::StoreU(merge_all<true>(source.data + done * sizeof(T), source.row_stride, rows, 0), D(),
                 result + done);
    }
    if (const auto rest = static_cast<size_t>(columns - done); rest != 0) {
      hn::StoreN(merge_all<false>(source.data + done * sizeof(T), source.row_stride, rows, rest),
                 D(), result + done, rest);
    }
  }

  /// Folds a row part by part, and then searches only the first part that held the extreme.
  static void positions(const Block* blocks, int64_t rows, int64_t length) {
    constexpr int64_t part = 64 * lanes;
    for (int64_t row = 0; row < rows; ++row) {
      T* const line = &element<T>(blocks[1], row, 0);
      T best = line[0];
      int64_t at = 0;
      for (int64_t first = 0; first < length && best == best; first += part) {
        T own;
        const Block folded[] = {{reinterpret_cast<std::byte*>(&own), 0, 0},
                                {reinterpret_cast<std::byte*>(line + first), 0, sizeof(T)}};
        columns(folded, 1, std::min(part, length - first));
        if (opcode == Opcode::maximum ? own <= best : own >= best) continue;
        best = own;
        at = first;
      }
      const V wanted = hn::Set(D(), best);
      const auto has_it = [&](int64_t first)
                              HWY_ATTR { return hn::Eq(hn::LoadU(D(), line + first), wanted); };
      while (best == best && at + 2 * lanes <= length &&
             hn::AllFalse(D(), hn::Or(has_it(at), has_it(at + lanes))))
        at += 2 * lanes;
      for (; at < length; at += lanes) {
        const V values = hn::LoadN(D(), line + at, static_cast<size_t>(length - at));
        const auto found = hn::FindFirstTrue(
            D(), best == best ? hn::Eq(values, wanted) : hn::Not(hn::Eq(values, values)));
        if (found < 0) continue;
        at += found;
        break;
      }
      element<int64_t>(blocks[0], row, 0) = at;
    }
  }

  static BlockKernel kernel(bool fold_columns) { return fold_columns ? columns : rows; }
};

struct PickFold {
  template <class T>
  static BlockKernel kernel(Opcode opcode, bool fold_columns) {
    if (opcode == Opcode::maximum) return Fold<Opcode::maximum, T>::kernel(fold_columns);
    if (opcode == Opcode::minimum) return Fold<Opcode::minimum, T>::kernel(fold_columns);
    if constexpr (!std::is_same_v<T, Bool>) {
      if (opcode == Opcode::add) return Fold<Opcode::add, T>::kernel(fold_columns);
      if (opcode == Opcode::multiply) return Fold<Opcode::multiply, T>::kernel(fold_columns);
    }
    return nullptr;
  }
};

struct PickExtreme {
  template <class T>
  static BlockKernel kernel(bool largest) {
    return largest ? Fold<Opcode::maximum, T>::positions : Fold<Opcode::minimum, T>::positions;
  }
};

BlockKernel find_extreme(DType dtype, bool largest) {
  return for_register_type<PickExtreme>(dtype, largest);
}

BlockKernel find_reduce(Opcode opcode, DType dtype, bool fold_columns) {
  return for_register_type<PickFold>(dtype, opcode, fold_columns);
}

}  // namespace
}  // namespace plait::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace plait::kernels {

// A bool is a byte, so its kernels serve uint8 too.

BlockKernel extreme_kernel(DType dtype, bool largest) {
  return PLAIT_DISPATCH(find_extreme)(dtype == uint8 ? bool_ : dtype, largest);
}

BlockKernel reduce_kernel(Opcode opcode, DType dtype, bool fold_columns) {
  if (is_complex(dtype)) return complex_product_kernel(dtype, fold_columns);
  return PLAIT_DISPATCH(find_reduce)(opcode, dtype == uint8 ? bool_ : dtype, fold_columns);
}

}  // namespace plait::kernels
#endif

// The kernels of plain reductions, and of the positions of extremes.
#include "kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/reduce.cpp"
#include <hwy/foreach_target.h>

#include "kernels/families.h"
#include "kernels/fold-inl.h"
#include "kernels/lines.h"

HWY_BEFORE_NAMESPACE();
namespace plait::kernels::HWY_NAMESPACE {
namespace {

template <Opcode opcode, class T>
struct Reduce : Fold<opcode, T> {
  using D = hn::ScalableTag<T>;
  using V = hn::Vec<D>;
  using Base = Fold<opcode, T>;
  using Base::lanes;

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
        Base::columns(folded, 1, std::min(part, length - first));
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

  static BlockKernel kernel(bool fold_columns) {
    return fold_columns ? Base::template columns<PlainTerms<T>>
                        : Base::template rows<PlainTerms<T>>;
  }
};

struct PickFold {
  template <class T>
  static BlockKernel kernel(Opcode opcode, bool fold_columns) {
    if (opcode == Opcode::maximum) return Reduce<Opcode::maximum, T>::kernel(fold_columns);
    if (opcode == Opcode::minimum) return Reduce<Opcode::minimum, T>::kernel(fold_columns);
    if constexpr (!std::is_same_v<T, Bool>) {
      if (opcode == Opcode::add) return Reduce<Opcode::add, T>::kernel(fold_columns);
      if (opcode == Opcode::multiply) return Reduce<Opcode::multiply, T>::kernel(fold_columns);
    }
    return nullptr;
  }
};

struct PickExtreme {
  template <class T>
  static BlockKernel kernel(bool largest) {
    return largest ? Reduce<Opcode::maximum, T>::positions : Reduce<Opcode::minimum, T>::positions;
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

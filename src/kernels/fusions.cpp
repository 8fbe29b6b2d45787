#include "kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/fusions.cpp"
#include <hwy/foreach_target.h>

#include "kernels/block_loop-inl.h"
#include "kernels/float_math-inl.h"
#include "kernels/fold-inl.h"
#include "kernels/fused_patterns.h"

HWY_BEFORE_NAMESPACE();
namespace plait::kernels::HWY_NAMESPACE {
namespace {

/// x / (1 + exp(-x)), in half the steps of a sigmoid that keeps its denormal results. Below -88 the
/// exponential is infinite, and the result is zero.
template <class V>
HWY_INLINE V single_silu(V x) {
  const V bounded = at_most(at_least(x, splat(x, -88.7)), splat(x, 30));
  const V minus_log2e = splat(x, -std::numbers::log2e);
  const V biased = hn::MulAdd(bounded, minus_log2e, exponent_rounder(x));
  const V fraction = hn::MulSub(bounded, minus_log2e, hn::Sub(biased, exponent_rounder(x)));
  return hn::Div(
      x, hn::MulAdd(small_power_of_two(fraction), rounded_power_of_two(biased), splat(x, 1)));
}

/// A vector, or a mask for a comparison.
template <const Pattern& pattern, int at, class V>
HWY_INLINE auto evaluate(const V* operands) {
#define PLAIT_AT(node) evaluate<pattern, node>(operands)
#define PLAIT_CHILD(side) PLAIT_AT(pattern.child(at, side))
#define PLAIT_CASE(name, value) else if constexpr (node.opcode == Opcode::name) return value;
  constexpr Pattern::Node node = pattern.nodes[at];
  if constexpr (node.operand >= 0) {
    return operands[node.operand];
  } else if constexpr (node.opcode == Opcode::add &&
                       pattern.nodes[at + 1].opcode == Opcode::multiply) {
    return hn::MulAdd(PLAIT_AT(at + 2), PLAIT_AT(pattern.child(at + 1, 1)), PLAIT_CHILD(1));
  }
  PLAIT_CASE(abs, hn::Abs(PLAIT_CHILD(0)))
  PLAIT_CASE(trunc, trunc(PLAIT_CHILD(0)))
  PLAIT_CASE(round, hn::Round(PLAIT_CHILD(0)))
  PLAIT_CASE(sqrt, hn::Sqrt(PLAIT_CHILD(0)))
  PLAIT_CASE(exp, exp(PLAIT_CHILD(0)))
  PLAIT_CASE(sigmoid, sigmoid(PLAIT_CHILD(0)))
  PLAIT_CASE(add, hn::Add(PLAIT_CHILD(0), PLAIT_CHILD(1)))
  PLAIT_CASE(subtract, hn::Sub(PLAIT_CHILD(0), PLAIT_CHILD(1)))
  PLAIT_CASE(multiply, hn::Mul(PLAIT_CHILD(0), PLAIT_CHILD(1)))
  PLAIT_CASE(divide, hn::Div(PLAIT_CHILD(0), PLAIT_CHILD(1)))
  PLAIT_CASE(copysign, hn::CopySign(PLAIT_CHILD(0), PLAIT_CHILD(1)))
  PLAIT_CASE(maximum, maximum(PLAIT_CHILD(0), PLAIT_CHILD(1)))
  PLAIT_CASE(minimum, minimum(PLAIT_CHILD(0), PLAIT_CHILD(1)))
  PLAIT_CASE(equal, hn::Eq(PLAIT_CHILD(0), PLAIT_CHILD(1)))
  PLAIT_CASE(less, hn::Lt(PLAIT_CHILD(0), PLAIT_CHILD(1)))
  PLAIT_CASE(where, hn::IfThenElse(PLAIT_CHILD(0), PLAIT_CHILD(1), PLAIT_CHILD(2)))
#undef PLAIT_CASE
#undef PLAIT_CHILD
#undef PLAIT_AT
}

template <const Pattern& pattern>
struct Fused {
  static constexpr bool is_cheap = true;
  static constexpr unsigned steady = pattern.steady;
  static constexpr bool compares = info(pattern.nodes[0].opcode).gives == Gives::truth;

  template <class D, class V, class... Rest>
  static HWY_INLINE auto vector(D /*d*/, V first, Rest... rest) {
    const V operands[] = {first, rest...};
    if constexpr (compares) {
      return to_bools(hn::DFromV<V>(), evaluate<pattern, 0>(operands));
    } else {
      return evaluate<pattern, 0>(operands);
    }
  }

  template <class T, size_t... I>
  static constexpr BlockKernel kernel(std::index_sequence<I...> /*operands*/) {
    return map_vectors<Fused, std::conditional_t<compares, Bool, T>, decltype(I, T())...>;
  }
};

template <>
struct Fused<patterns::silu> {
  static constexpr bool is_cheap = true;

  template <class D, class V>
  static HWY_INLINE V vector(D /*d*/, V x) {
    if constexpr (is_single<V>) {
      return single_silu(x);
    } else {
      return evaluate<patterns::silu, 0>(&x);
    }
  }

  template <class T>
  static constexpr BlockKernel kernel(std::index_sequence<0> /*operands*/) {
    return map_vectors<Fused, T, T>;
  }
};

/// It works on the parts where they lie, side by side.
template <>
struct Fused<patterns::conjugate> {
  static constexpr bool is_cheap = true;

  template <class D, class V>
  static HWY_INLINE V vector(D /*d*/, V parts) {
    return hn::OddEven(hn::Neg(parts), parts);
  }

  template <class T>
  static constexpr BlockKernel kernel(std::index_sequence<0> /*operands*/) {
    return on_parts<T>;
  }

  template <class T>
  static void on_parts(const Block* blocks, int64_t rows, int64_t columns) {
    const Block parts[] = {blocks[0], {blocks[1].data, blocks[1].row_stride, sizeof(T)}};
    map_vectors<Fused, T, T>(parts, rows, 2 * columns);
  }
};

/// The terms of a sum along one row, for a pattern of one or two operands.
template <const Pattern& pattern, class T>
struct FusedTerms {
  using D = hn::ScalableTag<T>;
  using V = hn::Vec<D>;
  static constexpr bool reads_second = pattern.operands == 2 && pattern.steady == 0;

  HWY_INLINE FusedTerms(const Block* blocks, int64_t row) {
    const T* const own = &element<T>(blocks[pattern.operands], row, 0);
    steady = hn::Set(D(), *own);
    gap = own - &element<T>(blocks[1], row, 0);
  }

  HWY_INLINE V operator()(const T* at) const {
    const V operands[] = {hn::LoadU(D(), at), reads_second ? hn::LoadU(D(), at + gap) : steady};
    return evaluate<pattern, 0>(operands);
  }
  HWY_INLINE V last(V neutral, const T* at, size_t count) const {
    const V operands[] = {hn::LoadN(D(), at, count),
                          reads_second ? hn::LoadN(D(), at + gap, count) : steady};
    return hn::IfThenElse(hn::FirstN(D(), count), evaluate<pattern, 0>(operands), neutral);
  }

  V steady;
  std::ptrdiff_t gap;
};

template <const Pattern& pattern>
void map_every_other(const Block* blocks, int64_t rows, int64_t columns) {
  const hn::ScalableTag<float> d;
  constexpr auto lanes = static_cast<int64_t>(hn::MaxLanes(d));
  for (int64_t row = 0; row < rows; ++row) {
    float* to = &element<float>(blocks[0], row, 0);
    const float* a = &element<float>(blocks[1], row, 0);
    const float* b = &element<float>(blocks[2], row, 0);
    const auto result = [&](const auto& load) HWY_ATTR {
      return Fused<pattern>::vector(d, hn::ConcatEven(d, load(a, 1), load(a, 0)),
                                    hn::ConcatEven(d, load(b, 1), load(b, 0)));
    };
    int64_t left = columns;
    for (; left > lanes; left -= lanes, to += lanes, a += 2 * lanes, b += 2 * lanes) {
      const auto whole = [&](const float* at, int half)
                             HWY_ATTR { return hn::LoadU(d, at + half * lanes); };
      hn::StoreU(result(whole), d, to);
    }
    // Nothing may be read beyond the last element.
    const auto last = result([&](const float* at, int half) HWY_ATTR {
      const int64_t count = 2 * left - 1 - half * lanes;
      return count > 0 ? hn::LoadN(d, at + half * lanes, count) : hn::Zero(d);
    });
    left == lanes ? hn::StoreU(last, d, to) : store_first(last, d, to, left);
  }
}

BlockKernel find_every_other(Opcode opcode) {
  switch (opcode) {
    case Opcode::add: return map_every_other<patterns::add>;
    case Opcode::subtract: return map_every_other<patterns::subtract>;
    case Opcode::multiply: return map_every_other<patterns::multiply>;
    default: return nullptr;
  }
}

template <class T, const Pattern&... each>
constexpr Fusion elementwise_table[] = {
    {&each, Fused<each>::template kernel<T>(std::make_index_sequence<each.operands>())}...};

template <class T, const Pattern&... each>
constexpr Fusion sum_table[] = {
    {&each, Fold<Opcode::add, T>::template columns<FusedTerms<each, T>>}...};

template <class T>
constexpr Fusion column_sum_table[] = {
    {&patterns::square, Fold<Opcode::add, T>::template rows<FusedTerms<patterns::square, T>>}};

std::span<const Fusion> find_elementwise_fusions(DType dtype) {
  using namespace patterns;
  if (dtype == float64)
    return elementwise_table<double, multiply_add, clamp, where_less, where_equal, conjugate,
                             size_below, size_equals, sign_below>;
  if (dtype != float32) return {};
  return elementwise_table<
      float, standardize_row, standardize, rescale, add_product, add_quotient, weighted_sum,
      quotient, scale_add, multiply_add, hard_swish, silu, scale_gap, product, hard_sigmoid,
      steady_clamp, clamp, inverse_deviation, inverse_root, exp_below, fraction, lerp, add_tap,
      where_small, where_large, where_less, where_equal, conjugate, size_below, size_equals,
      sign_below, code_by_product, code_by_quotient, snap_by_product, snap_by_quotient>;
}

std::span<const Fusion> find_sum_fusions(DType dtype, bool fold_columns) {
  using namespace patterns;
  if (!fold_columns) return dtype == float32 ? column_sum_table<float> : std::span<const Fusion>();
  if (dtype == float32) return sum_table<float, square_gap, square, multiply>;
  if (dtype == float64) return sum_table<double, square_gap, square, multiply>;
  return {};
}

}  // namespace
}  // namespace plait::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace plait::kernels {

std::span<const Fusion> elementwise_fusions(DType dtype) {
  return PLAIT_DISPATCH(find_elementwise_fusions)(dtype);
}

std::span<const Fusion> sum_fusions(DType dtype, bool fold_columns) {
  return PLAIT_DISPATCH(find_sum_fusions)(dtype, fold_columns);
}

BlockKernel every_other_kernel(Opcode opcode, DType dtype) {
  return dtype == float32 ? PLAIT_DISPATCH(find_every_other)(opcode) : nullptr;
}

}  // namespace plait::kernels
#endif

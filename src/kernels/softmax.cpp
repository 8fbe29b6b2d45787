#include "kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/softmax.cpp"
#include <hwy/foreach_target.h>

#include <cmath>

#include "kernels/register_tile-inl.h"
#include "kernels/softmax.h"

HWY_BEFORE_NAMESPACE();
namespace plait::kernels::HWY_NAMESPACE {
namespace {

using Floats = hn::ScalableTag<float>;
using V = hn::Vec<Floats>;
constexpr int64_t lanes = lanes_of<float>;
constexpr float minus_infinity = -std::numeric_limits<float>::infinity();

/// exp(x) for an x of at most 0, within 1e-6 of the largest weight. Below 2^-126 it is zero.
HWY_INLINE V weight_of(V x) {
  const V power = at_least(hn::Mul(x, splat(x, std::numbers::log2e)), splat(x, -127));
  const V biased = hn::Add(power, exponent_rounder(x));
  const V fraction = hn::Sub(power, hn::Sub(biased, exponent_rounder(x)));
  return hn::Mul(small_power_of_two(fraction), rounded_power_of_two(biased));
}

/// Scales and masks the row, fills its last vector with minus infinity, and returns its maximum.
template <bool has_mask>
HWY_INLINE float prepare_row(float* row, const float* mask, int64_t count, V scale) {
  const Floats d;
  const auto score = [&](int64_t i, V term)
                         HWY_ATTR { return hn::MulAdd(hn::Load(d, row + i), scale, term); };
  V largest = hn::Set(d, minus_infinity);
  int64_t i = 0;
  for (; i + lanes <= count; i += lanes) {
    const V value = score(i, has_mask ? hn::LoadU(d, mask + i) : hn::Zero(d));
    hn::Store(value, d, row + i);
    largest = hn::Max(largest, value);
  }
  if (i < count) {
    const auto rest = static_cast<size_t>(count - i);
    const V value = hn::IfThenElse(hn::FirstN(d, rest),
                                   score(i, has_mask ? hn::LoadN(d, mask + i, rest) : hn::Zero(d)),
                                   hn::Set(d, minus_infinity));
    hn::Store(value, d, row + i);
    largest = hn::Max(largest, value);
  }
  return hn::ReduceMax(d, largest);
}

HWY_INLINE float exponentiate_row(float* row, int64_t count, float largest) {
  const Floats d;
  const V top = hn::Set(d, largest);
  V total = hn::Zero(d);
  for (int64_t i = 0; i < count; i += lanes) {
    const V weight = weight_of(hn::Sub(hn::Load(d, row + i), top));
    hn::Store(weight, d, row + i);
    total = hn::Add(total, weight);
  }
  return hn::ReduceSum(d, total);
}

/// Each step goes over a few rows, so that the next need not wait for a row's reduction.
void softmax_rows(const ScoreRows& job) {
  const Floats d;
  constexpr int64_t most_rows = 6;
  const int64_t count = job.count;
  const V scale = hn::Set(d, job.scale);
  for (int64_t first = 0; first < job.rows; first += most_rows) {
    const int64_t rows = std::min(most_rows, job.rows - first);
    float* const scores = job.scores + first * job.stride;
    std::array<float, most_rows> folds;
    for (int64_t r = 0; r < rows; ++r) {
      float* const row = scores + r * job.stride;
      folds[r] =
          job.mask == nullptr
              ? prepare_row<false>(row, nullptr, count, scale)
              : prepare_row<true>(row, job.mask + (first + r) * job.mask_stride, count, scale);
      if (job.empty_rows == EmptyRows::zero_if_masked && folds[r] == minus_infinity) folds[r] = 0;
    }
    for (int64_t r = 0; r < rows; ++r)
      folds[r] = exponentiate_row(scores + r * job.stride, count, folds[r]);
    for (int64_t r = 0; r < rows; ++r) {
      float* const row = scores + r * job.stride;
      if (folds[r] == 0 || (job.empty_rows == EmptyRows::zero && std::isnan(folds[r]))) {
        std::fill_n(row, count, 0.0F);
        continue;
      }
      const V factor = hn::Set(d, 1 / folds[r]);
      for (int64_t i = 0; i < count; i += lanes)
        hn::Store(hn::Mul(hn::Load(d, row + i), factor), d, row + i);
    }
  }
}

}  // namespace
}  // namespace plait::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace plait::kernels {

SoftmaxKernel softmax_kernel() { return PLAIT_DISPATCH(softmax_rows); }

}  // namespace plait::kernels
#endif

#include "kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/codes.cpp"
#include <hwy/foreach_target.h>

#include <algorithm>

#include "kernels/codes.h"
#include "kernels/register_tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace plait::kernels::HWY_NAMESPACE {
namespace {

using Floats = hn::ScalableTag<float>;
using FloatVector = hn::Vec<Floats>;
constexpr Floats d;
constexpr hn::RebindToSigned<Floats> di;
constexpr hn::RebindToUnsigned<Floats> du;
constexpr int64_t lanes = lanes_of<float>;

template <class T>
HWY_INLINE const T* row_of(const Rows& rows, int64_t row) {
  return elements<T>(rows.data) + row * rows.stride;
}

HWY_INLINE int block_shift(const CodedRows& rows) {
  return std::countr_zero(static_cast<std::uint64_t>(rows.coding.block));
}

template <int bits>
void expand(const CodedRows& from, int64_t row, int64_t first, int64_t count, float* to) {
  const hn::Rebind<std::uint8_t, Floats> d8;
  const int shift = block_shift(from);
  const auto* const bytes = row_of<std::uint8_t>(from.codes, row);
  const auto* const scales = row_of<float>(from.scales, row);
  const auto* const zeros = row_of<float>(from.zeros, row);
  const int flip = from.is_signed ? 128 : 0;
  for (int64_t k = first; k < first + count; k += lanes, to += lanes) {
    const auto left = static_cast<size_t>(std::min(first + count - k, lanes));
    auto codes = hn::LoadN(d8, bytes + k * bits / 8, (left * bits + 7) / 8);
    if constexpr (bits == 4)
      codes = hn::InterleaveLower(d8, hn::And(codes, hn::Set(d8, 15)), hn::ShiftRight<4>(codes));
    const auto whole = hn::ConvertTo(d, hn::Xor(hn::PromoteTo(di, codes), hn::Set(di, flip)));
    const float zero = zeros[from.has_one_zero ? 0 : k >> shift] + static_cast<float>(flip);
    hn::StoreN(hn::Mul(hn::Sub(whole, hn::Set(d, zero)), hn::Set(d, scales[k >> shift])), d, to,
               left);
  }
}

// In `dots` each lane takes a word of codes, and a mask alone picks out each code of a half word.
// So the vector is arranged by those fields, divided by each one's place value, and followed by
// its sum over each lane, which the zero point multiplies.
template <int bits>
constexpr int fields = 32 / bits;
template <int bits>
constexpr int place_of(int field) {
  return field * bits % 16;
}

template <int bits>
constexpr int64_t span = lanes * fields<bits>;

template <int bits>
void arrange(const CodedRows& with, const float* vector, float* arranged) {
  for (int64_t k = 0; k < with.length; k += span<bits>, arranged += span<bits> + lanes) {
    const float* from = vector + k;
    float padded[span<bits>];
    if (const int64_t left = with.length - k; left < span<bits>) {
      std::fill(std::copy_n(from, left, padded), std::end(padded), 0);
      from = padded;
    }
    FloatVector x[fields<bits>];
    PLAIT_EACH(i, fields<bits> / 4)
    hn::LoadInterleaved4(d, from + 4 * i * lanes, x[4 * i], x[4 * i + 1], x[4 * i + 2],
                         x[4 * i + 3]);
    if constexpr (fields<bits> == 8) {
      PLAIT_EACH(i, 4) {
        const FloatVector even = hn::ConcatEven(d, x[i + 4], x[i]);
        x[i + 4] = hn::ConcatOdd(d, x[i + 4], x[i]);
        x[i] = even;
      }
    }
    FloatVector total = hn::Zero(d);
    PLAIT_EACH(field, fields<bits>) {
      total = hn::Add(total, x[field]);
      const auto place = static_cast<float>(1 << place_of<bits>(field));
      hn::StoreU(hn::Mul(x[field], hn::Set(d, 1 / place)), d, arranged + field * lanes);
    }
    hn::StoreU(total, d, arranged + span<bits>);
  }
}

/// For each lane: the zero point times its elements of the vector, less its codes times them.
template <int bits>
HWY_INLINE FloatVector shortfall(hn::Vec<decltype(du)> low, FloatVector zero,
                                 const float* arranged) {
  const auto high = hn::ShiftRight<16>(low);
  FloatVector sum = hn::Mul(zero, hn::LoadU(d, arranged + span<bits>));
  PLAIT_EACH(field, fields<bits>) {
    const auto mask = hn::Set(du, ((1U << bits) - 1) << place_of<bits>(field));
    const auto code = hn::BitCast(di, hn::And(field * bits < 16 ? low : high, mask));
    sum = hn::NegMulAdd(hn::ConvertTo(d, code), hn::LoadU(d, arranged + field * lanes), sum);
  }
  return sum;
}

template <int bits, bool has_one_zero>
HWY_NOINLINE void dot_rows(const CodedRows& from, int64_t first, int64_t count,
                           const float* arranged, float* to) {
  const hn::Repartition<std::uint8_t, Floats> d8;
  constexpr int64_t fetched_ahead = 4096;
  const int shift = block_shift(from);
  const auto starts = hn::Mul(hn::Iota(di, 0), hn::Set(di, fields<bits>));
  const auto blocks_of_lanes =
      hn::IndicesFromVec(d, hn::ShiftRightSame(starts, std::min(shift, 8)));
  const auto flip = hn::Set(d8, from.is_signed ? 128 : 0);
  const FloatVector flipped_zero = hn::Set(d, from.is_signed ? 128 : 0);
  const int64_t whole = from.length / span<bits> * span<bits>;
  for (int64_t row = first; row < first + count; ++row) {
    const auto* const bytes = row_of<std::uint8_t>(from.codes, row);
    const auto* const scales = row_of<float>(from.scales, row);
    const auto* const zeros = row_of<float>(from.zeros, row);
    const float* x = arranged;
    FloatVector total = hn::Zero(d);
    const auto add = [&](int64_t k, int64_t length,
                         auto codes) HWY_ATTR __attribute__((always_inline)) {
      const auto by_lane = [&](const float* each) HWY_ATTR {
        const auto blocks = static_cast<size_t>((length - 1) >> shift) + 1;
        return hn::TableLookupLanes(hn::LoadN(d, each + (k >> shift), blocks), blocks_of_lanes);
      };
      __builtin_prefetch(bytes + k / (8 / bits) + fetched_ahead);
      FloatVector zero = has_one_zero ? hn::Set(d, *zeros) : by_lane(zeros);
      if constexpr (bits == 8) {
        codes = hn::Xor(codes, flip);
        zero = hn::Add(zero, flipped_zero);
      }
      total =
          hn::NegMulAdd(shortfall<bits>(hn::BitCast(du, codes), zero, x), by_lane(scales), total);
      x += span<bits> + lanes;
    };
    __builtin_prefetch(scales + fetched_ahead / 16);
    for (int64_t k = 0; k < whole; k += span<bits>)
      add(k, span<bits>, hn::LoadU(d8, bytes + k / (8 / bits)));
    if (const int64_t left = from.length - whole; left > 0)
      add(whole, left,
          hn::LoadN(d8, bytes + whole * bits / 8, static_cast<size_t>(left * bits + 7) / 8));
    *to++ = hn::ReduceSum(d, total);
  }
}

template <int bits>
void dots(const CodedRows& from, int64_t row, int64_t count, const float* arranged, float* to) {
  (from.has_one_zero ? dot_rows<bits, true> : dot_rows<bits, false>)(from, row, count, arranged,
                                                                     to);
}

template <int bits>
constexpr CodeKernels kernels_for = {expand<bits>, arrange<bits>, dots<bits>};

const CodeKernels& find_codes(int bits) { return bits == 4 ? kernels_for<4> : kernels_for<8>; }

}  // namespace
}  // namespace plait::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace plait::kernels {

const CodeKernels& code_kernels(int bits) { return PLAIT_DISPATCH(find_codes)(bits); }

}  // namespace plait::kernels
#endif

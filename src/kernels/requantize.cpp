#include "kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/requantize.cpp"
#include <hwy/foreach_target.h>

#include <algorithm>

#include "kernels/register_tile-inl.h"
#include "kernels/requantize.h"

HWY_BEFORE_NAMESPACE();
namespace plait::kernels::HWY_NAMESPACE {
namespace {

#define PLAIT_EACH_SUM PLAIT_EACH(r, RowCount) PLAIT_EACH(v, Vectors)

/// A tile that is not `Whole` is one vector wide, and may end inside it.
template <int RowCount, int Vectors, bool Whole>
class RequantizedTile {
 public:
  HWY_INLINE RequantizedTile(const Requantization& job, int64_t row, int64_t column)
      : job_(job), row_(row), column_(column), count_(static_cast<size_t>(job.columns - column)) {
    const int64_t stride = job.sums.stride;
    const float* const from = elements<float>(job.sums.data) + row * stride + column;
    PLAIT_EACH_SUM x_[r][v] = load(d, from + r * stride, v);
    if (job.sums_are_integers)
      PLAIT_EACH_SUM x_[r][v] = hn::ConvertTo(d, hn::BitCast(di, x_[r][v]));
  }

  HWY_INLINE void take(const RequantizeStep& step) {
    using enum RequantizeStep::Kind;
    const V first = hn::Set(d, step.first);
    const int64_t stride = job_.stride;
    switch (step.kind) {
      case multiply: PLAIT_EACH_SUM x_[r][v] = hn::Mul(x_[r][v], first); break;
      case add: PLAIT_EACH_SUM x_[r][v] = hn::Add(x_[r][v], first); break;
      case multiply_columns:
        PLAIT_EACH(v, Vectors) {
          const V factor = hn::Mul(load(d, by_column(step), v), first);
          PLAIT_EACH(r, RowCount) x_[r][v] = hn::Mul(x_[r][v], factor);
        }
        break;
      case add_columns:
        PLAIT_EACH(v, Vectors) {
          const V term = hn::Mul(load(d, by_column(step), v), first);
          PLAIT_EACH(r, RowCount) x_[r][v] = hn::Add(x_[r][v], term);
        }
        break;
      case slope_columns:
        PLAIT_EACH(v, Vectors) {
          const V slopes = load(d, by_column(step), v);
          PLAIT_EACH(r, RowCount) x_[r][v] = prelu(x_[r][v], slopes);
        }
        break;
      case slope: PLAIT_EACH_SUM x_[r][v] = prelu(x_[r][v], first); break;
      case multiply_rows:
        PLAIT_EACH(r, RowCount) {
          const int64_t at = (job_.first_row + row_ + r) * static_cast<int64_t>(step.first);
          const V factor = hn::Set(d, elements<float>(job_.operands[step.operand])[at]);
          PLAIT_EACH(v, Vectors) x_[r][v] = hn::Mul(x_[r][v], factor);
        }
        break;
      case add_floats: {
        const float* const terms = corner<float>(step);
        PLAIT_EACH_SUM x_[r][v] = hn::Add(x_[r][v], load(d, terms + r * stride, v));
        break;
      }
      case add_codes: {
        const std::uint8_t* const codes = corner<std::uint8_t>(step);
        const V zero = hn::Set(d, step.second);
        PLAIT_EACH_SUM {
          const V code = hn::ConvertTo(d, hn::PromoteTo(di, load(d8, codes + r * stride, v)));
          x_[r][v] = hn::Add(x_[r][v], hn::Mul(hn::Sub(code, zero), first));
        }
        break;
      }
      case clamp: limit(step.first, step.second); break;
      case round: PLAIT_EACH_SUM x_[r][v] = hn::Round(x_[r][v]); break;
    }
  }

  HWY_INLINE void finish() {
    const int64_t stride = job_.result_stride;
    const int64_t offset = row_ * stride + column_;
    if (!job_.gives_codes) {
      float* const to = reinterpret_cast<float*>(job_.result) + offset;
      PLAIT_EACH_SUM store(x_[r][v], d, to + r * stride, v);
      return;
    }
    limit(job_.low, job_.high);
    // Adding this leaves the nearest integer in the low bits. An odd one would move the ties.
    const V rounding = hn::Add(rounder(V()), hn::Set(d, static_cast<float>(job_.zero & ~1)));
    PLAIT_EACH_SUM x_[r][v] = hn::Add(x_[r][v], rounding);
    if (job_.zero % 2 != 0) PLAIT_EACH_SUM x_[r][v] = hn::Add(x_[r][v], hn::Set(d, 1));
    std::uint8_t* const to = reinterpret_cast<std::uint8_t*>(job_.result) + offset;
    PLAIT_EACH_SUM store(hn::TruncateTo(d8, hn::BitCast(du, x_[r][v])), d8, to + r * stride, v);
  }

 private:
  using D = hn::ScalableTag<float>;
  using V = hn::Vec<D>;
  static constexpr D d{};
  static constexpr hn::RebindToSigned<D> di{};
  static constexpr hn::RebindToUnsigned<D> du{};
  static constexpr hn::Rebind<std::uint8_t, D> d8{};

  template <class Tag>
  HWY_INLINE auto load(Tag tag, const hn::TFromD<Tag>* row, int vector) const {
    return Whole ? hn::LoadU(tag, row + vector * lanes_of<float>) : hn::LoadN(tag, row, count_);
  }
  template <class Tag>
  HWY_INLINE void store(hn::Vec<Tag> values, Tag tag, hn::TFromD<Tag>* row, int vector) const {
    Whole ? hn::StoreU(values, tag, row + vector * lanes_of<float>)
          : hn::StoreN(values, tag, row, count_);
  }
  HWY_INLINE const float* by_column(const RequantizeStep& step) const {
    return elements<float>(job_.operands[step.operand]) + job_.first_column + column_;
  }
  template <class T>
  HWY_INLINE const T* corner(const RequantizeStep& step) const {
    return elements<T>(job_.operands[step.operand]) + job_.offset + row_ * job_.stride + column_;
  }
  HWY_INLINE void limit(float low, float high) {
    PLAIT_EACH_SUM x_[r][v] = at_most(at_least(x_[r][v], hn::Set(d, low)), hn::Set(d, high));
  }

  const Requantization& job_;
  int64_t row_;
  int64_t column_;
  size_t count_;
  V x_[RowCount][Vectors];
};

/// Does the rows from `row` on, `RowCount` at a time, and returns how far it came.
template <int RowCount, int Vectors, bool Whole>
HWY_NOINLINE int64_t requantize_rows(const Requantization& job, int64_t row, int64_t column) {
  for (; row + RowCount <= job.rows; row += RowCount) {
    RequantizedTile<RowCount, Vectors, Whole> tile(job, row, column);
    for (const RequantizeStep& step : job.steps) tile.take(step);
    tile.finish();
  }
  return row;
}

template <int Vectors, bool Whole = true>
void requantize_columns(const Requantization& job, int64_t column) {
  constexpr int rows = Whole ? 4 * most_vectors / std::max(Vectors, 2) : 4;
  const int64_t done = requantize_rows<rows, Vectors, Whole>(job, 0, column);
  if (done < job.rows) requantize_rows<1, Vectors, Whole>(job, done, column);
}

void requantize(const Requantization& job) {
  constexpr int64_t lanes = lanes_of<float>;
  int64_t column = 0;
  for (; column + most_vectors * lanes <= job.columns; column += most_vectors * lanes)
    requantize_columns<most_vectors>(job, column);
  for (; column + 2 * lanes <= job.columns; column += 2 * lanes) requantize_columns<2>(job, column);
  for (; column + lanes <= job.columns; column += lanes) requantize_columns<1>(job, column);
  if (column < job.columns) requantize_columns<1, false>(job, column);
}

#undef PLAIT_EACH_SUM

}  // namespace
}  // namespace plait::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace plait::kernels {

RequantizeKernel requantize_kernel() { return PLAIT_DISPATCH(requantize); }

}  // namespace plait::kernels
#endif

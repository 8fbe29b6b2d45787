// The polynomials are evaluated at 0, a, -a, b, -b and infinity. Lagrange's denominators are left
// to the transform of the sums, since that of the weights may be repeated on each run.
#include "kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/winograd.cpp"
#include <hwy/foreach_target.h>

#include <algorithm>

#include "kernels/register_tile-inl.h"
#include "kernels/winograd.h"

HWY_BEFORE_NAMESPACE();
namespace plait::kernels::HWY_NAMESPACE {
namespace {

using Floats = hn::ScalableTag<float>;
using V = hn::Vec<Floats>;
constexpr int64_t lanes = lanes_of<float>;

// Near each other's reciprocals, which loses fewer digits than 1 and 2 do. Their powers are exact.
constexpr double a = 0.625;
constexpr double b = 1.5;

/// factor * x + y
HWY_INLINE V fused(double factor, V x, V y) { return hn::MulAdd(splat(x, factor), x, y); }
HWY_INLINE V scaled(double factor, V x) { return hn::Mul(splat(x, factor), x); }

/// Gives `put` the values at a point and at its negative, as planes `first` and `first + 1`.
template <class Put>
HWY_INLINE void put_pair(int first, double point, V even, V odd, const Put& put) {
  put(first, fused(point, odd, even));
  put(first + 1, hn::NegMulAdd(splat(odd, point), odd, even));
}

template <class Put>
HWY_INLINE void spread_input(const V (&x)[plane_side], const Put& put) {
  put(0, fused(a * a * b * b, x[0], fused(-a * a - b * b, x[2], x[4])));
  put_pair(1, a, fused(-b * b, x[2], x[4]), fused(-b * b, x[1], x[3]), put);
  put_pair(3, b, fused(-a * a, x[2], x[4]), fused(-a * a, x[1], x[3]), put);
  put(5, fused(a * a * b * b, x[1], fused(-a * a - b * b, x[3], x[5])));
}

template <class Load>
HWY_INLINE void transform_vector(const Load& load, float* to, int64_t stride) {
  V half[plane_side][plane_side];
  PLAIT_EACH(x, plane_side) {
    V column[plane_side];
    PLAIT_EACH(y, plane_side) column[y] = load(y * plane_side + x);
    spread_input(column, [&](int y, V value) HWY_ATTR { half[y][x] = value; });
  }
  PLAIT_EACH(y, plane_side) {
    spread_input(half[y],
                 [&](int x, V value) HWY_ATTR { hn::Store(value, Floats(), to + x * stride); });
    to += plane_side * stride;
  }
}

void transform_input(const float* const* pixels, int64_t first, int64_t end, Planes to) {
  for (; first + lanes <= end; first += lanes, to.data += lanes) {
    transform_vector([&](int i) HWY_ATTR { return hn::LoadU(Floats(), pixels[i] + first); },
                     to.data, to.stride);
  }
  if (first == end) return;
  const auto rest = static_cast<size_t>(end - first);
  transform_vector([&](int i) HWY_ATTR { return hn::LoadN(Floats(), pixels[i] + first, rest); },
                   to.data, to.stride);
}

/// `column` gives the first half of the transform, from the top tap of a column of three.
template <class Column>
HWY_INLINE void spread_weights(const float* taps, int64_t depth, int64_t width, Planes to,
                               Rows ahead, const Column& column) {
  for (int64_t k = 0; k < depth; ++k, taps += 8 * width) {
    for (int64_t done = 0; done < width; done += lanes, taps += lanes, to.data += lanes) {
      __builtin_prefetch(std::exchange(ahead.data, ahead.data + ahead.stride), 0, 2);
      const V left = column(taps);
      const V middle = column(taps + width);
      const V right = column(taps + 2 * width);
      const auto put = [&](int x, V value)
                           HWY_ATTR { hn::Store(value, Floats(), to.data + x * to.stride); };
      put(0, left);
      put_pair(1, a, fused(a * a, right, left), middle, put);
      put_pair(3, b, fused(b * b, right, left), middle, put);
      put(5, right);
    }
  }
}

void transform_weights(const float* taps, int64_t depth, int64_t width, int row, Planes to,
                       Rows ahead) {
  const Floats d;
  if (row == 0 || row == plane_side - 1) {
    return spread_weights(taps + (row == 0 ? 0 : 6 * width), depth, width, to, ahead,
                          [&](const float* tap) HWY_ATTR { return hn::Load(d, tap); });
  }
  const V point = hn::Set(d, static_cast<float>((row <= 2 ? a : b) * (row % 2 == 1 ? 1 : -1)));
  spread_weights(taps, depth, width, to, ahead, [&](const float* top) HWY_ATTR {
    const V lower = hn::MulAdd(hn::Load(d, top + 6 * width), point, hn::Load(d, top + 3 * width));
    return hn::MulAdd(lower, point, hn::Load(d, top));
  });
}

template <class Put>
HWY_INLINE void gather_sums(const V (&m)[plane_side], const Put& put) {
  constexpr double at_zero = 1 / (a * a * b * b);
  constexpr double at_a = 1 / (2 * a * a * (a * a - b * b));
  constexpr double at_b = 1 / (2 * b * b * (b * b - a * a));
  const V even_a = hn::Add(m[1], m[2]);
  const V odd_a = hn::Sub(m[1], m[2]);
  const V even_b = hn::Add(m[3], m[4]);
  const V odd_b = hn::Sub(m[3], m[4]);
  put(0, fused(at_a, even_a, fused(at_b, even_b, scaled(at_zero, m[0]))));
  put(1, fused(at_a * a, odd_a, scaled(at_b * b, odd_b)));
  put(2, fused(at_a * a * a, even_a, scaled(at_b * b * b, even_b)));
  put(3, fused(at_a * a * a * a, odd_a, fused(at_b * b * b * b, odd_b, m[5])));
}

template <int Pixels>
HWY_INLINE void finish_pixels(const V* sums, const TileEnds& ends, int64_t pixel, int64_t channel,
                              int64_t channels) {
  RegisterTile<float, Pixels, 1> tile(channels);
  tile.start(ends, pixel, channel);
  PLAIT_EACH(x, Pixels) tile.sums[x][0] = hn::Add(tile.sums[x][0], sums[x]);
  tile.adjust(ends, pixel, channel);
  tile.store(ends, pixel, channel);
}

/// Whether each pixel has a channel that is not tiny beside the patch's total for a channel.
HWY_INLINE bool is_even(const V (&sizes)[patch_side][patch_side], V total, int64_t height,
                        int64_t width, int64_t channels) {
  const V least =
      scaled(channels >= lanes ? 1.0 / 256 / lanes : 1.0 / 256 / static_cast<double>(channels),
             hn::SumOfLanes(Floats(), total));
  bool even = true;
  for (int64_t y = 0; y < height; ++y) {
    PLAIT_EACH(x, patch_side) {
      if (x < width && hn::AllFalse(Floats(), hn::Gt(sizes[y][x], least))) [[unlikely]]
        even = false;
    }
  }
  return even || hn::AllTrue(Floats(), hn::Eq(total, hn::Zero(Floats())));
}

bool transform_sums(Planes sums, int64_t channels, int64_t height, int64_t width, int64_t line,
                    const TileEnds& ends) {
  for (int64_t channel = 0; channel < channels; channel += lanes) {
    V half[patch_side][plane_side];
    PLAIT_EACH(x, plane_side) {
      V column[plane_side];
      PLAIT_EACH(y, plane_side) {
        column[y] = hn::Load(Floats(), sums.data + (y * plane_side + x) * sums.stride + channel);
      }
      gather_sums(column, [&](int y, V value) HWY_ATTR { half[y][x] = value; });
    }
    V sizes[patch_side][patch_side];
    V total = hn::Zero(Floats());
    for (int64_t y = 0; y < height; ++y) {
      V results[patch_side];
      gather_sums(half[y], [&](int x, V value) HWY_ATTR {
        results[x] = value;
        sizes[y][x] = hn::Abs(value);
      });
      total = hn::Add(
          total, hn::Add(hn::Add(sizes[y][0], sizes[y][1]), hn::Add(sizes[y][2], sizes[y][3])));
      if (width == patch_side && channel + lanes <= channels) {
        finish_pixels<patch_side>(results, ends, y * line, channel, lanes);
        continue;
      }
      PLAIT_EACH(x, patch_side) {
        if (x < width)
          finish_pixels<1>(results + x, ends, y * line + x, channel,
                           std::min(lanes, channels - channel));
      }
    }
    if (!is_even(sizes, total, height, width, channels - channel)) return false;
  }
  return true;
}

const WinogradKernels& find_winograd() {
  static constexpr WinogradKernels all = {transform_input, transform_weights, transform_sums};
  return all;
}

}  // namespace
}  // namespace plait::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace plait::kernels {

const WinogradKernels& winograd_kernels() { return PLAIT_DISPATCH(find_winograd)(); }

}  // namespace plait::kernels
#endif

// Products of float32 and float64.
#include "kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/product.cpp"
#include <hwy/foreach_target.h>

#include <algorithm>

#include "kernels/product-inl.h"

HWY_BEFORE_NAMESPACE();
namespace plait::kernels::HWY_NAMESPACE {
namespace {

/// Every row is summed in the same order, however many are done together.
template <class T, int RowCount>
HWY_INLINE void dot_rows(const Dots& job, int64_t first) {
  const hn::ScalableTag<T> d;
  constexpr int64_t lanes = lanes_of<T>;
  const int64_t stride = job.matrix.stride;
  const T* const rows = elements<T>(job.matrix.data) + first * stride;
  const T* const vector = elements<T>(job.vector);
  RegisterTile<T, RowCount, 2> tile(2 * lanes);
  tile.fill(0);
  int64_t k = 0;
  for (; k + 2 * lanes <= job.length; k += 2 * lanes) {
    PLAIT_EACH(v, 2) {
      const auto factor = tile.load(vector + k, v);
      PLAIT_EACH(r, RowCount) {
        tile.sums[r][v] = hn::MulAdd(tile.load(rows + r * stride + k, v), factor, tile.sums[r][v]);
      }
    }
  }
  for (; k < job.length; k += lanes) {
    const auto count = static_cast<size_t>(std::min(lanes, job.length - k));
    const auto factor = hn::LoadN(d, vector + k, count);
    PLAIT_EACH(r, RowCount) {
      tile.sums[r][0] =
          hn::MulAdd(hn::LoadN(d, rows + r * stride + k, count), factor, tile.sums[r][0]);
    }
  }
  PLAIT_EACH(r, RowCount) {
    T total = hn::ReduceSum(d, hn::Add(tile.sums[r][0], tile.sums[r][1]));
    if (job.start.data != nullptr)
      total += elements<T>(job.start.data)[(first + r) * job.start.stride];
    reinterpret_cast<T*>(job.result)[(first + r) * job.result_stride] = total;
  }
}

template <class T>
void dots(const Dots& job) {
  int64_t row = 0;
  for (; row + 4 <= job.rows; row += 4) dot_rows<T, 4>(job, row);
  for (; row < job.rows; ++row) dot_rows<T, 1>(job, row);
}

const ProductKernels& find_product(DType dtype) {
  static constexpr ProductKernels singles = all_kernels<PlainTerms<float>>(dots<float>);
  static constexpr ProductKernels doubles = all_kernels<PlainTerms<double>>(dots<double>);
  return dtype == float64 ? doubles : singles;
}

}  // namespace
}  // namespace plait::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace plait::kernels {

const ProductKernels& product_kernels(DType dtype) { return PLAIT_DISPATCH(find_product)(dtype); }

}  // namespace plait::kernels
#endif

// The inner loop of every matrix product and dense convolution.
#include "kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/product.cpp"
#include <hwy/foreach_target.h>

#include <utility>

#include "kernels/register_tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace plait::kernels::HWY_NAMESPACE {
namespace {

template <int RowCount, int Vectors>
void multiply(const ProductTile& job) {
  const int64_t length = job.length;
  const int64_t b_stride = job.b.stride;
  const int64_t prefetch_step = job.prefetch_step;
  const float* prefetch = job.prefetch;
  for (int64_t repeat = 0; repeat < job.repeats; ++repeat) {
    RegisterTile<RowCount, Vectors> tile(job.columns);
    tile.start(job.ends, repeat * RowCount, 0);
    const float* b = job.b.data;
    for (int64_t segment = 0; segment < job.segments; ++segment) {
      const float* a[RowCount];
      PLAIT_EACH(r, RowCount) a[r] = job.a[segment * product_rows + r] + repeat * job.a_step;
      for (int64_t k = 0; k < length; ++k, b += b_stride, prefetch += prefetch_step) {
        __builtin_prefetch(prefetch, 0, 2);
        FloatVector weights[Vectors];
        PLAIT_EACH(v, Vectors) weights[v] = hn::LoadU(Floats(), b + v * float_lanes);
        PLAIT_EACH(r, RowCount) {
          const FloatVector value = hn::Set(Floats(), a[r][k]);
          PLAIT_EACH(v, Vectors) tile.sums[r][v] = hn::MulAdd(value, weights[v], tile.sums[r][v]);
        }
      }
    }
    tile.finish(job.ends, repeat * RowCount, 0);
  }
}

template <int RowCount, int... V>
constexpr auto kernels_for_rows(std::integer_sequence<int, V...> /*vectors*/) {
  return std::array<void (*)(const ProductTile&), most_product_vectors>{
      multiply<RowCount, V + 1>...};
}

template <int... R>
constexpr ProductKernels all_kernels(std::integer_sequence<int, R...> /*rows*/) {
  return {float_lanes,
          most_vectors,
          {kernels_for_rows<R + 1>(std::make_integer_sequence<int, most_vectors>())...}};
}

const ProductKernels& find_product() {
  static constexpr ProductKernels kernels =
      all_kernels(std::make_integer_sequence<int, product_rows>());
  return kernels;
}

}  // namespace
}  // namespace plait::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace plait::kernels {

const ProductKernels& product_kernels() { return PLAIT_DISPATCH(find_product)(); }

}  // namespace plait::kernels
#endif

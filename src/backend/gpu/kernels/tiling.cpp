#include "backend/gpu/kernels/tiling.h"

#include <algorithm>
#include <cmath>

#include "base/array.h"

namespace plait::gpu {
namespace {

constexpr Tiling tilings[] = {
    {128, 128, 16, 8, 8, 1, 2}, {128, 128, 8, 8, 8, 1, 2}, {128, 64, 16, 8, 8, 1, 3},
    {128, 64, 16, 8, 8, 2, 2},  {64, 128, 16, 8, 8, 1, 3}, {128, 32, 16, 8, 8, 2, 3},
    {128, 32, 16, 8, 4, 1, 4},  {256, 32, 16, 8, 8, 1, 3}, {64, 64, 32, 8, 8, 4, 2},
    {64, 64, 32, 8, 8, 2, 3},   {64, 64, 16, 8, 4, 1, 4},  {64, 64, 32, 8, 4, 2, 2},
    {64, 32, 32, 8, 4, 4, 2},   {32, 64, 32, 4, 8, 4, 2},  {64, 32, 16, 4, 4, 1, 6},
    {32, 32, 64, 8, 4, 8, 2},   {32, 32, 32, 4, 4, 4, 3},  {128, 16, 16, 4, 4, 1, 6},
    {64, 16, 32, 4, 4, 4, 3},   {16, 32, 64, 4, 4, 8, 3},  {32, 16, 64, 4, 4, 8, 3},
    {16, 16, 128, 4, 4, 16, 3}, {4, 32, 128, 4, 4, 32, 3}, {4, 8, 256, 4, 4, 128, 3},
    {16, 8, 128, 4, 4, 32, 3},  {64, 32, 64, 8, 8, 4, 3},  {16, 16, 16, 4, 4, 4, 12},
};
constexpr int split_counts[] = {1, 2, 3, 4, 6, 8, 12, 16};

bool suits_tensor_cores(const Tiling& tiling) {
  return tiling.thread_rows == 8 && tiling.thread_columns == 8 && tiling.rows % 64 == 0 &&
         tiling.columns % 32 == 0 && tiling.depth / tiling.slices % 16 == 0;
}

/// In cycles.
double estimated_time(const Traits& traits, const ProductSizes& sizes, const Tiling& tiling) {
  const double groups =
      static_cast<double>(sizes.batches * ceil_div(sizes.rows, tiling.rows) *
                          ceil_div(sizes.columns, tiling.columns) * tiling.splits);
  const double each_core = std::ceil(groups / traits.cores);
  const double together = std::min<double>(each_core, tiling.groups_on_a_core);
  const double waves = std::ceil(each_core / together);
  const auto steps = static_cast<double>(ceil_div(sizes.depth, tiling.depth * tiling.splits));
  const double products = tiling.rows * tiling.columns * tiling.depth / 128.0;
  const double reads = products * (1.0 / tiling.thread_rows + 1.0 / tiling.thread_columns);
  const double staged = (tiling.rows + tiling.columns) * tiling.depth;
  const double step = (tiling.uses_tensor_cores ? 0.2 : 1) * (products + reads) + staged / 9;
  const double ending = tiling.rows * tiling.columns * (tiling.slices + 4) / 16.0;
  const double results = static_cast<double>(sizes.batches * sizes.rows * sizes.columns);
  return each_core * (steps * step + ending) + waves * (1500 + steps * 400 / together) +
         (tiling.splits > 1 ? 2500 + results * tiling.splits / (4 * traits.cores) : 0);
}

}  // namespace

int Tiling::staged() const {
  return std::max(2 * (rows + columns) * depth, threads() * 4 * thread_columns);
}

Tiling choose_tiling(const Traits& traits, const ProductSizes& sizes) {
  if (traits.is_emulated)
    return {32, 32, 16, 4, 4, 2, 1, sizes.rows * sizes.columns < sizes.depth ? 2 : 1};
  Tiling best{};
  double least = HUGE_VAL;
  for (Tiling tiling : tilings) {
    if (tiling.staged() * itemsize(sizes.dtype) > traits.local_bytes) continue;
    if (sizes.dtype == float64 && tiling.thread_rows * tiling.thread_columns > 16) continue;
    tiling.uses_tensor_cores =
        sizes.uses_bfloat16 && traits.has_tensor_cores && suits_tensor_cores(tiling);
    for (const int splits : split_counts) {
      tiling.splits = splits;
      if (const double time = estimated_time(traits, sizes, tiling); time < least)
        std::tie(best, least) = std::pair(tiling, time);
    }
  }
  return best;
}

}  // namespace plait::gpu

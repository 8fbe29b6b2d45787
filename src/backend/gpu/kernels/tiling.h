// How a product is cut up among groups and threads.
#pragma once

#include "backend/gpu/driver.h"

namespace plait::gpu {

struct ProductSizes {
  DType dtype = float32;
  int64_t batches = 1;
  int64_t rows = 1;
  int64_t columns = 1;
  int64_t depth = 1;
  bool uses_bfloat16 = false;
};

struct Tiling {
  // A group's part of the result, and how much of the depth it holds at once.
  int rows;
  int columns;
  int depth;
  // A thread's part: 4 or 8 each way.
  int thread_rows;
  int thread_columns;
  /// Teams within a group, each of which takes a part of the depth that it holds.
  int slices;
  /// How many groups a core holds at once, which limits each thread's registers.
  int groups_on_a_core;
  /// Groups that share the whole depth. With more than one, a second kernel adds their sums.
  int splits = 1;
  bool uses_tensor_cores = false;

  int threads() const { return rows / thread_rows * (columns / thread_columns) * slices; }
  /// The elements of local memory.
  int staged() const;
};

/// The quickest by a model of the device. It depends on nothing else, so results repeat.
Tiling choose_tiling(const Traits& traits, const ProductSizes& sizes);

}  // namespace plait::gpu

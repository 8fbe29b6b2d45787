// The tiled product that matmul and dense convolution share.
//
// B is read in panels of a few vectors' width, each row after row. A is read where it lies: as a
// matrix, or through a convolution's window. Every sum adds its terms in the order of K, however
// the work is cut up, so results do not depend on the thread count.
#pragma once

#include <optional>

#include "backend/cpu/epilogue.h"
#include "backend/cpu/window_geometry.h"

namespace plait::cpu {

/// How `columns` are cut into panels of equal width, the last of which may not be full.
struct Panels {
  Panels(DType dtype, int64_t columns);

  int64_t count;
  int64_t width;
};

/// Packs [leading axes..., depth axes..., columns] as [leading..., panels, depth..., width].
Region pack_panels(Schedule& schedule, const Region& b, size_t leading_axes);

/// Strides and offsets count elements.
struct Product {
  /// A loop around the product: a batch of matrices, or a convolution's groups.
  struct Batch {
    int64_t size = 1;
    int64_t a = 0;
    int64_t b = 0;
    int64_t result = 0;
    // How far one step moves the epilogue's rows and channels.
    int64_t rows = 0;
    int64_t channels = 0;
  };

  DType dtype = float32;
  std::vector<Batch> batches;  ///< the slowest first
  int64_t rows = 0;
  int64_t columns = 0;
  int64_t depth = 0;
  int64_t a_stride = 0;
  int64_t result_stride = 0;
  /// With a window, A's rows are output pixels, and `depth` runs over taps and then channels.
  std::optional<WindowGeometry> window;
  /// Without these strides of its rows and columns, B is packed.
  std::optional<std::array<int64_t, 2>> b_strides;
};

/// The operands are A, B, and then the epilogue's.
void schedule_product(Schedule& schedule, Product product, Epilogue epilogue, Regions operands);

}  // namespace plait::cpu

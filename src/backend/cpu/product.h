// The tiled product that matmul and dense convolution share.
//
// B is read in panels of a few vectors' width, each row after row. A is read where it lies: as a
// matrix, or through a convolution's window. Every sum groups its terms by the sizes alone, however
// the work is cut up, so results do not depend on the thread count.
#pragma once

#include <optional>

#include "backend/cpu/coded.h"
#include "backend/cpu/epilogue.h"
#include "backend/cpu/panels.h"
#include "backend/cpu/strips.h"
#include "backend/cpu/window_rows.h"

namespace plait::cpu {
inline bool has_adjacent_columns(const Region& region) {
  return region.strides.back() == 1 || region.shape.back() <= 1;
}

/// How much of a panel's depth the rows of a task use before moving on, so that it stays in cache.
inline constexpr int64_t cached_depth = 768;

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
  /// What A holds, if it is in words. `dtype` is then that of the sums.
  std::optional<DType> terms;
  std::vector<Batch> batches;  ///< the slowest first
  int64_t rows = 0;
  int64_t columns = 0;
  int64_t depth = 0;
  int64_t a_stride = 0;
  int64_t result_stride = 0;
  /// With a window, A's rows are output pixels, and `depth` runs over taps and then channels.
  std::optional<WindowGeometry> window;
  std::uint32_t fill = 0;  ///< each word of its padding
  /// Groups of one panel each, which use the same windows on further channels. They count as
  /// panels.
  int64_t groups = 1;
  /// Without these strides of its rows and columns, B is packed.
  std::optional<std::array<int64_t, 2>> b_strides;
  /// B, transposed, if it is coded. Its strides then mean nothing.
  std::optional<CodedMatrix> coded;
  /// The operand with a flag for each row, where only the rows that have it set are read later.
  std::optional<size_t> live_rows;
};

/// Computes any rectangle of a product. Its operands are A, B, and then the epilogue's.
class TiledProduct {
 public:
  TiledProduct(Product product, Epilogue epilogue);

  /// Finishes the preparation, for rectangles that are usually this many panels wide.
  void prepare(int64_t panels);
  size_t scratch_bytes() const;
  /// `batch` holds offsets.
  void run(std::byte* const* operands, std::byte* scratch, const Product::Batch& batch, Span rows,
           Span panels, Lookahead* ahead = nullptr) const;
  int64_t fetching_steps() const {
    return ceil_div(product_.rows, kernels::product_rows) * product_.depth * panels_.count;
  }

  const Product& product() const { return product_; }
  const Panels& panels() const { return panels_; }
  /// The elements of A that one more row makes it read.
  int64_t row_elements() const { return window_ ? tap_depth_ : product_.depth; }
  int64_t depth_step() const { return depth_step_; }
  /// A rough cost for each element of the result.
  double nanoseconds() const;

 private:
  struct Block;

  bool goes_across(Span panels) const;
  int64_t columns_of(int64_t panel) const;
  void fetch_panel(const Block& block, kernels::ProductTile& tile, int64_t row_tiles) const;
  void decode_panel(const Block& block, int64_t columns) const;
  void point(const Block& block, kernels::ProductTile& tile, int64_t row, int64_t height) const;
  void multiply(const Block& block, kernels::ProductTile& tile, int64_t row, int64_t height,
                int64_t panel) const;
  void run_down(const Block& block, kernels::ProductTile& tile, Span rows) const;
  void run_staged(Block block, kernels::ProductTile& tile, Span rows) const;
  void run_across(const Block& block, kernels::ProductTile& tile, Span rows) const;

  Product product_;
  Epilogue epilogue_;
  int64_t width_;
  const kernels::ProductKernels* kernels_;
  kernels::BlockKernel copy_;
  Panels panels_;
  int64_t panel_columns_;  ///< of the result
  std::optional<WindowRows> window_;
  int64_t tap_depth_ = 0;
  int64_t depth_step_ = 1;
  int64_t packed_bytes_ = 0;
  int64_t own_bytes_ = 0;  ///< of scratch, apart from the epilogue's
  int64_t staged_rows_ = 0;
};

/// Such as "int8 product 49x512x2048".
std::string describe_sizes(const Product& product);

/// A dense or grouped convolution, channels last. It adds what it reads and writes to `operands`,
/// which must be empty.
TiledProduct conv_product(Schedule& schedule, const ir::Conv& op, Regions inputs,
                          const Region& output, std::vector<Region>& operands);

/// The operands are A, B, and then the epilogue's, of which the result is the first.
void schedule_product(Schedule& schedule, TiledProduct product, Regions operands);

}  // namespace plait::cpu

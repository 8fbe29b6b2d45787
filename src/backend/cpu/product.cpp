#include "backend/cpu/product.h"

#include <cstring>

#include "backend/cpu/window_rows.h"
#include "base/fail.h"
#include "base/memory.h"

namespace plait::cpu {
namespace {

using kernels::product_rows;
using kernels::ProductTile;

/// How much of a panel's depth the rows of a task use before moving on, so that it stays in cache.
constexpr int64_t block_depth = 768;
/// Up to this many rows, packing a B that will not be used again costs more than it saves.
constexpr int64_t most_rows_unpacked = 4 * int64_t{product_rows};
constexpr int64_t line_bytes = 64;

/// Rows cut into tiles whose heights differ by at most one, the taller first.
struct RowTiles {
  explicit RowTiles(int64_t rows)
      : count(ceil_div(rows, product_rows)), height(rows / count), taller(rows % count) {}

  int64_t first_row(int64_t tile) const { return tile * height + std::min(tile, taller); }
  int64_t rows(int64_t tile) const { return height + (tile < taller ? 1 : 0); }

  int64_t count;
  int64_t height;
  int64_t taller;
};

class ProductKernel final : public Kernel {
 public:
  ProductKernel(Product product, Epilogue epilogue)
      : product_(std::move(product)),
        epilogue_(std::move(epilogue)),
        width_(itemsize(product_.dtype)),
        kernels_(kernels::product_kernels(product_.dtype)),
        copy_(kernels::move_kernels(width_).copy),
        panels_(product_.dtype, product_.columns),
        tiles_(product_.rows) {
    const int64_t depth = product_.depth;
    depth_step_ = depth == 0 ? 1 : ceil_div(depth, ceil_div(depth, block_depth));
    int64_t pointers = product_rows;
    if (product_.window) {
      tap_depth_ = depth / product_.window->taps();
      window_.emplace(*product_.window, product_.dtype, tap_depth_, block_depth);
      depth_step_ = window_->taps_per_block() * tap_depth_;
      pointers *= window_->taps_per_block();
    }
    divide_into_tasks();
    epilogue_.prepare(panels_per_task_ * panels_.width);
    const int64_t packed = product_.b_strides ? depth_step_ * panels_.width : 0;
    packed_bytes_ = round_up(packed * width_, vector_alignment);
    scratch_bytes_ = std::max(static_cast<size_t>(packed_bytes_) + pointers * sizeof(std::byte*),
                              epilogue_.scratch_bytes());
  }

  void run(int64_t task, std::byte* const* operands, std::byte* scratch) const override {
    const int64_t within = task % (row_blocks_ * panel_blocks_);
    const int64_t row_block = panels_first_ ? within % row_blocks_ : within / panel_blocks_;
    const int64_t panel_block = panels_first_ ? within / row_blocks_ : within % panel_blocks_;
    Task work{operands,
              scratch,
              {},
              tiles_.count * row_block / row_blocks_,
              tiles_.count * (row_block + 1) / row_blocks_};
    const int64_t first_panel = panel_block * panels_per_task_;
    const int64_t end_panel = std::min(first_panel + panels_per_task_, panels_.count);
    const int64_t first_batch = task / (row_blocks_ * panel_blocks_) * batches_per_task_;
    for (int64_t batch = first_batch; batch < std::min(first_batch + batches_per_task_, batches_);
         ++batch) {
      work.batch = locate(batch);
      for (int64_t panel = first_panel; panel < end_panel; ++panel) {
        int64_t k = 0;
        do run_block(work, panel, k);
        while ((k += depth_step_) < product_.depth);
      }
      epilogue_.finish(operands, scratch, work.batch.rows + tiles_.first_row(work.first_tile),
                       work.batch.rows + tiles_.first_row(work.end_tile),
                       work.batch.channels + first_panel * panels_.width,
                       work.batch.channels + std::min(end_panel * panels_.width, product_.columns));
    }
  }

  std::string describe() const override {
    return fmt::format("product {}x{}x{}{}{}", product_.rows, product_.depth, product_.columns,
                       batches_ > 1 ? fmt::format(" {} times", batches_) : "",
                       product_.b_strides ? "" : ", packed");
  }

 private:
  struct Task {
    std::byte* const* operands;
    std::byte* scratch;
    Product::Batch batch;  ///< as offsets
    int64_t first_tile;
    int64_t end_tile;
  };

  void divide_into_tasks() {
    for (const Product::Batch& batch : product_.batches) batches_ *= batch.size;
    // With few rows, the time goes to reading B.
    const auto cells = static_cast<double>(batches_ * std::max<int64_t>(product_.rows, 8) *
                                           panels_.count * panels_.width);
    const double time =
        cells * (static_cast<double>(product_.depth * width_) / 480 + epilogue_.nanoseconds());
    const int64_t wanted = task_count(time);
    batches_per_task_ = ceil_div(batches_, wanted);
    const int64_t per_batch = ceil_div(wanted, batches_);

    // Threads take runs of tasks, so the larger operand is the one that they divide.
    const int64_t a_depth = window_ ? tap_depth_ : product_.depth;
    panels_first_ = product_.columns * product_.depth > product_.rows * a_depth;
    // A panel that is packed for each task needs many rows to pay for that.
    const int64_t fewest_tiles = product_.b_strides ? 32 : 8;
    const int64_t most_row_blocks = std::max<int64_t>(tiles_.count / fewest_tiles, 1);
    row_blocks_ =
        std::min(panels_first_ ? ceil_div(per_batch, panels_.count) : per_batch, most_row_blocks);
    panels_per_task_ = std::max<int64_t>(panels_.count / ceil_div(per_batch, row_blocks_), 1);
    panel_blocks_ = ceil_div(panels_.count, panels_per_task_);
    // A task's rows are read once for each panel, and its results once more by the epilogue.
    constexpr int64_t cached_bytes = 1 << 18;
    const int64_t row_bytes =
        (std::min(a_depth, depth_step_) + panels_per_task_ * panels_.width) * width_;
    row_blocks_ = std::max(
        row_blocks_, std::min(ceil_div(product_.rows * row_bytes, cached_bytes), most_row_blocks));
    if (row_blocks_ * panel_blocks_ < std::min<int64_t>(per_batch, 4)) {
      row_blocks_ =
          std::min(tiles_.count, ceil_div(std::min<int64_t>(per_batch, 4), panel_blocks_));
    }
    tasks_ = ceil_div(batches_, batches_per_task_) * row_blocks_ * panel_blocks_;
  }

  Product::Batch locate(int64_t index) const {
    Product::Batch at;
    for (auto axis = product_.batches.rbegin(); index > 0; ++axis) {
      const int64_t position = index % axis->size;
      index /= axis->size;
      at.a += position * axis->a;
      at.b += position * axis->b;
      at.result += position * axis->result;
      at.rows += position * axis->rows;
      at.channels += position * axis->channels;
    }
    return at;
  }

  /// Sets the tile's B, and what it should prefetch.
  void fetch_panel(const Task& task, ProductTile& tile, int64_t panel, int64_t k,
                   int64_t depth) const {
    std::byte* const b = task.operands[1] + task.batch.b * width_;
    if (!product_.b_strides) {
      tile.b = {b + (panel * product_.depth + k) * panels_.width * width_, panels_.width};
      // The next block follows in memory, and the task's tiles share the fetching of it.
      tile.prefetch = tile.b.data + depth * panels_.width * width_;
      tile.prefetch_step =
          std::min(ceil_div(panels_.width * width_, task.end_tile - task.first_tile), line_bytes);
      return;
    }
    const auto [row_stride, column_stride] = *product_.b_strides;
    std::byte* const corner = b + (k * row_stride + panel * panels_.width * column_stride) * width_;
    const bool whole_vectors = tile.columns % kernels_.lanes == 0;
    tile.prefetch = corner;
    if (column_stride == 1 && whole_vectors && product_.rows <= most_rows_unpacked) {
      tile.b = {corner, row_stride};
      return;
    }
    if (!whole_vectors)
      std::memset(task.scratch, 0, static_cast<size_t>(depth * panels_.width * width_));
    const kernels::Block blocks[] = {{task.scratch, panels_.width * width_, width_},
                                     {corner, row_stride * width_, column_stride * width_}};
    copy_(blocks, depth, tile.columns);
    tile.b = {task.scratch, panels_.width};
  }

  /// The task's rows times one panel, over the depth from `k`.
  void run_block(const Task& task, int64_t panel, int64_t k) const {
    const int64_t column = panel * panels_.width;
    const int64_t depth = std::min(depth_step_, product_.depth - k);
    ProductTile tile;
    tile.columns = std::min(panels_.width, product_.columns - column);
    fetch_panel(task, tile, panel, k, depth);
    const int64_t vectors = ceil_div(tile.columns, kernels_.lanes);
    const std::byte* const a = task.operands[0] + task.batch.a * width_;
    const auto** const pointers = reinterpret_cast<const std::byte**>(task.scratch + packed_bytes_);

    for (int64_t index = task.first_tile; index < task.end_tile; index += tile.repeats) {
      const int64_t row = tiles_.first_row(index);
      const int64_t rows = tiles_.rows(index);
      tile.repeats =
          std::min(index < tiles_.taller ? tiles_.taller : tiles_.count, task.end_tile) - index;
      if (window_) {
        window_->point(tile, pointers, a, row, rows, k / tap_depth_);
      } else {
        for (int64_t r = 0; r < rows; ++r)
          pointers[r] = a + ((row + r) * product_.a_stride + k) * width_;
        tile.a = pointers;
        tile.segments = 1;
        tile.length = depth;
        tile.a_step = rows * product_.a_stride;
      }
      kernels::TileEnds& ends = tile.ends;
      ends =
          epilogue_.ends(task.operands, task.batch.result + row * product_.result_stride + column,
                         task.batch.channels + column, product_.result_stride);
      // Between blocks, the sums wait in the result.
      if (k > 0) ends.start = {ends.result, ends.result_stride};
      if (k + depth < product_.depth) {
        ends = {.start = ends.start,
                .residual = {},
                .result = ends.result,
                .result_stride = ends.result_stride};
      }
      kernels_.kernels[rows - 1][vectors - 1](tile);
      tile.prefetch += tile.prefetch_step * depth * tile.repeats;
    }
  }

  Product product_;
  Epilogue epilogue_;
  int64_t width_;
  const kernels::ProductKernels& kernels_;
  kernels::BlockKernel copy_;
  Panels panels_;
  RowTiles tiles_;
  std::optional<WindowRows> window_;
  int64_t tap_depth_ = 0;
  int64_t depth_step_ = 1;
  int64_t packed_bytes_ = 0;
  int64_t batches_ = 1;
  int64_t batches_per_task_ = 1;
  int64_t row_blocks_ = 1;
  int64_t panel_blocks_ = 1;
  int64_t panels_per_task_ = 1;
  bool panels_first_ = false;
};

}  // namespace

Panels::Panels(DType dtype, int64_t columns) {
  const kernels::ProductKernels& kernels = kernels::product_kernels(dtype);
  const int64_t vectors = ceil_div(columns, kernels.lanes);
  count = ceil_div(vectors, kernels.most_vectors);
  width = ceil_div(vectors, count) * kernels.lanes;
}

Region pack_panels(Schedule& schedule, const Region& b, size_t leading_axes) {
  const size_t last = b.rank() - 1;
  const int64_t columns = b.shape[last];
  const Panels panels(b.dtype, columns);
  Shape shape = b.shape;
  shape.back() = panels.width;
  shape.insert(leading_axes, panels.count);
  return schedule.pack(b, shape, [&](Schedule& into, const Region& from, const Region& to) {
    const auto copy_panels = [&](int64_t first, int64_t count, int64_t width) {
      Region source = from.view(ir::Narrow{last, {first * panels.width, width}});
      source.shape.insert(leading_axes, count);
      source.strides.insert(leading_axes, panels.width * from.strides[last]);
      schedule_copy(
          into, source,
          to.view(ir::Narrow{leading_axes, {first, count}}).view(ir::Narrow{last + 1, {0, width}}));
    };
    const int64_t full = columns / panels.width;
    copy_panels(0, full, panels.width);
    if (full == panels.count) return;
    // Stale bits in the spare lanes would be harmless, but might be denormals, which are slow.
    const int64_t rest = columns - full * panels.width;
    copy_panels(full, 1, rest);
    const Array zero = allocate(b.dtype, {});
    write_element(b.dtype, zero.data, 0);
    schedule_copy(into, into.constant(zero),
                  to.view(ir::Narrow{leading_axes, {full, 1}})
                      .view(ir::Narrow{last + 1, {rest, panels.width - rest}}));
  });
}

void schedule_product(Schedule& schedule, Product product, Epilogue epilogue, Regions operands) {
  schedule.add(std::make_shared<ProductKernel>(std::move(product), std::move(epilogue)), operands);
}

}  // namespace plait::cpu

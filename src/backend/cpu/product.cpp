#include "backend/cpu/product.h"

#include <cstring>

#include "base/memory.h"

namespace plait::cpu {
namespace {

using kernels::product_rows;
using kernels::ProductTile;

/// Up to this many rows, packing a B that will not be used again costs more than it saves.
constexpr int64_t most_rows_unpacked = 4 * int64_t{product_rows};
constexpr int64_t line_bytes = 64;

}  // namespace

/// One panel, over the depth from `k`.
struct TiledProduct::Block {
  std::byte* const* operands;
  std::byte* scratch;
  const Product::Batch& batch;
  int64_t panel;
  int64_t k;
  int64_t depth;
};

TiledProduct::TiledProduct(Product product, Epilogue epilogue)
    : product_(std::move(product)),
      epilogue_(std::move(epilogue)),
      width_(itemsize(product_.dtype)),
      kernels_(&kernels::product_kernels(product_.dtype)),
      copy_(kernels::move_kernels(width_).copy),
      panels_(product_.dtype, product_.columns) {
  const int64_t depth = product_.depth;
  if (product_.groups > 1) panels_.count = product_.groups;
  depth_step_ = depth == 0 ? 1 : ceil_div(depth, ceil_div(depth, cached_depth));
  if (product_.window) {
    tap_depth_ = depth / product_.window->taps();
    window_.emplace(*product_.window, product_.dtype, tap_depth_, cached_depth);
    depth_step_ = window_->taps_per_block() * tap_depth_;
  }
  const int64_t packed = product_.b_strides ? depth_step_ * panels_.width : 0;
  packed_bytes_ = round_up(packed * width_, vector_alignment);
}

size_t TiledProduct::scratch_bytes() const {
  const int64_t pointers = product_rows * (window_ ? window_->taps_per_block() : 1);
  return std::max(static_cast<size_t>(packed_bytes_) + pointers * sizeof(std::byte*),
                  epilogue_.scratch_bytes());
}

double TiledProduct::nanoseconds() const {
  return static_cast<double>(product_.depth * width_) / 480 + epilogue_.nanoseconds();
}

void TiledProduct::run(std::byte* const* operands, std::byte* scratch, const Product::Batch& batch,
                       Span rows, Span panels) const {
  const std::byte* const live =
      product_.live_rows ? operands[*product_.live_rows] + batch.rows : nullptr;
  // A short gap costs less to compute than the low tiles on either side of it would.
  const auto for_each_run = [&](const auto& visit) {
    for_each_live_run(live, rows, product_rows / 2, visit);
  };
  int64_t row_tiles = 0;
  Span hull{rows.end, rows.first};
  for_each_run([&](Span run) {
    row_tiles += ceil_div(run.size(), product_rows);
    hull = {std::min(hull.first, run.first), run.end};
  });
  if (row_tiles == 0) return;
  rows = hull;

  const bool is_grouped = product_.groups > 1;
  const int64_t together = is_grouped ? panels.size() : 1;
  const int64_t panel_columns = is_grouped ? product_.columns : panels_.width;
  for (int64_t panel = panels.first; panel < panels.end; panel += together) {
    int64_t k = 0;
    do {
      const Block block{operands, scratch, batch,
                        panel,    k,       std::min(depth_step_, product_.depth - k)};
      ProductTile tile;
      tile.columns = is_grouped ? product_.columns
                                : std::min(panels_.width, product_.columns - panel * panels_.width);
      fetch_panel(block, tile, row_tiles);
      if (is_grouped) {
        run_groups(block, tile, rows, together);
      } else {
        for_each_run([&](Span run) { run_tiles(block, tile, run); });
      }
    } while ((k += depth_step_) < product_.depth);
  }
  for_each_run([&](Span run) {
    epilogue_.finish(
        operands, scratch, batch.rows + run.first, batch.rows + run.end,
        batch.channels + panels.first * panel_columns,
        batch.channels + std::min(panels.end * panel_columns, product_.groups * product_.columns));
  });
}

/// Sets the tile's B, and what it should prefetch.
void TiledProduct::fetch_panel(const Block& block, ProductTile& tile, int64_t row_tiles) const {
  const auto& [operands, scratch, batch, panel, k, depth] = block;
  std::byte* const b = operands[1] + batch.b * width_;
  if (!product_.b_strides) {
    tile.b = {b + (panel * product_.depth + k) * panels_.width * width_, panels_.width};
    // The next block follows in memory, and the tiles share the fetching of it.
    tile.prefetch = tile.b.data + depth * panels_.width * width_;
    tile.prefetch_step = std::min(ceil_div(panels_.width * width_, row_tiles), line_bytes);
    return;
  }
  const auto [row_stride, column_stride] = *product_.b_strides;
  std::byte* const corner = b + (k * row_stride + panel * panels_.width * column_stride) * width_;
  const bool whole_vectors = tile.columns % kernels_->lanes == 0;
  tile.prefetch = corner;
  if (column_stride == 1 && whole_vectors && product_.rows <= most_rows_unpacked) {
    tile.b = {corner, row_stride};
    return;
  }
  if (!whole_vectors) std::memset(scratch, 0, static_cast<size_t>(depth * panels_.width * width_));
  const kernels::Block blocks[] = {{scratch, panels_.width * width_, width_},
                                   {corner, row_stride * width_, column_stride * width_}};
  copy_(blocks, depth, tile.columns);
  tile.b = {scratch, panels_.width};
}

void TiledProduct::run_tiles(const Block& block, ProductTile& tile, Span rows) const {
  const auto& [operands, scratch, batch, panel, k, depth] = block;
  const int64_t column = panel * panels_.width;
  const int64_t vectors = ceil_div(tile.columns, kernels_->lanes);
  const std::byte* const a = operands[0] + batch.a * width_;
  const auto** const pointers = reinterpret_cast<const std::byte**>(scratch + packed_bytes_);
  const RowTiles tiles(rows.size());

  for (int64_t index = 0; index < tiles.count; index += tile.repeats) {
    const int64_t row = rows.first + tiles.first_row(index);
    const int64_t height = tiles.rows(index);
    tile.repeats = tiles.alike(index);
    if (window_) {
      window_->point(tile, pointers, a, row, height, k / tap_depth_);
    } else {
      for (int64_t r = 0; r < height; ++r)
        pointers[r] = a + ((row + r) * product_.a_stride + k) * width_;
      tile.a = pointers;
      tile.segments = 1;
      tile.length = depth;
      tile.a_step = height * product_.a_stride;
    }
    tile.ends = epilogue_
                    .ends(operands, batch.result + row * product_.result_stride + column,
                          batch.channels + column, product_.result_stride)
                    .for_part(k == 0, k + depth >= product_.depth);
    kernels_->kernels[height - 1][vectors - 1](tile);
    tile.prefetch += tile.prefetch_step * depth * tile.repeats;
  }
}

/// Finding a window's pointers takes longer than a narrow group's product, so the groups share
/// them.
void TiledProduct::run_groups(const Block& block, ProductTile& tile, Span rows,
                              int64_t groups) const {
  const auto& [operands, scratch, batch, first, k, depth] = block;
  const int64_t column = first * product_.columns;
  const int64_t vectors = ceil_div(tile.columns, kernels_->lanes);
  const RowTiles tiles(rows.size());
  tile.repeats_across = true;
  tile.b_step = product_.depth * panels_.width;
  tile.prefetch_step = 0;
  for (int64_t index = 0; index < tiles.count; ++index) {
    const int64_t row = rows.first + tiles.first_row(index);
    window_->point(tile, reinterpret_cast<const std::byte**>(scratch),
                   operands[0] + first * tap_depth_ * width_, row, tiles.rows(index), 0);
    tile.repeats = groups;
    tile.a_step = tap_depth_;
    tile.ends = epilogue_.ends(operands, row * product_.result_stride + column, column,
                               product_.result_stride);
    kernels_->kernels[tiles.rows(index) - 1][vectors - 1](tile);
  }
}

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

}  // namespace plait::cpu

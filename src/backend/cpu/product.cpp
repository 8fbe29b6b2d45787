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

/// A few rows wait for their weights. Their blocks stay in the first-level cache, so that reading
/// one again does not hold up the fetching of the next.
int64_t most_depth(const Product& product, const Panels& panels) {
  constexpr int64_t few_rows = 64;
  constexpr int64_t nearest_bytes = 1 << 15;
  if (product.b_strides || product.rows <= kernels::most_rows_across || product.rows > few_rows)
    return cached_depth;
  return std::min(nearest_bytes / (std::max<int64_t>(panels.width, 1) * itemsize(product.dtype)),
                  cached_depth);
}

}  // namespace

/// Some panels, over the depth from `k`.
struct TiledProduct::Block {
  std::byte* const* operands;
  std::byte* scratch;
  const Product::Batch& batch;
  Span panels;
  int64_t k;
  int64_t depth;
  Lookahead* ahead;
};

TiledProduct::TiledProduct(Product product, Epilogue epilogue)
    : product_(std::move(product)),
      epilogue_(std::move(epilogue)),
      width_(itemsize(product_.dtype)),
      kernels_(&kernels::product_kernels(product_.dtype)),
      copy_(kernels::move_kernels(width_).copy),
      panels_(product_.dtype, product_.columns),
      panel_columns_(product_.groups > 1 ? product_.columns : panels_.width) {
  const int64_t depth = product_.depth;
  if (product_.groups > 1) panels_.count = product_.groups;
  depth_step_ = depth == 0 ? 1 : ceil_div(depth, ceil_div(depth, most_depth(product_, panels_)));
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
                       Span rows, Span panels, Lookahead* ahead) const {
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

  const bool across = goes_across(panels);
  const int64_t together = across ? panels.size() : 1;
  for (int64_t panel = panels.first; panel < panels.end; panel += together) {
    int64_t k = 0;
    do {
      const Block block{operands, scratch,
                        batch,    {panel, panel + together},
                        k,        std::min(depth_step_, product_.depth - k),
                        ahead};
      ProductTile tile;
      tile.columns = columns_of(panel);
      fetch_panel(block, tile, row_tiles);
      for_each_run(
          [&](Span run) { across ? run_across(block, tile, run) : run_down(block, tile, run); });
    } while ((k += depth_step_) < product_.depth);
  }
  for_each_run([&](Span run) {
    epilogue_.finish(
        operands, scratch, batch.rows + run.first, batch.rows + run.end,
        batch.channels + panels.first * panel_columns_,
        batch.channels + std::min(panels.end * panel_columns_, product_.groups * product_.columns));
  });
}

/// Going across, a window's pointers are found once, and a low tile can take several panels at a
/// time. But each row of tiles reads all the panels again.
bool TiledProduct::goes_across(Span panels) const {
  constexpr int64_t cached_bytes = 1 << 17;
  if (product_.b_strides) return false;
  if (product_.groups > 1 || product_.rows <= kernels::most_rows_across) return true;
  return window_ && panels.size() > 1 &&
         panels.size() * depth_step_ * panels_.width * width_ <= cached_bytes;
}

int64_t TiledProduct::columns_of(int64_t panel) const {
  return std::min(panel_columns_, product_.groups * product_.columns - panel * panel_columns_);
}

/// Sets the tile's B, and what it should prefetch.
void TiledProduct::fetch_panel(const Block& block, ProductTile& tile, int64_t row_tiles) const {
  const auto& [operands, scratch, batch, panels, k, depth, ahead] = block;
  const int64_t panel = panels.first;
  std::byte* const b = operands[1] + batch.b * width_;
  if (!product_.b_strides) {
    tile.b = {b + (panel * product_.depth + k) * panels_.width * width_, panels_.width};
    // The next block follows in memory, and the tiles share the fetching of it.
    tile.prefetch = tile.b.data + panels.size() * depth * panels_.width * width_;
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

/// Sets the tile's A. For a window, it may lower the count of repeats down the rows.
void TiledProduct::point(const Block& block, ProductTile& tile, int64_t row, int64_t height) const {
  const auto& [operands, scratch, batch, panels, k, depth, ahead] = block;
  const int64_t group_offset = product_.groups > 1 ? panels.first * tap_depth_ : 0;
  const std::byte* const a = operands[0] + (batch.a + group_offset) * width_;
  const auto** const pointers = reinterpret_cast<const std::byte**>(scratch + packed_bytes_);
  if (window_) return window_->point(tile, pointers, a, row, height, k / tap_depth_);
  for (int64_t r = 0; r < height; ++r)
    pointers[r] = a + ((row + r) * product_.a_stride + k) * width_;
  tile.a = pointers;
  tile.segments = 1;
  tile.length = depth;
  tile.a_step = height * product_.a_stride;
}

/// Runs the tile, with its repeats, from this corner.
void TiledProduct::multiply(const Block& block, ProductTile& tile, int64_t row, int64_t height,
                            int64_t panel) const {
  const auto& [operands, scratch, batch, panels, k, depth, ahead] = block;
  const int64_t column = panel * panel_columns_;
  tile.ends = epilogue_
                  .ends(operands, batch.result + row * product_.result_stride + column,
                        batch.channels + column, product_.result_stride)
                  .for_part(k == 0, k + depth >= product_.depth);
  const bool looks_ahead = ahead != nullptr && !ahead->left.empty();
  if (ahead != nullptr) tile.prefetch_step = 0;
  if (looks_ahead) {
    tile.prefetch = ahead->left[0].next;
    tile.prefetch_step = ahead->step;
    if (!tile.repeats_across && depth > 0)
      tile.repeats = std::min(tile.repeats, ceil_div(ahead->left[0].bytes, ahead->step * depth));
  }
  kernels_->kernels[height - 1][kernels_->vectors(tile.columns) - 1](tile);
  if (looks_ahead) ahead->advance(ahead->step * depth * tile.repeats);
  tile.prefetch += tile.prefetch_step * depth * tile.repeats;
}

void TiledProduct::run_down(const Block& block, ProductTile& tile, Span rows) const {
  const RowTiles tiles(rows.size());
  for (int64_t index = 0; index < tiles.count; index += tile.repeats) {
    const int64_t row = rows.first + tiles.first_row(index);
    tile.repeats = tiles.alike(index);
    point(block, tile, row, tiles.rows(index));
    multiply(block, tile, row, tiles.rows(index), block.panels.first);
  }
}

void TiledProduct::run_across(const Block& block, ProductTile& tile, Span rows) const {
  const auto [first, end] = block.panels;
  const int64_t whole = end - first - (columns_of(end - 1) < panel_columns_ ? 1 : 0);
  const std::byte* const b = tile.b.data;
  const RowTiles tiles(rows.size());
  tile.repeats_across = true;
  tile.b_step = product_.depth * panels_.width;
  for (int64_t index = 0; index < tiles.count;) {
    tile.repeats = tiles.alike(index);
    point(block, tile, rows.first + tiles.first_row(index), tiles.rows(index));
    const int64_t down = std::exchange(tile.a_step, product_.groups > 1 ? tap_depth_ : 0);
    tile.a_offset = 0;
    for (const int64_t last = index + tile.repeats; index < last; ++index, tile.a_offset += down) {
      const auto run_panels = [&](int64_t panel, int64_t count) {
        if (count == 0) return;
        tile.repeats = count;
        tile.columns = columns_of(panel);
        tile.b.data = b + (panel - first) * tile.b_step * width_;
        multiply(block, tile, rows.first + tiles.first_row(index), tiles.rows(index), panel);
      };
      run_panels(first, whole);
      run_panels(first + whole, end - first - whole);
    }
  }
  tile.b.data = b;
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
  const auto panels_of = [&](const Region& from, int64_t first, int64_t count, int64_t width) {
    Region view = from.view(ir::Narrow{last, {first * panels.width, width}});
    view.shape.insert(leading_axes, count);
    view.strides.insert(leading_axes, panels.width * from.strides[last]);
    return view;
  };
  const int64_t full = columns / panels.width;
  if (full == panels.count) return schedule.reorder(panels_of(b, 0, full, panels.width));
  Shape shape = b.shape;
  shape.back() = panels.width;
  shape.insert(leading_axes, panels.count);
  return schedule.pack(b, shape, [&](Schedule& into, const Region& from, const Region& to) {
    const auto copy_panels = [&](int64_t first, int64_t count, int64_t width) {
      schedule_copy(
          into, panels_of(from, first, count, width),
          to.view(ir::Narrow{leading_axes, {first, count}}).view(ir::Narrow{last + 1, {0, width}}));
    };
    copy_panels(0, full, panels.width);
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

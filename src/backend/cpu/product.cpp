#include "backend/cpu/product.h"

#include <cstring>

#include "base/fail.h"
#include "base/memory.h"

namespace plait::cpu {
namespace {

using kernels::product_rows;
using kernels::ProductTile;

/// Up to this many rows, packing a B that will not be used again costs more than it saves.
constexpr int64_t most_rows_unpacked = 4 * int64_t{product_rows};
constexpr int64_t line_bytes = 64;
/// Coded rows are transposed into a panel this many at a time.
constexpr int64_t decoded_rows = 16;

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
  int64_t first_staged_row = 0;
};

TiledProduct::TiledProduct(Product product, Epilogue epilogue)
    : product_(std::move(product)),
      epilogue_(std::move(epilogue)),
      width_(itemsize(product_.dtype)),
      kernels_(product_.terms ? &kernels::word_kernels(*product_.terms)
                              : &kernels::product_kernels(product_.dtype)),
      copy_(kernels::move_kernels(width_).copy),
      panels_(product_.dtype, product_.columns),
      panel_columns_(product_.groups > 1 ? product_.columns : panels_.width) {
  const int64_t depth = product_.depth;
  if (product_.groups > 1) panels_.count = product_.groups;
  // Staged sums have nowhere to wait between parts.
  const bool is_whole = epilogue_.is_staged();
  depth_step_ = depth == 0 ? 1
                : is_whole ? depth
                           : ceil_div(depth, ceil_div(depth, most_depth(product_, panels_)));
  if (product_.coded) depth_step_ = round_up(depth_step_, 16);
  if (product_.window) {
    tap_depth_ = depth / product_.window->taps();
    window_.emplace(*product_.window, product_.dtype, tap_depth_, is_whole ? depth : cached_depth,
                    product_.fill);
    depth_step_ = window_->taps_per_block() * tap_depth_;
  }
  const int64_t packed = product_.b_strides ? depth_step_ * panels_.width : 0;
  packed_bytes_ = round_up(packed * width_, vector_alignment);
  const int64_t pointers = product_rows * (window_ ? window_->taps_per_block() : 1);
  own_bytes_ = round_up(packed_bytes_ + pointers * int64_t{sizeof(std::byte*)}, vector_alignment);
}

void TiledProduct::prepare(int64_t panels) {
  constexpr int64_t staged_sums = 3072;  // which leave most of the first-level cache to A and B
  constexpr int64_t even_rows = 4 * product_rows;
  staged_rows_ = std::max<int64_t>(staged_sums / panels_.width / even_rows, 1) * even_rows;
  epilogue_.prepare((epilogue_.is_staged() ? 1 : panels) * panels_.width, staged_rows_);
}

size_t TiledProduct::scratch_bytes() const {
  const int64_t decoded = product_.coded ? decoded_rows * depth_step_ * width_ : 0;
  const auto own = static_cast<size_t>(own_bytes_ + decoded);
  return epilogue_.is_staged() ? own + epilogue_.scratch_bytes()
                               : std::max(own, epilogue_.scratch_bytes());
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
      for_each_run([&](Span run) {
        if (epilogue_.is_staged()) return run_staged(block, tile, run);
        across ? run_across(block, tile, run) : run_down(block, tile, run);
      });
    } while ((k += depth_step_) < product_.depth);
  }
  if (epilogue_.is_staged()) return;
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
  if (product_.b_strides || epilogue_.is_staged()) return false;
  if (product_.groups > 1 || product_.rows <= kernels::most_rows_across) return true;
  return window_ && panels.size() > 1 &&
         panels.size() * depth_step_ * panels_.width * width_ <= cached_bytes;
}

int64_t TiledProduct::columns_of(int64_t panel) const {
  return std::min(panel_columns_, product_.groups * product_.columns - panel * panel_columns_);
}

/// Sets the tile's B, and what it should prefetch.
void TiledProduct::fetch_panel(const Block& block, ProductTile& tile, int64_t row_tiles) const {
  const auto& [operands, scratch, batch, panels, k, depth, ahead, first_staged_row] = block;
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
  tile.b = {scratch, panels_.width};
  if (product_.coded) return decode_panel(block, tile.columns);
  const kernels::Block blocks[] = {{scratch, panels_.width * width_, width_},
                                   {corner, row_stride * width_, column_stride * width_}};
  copy_(blocks, depth, tile.columns);
}

void TiledProduct::decode_panel(const Block& block, int64_t columns) const {
  const kernels::CodedRows rows = product_.coded->rows(block.operands);
  std::byte* const decoded = block.scratch + own_bytes_;
  for (int64_t first = 0; first < columns; first += decoded_rows) {
    const int64_t count = std::min(decoded_rows, columns - first);
    for (int64_t i = 0; i < count; ++i) {
      product_.coded->kernels().expand(rows, block.panels.first * panels_.width + first + i,
                                       block.k, block.depth,
                                       reinterpret_cast<float*>(decoded) + i * depth_step_);
    }
    const kernels::Block blocks[] = {
        {block.scratch + first * width_, panels_.width * width_, width_},
        {decoded, width_, depth_step_ * width_}};
    copy_(blocks, block.depth, count);
  }
}

/// Sets the tile's A. For a window, it may lower the count of repeats down the rows.
void TiledProduct::point(const Block& block, ProductTile& tile, int64_t row, int64_t height) const {
  const auto& [operands, scratch, batch, panels, k, depth, ahead, first_staged_row] = block;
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
  const auto& [operands, scratch, batch, panels, k, depth, ahead, first_staged_row] = block;
  const int64_t column = panel * panel_columns_;
  tile.ends = epilogue_.is_staged()
                  ? epilogue_.staged_ends(operands, scratch + own_bytes_, row - first_staged_row,
                                          batch.channels + column)
                  : epilogue_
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

void TiledProduct::run_staged(Block block, ProductTile& tile, Span rows) const {
  const Product::Batch& batch = block.batch;
  const int64_t column = block.panels.first * panel_columns_;
  for (int64_t row = rows.first, end = row; row < rows.end; row = end) {
    // A last block of a row or two would make a slow tile.
    const int64_t left = rows.end - row;
    end += left <= staged_rows_                 ? left
           : left < staged_rows_ + product_rows ? staged_rows_ / 2
                                                : staged_rows_;
    block.first_staged_row = row;
    run_down(block, tile, {row, end});
    epilogue_.finish_staged(
        block.operands, block.scratch + own_bytes_, {batch.rows + row, batch.rows + end},
        {batch.channels + column, batch.channels + column + tile.columns},
        batch.result + row * product_.result_stride + column, product_.result_stride);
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

std::string describe_sizes(const Product& product) {
  const char* const kind = product.terms == bfloat16 ? "bfloat16 " : product.terms ? "int8 " : "";
  const int64_t each_word = product.terms ? 4 / itemsize(*product.terms) : 1;
  return fmt::format("{}product {}x{}x{}{}", kind, product.rows, product.depth * each_word,
                     product.columns, product.coded ? " with coded weights" : "");
}

}  // namespace plait::cpu

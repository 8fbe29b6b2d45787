// Cutting rows into register tiles, and into the runs that are worth computing.
#pragma once

#include <algorithm>

#include "base/array.h"
#include "kernels/register_tile.h"

namespace plait::cpu {

struct Span {
  int64_t first;
  int64_t end;

  int64_t size() const { return end - first; }
};

/// Rows cut into tiles whose heights differ by at most one, the taller first.
struct RowTiles {
  explicit RowTiles(int64_t rows)
      : count(ceil_div(rows, kernels::product_rows)), height(rows / count), taller(rows % count) {}

  int64_t first_row(int64_t tile) const { return tile * height + std::min(tile, taller); }
  int64_t rows(int64_t tile) const { return height + (tile < taller ? 1 : 0); }
  /// How many tiles from this one on have its height.
  int64_t alike(int64_t tile) const { return (tile < taller ? taller : count) - tile; }

  int64_t count;
  int64_t height;
  int64_t taller;
};

/// Calls `visit` with each run of `rows` whose flags are set, or with them all if `live` is null.
/// Gaps of up to `bridged` rows do not end a run.
template <class Visit>
void for_each_live_run(const std::byte* live, Span rows, int64_t bridged, const Visit& visit) {
  if (live == nullptr) return visit(rows);
  for (int64_t row = rows.first; row < rows.end; ++row) {
    if (live[row] == std::byte{0}) continue;
    Span run{row, row + 1};
    for (++row; row < rows.end && row <= run.end + bridged; ++row) {
      if (live[row] != std::byte{0}) run.end = row + 1;
    }
    visit(run);
    --row;
  }
}

}  // namespace plait::cpu

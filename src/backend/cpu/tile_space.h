// The loops of a tile program: the domain's axes sorted by memory, merged where the strides allow,
// and cut into two-dimensional tiles that fit the first-level cache.
#pragma once

#include <vector>

#include "backend/cpu/lower.h"

namespace plait::cpu {

/// For an epilogue, whose caller picks the rows and columns: keep the axes in this order, never
/// merge the last one, and make tiles this wide.
struct FixedColumns {
  Ints order;
  int64_t tile_columns = 0;
};

struct TileSpace {
  struct Axis {
    int64_t size = 1;
    int64_t tile = 1;  ///< how many positions one tile spans
    bool reduced = false;
    /// The domain's axis, if maps or positions refer to it; else -1.
    int pinned = -1;
    /// In bytes, for each input and then each output. 0 where an input is mapped.
    Ints strides;

    int64_t tiles() const { return ceil_div(size, tile); }
  };

  TileSpace(const ir::Tile& tile, Regions inputs, Regions outputs, const FixedColumns* fixed);

  /// The slowest first. There are at least two: the last are a tile's rows and its columns. If any
  /// axes are reduced, exactly one of those two is.
  std::vector<Axis> axes;
  /// How many elements each reduction folds. If that is 0 or 1, no axis is marked as reduced.
  int64_t reduced_count = 1;

  size_t row_axis() const { return axes.size() - 2; }
  size_t column_axis() const { return axes.size() - 1; }
  const Axis& rows() const { return axes[row_axis()]; }
  const Axis& columns() const { return axes.back(); }
  /// The position of a pinned axis of the domain, or -1 if it has size 1 and no map.
  int find(size_t domain_axis) const;
  /// The tiles along the reduced axes, or along the others.
  int64_t tile_count(bool reduced) const;

  /// Makes the tiles of a large space longer, for code that keeps nothing in the cache. False if
  /// that would not help.
  bool lengthen_tiles();

 private:
  void collect_axes(const ir::Tile& tile, Regions inputs, Regions outputs);
  void sort_axes(size_t guide);
  void merge_axes(bool keep_last);
  bool choose_rows(size_t inputs);
  void size_tiles(int64_t elements, bool transposes, bool is_bare);

  bool follows_memory_ = false;
};

/// The input's stride in bytes along an axis of the domain, or 0 where it is broadcast.
int64_t stride_in_domain(const ir::Tile& tile, int input, const Region& region, size_t axis);

}  // namespace plait::cpu

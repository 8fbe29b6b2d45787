// Loading a tile through axis maps: padding and resizing, with no tensor in between.
#pragma once

#include "backend/cpu/axis_table.h"
#include "backend/cpu/tile_space.h"
#include "kernels/blocks.h"

namespace plait::cpu {

class MappedLoad {
 public:
  /// `dtype` is the loaded type, which differs from the source's only if a map interpolates.
  MappedLoad(const ir::Tile& tile, const TileSpace& space, int input, const Region& source,
             DType dtype);

  /// The axes of the space that have a map.
  ir::AxisMask axes() const { return axes_; }
  size_t scratch_bytes() const;

  /// `source` has been advanced along the other axes. `corner` is the tile's position in the space.
  void run(const kernels::Block& result, std::byte* source, const int64_t* corner, int64_t rows,
           int64_t columns, std::byte* scratch) const;

 private:
  struct OuterAxis {
    size_t axis;
    int64_t stride;
    AxisTable table;
  };
  /// Columns up to `end` whose sources are evenly spaced.
  struct Run {
    int64_t end;
    int64_t step;
  };
  static constexpr int64_t shortest_worthwhile_run = 16;
  /// The part of a source row that one tile of columns reads.
  struct Span {
    int64_t first;
    int64_t count;
  };

  void prepare_moved_columns(const AxisTable& table);
  void prepare_sampled_columns(const AxisTable& table);
  /// The source rows that make one row of the result, and their weights.
  struct RowTaps {
    std::byte** rows;
    double* weights;
  };
  void find_taps(RowTaps taps, std::byte* source, const int64_t* corner, int64_t row) const;
  void move_tile(const kernels::Block& result, std::byte* source, const int64_t* corner,
                 int64_t rows, int64_t columns) const;
  void move_rows(kernels::Block result, kernels::Block source, int64_t first, int64_t rows,
                 int64_t columns) const;
  void blend_tile(const kernels::Block& result, std::byte* source, const int64_t* corner,
                  int64_t rows, int64_t columns, std::byte* scratch) const;
  std::byte* converted(std::byte* row, int64_t count, std::byte* result, std::byte* spare) const;
  int64_t line_bytes() const;

  DType source_dtype_;
  DType dtype_;
  ir::AxisMask axes_ = 0;
  size_t row_axis_;
  int64_t row_stride_;
  int64_t column_stride_;
  int64_t tile_columns_;
  bool interpolates_ = false;
  /// A constant pad of an empty axis has nothing to read. It gets zeros, and masks them all.
  bool is_empty_;
  std::vector<OuterAxis> outer_;
  int64_t row_taps_ = 1;
  const kernels::MoveKernels* move_;
  const kernels::ResampleKernels* resample_;
  std::vector<std::pair<kernels::BlockKernel, DType>> casts_;

  // For mapped columns that are only moved: their offsets, and runs if those are long.
  std::vector<int64_t> offsets_;
  std::vector<Run> runs_;
  // For mapped columns that are blended.
  int64_t column_taps_ = 0;
  int64_t column_count_ = 0;
  std::vector<std::int32_t> positions_;
  std::vector<std::byte> weights_;
  std::vector<Span> spans_;
  int64_t longest_span_;
};

}  // namespace plait::cpu

// Running translated tile code.
#pragma once

#include "backend/cpu/row_runs.h"
#include "backend/cpu/tile_code.h"

namespace plait::cpu {

/// A tile program prepared for one set of sizes and strides.
struct TilePlan {
  TilePlan(const ir::Tile& tile, Regions inputs, Regions outputs,
           const FixedColumns* fixed = nullptr);

  /// For a TileInterpreter.
  size_t scratch_bytes() const;

  ir::ProgramRef program;
  size_t operand_count;
  TileSpace space;
  TileCode code;
};

/// One thread's position in a plan. The tiles along the axes that are kept are "blocks", and those
/// along the reduced axes are a block's "chunks".
class TileInterpreter {
 public:
  TileInterpreter(const TilePlan& plan, std::byte* const* operands, std::byte* scratch);

  /// Moves to the block's first chunk.
  void enter_block(int64_t block);
  /// The same for the next block, which is quicker.
  void next_block();
  /// The same two for only the positions `part` along one axis. False after the last block.
  void enter_part(size_t axis, Span part);
  bool next_in_part(size_t axis, Span part);
  void run(const std::vector<TileCode::Step>& steps);
  /// Runs the only pass, and meanwhile fetches the next block.
  void run_block();
  /// Runs a pass over some of the block's chunks, and completes its folds.
  void run_chunks(size_t pass, int64_t first, int64_t last);

  /// For a reduction that several tasks share: each saves the folds of its own chunks, and later
  /// merges everyone's, which lie `stride` bytes apart.
  void save_folds(size_t pass, std::byte* partials);
  void merge_folds(size_t pass, const std::byte* partials, int64_t count, int64_t stride);

  /// For a plan with FixedColumns: runs a rectangle, whose rows count over all but the last axis.
  void run_rectangle(int64_t row, int64_t row_end, int64_t column, int64_t column_end);

 private:
  void set_corner(int64_t index, bool reduced);
  void advance_corner(bool reduced);
  void locate();
  kernels::Block block_at(const TileCode::Place& place) const;
  void run_step(const TileCode::Step& step);
  std::span<const TileCode::Fold> folds_of(size_t pass) const;
  std::byte* level(const TileCode::Fold& fold, int64_t depth) const;
  void merge_levels(const TileCode::Fold& fold, int64_t from, int64_t down_to);
  void carry(const TileCode::Fold& fold, int64_t pushed);

  const TilePlan& plan_;
  std::byte* const* operands_;
  std::byte* scratch_;
  int64_t* corner_;
  std::byte** bases_;
  int64_t row_end_;
  int64_t column_end_;
  int64_t rows_ = 0;
  int64_t columns_ = 0;
  int64_t chunks_done_ = 0;
};

}  // namespace plait::cpu

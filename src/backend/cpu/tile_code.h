// A tile program translated for one set of sizes and strides: a list of calls to block kernels.
#pragma once

#include <array>
#include <vector>

#include "backend/cpu/mapped_load.h"
#include "backend/cpu/tile_space.h"
#include "kernels/blocks.h"

namespace plait::cpu {

struct TileCode {
  /// A block of the current tile. Bases from 0 up are the inputs and then the outputs.
  struct Place {
    static constexpr int scratch = -1;
    static constexpr int constants = -2;

    int base = scratch;
    int64_t offset = 0;
    int64_t row_stride = 0;
    int64_t column_stride = 0;
  };

  struct Step {
    enum class Kind : std::uint8_t { block, fold, gather, mapped };

    Kind kind = Kind::block;
    /// Whether it covers the tile's rows and its columns, or only the first of them. A value that
    /// is the same along one is computed once.
    bool by_rows = false;
    bool by_columns = false;
    /// Whether the rows of every place follow on from each other, in a tile of full width.
    bool flat = false;
    int place_count = 0;
    std::array<Place, 1 + kernels::most_operands> places;  ///< the result first
    kernels::BlockKernel kernel = nullptr;
    int detail = 0;  ///< the index of its Fold, Gather or MappedLoad
  };

  /// A reduction that spans several tiles. Their partial results are merged pairwise on a stack,
  /// whose first level ends up with the result.
  struct Fold {
    kernels::BlockKernel merge;
    int64_t offset;
    int64_t level_bytes;
    int64_t partial_offset;  ///< where a task that shares the reduction leaves its result
    int64_t width;           ///< of an element
    bool is_vector;          ///< false if the whole tile has one result
  };

  struct Gather {
    const kernels::MoveKernels* move;
    int64_t count;
    int64_t stride;
  };

  /// An operand whose next tile directly follows its current one.
  struct Stream {
    int base;
    int64_t tile_bytes;
  };

  /// One trip along the reduced axes. A program has one pass for each stage of its reductions and a
  /// last one for its outputs; but only the last, if one tile spans the reduced axes.
  struct Pass {
    std::vector<Step> once;  ///< values that are the same all along the reduced axes
    std::vector<Step> each_tile;
    size_t folds_end = 0;  ///< the folds up to here are complete after this pass
  };

  /// How many steps go along the rows of each tile.
  int64_t sweeps() const;

  std::vector<Pass> passes;
  /// Stores of reduced outputs, which follow the last pass's `once`.
  std::vector<Step> reduced_stores;
  std::vector<Stream> streams;
  std::vector<Fold> folds;
  std::vector<Gather> gathers;
  std::vector<MappedLoad> mapped_loads;
  std::vector<int64_t> constants;

  // The scratch starts with the tile's position along each axis, as int64.
  int64_t mapped_scratch = 0;  ///< the offset of the MappedLoads' own scratch
  int64_t scratch_bytes = 0;
  int64_t partial_bytes = 0;  ///< for one level of every fold
  /// An estimate for one tile, over all passes.
  double nanoseconds = 0;
};

TileCode translate(const ir::Tile& tile, const TileSpace& space, Regions inputs);

}  // namespace plait::cpu

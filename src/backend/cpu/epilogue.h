// What follows the sums of a product or a convolution. A bias, a residual, a slope and a clamp are
// applied in registers. The rest of the program runs over each finished block while it is in cache.
#pragma once

#include <optional>

#include "backend/cpu/tile_interpreter.h"
#include "kernels/register_tile.h"

namespace plait::cpu {

/// Schedules a MatMul or a Conv without its epilogue, and then the epilogue by itself. This is for
/// the kernels that take none.
void lower_apart(Schedule& schedule, ir::Op op, Regions inputs, const Region& output);

class Epilogue {
 public:
  /// `inputs` are the node's from the bias on. `order` lists the output's axes as the kernel counts
  /// its rows, with the channels last. What the epilogue reads and writes is added to `operands`.
  Epilogue(Schedule& schedule, const ir::Summing& op, Regions inputs, const Region& output,
           Ints order, std::vector<Region>& operands);

  /// Finishes the preparation, for blocks that are usually this wide.
  void prepare(int64_t block_columns);

  /// For the tile whose corner is this many elements into the output, at this channel.
  kernels::TileEnds ends(std::byte* const* operands, int64_t offset, int64_t channel,
                         int64_t row_stride) const {
    const auto place = [&](int operand, int64_t at) {
      return operand < 0 ? nullptr : operands[operand] + at * width_;
    };
    return {.start = {place(bias_, channel), 0},
            .residual = {place(residual_, offset), row_stride},
            .slopes = place(slopes_, channel),
            .clamps = clamps_,
            .low = low_,
            .high = high_,
            .result = place(result_, offset),
            .result_stride = row_stride};
  }

  /// Runs what the registers did not, in place.
  void finish(std::byte* const* operands, std::byte* scratch, int64_t row, int64_t row_end,
              int64_t channel, int64_t channel_end) const {
    if (!rest_) return;
    TileInterpreter(*rest_, operands + rest_operands_, scratch)
        .run_rectangle(row, row_end, channel, channel_end);
  }

  size_t scratch_bytes() const { return rest_ ? rest_->scratch_bytes() : 0; }
  /// A rough cost for each element of the output.
  double nanoseconds() const { return nanoseconds_; }

 private:
  int peel(Schedule& schedule, const ir::Program& program, std::vector<Region>& operands);

  int64_t width_;
  int result_ = -1;
  int bias_ = -1;
  int residual_ = -1;
  int slopes_ = -1;
  bool clamps_ = false;
  float low_ = -std::numeric_limits<float>::infinity();
  float high_ = std::numeric_limits<float>::infinity();
  double nanoseconds_ = 0.05;

  ir::Tile rest_tile_;
  std::vector<Region> rest_inputs_;  ///< the output first
  Ints order_;
  size_t rest_operands_ = 0;
  std::optional<TilePlan> rest_;
};

}  // namespace plait::cpu

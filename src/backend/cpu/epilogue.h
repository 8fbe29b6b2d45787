// What follows the sums of a product or a convolution. A bias, a residual, a slope and a clamp are
// applied in registers. The rest of the program runs over each finished block while it is in cache.
//
// Sums of fewer bits are staged: they wait in scratch, and their result may have another type.
#pragma once

#include <optional>

#include "backend/cpu/requantizer.h"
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

  /// Finishes the preparation, for blocks that are usually this wide. Staged ones are no wider, and
  /// have at most this many rows.
  void prepare(int64_t block_columns, int64_t staged_rows = 0);

  static bool stages(const ir::Summing& op, DType result);
  bool is_staged() const { return requantizer_.has_value(); }
  /// For the staged tile that starts at this row of its block, and at this channel of the output.
  kernels::TileEnds staged_ends(std::byte* const* operands, std::byte* scratch, int64_t row,
                                int64_t channel) const {
    return {.start = {bias_ < 0 ? nullptr : operands[bias_] + channel * staged_width, 0},
            .residual = {},
            .result = scratch + row * staged_columns_ * staged_width,
            .result_stride = staged_columns_};
  }
  /// Writes a staged block, whose corner is this many elements into the output.
  void finish_staged(std::byte* const* operands, std::byte* scratch, Span rows, Span channels,
                     int64_t offset, int64_t row_stride) const;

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

  size_t scratch_bytes() const { return staged_bytes_ + (rest_ ? rest_->scratch_bytes() : 0); }
  /// A rough cost for each element of the output.
  double nanoseconds() const { return nanoseconds_; }

 private:
  static constexpr int64_t staged_width = 4;

  int peel(Schedule& schedule, const ir::Program& program, int value,
           std::vector<Region>& operands);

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

  std::optional<Requantizer> requantizer_;
  kernels::RequantizeKernel requantize_ = nullptr;
  bool has_steps_ = false;
  DType staged_type_ = float32;  ///< as the rest reads it
  int64_t staged_columns_ = 0;
  size_t staged_bytes_ = 0;
};

}  // namespace plait::cpu

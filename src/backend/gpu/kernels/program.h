// A tile program as statements.
#pragma once

#include "backend/gpu/kernels/points.h"

namespace plait::gpu {

/// A program's inputs, as the operands of one kernel.
class ProgramInputs {
 public:
  /// Inputs before `first` are not in memory: an `Evaluation` must be given their values.
  ProgramInputs(Source& source, ir::Tile tile, Regions inputs, size_t first = 0);

  const ir::Tile& tile() const { return tile_; }
  /// The name of the value that a load or a gather gives. `index` is a gather's.
  std::string read(Points& points, const ir::Instruction& instruction, int point,
                   const std::string& index) const;

 private:
  /// The table of an axis that is padded or resized.
  struct MappedAxis {
    size_t axis;
    int64_t taps;
    std::string offsets;
    std::string weights;
  };
  struct Input {
    Access access;
    std::vector<MappedAxis> maps;
    bool is_empty = false;
    // Of the axis that a gather indexes.
    int64_t gathered_size = 0;
    int64_t gathered_stride = 0;
  };

  void add_maps(Source& source, int index, DType dtype, Input& input) const;

  ir::Tile tile_;
  std::vector<Input> inputs_;
};

/// Computes each instruction when it is first asked for.
class Evaluation {
 public:
  Evaluation(Points& points, const ProgramInputs& inputs);

  /// Names an instruction's value at every point, as is needed for each reduction.
  void give(int id, const std::string& value);
  /// Names the values of input 0, one for each point.
  void give_first_input(std::span<const std::string> values);

  const std::string& value(int id, int point);
  std::vector<std::string> values(int id);

 private:
  std::string compute(const ir::Instruction& instruction, int point);

  Points& points_;
  const ProgramInputs& inputs_;
  const std::vector<ir::Instruction>& code_;
  std::vector<std::array<std::string, quad>> values_;
};

/// What follows the sums of a product or a window: the bias and the epilogue, as one program whose
/// input 0 is the sum.
struct Ending {
  /// `rest` are the op's inputs from the bias on. The bias runs along `channel_axis`.
  Ending(const ir::Summing& op, DType dtype, Regions rest, const Region& output,
         size_t channel_axis);

  ir::ProgramRef program;
  std::vector<Region> inputs;  ///< of the output's shape; the first is a stand-in
  Region output;
};

}  // namespace plait::gpu

// The part of an epilogue that the requantising kernel can do.
#pragma once

#include "backend/cpu/lower.h"
#include "kernels/requantize.h"

namespace plait::cpu {

struct Requantizer {
  /// Follows the program from the instruction `sums`, and adds what the steps read to `operands`.
  /// `inputs` are the program's, but with the output in place of the sums. `order` is the
  /// Epilogue's.
  Requantizer(const ir::Program& program, int sums, Regions inputs, const Ints& order,
              std::vector<Region>& operands);

  /// The last instruction that it covers.
  int done;
  std::vector<kernels::RequantizeStep> steps;
  /// With what is the same for every block.
  kernels::Requantization job;
};

}  // namespace plait::cpu

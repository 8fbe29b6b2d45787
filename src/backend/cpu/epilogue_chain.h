// Following the sums through an epilogue's program, to find what registers can do.
#pragma once

#include "backend/cpu/lower.h"

namespace plait::cpu {

/// The one instruction that reads `value`, provided that it reads it once; else -1.
int only_reader(const ir::Program& program, int value);

/// Whether `input`, broadcast over `output`, has these strides wherever they matter.
bool has_strides(const Region& input, const Region& output, const Ints& strides);

inline int add_operand(std::vector<Region>& operands, const Region& region) {
  operands.push_back(region);
  return static_cast<int>(operands.size()) - 1;
}

}  // namespace plait::cpu

// Running one node now.
#pragma once

#include <span>

#include "ir/op.h"

namespace plait::cpu {

/// An output may be the very same elements as an input of a Tile with no reduction, gather or map.
/// Otherwise they must not overlap, but for a Scatter in place.
void run_now(const ir::Op& op, std::span<const Array* const> inputs,
             std::span<const Array* const> outputs);

/// Small work that is one kernel call over contiguous memory needs no node. False if it is not
/// such. The output is contiguous, and the program has no reduction.
bool run_as_one_call(const ir::Program& program, std::span<const Array* const> inputs,
                     const Array& output);

/// How many of a contiguous mask's elements are true.
int64_t count_true(const Array& mask);

}  // namespace plait::cpu

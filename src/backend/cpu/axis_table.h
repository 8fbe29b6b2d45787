// An axis map worked out for every position.
#pragma once

#include <vector>

#include "ir/op.h"

namespace plait::cpu {

/// Result position i is the sum over taps t of weights[j] * input[positions[j]], with j = t * size
/// + i.
struct AxisTable {
  int64_t size = 0;
  int64_t taps = 1;
  std::vector<int64_t> positions;
  std::vector<double> weights;  ///< empty with one tap
};

AxisTable tabulate(const ir::AxisMap& map);

/// The table of `first` followed by `second`. At most one of them has several taps.
AxisTable compose(const AxisTable& first, const AxisTable& second);

}  // namespace plait::cpu

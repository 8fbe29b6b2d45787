// The one kernel for matrix products and convolutions.
#pragma once

#include "backend/gpu/kernels/program.h"

namespace plait::gpu {

/// A sum over some axes of a domain, of the product of two operands.
struct Product {
  struct Factor {
    Region region;  ///< on the device
    Ints strides;   ///< along the domain's axes
    bool is_weight = false;
    int64_t shift = 0;
    std::vector<Reach> reaches = {};

    Access access(Source& source) const;
  };

  /// The output's axes, and then those of the depth.
  Shape domain;
  Ints batch_axes;
  Ints row_axes;     ///< along which only `a` moves
  Ints column_axes;  ///< along which only `b` moves
  Ints depth_axes;
  Factor a;
  Factor b;
};

void lower_product(Lowering& lowering, const Product& product, const Ending& ending);
/// A kernel that adds these parts of each sum, in order, and ends it.
void lower_ending(Lowering& lowering, Regions parts, const Ending& ending);

/// False, with nothing scheduled, unless the device's vendor has a library that suits the work.
bool lower_by_library(Lowering& lowering, const Product& product, const Ending& ending);
bool lower_by_library(Lowering& lowering, const ir::Conv& op, Regions inputs, const Region& output);

/// The kernel's body, and the definitions that come before its functions.
extern const char* const product_body;
extern const char* const product_definitions;

}  // namespace plait::gpu

// What the ops that sum products share.
#pragma once

#include "ops/compose.h"

namespace plait {

/// The type of a sum of products of these.
DType product_type(const char* op, const Tensor& x1, const Tensor& x2);

/// For a MatMul or a Conv on these. A recorded float64 one gets an epilogue that only copies, so
/// that no chain which ends in float32 is fused into it.
inline ir::Summing summing_for(const Tensor& a, const Tensor& b, const Tensor& bias) {
  const bool is_closed =
      a.dtype() == float64 && (a.is_recorded() || b.is_recorded() || bias.is_recorded());
  return {bias.defined(), is_closed ? ir::copy_program(float64) : nullptr};
}

/// As `apply`, for a MatMul or a Conv. It reads the codes of quantised operands.
Tensor apply_product(const ir::Op& op, Inputs inputs);

/// An error unless the window suits both.
void require_conv(const Tensor& input, const Tensor& weight, const Window& window);

/// The sum of `a * b` over these axes, which keep a size of 1. The two have one type, and
/// broadcast.
Tensor sum_of_products(const char* op, const Tensor& a, const Tensor& b, ir::AxisMask axes);

}  // namespace plait

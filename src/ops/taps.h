// Weighted sums of a few elements each, of which the ops that sample an image are made.
#pragma once

#include "ops/compose.h"

namespace plait {

/// Where each result reads and how much that counts. The two have one shape, whose first axis runs
/// over the taps. Every position is in range; a tap of weight 0 adds nothing, not even a NaN.
struct Taps {
  Tensor positions;
  Tensor weights;

  /// Those that a program gives, as int64 positions and weights, over its inputs' shape.
  static Taps from(const ir::ProgramRef& program, std::initializer_list<const Tensor*> inputs);

  /// With axes of size 1 added here.
  Taps expanded(const Axes& axes) const;
  /// Each of these with each of `next`, which are along a faster axis of `size` elements.
  Taps crossed(const Taps& next, Size size) const;
};

/// The weight of a tap at this distance.
ir::Expr linear_weight(ir::Expr distance);
/// Keys' cubic convolution kernel.
ir::Expr cubic_weight(ir::Expr distance, double a);

/// The sums over taps along the last axis of `source`, which has the weights' type. Its other axes
/// broadcast with those of a tap.
Tensor blend(const Tensor& source, const Taps& taps);

/// `x` with one axis replaced by the sums over taps of [taps, size].
Tensor blend_along(const Tensor& x, size_t axis, const Taps& taps);

}  // namespace plait

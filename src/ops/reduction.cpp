#include <plait/elementwise.h>
#include <plait/reduction.h>

#include <cmath>

#include "ops/compose.h"

namespace plait {
namespace {

using ir::AxisMask;
using ir::Expr;

/// `body` takes the elements as they are stored, and must capture nothing.
template <class Body>
Tensor reduce_by(const char* op, Kinds accepts, const Tensor& x, AxisMask axes, bool keepdims,
                 Body body) {
  require_kind(op, x.dtype(), accepts);
  const ir::ProgramRef& program = cached_program(x.dtype(), [&](ir::Builder& builder) {
    return builder.finish(op, {{body(builder.load(0, x.dtype())), true}});
  });
  return shrunk(apply_program(op, program, {&x}, axes), axes, keepdims);
}

/// For the reductions that have no value to give where there is nothing to reduce.
AxisMask filled_axes(const char* op, const Tensor& x, const Axes& axis) {
  const AxisMask axes = axis.mask(op, x.ndim());
  for (size_t i = 0; i < x.ndim(); ++i) {
    if (!detail::has_axis(axes, i) || (i == 1 && x.layout() == LayoutKind::ragged)) continue;
    detail::require_at_least(x.shape()[i], 1,
                             {op, "no empty axis among those that it reduces", &x.shape()});
  }
  return axes;
}

Expr widened(Expr x) { return cast(x, total_type(x.dtype())); }

Expr variance(Expr x, Expr correction) {
  const Expr centred = x - mean(x);
  const bool has_parts = is_complex(x.dtype());
  const Expr square =
      has_parts ? real(centred) * real(centred) + imag(centred) * imag(centred) : centred * centred;
  const Expr freedom =
      x.builder->count(square.dtype()) - (has_parts ? real(correction) : correction);
  return sum(square) / where(0 < freedom, freedom, freedom.like(NAN));
}

/// The first position that holds the extreme value. If there is a NaN, the extreme is one.
template <Opcode extreme>
Tensor position_of(const char* op, const Tensor& x, std::optional<int64_t> axis, bool keepdims) {
  require_kind(op, x.dtype(), truths_and_reals);
  if (!axis) {
    return reshape(position_of<extreme>(op, flatten(x), 0, false),
                   Shape(keepdims ? x.ndim() : 0, 1));
  }
  const size_t own = detail::normalize_axis(op, *axis, x.ndim());
  const AxisMask axes = filled_axes(op, x, own);
  if (own + 1 == x.ndim()) {
    const Tensor numbers = x.dtype() == uint8 ? x : astype(x, kernels::register_type(x.dtype()));
    return shrunk(apply(ir::Extreme{extreme == Opcode::maximum}, {&numbers}), axes, keepdims);
  }
  const size_t key = static_cast<size_t>(x.dtype()) * max_rank + own;
  const auto& program = cached_program<dtype_count * max_rank>(key, [&](ir::Builder& builder) {
    const Expr value = builder.load(0, x.dtype());
    Expr found = equal(value, reduce(extreme, value));
    if (is_floating(x.dtype())) found = compute(Opcode::bitwise_or, found, is_nan(value));
    const Expr positions = where(found, builder.position(own), builder.constant(int64, INT64_MAX));
    return builder.finish(op, {{reduce(Opcode::minimum, positions), true}});
  });
  return shrunk(apply_program(op, program, {&x}, axes), axes, keepdims);
}

}  // namespace

Tensor sum(const Tensor& x, const Axes& axis, bool keepdims, std::optional<DType> dtype) {
  if (dtype) return astype(sum(astype(x, *dtype), axis, keepdims), *dtype);
  return reduce_by("sum", arithmetic, x, axis.mask("sum", x.ndim()), keepdims,
                   [](Expr value) { return sum(widened(value)); });
}

Tensor prod(const Tensor& x, const Axes& axis, bool keepdims, std::optional<DType> dtype) {
  if (dtype) return astype(prod(astype(x, *dtype), axis, keepdims), *dtype);
  return reduce_by("prod", arithmetic, x, axis.mask("prod", x.ndim()), keepdims,
                   [](Expr value) { return reduce(Opcode::multiply, widened(value)); });
}

Tensor min(const Tensor& x, const Axes& axis, bool keepdims) {
  return reduce_by("min", truths_and_reals, x, filled_axes("min", x, axis), keepdims,
                   [](Expr value) { return reduce(Opcode::minimum, value); });
}

Tensor max(const Tensor& x, const Axes& axis, bool keepdims) {
  return reduce_by("max", truths_and_reals, x, filled_axes("max", x, axis), keepdims,
                   [](Expr value) { return reduce(Opcode::maximum, value); });
}

Tensor all(const Tensor& x, const Axes& axis, bool keepdims) {
  return reduce_by("all", arithmetic, x, axis.mask("all", x.ndim()), keepdims,
                   [](Expr value) { return reduce(Opcode::minimum, cast(value, bool_)); });
}

Tensor any(const Tensor& x, const Axes& axis, bool keepdims) {
  return reduce_by("any", arithmetic, x, axis.mask("any", x.ndim()), keepdims,
                   [](Expr value) { return reduce(Opcode::maximum, cast(value, bool_)); });
}

Tensor count_nonzero(const Tensor& x, const Axes& axis, bool keepdims) {
  return reduce_by("count_nonzero", anything, x, axis.mask("count_nonzero", x.ndim()), keepdims,
                   [](Expr value) { return sum(cast(not_equal(value, 0), int64)); });
}

Tensor mean(const Tensor& x, const Axes& axis, bool keepdims) {
  const AxisMask axes = axis.mask("mean", x.ndim());
  return shrunk(compose(
                    {"mean", axes, true, arithmetic}, [](Expr value) { return mean(value); }, x),
                axes, keepdims);
}

Tensor var(const Tensor& x, const Axes& axis, const VarianceOptions& options) {
  const AxisMask axes = axis.mask("var", x.ndim());
  const auto body = [](Expr value, Expr correction) { return variance(value, correction); };
  return shrunk(compose({"var", axes, true, arithmetic}, body, x, options.correction), axes,
                options.keepdims);
}

Tensor std(const Tensor& x, const Axes& axis, const VarianceOptions& options) {
  const AxisMask axes = axis.mask("std", x.ndim());
  const auto body = [](Expr value, Expr correction) { return sqrt(variance(value, correction)); };
  return shrunk(compose({"std", axes, true, arithmetic}, body, x, options.correction), axes,
                options.keepdims);
}

Tensor allclose(const Operand& a, const Operand& b, double rtol, double atol, bool equal_nan) {
  return all(isclose(a, b, rtol, atol, equal_nan));
}

Tensor logsumexp(const Tensor& x, const Axes& axis, bool keepdims) {
  const AxisMask axes = axis.mask("logsumexp", x.ndim());
  const auto body = [](Expr value) {
    const Expr largest = reduce(Opcode::maximum, value);
    const Expr shift = where(abs(largest) < HUGE_VAL, largest, value.like(0));
    return log(sum(exp(value - shift))) + shift;
  };
  return shrunk(compose({"logsumexp", axes, true}, body, x), axes, keepdims);
}

Tensor argmax(const Tensor& x, std::optional<int64_t> axis, bool keepdims) {
  return position_of<Opcode::maximum>("argmax", x, axis, keepdims);
}

Tensor argmin(const Tensor& x, std::optional<int64_t> axis, bool keepdims) {
  return position_of<Opcode::minimum>("argmin", x, axis, keepdims);
}

}  // namespace plait

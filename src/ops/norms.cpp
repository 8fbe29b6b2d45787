#include <plait/elementwise.h>
#include <plait/linalg.h>

#include <cmath>

#include "base/fail.h"
#include "ops/operands.h"

namespace plait::linalg {
namespace {

using ir::Expr;

Expr greatest(Expr sizes) { return maximum(reduce(Opcode::maximum, sizes), 0); }

Expr euclidean(Expr x) {
  const bool has_parts = is_complex(x.dtype());
  const DType own = real_type(x.dtype());
  const Expr a = cast(has_parts ? real(x) : x, float64);
  const Expr b = has_parts ? cast(imag(x), float64) : a;
  const auto root = [&](Expr p, Expr q) { return sqrt(sum(has_parts ? p * p + q * q : p * p)); };
  // No square of a float32 is out of range, and scaling by a power of two is exact.
  if (own == float32) return cast(root(a, b), own);
  const Expr largest = reduce(Opcode::maximum, has_parts ? maximum(abs(a), abs(b)) : abs(a));
  const Expr scale = where(0x1p450 < largest, a.like(0x1p-600),
                           where(largest < 0x1p-450, a.like(0x1p600), a.like(1)));
  return root(a * scale, b * scale) / scale;
}

/// Sizes are taken relative to the `extreme` one, whose power is the largest.
template <Opcode extreme>
Expr power_norm(Expr x, Expr order) {
  const Expr sizes = magnitude(x);
  const Expr power = is_complex(order.dtype()) ? real(order) : order;
  const Expr found = reduce(extreme, sizes);
  const Expr unit = where((0 < found) & (found < HUGE_VAL), found, found.like(1));
  return pow(sum(pow(sizes / unit, power)), 1 / power) * unit;
}

Tensor kept_norm(const char* op, const Tensor& x, ir::AxisMask axes, double ord) {
  const Composition norm{op, axes, true, arithmetic};
  if (ord == 2) return compose(norm, [](Expr value) { return euclidean(value); }, x);
  if (ord == 1) return compose(norm, [](Expr value) { return sum(magnitude(value)); }, x);
  if (ord == HUGE_VAL)
    return compose(norm, [](Expr value) { return greatest(magnitude(value)); }, x);
  if (ord == -HUGE_VAL)
    return compose(norm, [](Expr value) { return reduce(Opcode::minimum, magnitude(value)); }, x);
  if (ord == 0) {
    return compose(
        norm,
        [](Expr value) {
          return cast(sum(cast(not_equal(value, 0), int64)), real_type(value.dtype()));
        },
        x);
  }
  if (ord > 0)
    return compose(
        norm, [](Expr value, Expr p) { return power_norm<Opcode::maximum>(value, p); }, x, ord);
  return compose(
      norm, [](Expr value, Expr p) { return power_norm<Opcode::minimum>(value, p); }, x, ord);
}

Tensor norm_of(const char* op, const Tensor& x, const Axes& axis, bool keepdims, double ord) {
  require_defined(op, x);
  const ir::AxisMask axes = axis.mask(op, x.ndim());
  for (size_t i = 0; i < x.ndim() && ord == -HUGE_VAL; ++i) {
    if (detail::has_axis(axes, i))
      detail::require_at_least(x.shape()[i], 1, {op, "something to take the least of", &x.shape()});
  }
  return shrunk(kept_norm(op, x, axes, ord), axes, keepdims);
}

}  // namespace

Tensor vector_norm(const Tensor& x, const Axes& axis, bool keepdims, double ord) {
  return norm_of("vector_norm", x, axis, keepdims, ord);
}

Tensor matrix_norm(const Tensor& x, bool keepdims, const NormOrder& ord) {
  const char* op = "matrix_norm";
  require_rank(op, "x", x, 2);
  require_kind(op, x.dtype(), arithmetic);
  if (ord.name == "fro") return norm_of(op, x, {-2, -1}, keepdims, 2);
  const double size = std::abs(ord.number);
  const bool is_nuclear = ord.name == "nuc";
  if (!is_nuclear && size != 1 && size != 2 && size != HUGE_VAL) {
    fail(ErrorKind::value,
         "{}: expected an ord of 'fro', 'nuc', 1, 2, inf or a negative of those, but got {}", op,
         ord.name.empty() ? fmt::format("{}", ord.number) : quote(ord.name));
  }
  const Tensor sizes =
      is_nuclear || size == 2 ? svdvals(x) : norm_of(op, x, size == 1 ? -2 : -1, false, 1);
  const Tensor norms = norm_of(op, sizes, -1, false, is_nuclear ? 1 : ord.number * HUGE_VAL);
  return keepdims ? expand_dims(norms, {-2, -1}) : norms;
}

}  // namespace plait::linalg

namespace plait {

Tensor dist(const Operand& input, const Operand& other, double p) {
  // Integers would wrap around.
  const DType common = common_type(std::array{input, other});
  require_kind("dist", common, arithmetic);
  const DType dtype = floating(common);
  const Tensor gaps =
      subtract(*CastOperand("dist", input, dtype), *CastOperand("dist", other, dtype));
  return linalg::norm_of("dist", gaps, {}, false, p);
}

}  // namespace plait

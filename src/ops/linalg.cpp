// Factorisations, and what is composed from them.
#include <plait/creation.h>
#include <plait/linalg.h>
#include <plait/operators.h>

#include "ir/decompositions.h"
#include "ops/formula.h"

namespace plait::linalg {
namespace {

using ir::Expr;
using Factorisation = ir::Decompose::Kind;

Tensor matrices(const char* op, const Tensor& x) {
  require_rank(op, "its input", x, 2);
  require_kind(op, x.dtype(), arithmetic);
  return x;
}

Tensor squares(const char* op, const Tensor& x) {
  matrices(op, x);
  detail::require_equal(x.shape(-2), x.shape(-1), {op, "square matrices", &x.shape()});
  return x;
}

DType widest(DType dtype) { return is_complex(dtype) ? complex128 : float64; }

/// With the precision of `dtype`.
Tensor rounded(const Tensor& x, DType dtype) {
  return astype(x, is_complex(x.dtype()) ? complex_type(dtype) : real_type(floating(dtype)));
}

std::vector<Tensor> decompose(Factorisation kind, const Tensor& x) {
  const Tensor wide = astype(x, widest(x.dtype()));
  std::vector<Tensor> results = apply_all(ir::Decompose{kind}, std::array{&wide});
  for (Tensor& result : results) result = rounded(result, x.dtype());
  return results;
}

/// The reciprocals of the singular values of `x`, with zero for those that count as zero.
Tensor kept_reciprocals(const char* op, const Tensor& x, const Tensor& values,
                        const std::optional<Operand>& rtol) {
  const Tensor tolerance =
      rtol ? expand_dims(as_tensor(op, *rtol, float64), -1)
           : asarray(larger(x.shape(-2), x.shape(-1)), float64) * finfo(floating(x.dtype())).eps;
  const auto body = [](Expr value, Expr share) {
    return where(share * reduce(Opcode::maximum, value) < value, 1 / value, value.like(0));
  };
  return compose({op, detail::axis_bit(std::max(values.ndim(), tolerance.ndim()) - 1)}, body,
                 values, tolerance);
}

}  // namespace

Tensor cross(const Tensor& x1, const Tensor& x2, int64_t axis) {
  static constinit Formula minor{"cross", numbers,
                                 [](Terms x) { return x[0] * x[1] - x[2] * x[3]; }};
  const auto components = [&](const Tensor& x) {
    require_defined("cross", x);
    detail::require_equal(x.shape()[detail::normalize_axis("cross", axis, x.ndim())], 3,
                          {"cross", "vectors of 3 elements", &x1.shape(), &x2.shape()});
    const Tensor promoted = astype(x, result_type(x1.dtype(), x2.dtype()));
    return std::array{select(promoted, axis, 0), select(promoted, axis, 1),
                      select(promoted, axis, 2)};
  };
  const auto a = components(x1);
  const auto b = components(x2);
  return stack({minor({a[1], b[2], a[2], b[1]}), minor({a[2], b[0], a[0], b[2]}),
                minor({a[0], b[1], a[1], b[0]})},
               axis);
}

Tensor matrix_power(const Tensor& x, int64_t n) {
  squares("matrix_power", x);
  if (n == 0) return copy(broadcast_to(beside(x, eye(x.shape(-1), {}, 0, x.dtype())), x.shape()));
  if (n == 1) return copy(x);
  Tensor power = n < 0 ? inv(x) : x;
  Tensor result;
  const auto bits = static_cast<std::uint64_t>(n);
  for (std::uint64_t rest = n < 0 ? -bits : bits; rest > 0; rest /= 2) {
    if (rest % 2 == 1) result = result.defined() ? matmul(result, power) : power;
    if (rest > 1) power = matmul(power, power);
  }
  return result;
}

Tensor trace(const Tensor& x, int64_t offset, std::optional<DType> dtype) {
  return sum(diagonal(matrices("trace", x), offset), -1, false, dtype);
}

Tensor solve(const Tensor& x1, const Tensor& x2) {
  const char* op = "solve";
  squares(op, x1);
  require_rank(op, "x2", x2, 1);
  require_kind(op, x2.dtype(), arithmetic);
  if (x2.ndim() == 1) return squeeze(solve(x1, expand_dims(x2, 1)), -1);
  detail::require_equal(x1.shape(-1), x2.shape(-2),
                        {op, "as many rows on both sides", &x1.shape(), &x2.shape()});
  const Shape batch = detail::broadcast_shape(
      x1.shape().part(0, x1.ndim() - 2), x2.shape().part(0, x2.ndim() - 2),
      {op, "leading axes that broadcast together", &x1.shape(), &x2.shape()});
  const DType dtype = result_type(x1.dtype(), x2.dtype());
  const auto spread = [&](const Tensor& x) {
    Shape shape = batch;
    shape.append(Shape{x.shape(-2), x.shape(-1)});
    return broadcast_to(astype(x, widest(dtype)), shape);
  };
  const Tensor a = spread(x1);
  const Tensor b = spread(x2);
  return rounded(apply(ir::Decompose{Factorisation::solve}, {&a, &b}), dtype);
}

Tensor inv(const Tensor& x) { return decompose(Factorisation::inv, squares("inv", x))[0]; }

Tensor pinv(const Tensor& x, const std::optional<Operand>& rtol) {
  const auto [u, s, vh] = svd(astype(matrices("pinv", x), widest(x.dtype())), false);
  const Tensor adjoint = matmul(u * expand_dims(kept_reciprocals("pinv", x, s, rtol), -2), vh);
  return rounded(matrix_transpose(is_complex(x.dtype()) ? conj(adjoint) : adjoint), x.dtype());
}

Tensor matrix_rank(const Tensor& x, const std::optional<Operand>& rtol) {
  const Tensor values = svdvals(astype(matrices("matrix_rank", x), widest(x.dtype())));
  return count_nonzero(kept_reciprocals("matrix_rank", x, values, rtol), -1);
}

Tensor det(const Tensor& x) { return decompose(Factorisation::det, squares("det", x))[0]; }

Slogdet slogdet(const Tensor& x) {
  const auto parts = decompose(Factorisation::slogdet, squares("slogdet", x));
  return {parts[0], parts[1]};
}

Tensor cholesky(const Tensor& x, bool upper) {
  squares("cholesky", x);
  return upper ? matrix_transpose(cholesky(matrix_transpose(x)))
               : decompose(Factorisation::cholesky, x)[0];
}

Qr qr(const Tensor& x, QrMode mode) {
  const auto parts = decompose(
      mode == QrMode::complete ? Factorisation::complete_qr : Factorisation::qr, matrices("qr", x));
  return {parts[0], parts[1]};
}

Svd svd(const Tensor& x, bool full_matrices) {
  const auto parts =
      decompose(full_matrices ? Factorisation::full_svd : Factorisation::svd, matrices("svd", x));
  return {parts[0], parts[1], parts[2]};
}

Tensor svdvals(const Tensor& x) {
  return decompose(Factorisation::svdvals, matrices("svdvals", x))[0];
}

Eig eig(const Tensor& x) {
  const auto parts = decompose(Factorisation::eig, squares("eig", x));
  return {parts[0], parts[1]};
}

Tensor eigvals(const Tensor& x) {
  return decompose(Factorisation::eigvals, squares("eigvals", x))[0];
}

Eig eigh(const Tensor& x) {
  const auto parts = decompose(Factorisation::eigh, squares("eigh", x));
  return {parts[0], parts[1]};
}

Tensor eigvalsh(const Tensor& x) {
  return decompose(Factorisation::eigvalsh, squares("eigvalsh", x))[0];
}

}  // namespace plait::linalg

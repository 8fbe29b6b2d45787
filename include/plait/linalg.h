// Linear algebra on the last two axes; the others are a batch. Factorisations are worked out in 64
// bits and rounded to the input's type, or to float32 for integers.
#pragma once

#include <plait/products.h>
#include <plait/tensor.h>

namespace plait::linalg {

using plait::diagonal;
using plait::matmul;
using plait::matrix_transpose;
using plait::outer;
using plait::tensordot;
using plait::vecdot;

// Products

/// The cross product of vectors of three elements along an axis. The other axes broadcast.
Tensor cross(const Tensor& x1, const Tensor& x2, std::int64_t axis = -1);
/// A square matrix multiplied by itself `n` times; for a negative `n`, its inverse is.
Tensor matrix_power(const Tensor& x, std::int64_t n);
/// The sum of the `offset`-th diagonal, in the type that `sum` would give.
Tensor trace(const Tensor& x, std::int64_t offset = 0, std::optional<DType> dtype = {});

// Equations and determinants

/// The solution of `x1 @ result == x2`, where `x2` is one vector or has matrices. A singular `x1`
/// is an error.
Tensor solve(const Tensor& x1, const Tensor& x2);
/// The inverse. A singular matrix is an error.
Tensor inv(const Tensor& x);
/// The pseudo-inverse. Singular values up to `rtol` times the largest count as zero; the default is
/// the type's epsilon times the longer side.
Tensor pinv(const Tensor& x, const std::optional<Operand>& rtol = {});
/// How many singular values do not count as zero, with `rtol` as for `pinv`.
Tensor matrix_rank(const Tensor& x, const std::optional<Operand>& rtol = {});
/// The determinant.
Tensor det(const Tensor& x);

struct Slogdet {
  Tensor sign;
  Tensor logabsdet;
};
/// The determinant's sign and the logarithm of its size, which does not overflow.
Slogdet slogdet(const Tensor& x);

// Factorisations

/// The lower triangular `L` whose product with its adjoint is `x`, or with `upper` that adjoint.
/// Only that triangle of `x` is read. A matrix that is not positive definite is an error.
Tensor cholesky(const Tensor& x, bool upper = false);

enum class QrMode : std::uint8_t { reduced, complete };
struct Qr {
  Tensor Q;
  Tensor R;
};
/// Orthonormal columns `Q` and an upper triangular `R` whose product is `x`. "complete" makes `Q`
/// square.
Qr qr(const Tensor& x, QrMode mode = QrMode::reduced);

struct Svd {
  Tensor U;
  Tensor S;
  Tensor Vh;
};
/// The singular values `S`, from the largest down, and their vectors: the columns of `U` and the
/// rows of `Vh`, which are square with `full_matrices`. NaN or an infinity is an error.
Svd svd(const Tensor& x, bool full_matrices = true);
/// The singular values, from the largest down.
Tensor svdvals(const Tensor& x);

// Eigenvalues

struct Eig {
  Tensor eigenvalues;
  Tensor eigenvectors;
};
/// The complex eigenvalues, in no set order, and a column of length 1 for each. NaN or an infinity
/// is an error.
Eig eig(const Tensor& x);
/// The complex eigenvalues, in no set order.
Tensor eigvals(const Tensor& x);
/// For a symmetric or Hermitian matrix, of which the lower triangle is read: the real eigenvalues
/// from the least up, and orthonormal columns. NaN or an infinity is an error.
Eig eigh(const Tensor& x);
/// The eigenvalues that `eigh` gives.
Tensor eigvalsh(const Tensor& x);

// Norms

/// `sum(abs(x) ** ord) ** (1 / ord)`, with no overflow on the way. An `ord` of 0 counts the
/// elements that are not zero, and the infinities give the greatest and least sizes.
Tensor vector_norm(const Tensor& x, const Axes& axis = {}, bool keepdims = false, double ord = 2);

/// A number, "fro" or "nuc".
struct NormOrder {
  template <Arithmetic T>
  NormOrder(T number) : number(static_cast<double>(number)) {}
  NormOrder(const char* name) : name(name) {}

  double number = 0;
  std::string name;  ///< empty for a number
};
/// "fro" is the norm of the elements, and "nuc" the sum of the singular values. An `ord` of 1, 2 or
/// infinity gives the greatest column sum, singular value or row sum, and its negative the least.
Tensor matrix_norm(const Tensor& x, bool keepdims = false, const NormOrder& ord = "fro");

}  // namespace plait::linalg

namespace plait {

// Distance

/// The `p`-norm of `input - other`, over all elements.
Tensor dist(const Operand& input, const Operand& other, double p = 2);

}  // namespace plait

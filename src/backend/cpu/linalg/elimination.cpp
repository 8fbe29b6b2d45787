// LU and Cholesky factorisations.
#include "backend/cpu/linalg/eigen.h"
// The settings come first.
#include <Eigen/Cholesky>
#include <Eigen/LU>
#include <numbers>

namespace plait::cpu {
namespace {

/// A product as `fraction * 2 ** exponent`, so that nothing overflows on the way.
template <class T>
struct Product {
  void multiply(T factor) { fraction = moderate(fraction * moderate(factor)); }

  T moderate(T x) {
    const double size = std::max(std::abs(std::real(x)), std::abs(std::imag(x)));
    if ((size > 0x1p-400 && size < 0x1p400) || size == 0 || !std::isfinite(size)) return x;
    const int own = std::ilogb(size);
    exponent += own;
    return times_power(x, -own);
  }
  static double times_power(double x, long power) { return std::scalbln(x, power); }
  static ComplexDouble times_power(ComplexDouble x, long power) {
    return {times_power(x.real(), power), times_power(x.imag(), power)};
  }

  T fraction;
  long exponent = 0;
};

template <class T>
void write_determinant(const MatrixBatch& batch, int64_t index, const Matrix<T>& factors,
                       const int* pivots) {
  Product<T> product{1};
  for (int64_t i = 0; i < batch.rows; ++i)
    product.multiply(pivots[i] == i ? factors(i, i) : -factors(i, i));
  const T fraction = product.fraction == T(0) ? T(0) : product.fraction;
  if (batch.kind == Kind::det) {
    *batch.at<T>(1, index) =
        product.exponent == 0 ? fraction : product.times_power(fraction, product.exponent);
    return;
  }
  const double size = std::abs(fraction);
  const bool is_real_infinity = std::is_same_v<T, double> && std::isinf(size);
  *batch.at<T>(1, index) = size == 0          ? T(0)
                           : is_real_infinity ? T(std::copysign(1, std::real(fraction)))
                                              : fraction / size;
  *batch.at<double>(2, index) =
      std::log(size) + static_cast<double>(product.exponent) * std::numbers::ln2;
}

template <class T>
void lu(const MatrixBatch& batch) {
  const int64_t n = batch.rows;
  const bool solves = batch.kind == Kind::solve;
  Matrix<T> a(n, n);
  Matrix<T> b(n, solves ? batch.right_sides : batch.kind == Kind::inv ? n : 0);
  Eigen::Transpositions<Eigen::Dynamic> swaps(n);
  const int* const pivots = swaps.indices().data();
  for (int64_t index = batch.first; index < batch.end; ++index) {
    read(batch.at<T>(0, index), a);
    int swap_count = 0;
    // What PartialPivLU calls, without the norm and the permutation that it also works out.
    Eigen::internal::partial_lu_inplace(a, swaps, swap_count);
    if (b.cols() == 0) {
      write_determinant(batch, index, a, pivots);
      continue;
    }
    for (int64_t i = 0; i < n; ++i) {
      if (a(i, i) == T(0)) fail_matrix(batch, "is singular");
    }
    if (solves) {
      read(batch.at<T>(1, index), b);
    } else {
      b.setIdentity();
    }
    for (int64_t j = 0; j < b.cols(); ++j) {
      for (int64_t i = 0; i < n; ++i) std::swap(b(i, j), b(pivots[i], j));
    }
    a.template triangularView<Eigen::UnitLower>().solveInPlace(b);
    a.template triangularView<Eigen::Upper>().solveInPlace(b);
    write(b, batch.at<T>(solves ? 2 : 1, index));
  }
}

template <class T>
void cholesky(const MatrixBatch& batch) {
  const int64_t n = batch.rows;
  Matrix<T> a(n, n);
  for (int64_t index = batch.first; index < batch.end; ++index) {
    read(batch.at<T>(0, index), a);
    if (Eigen::internal::llt_inplace<T, Eigen::Lower>::blocked(a) >= 0)
      fail_matrix(batch, "is not positive definite");
    for (int64_t j = 1; j < n; ++j) std::fill_n(&a(0, j), j, T(0));
    write(a, batch.at<T>(1, index));
  }
}

}  // namespace

void by_lu(const MatrixBatch& batch) { (batch.is_complex ? lu<ComplexDouble> : lu<double>)(batch); }

void by_cholesky(const MatrixBatch& batch) {
  (batch.is_complex ? cholesky<ComplexDouble> : cholesky<double>)(batch);
}

}  // namespace plait::cpu

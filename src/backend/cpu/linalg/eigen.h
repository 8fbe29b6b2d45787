// Eigen as Plait's solvers use it. Include this before any of its headers.
#pragma once

#define EIGEN_NO_DEBUG
#define EIGEN_NO_IO
#define EIGEN_DONT_PARALLELIZE
#define EIGEN_MPL2_ONLY
#define EIGEN_STACK_ALLOCATION_LIMIT 16384  // callers' threads may have small stacks
#define EIGEN_USE_BLAS                      // that of blas.cpp
// A program's own Eigen has other settings, so the two must share no symbols.
#define Eigen PlaitEigen

#include <Eigen/Core>
#include <Eigen/Jacobi>

#include "backend/cpu/linalg/solvers.h"
#include "kernels/dense.h"

namespace Eigen::internal {

/// Eigen's vector division squares a complex divisor, which may overflow or vanish.
template <>
struct functor_traits<div_assign_op<std::complex<double>, std::complex<double>>> {
  static constexpr int Cost = 20;
  static constexpr bool PacketAccess = false;
};

/// The BLAS hook does not cover outer products, of which Eigen's unblocked steps are made.
template <class Lhs, class Rhs>
  requires std::is_same_v<typename Lhs::Scalar, typename Rhs::Scalar>
struct generic_product_impl<Lhs, Rhs, DenseShape, DenseShape, OuterProduct> {
  using T = typename Lhs::Scalar;

  template <class Dst>
  static void scaleAndAddTo(Dst& target, const Lhs& lhs, const Rhs& rhs, const T& alpha) {
    const Index rows = target.rows();
    const evaluator<Lhs> column(lhs);
    const evaluator<Rhs> row(rhs);
    ei_declare_aligned_stack_constructed_variable(T, x, rows, nullptr);
    for (Index i = 0; i < rows; ++i) x[i] = column.coeff(i, 0);
    const Index step = target.rowStride();
    for (Index j = 0, columns = rows > 0 ? target.cols() : 0; j < columns; ++j) {
      const T factor = alpha * row.coeff(0, j);
      T* const y = &target.coeffRef(0, j);
      if (rows >= 8 && step == 1) {
        plait::kernels::add_scaled(y, x, factor, rows);
      } else {
        for (Index i = 0; i < rows; ++i) y[i * step] += factor * x[i];
      }
    }
  }
  template <class Dst>
  static void addTo(Dst& target, const Lhs& lhs, const Rhs& rhs) {
    scaleAndAddTo(target, lhs, rhs, 1);
  }
  template <class Dst>
  static void subTo(Dst& target, const Lhs& lhs, const Rhs& rhs) {
    scaleAndAddTo(target, lhs, rhs, -1);
  }
  template <class Dst>
  static void evalTo(Dst& target, const Lhs& lhs, const Rhs& rhs) {
    target.setZero();
    addTo(target, lhs, rhs);
  }
};

}  // namespace Eigen::internal

/// Eigen takes the phase of a subnormal `p` as it comes, and its rotation is then not unitary.
template <>
inline void Eigen::JacobiRotation<std::complex<double>>::makeGivens(const std::complex<double>& p,
                                                                    const std::complex<double>& q,
                                                                    std::complex<double>* r) {
  const double unit = std::max({numext::norm1(p), numext::norm1(q), 0x1p-1022});
  const std::complex<double> first = p / unit;
  const std::complex<double> second = q / unit;
  const double square = numext::abs2(first);
  const double size = square < 0x1p-900 ? 0 : std::sqrt(square);
  const std::complex<double> phase = size == 0 ? 1.0 : first / size;
  const double length = std::sqrt(square + numext::abs2(second));
  m_c = length == 0 ? 1 : size / length;
  m_s = length == 0 ? 0.0 : -std::conj(phase) * (second / length);
  if (r != nullptr) *r = phase * (length * unit);
}

namespace plait::cpu {

using Kind = ir::Decompose::Kind;
using ComplexDouble = std::complex<double>;
template <class T>
using Matrix = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic>;
template <class T>
using Vector = Eigen::Matrix<T, Eigen::Dynamic, 1>;

/// `to[j, i] = from[i, j]`, in strips that stay in the cache.
template <class T>
[[gnu::noinline]] void transpose(const T* from, int64_t rows, int64_t columns, T* to) {
  for (int64_t top = 0; top < rows; top += 8) {
    const int64_t bottom = std::min(top + 8, rows);
    for (int64_t j = 0; j < columns; ++j) {
      for (int64_t i = top; i < bottom; ++i) to[j * rows + i] = from[i * columns + j];
    }
  }
}

/// Fills a matrix, which has its sizes, from row-major elements.
template <class T>
void read(const T* from, Matrix<T>& matrix) {
  transpose(from, matrix.rows(), matrix.cols(), matrix.data());
}
template <class T>
void write(const Matrix<T>& matrix, T* to) {
  transpose(matrix.data(), matrix.cols(), matrix.rows(), to);
}

}  // namespace plait::cpu

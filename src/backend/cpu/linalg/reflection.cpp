// The factorisations that start with Householder reflections. They share one file because they
// share most of Eigen's templates.
#include "backend/cpu/linalg/eigen.h"
// The settings come first.
#include <Eigen/Eigenvalues>
#include <Eigen/QR>
#include <Eigen/SVD>

/// Eigen's own step is three times slower, and works on the whole matrix even for eigenvalues
/// alone.
template <>
inline void Eigen::RealSchur<plait::cpu::Matrix<double>>::performFrancisQRStep(
    Index il, Index im, Index iu, bool computeU, const Vector3s& firstHouseholderVector,
    double* /*workspace*/) {
  const Vector3s& start = firstHouseholderVector;
  plait::cpu::francis_step({m_matT.cols(),
                            m_matT.data(),
                            computeU ? m_matU.data() : nullptr,
                            il,
                            im,
                            iu,
                            {start[0], start[1], start[2]}});
}

namespace plait::cpu {
namespace {

/// Reflections square the elements. This scales them to about 1, exactly, and gives the factor that
/// undoes it, or 0 if one is not finite.
template <class T>
double normalize(Matrix<T>& matrix) {
  Eigen::Map<Eigen::ArrayXd> parts(reinterpret_cast<double*>(matrix.data()),
                                   matrix.size() * sizeof(T) / sizeof(double));
  if ((parts * 0).sum() != 0) return 0;
  const double largest = parts.abs().maxCoeff();
  if (largest == 0 || (largest > 0x1p-4 && largest < 0x1p20)) return 1;
  const double unit = std::ldexp(1, std::clamp(std::ilogb(largest), -1022, 1022));
  parts *= 1 / unit;
  return unit;
}

template <class T>
double normalize_finite(const MatrixBatch& batch, Matrix<T>& matrix) {
  const double unit = normalize(matrix);
  if (unit == 0) fail_matrix(batch, "holds NaN or an infinity");
  return unit;
}

void require_converged(const MatrixBatch& batch, bool converged) {
  if (!converged) fail_matrix(batch, "is one on which the iteration does not converge");
}

constexpr int64_t reflections_per_block = 24;
template <class T>
using Part = Eigen::Block<Matrix<T>>;

/// Multiplies `target` by the product of a few reflections, or by its adjoint. That product is
/// `1 - v * t * adjoint(v)`, where the columns of `v` start with a 1 on the diagonal of `packed`.
template <class T>
void reflect_block(const Part<T>& packed, const T* factors, bool adjoint, Part<T> target) {
  Matrix<T> v = packed;
  for (int64_t j = 0; j < v.cols(); ++j) {
    std::fill_n(&v(0, j), j, T(0));
    v(j, j) = 1;
  }
  const Matrix<T> rows = v.adjoint();
  const Matrix<T> gram = rows * v;
  Matrix<T> t = Matrix<T>::Zero(v.cols(), v.cols());
  for (int64_t j = 0; j < v.cols(); ++j) {
    t(j, j) = adjoint ? Eigen::numext::conj(factors[j]) : factors[j];
    for (int64_t k = 0; k < j; ++k)
      kernels::add_scaled(&t(0, j), &t(0, k), -t(j, j) * gram(k, j), k + 1);
  }
  if (adjoint) t = t.adjoint().eval();
  const Matrix<T> scaled = v * t;
  // Eigen picks its method by the sizes, so those must not depend on the threads.
  constexpr int64_t width = 32;
  in_parts(target.cols(), width, 2 * v.size() * target.cols(), [&](int64_t first, int64_t end) {
    Matrix<T> sums;
    for (; first < end; first += width) {
      auto part = target.middleCols(first, std::min(width, end - first));
      sums.noalias() = rows * part;
      part.noalias() -= scaled * sums;
    }
  });
}

/// Multiplies `target` by the reflections whose vectors start `shift` below the diagonal.
template <class T>
void reflect(Matrix<T>& vectors, const Vector<T>& factors, int64_t shift, Matrix<T>& target,
             Vector<T>& workspace, bool is_identity = false) {
  const bool are_many = factors.size() >= 2 * reflections_per_block;
  workspace.resize(target.cols());
  for (int64_t end = factors.size(), first = 0; end > 0; end = first) {
    first = are_many ? std::max<int64_t>(end - reflections_per_block, 0) : end - 1;
    const int64_t top = first + shift;
    const int64_t left = is_identity ? top : 0;
    const int64_t height = target.rows() - top;
    Part<T> part = target.block(top, left, height, target.cols() - left);
    if (are_many) {
      reflect_block<T>(vectors.block(top, first, height, end - first), &factors[first], false,
                       part);
    } else {
      part.applyHouseholderOnTheLeft(vectors.col(first).tail(height - 1), factors[first],
                                     workspace.data());
    }
  }
}

/// Leaves R on and above the diagonal, and the vectors of the reflections that make it below.
template <class T>
void triangularize(Matrix<T>& a, Vector<T>& factors, Vector<T>& workspace) {
  factors.resize(std::min(a.rows(), a.cols()));
  workspace.resize(a.cols());
  const bool are_many = factors.size() >= 2 * reflections_per_block;
  for (int64_t first = 0, end = 0; first < factors.size(); first = end) {
    end = are_many ? std::min(first + reflections_per_block, factors.size()) : a.cols();
    const int64_t height = a.rows() - first;
    Part<T> panel = a.block(first, first, height, end - first);
    auto own = factors.segment(first, std::min(height, end - first));
    Eigen::internal::householder_qr_inplace_unblocked(panel, own, workspace.data());
    if (end < a.cols())
      reflect_block<T>(panel, own.data(), true, a.block(first, end, height, a.cols() - end));
  }
}

template <class T>
void qr(const MatrixBatch& batch) {
  const int64_t m = batch.rows;
  const int64_t n = batch.columns;
  const int64_t k = batch.kind == Kind::complete_qr ? m : std::min(m, n);
  Matrix<T> a(m, n);
  Matrix<T> q(m, k);
  Vector<T> factors;
  Vector<T> workspace;
  for (int64_t index = batch.first; index < batch.end; ++index) {
    read(batch.at<T>(0, index), a);
    const double unit = normalize(a);
    triangularize(a, factors, workspace);
    factors = factors.conjugate();
    reflect(a, factors, 0, q.setIdentity(), workspace, true);
    write(q, batch.at<T>(1, index));
    T* r = batch.at<T>(2, index);
    for (int64_t i = 0; i < k; ++i) {
      for (int64_t j = 0; j < n; ++j) *r++ = j < i ? T(0) : a(i, j) * (unit == 0 ? 1 : unit);
    }
  }
}

/// Eigen reduces the matrix to two diagonals. Its own ways on from there are either very slow or,
/// in release 3.4.0, unsafe on some matrices.
template <class T>
void svd(const MatrixBatch& batch) {
  // A wide matrix is taken as its transpose, which is how its elements already lie.
  const bool is_wide = batch.rows < batch.columns;
  const int64_t m = std::max(batch.rows, batch.columns);
  const int64_t n = std::min(batch.rows, batch.columns);
  const bool has_vectors = batch.kind != Kind::svdvals;
  Matrix<T> a(m, n);
  Matrix<T> u;
  Matrix<T> v;
  Matrix<T> vectors;
  Matrix<double> left;
  Matrix<double> right;
  Vector<T> factors;
  Vector<T> workspace;
  Eigen::internal::BandMatrix<double, Eigen::Dynamic, Eigen::Dynamic, 1, 0, Eigen::RowMajor> band(
      n, n);
  double* const diagonal = &band.coeffs()(1, 0);
  double* const above = &band.coeffs()(0, 0) + 1;
  for (int64_t index = batch.first; index < batch.end; ++index) {
    if (is_wide) {
      std::copy_n(batch.at<T>(0, index), m * n, a.data());
    } else {
      read(batch.at<T>(0, index), a);
    }
    const double unit = normalize_finite(batch, a);
    Eigen::internal::upperbidiagonalization_inplace_blocked(a, band);
    if (has_vectors) right = left.setIdentity(n, n);
    require_converged(batch, diagonalize(n, diagonal, above, left.data(), right.data()));
    for (int64_t i = 0; i < n; ++i)
      batch.at<double>(has_vectors ? 2 : 1, index)[i] = diagonal[i] * unit;
    if (!has_vectors) continue;

    u.setIdentity(m, batch.kind == Kind::full_svd ? m : n).topLeftCorner(n, n) = left.cast<T>();
    factors = a.diagonal().conjugate();
    reflect(a, factors, 0, u, workspace);
    v = right.cast<T>();
    vectors = a.topRows(n).adjoint();
    factors = a.template diagonal<1>();
    reflect(vectors, factors, 1, v, workspace);
    v = v.conjugate();
    // Now a = u * diag(diagonal) * transposed(v).
    write(is_wide ? v : u, batch.at<T>(1, index));
    const Matrix<T>& rows = is_wide ? u : v;
    std::copy_n(rows.data(), rows.size(), batch.at<T>(3, index));
  }
}

template <class T>
void hermitian(const MatrixBatch& batch) {
  const int64_t n = batch.rows;
  const bool has_vectors = batch.kind == Kind::eigh;
  Matrix<T> a(n, n);
  Matrix<T> q(n, has_vectors ? n : 0);
  Vector<T> factors(n - 1);
  Vector<T> workspace;
  Vector<double> diagonal;
  Vector<double> below;
  for (int64_t index = batch.first; index < batch.end; ++index) {
    read(batch.at<T>(0, index), a);
    for (int64_t j = 0; j < n; ++j) {
      std::fill_n(&a(0, j), j, T(0));
      a(j, j) = std::real(a(j, j));
    }
    const double unit = normalize_finite(batch, a);
    // The steps of SelfAdjointEigenSolver, which would apply the reflections one at a time.
    Eigen::internal::tridiagonalization_inplace(a, factors);
    factors = factors.conjugate();
    if (has_vectors) reflect(a, factors, 1, q.setIdentity(), workspace, true);
    diagonal = a.diagonal().real();
    below = a.template diagonal<-1>().real();
    double* const vectors = has_vectors ? reinterpret_cast<double*>(q.data()) : nullptr;
    require_converged(batch, diagonalize_symmetric(n, diagonal.data(), below.data(), vectors,
                                                   n * sizeof(T) / sizeof(double)));
    for (int64_t i = 0; i < n; ++i) batch.at<double>(1, index)[i] = diagonal[i] * unit;
    if (has_vectors) write(q, batch.at<T>(2, index));
  }
}

/// Eigen's own solver for complex matrices overflows where eigenvalues repeat.
class ComplexSolver : public Eigen::ComplexSchur<Matrix<ComplexDouble>> {
 public:
  using ComplexSchur::ComplexSchur;

  auto eigenvalues() const { return matrixT().diagonal(); }
  Matrix<ComplexDouble> eigenvectors() const {
    const Matrix<ComplexDouble>& t = matrixT();
    const double least_gap = std::max(t.norm() * 0x1p-52, 0x1p-500);
    Matrix<ComplexDouble> x = Matrix<ComplexDouble>::Identity(t.rows(), t.cols());
    for (int64_t k = 0; k < t.cols(); ++k) {
      for (int64_t i = k; i >= 0; --i) {
        const ComplexDouble gap = t(k, k) - t(i, i);
        if (i < k) x(i, k) /= std::abs(gap) < least_gap ? least_gap : gap;
        if (const double size = std::abs(x(i, k)); size > 1) x.col(k) *= 1 / size;
        kernels::add_scaled(&x(0, k), &t(0, i), x(i, k), i);
      }
    }
    Matrix<ComplexDouble> vectors = matrixU() * x;
    for (int64_t k = 0; k < t.cols(); ++k) vectors.col(k) *= 1 / vectors.col(k).norm();
    return vectors;
  }
};

/// Whether `a` scales the vectors by the values, as far as one mixture of them shows. Eigen's real
/// solver can take a pair of equal eigenvalues for two that it has separated.
template <class Values>
bool are_eigenvectors(const Matrix<double>& a, const Values& values,
                      const Matrix<ComplexDouble>& vectors) {
  const int64_t n = a.rows();
  std::vector<ComplexDouble> mixture(static_cast<size_t>(n));
  std::vector<ComplexDouble> residual(mixture.size());
  for (int64_t k = 0; k < n; ++k) {
    const double share = std::sqrt(static_cast<double>(k + 2));
    kernels::add_scaled(mixture.data(), &vectors(0, k), ComplexDouble(share), n);
    kernels::add_scaled(residual.data(), &vectors(0, k), -share * values[k], n);
  }
  for (int64_t k = 0; k < n; ++k) {
    for (int64_t i = 0; i < n; ++i) residual[i] += a(i, k) * mixture[k];
  }
  const double limit = 1e-13 * static_cast<double>(n * n) * a.norm();
  return std::ranges::all_of(residual,
                             [&](ComplexDouble x) { return std::norm(x) <= limit * limit; });
}

/// False if the vectors turn out to be wrong.
template <class Solver>
bool solve_schur(const MatrixBatch& batch, int64_t index, Solver& solver,
                 const Matrix<typename Solver::Scalar>& a, double unit) {
  const bool has_vectors = batch.kind == Kind::eig;
  solver.setMaxIterations(300 * a.rows());  // repeated eigenvalues converge slowly
  require_converged(batch, solver.compute(a, has_vectors).info() == Eigen::Success);
  for (int64_t i = 0; i < a.rows(); ++i)
    batch.at<ComplexDouble>(1, index)[i] = solver.eigenvalues()[i] * unit;
  if (!has_vectors) return true;
  const Matrix<ComplexDouble> vectors = solver.eigenvectors();
  write(vectors, batch.at<ComplexDouble>(2, index));
  if constexpr (std::is_same_v<Solver, ComplexSolver>) {
    return true;
  } else {
    return are_eigenvectors(a, solver.eigenvalues(), vectors);
  }
}

template <class Solver>
void schur(const MatrixBatch& batch) {
  using T = typename Solver::Scalar;
  const int64_t n = batch.rows;
  Matrix<T> a(n, n);
  Solver solver(n);
  for (int64_t index = batch.first; index < batch.end; ++index) {
    read(batch.at<T>(0, index), a);
    const double unit = normalize_finite(batch, a);
    if (solve_schur(batch, index, solver, a, unit)) continue;
    ComplexSolver careful(n);
    solve_schur(batch, index, careful, a.template cast<ComplexDouble>(), unit);
  }
}

}  // namespace

void by_qr(const MatrixBatch& batch) { (batch.is_complex ? qr<ComplexDouble> : qr<double>)(batch); }

void by_svd(const MatrixBatch& batch) {
  (batch.is_complex ? svd<ComplexDouble> : svd<double>)(batch);
}

void by_hermitian_eigenvalues(const MatrixBatch& batch) {
  (batch.is_complex ? hermitian<ComplexDouble> : hermitian<double>)(batch);
}

void by_schur(const MatrixBatch& batch) {
  (batch.is_complex ? schur<ComplexSolver> : schur<Eigen::EigenSolver<Matrix<double>>>)(batch);
}

}  // namespace plait::cpu

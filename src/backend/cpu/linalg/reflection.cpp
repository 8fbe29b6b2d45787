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

/// Multiplies `target` by the reflections whose vectors start `shift` below the diagonal.
template <class T>
void reflect(const Matrix<T>& vectors, const Vector<T>& factors, int64_t shift, Matrix<T>& target,
             Vector<T>& workspace, bool is_identity = false) {
  Eigen::HouseholderSequence<Matrix<T>, Vector<T>>(vectors, factors)
      .setLength(factors.size())
      .setShift(shift)
      .applyThisOnTheLeft(target, workspace, is_identity && target.rows() == target.cols());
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
  Eigen::HouseholderQR<Matrix<T>> solver(m, n);
  for (int64_t index = batch.first; index < batch.end; ++index) {
    read(batch.at<T>(0, index), a);
    const double unit = normalize(a);
    const Matrix<T>& packed = solver.compute(a).matrixQR();
    factors = solver.hCoeffs().conjugate();
    reflect(packed, factors, 0, q.setIdentity(), workspace, true);
    write(q, batch.at<T>(1, index));
    T* r = batch.at<T>(2, index);
    for (int64_t i = 0; i < k; ++i) {
      for (int64_t j = 0; j < n; ++j) *r++ = j < i ? T(0) : packed(i, j) * (unit == 0 ? 1 : unit);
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

template <class Solver>
void schur(const MatrixBatch& batch) {
  using T = typename Solver::Scalar;
  const int64_t n = batch.rows;
  const bool has_vectors = batch.kind == Kind::eig;
  Matrix<T> a(n, n);
  Solver solver(n);
  solver.setMaxIterations(300 * n);  // repeated eigenvalues converge slowly
  for (int64_t index = batch.first; index < batch.end; ++index) {
    read(batch.at<T>(0, index), a);
    const double unit = normalize_finite(batch, a);
    require_converged(batch, solver.compute(a, has_vectors).info() == Eigen::Success);
    for (int64_t i = 0; i < n; ++i)
      batch.at<ComplexDouble>(1, index)[i] = solver.eigenvalues()[i] * unit;
    if (has_vectors) write<ComplexDouble>(solver.eigenvectors(), batch.at<ComplexDouble>(2, index));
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

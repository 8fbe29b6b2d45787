// The solvers behind Decompose. This header is free of Eigen.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

#include "base/array.h"
#include "base/thread_pool.h"
#include "ir/decompositions.h"

namespace plait::cpu {

/// Row-major matrices with no size of zero, and room for their results.
struct MatrixBatch {
  /// Where an operand has the `index`-th matrix, or what belongs to it.
  template <class T>
  T* at(size_t operand, int64_t index) const {
    return reinterpret_cast<T*>(operands[operand] + index * steps[operand]);
  }

  ir::Decompose::Kind kind;
  bool is_complex;
  int64_t rows;
  int64_t columns;
  int64_t right_sides;                   ///< of `solve`
  std::array<int64_t, 4> steps = {};     ///< in bytes
  std::byte* const* operands = nullptr;  ///< the inputs, and then the results
  int64_t first = 0;
  int64_t end = 0;
};

// In elimination.cpp
void by_lu(const MatrixBatch& batch);
void by_cholesky(const MatrixBatch& batch);
// In reflection.cpp
void by_qr(const MatrixBatch& batch);
void by_svd(const MatrixBatch& batch);
void by_hermitian_eigenvalues(const MatrixBatch& batch);
void by_schur(const MatrixBatch& batch);

/// Rotates a real upper bidiagonal matrix, with elements of about 1 at most, until only its
/// singular values are left on `diagonal`, from the largest down. `left` and `right` are null, or
/// column-major squares whose columns are rotated likewise. False if that does not converge.
bool diagonalize(int64_t size, double* diagonal, double* above, double* left, double* right);

/// The same for a symmetric tridiagonal matrix and its eigenvalues, from the smallest up. `vectors`
/// is null, or has `size` columns of this many rows.
bool diagonalize_symmetric(int64_t size, double* diagonal, double* below, double* vectors,
                           int64_t rows);

/// The matrices are column-major squares.
struct FrancisStep {
  int64_t size;
  double* matrix;
  double* vectors;  ///< null if only the eigenvalues are wanted
  int64_t top;      ///< where the block starts that is not yet split
  int64_t first;    ///< the rows along which the bulge goes
  int64_t last;
  std::array<double, 3> start;  ///< the first column of the shifted product
};
void francis_step(const FrancisStep& step);

/// Calls `work(first, end)` on parts of `count` items, which start at multiples of `quantum`.
/// Threads share them if there are enough multiplications in all. No result may depend on the cut.
template <class Work>
void in_parts(int64_t count, int64_t quantum, int64_t multiplications, const Work& work) {
  constexpr int64_t worth_a_thread = 1 << 18;
  if (multiplications < 2 * worth_a_thread) return work(0, count);
  const int64_t parts = std::min<int64_t>(multiplications / worth_a_thread, available_threads());
  const int64_t each = round_up(ceil_div(count, parts), quantum);
  parallel_for(ceil_div(count, each),
               [&](int64_t part) { work(part * each, std::min(count, (part + 1) * each)); });
}

/// Throws a value error.
[[noreturn]] void fail_matrix(const MatrixBatch& batch, const char* cause);

}  // namespace plait::cpu

// The solvers behind Decompose. This header is free of Eigen.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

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

/// Throws a value error.
[[noreturn]] void fail_matrix(const MatrixBatch& batch, const char* cause);

}  // namespace plait::cpu

// Eigenvalues of a symmetric tridiagonal matrix, by implicitly shifted QR steps.
#include <limits>

#include "backend/cpu/linalg/rotations.h"
#include "backend/cpu/linalg/solvers.h"

namespace plait::cpu {
namespace {

/// Chases a bulge from `first` to `last`, with Wilkinson's shift.
void symmetric_step(double* d, double* e, int64_t first, int64_t last, RotatedColumns& vectors) {
  const double gap = (d[last - 1] - d[last]) / 2;
  const double coupling = e[last - 1] * e[last - 1];
  const double shift =
      d[last] - coupling / (gap + std::copysign(std::sqrt(gap * gap + coupling), gap));
  double kept = d[first] - shift;
  double bulge = e[first];
  double beside = e[first];
  double own = d[first];
  for (int64_t j = first; j < last; ++j) {
    const Rotation by(kept, bulge);
    if (j > first) e[j - 1] = by.length;
    const double change = by.sine * (d[j + 1] - own) + by.cosine * (2 * beside);
    d[j] = own + by.sine * change;
    own = d[j + 1] - by.sine * change;
    kept = by.cosine * change - beside;
    if (j + 1 < last) {
      bulge = by.sine * e[j + 1];
      beside = by.cosine * e[j + 1];
    }
    vectors.rotate(j, j + 1, by);
  }
  d[last] = own;
  e[last - 1] = kept;
}

}  // namespace

bool diagonalize_symmetric(int64_t size, double* diagonal, double* below, double* vectors,
                           int64_t rows) {
  RotatedColumns columns(vectors, rows, size);
  double largest = std::abs(diagonal[size - 1]);
  for (int64_t i = 0; i + 1 < size; ++i)
    largest = std::max({largest, std::abs(diagonal[i]), std::abs(below[i])});
  // Small neighbours make the test stricter, which keeps more digits of small eigenvalues.
  const auto is_negligible = [&](int64_t i) {
    constexpr double precision = std::numeric_limits<double>::epsilon() / 2;
    const double near = std::abs(diagonal[i]) + std::abs(diagonal[i + 1]) + largest * 0x1p-400;
    return below[i] * below[i] <= precision * precision * largest * near;
  };
  int64_t steps = 0;
  for (int64_t last = size - 1; last > 0;) {
    int64_t first = last;
    while (first > 0 && !is_negligible(first - 1)) --first;
    if (first > 0) below[first - 1] = 0;
    if (first == last) {
      --last;
    } else if (++steps > 100 * size) {
      return false;
    } else {
      symmetric_step(diagonal, below, first, last, columns);
    }
  }
  sort_with_columns(diagonal, size, std::less(), {&columns});
  return true;
}

}  // namespace plait::cpu

// Singular values of a bidiagonal matrix, by the implicitly shifted QR steps of Golub and Kahan.
#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "backend/cpu/linalg/rotations.h"
#include "backend/cpu/linalg/solvers.h"

namespace plait::cpu {
namespace {

struct Bidiagonal {
  /// Where the diagonal has a zero, the rest of that row can be rotated away.
  void clear_row(int64_t row, int64_t last) {
    d[row] = 0;
    double stray = std::exchange(e[row], 0);
    for (int64_t j = row + 1; j <= last; ++j) {
      const Rotation by(d[j], stray);
      d[j] = by.length;
      left.rotate(j, row, by);
      if (j == last) break;
      stray = -by.sine * e[j];
      e[j] *= by.cosine;
    }
  }

  /// Chases a bulge from `first` to `last`, with Wilkinson's shift.
  void step(int64_t first, int64_t last) {
    const double gap =
        ((d[last - 1] + d[last]) * (d[last - 1] - d[last]) + e[last - 1] * e[last - 1]) / 2;
    const double coupling = d[last] * e[last - 1] * d[last] * e[last - 1];
    const double shift =
        coupling == 0 ? 0 : coupling / (gap + std::copysign(std::sqrt(gap * gap + coupling), gap));
    double kept = (d[first] + d[last]) * (d[first] - d[last]) + shift;
    double bulge = d[first] * e[first];
    for (int64_t j = first; j < last; ++j) {
      const Rotation columns(kept, bulge);
      if (j > first) e[j - 1] = columns.length;
      const double beside = columns.cosine * e[j] - columns.sine * d[j];
      const double next = columns.cosine * d[j + 1];
      const Rotation rows(columns.cosine * d[j] + columns.sine * e[j], columns.sine * d[j + 1]);
      d[j] = rows.length;
      kept = rows.cosine * beside + rows.sine * next;
      d[j + 1] = rows.cosine * next - rows.sine * beside;
      if (j + 1 < last) {
        bulge = rows.sine * e[j + 1];
        e[j + 1] *= rows.cosine;
      }
      right.rotate(j, j + 1, columns);
      left.rotate(j, j + 1, rows);
    }
    e[last - 1] = kept;
  }

  double* d;
  double* e;
  RotatedColumns left;
  RotatedColumns right;
};

}  // namespace

bool diagonalize(int64_t size, double* diagonal, double* above, double* left, double* right) {
  Bidiagonal matrix{diagonal, above, {left, size, size}, {right, size, size}};
  double largest = std::abs(diagonal[size - 1]);
  for (int64_t i = 0; i + 1 < size; ++i)
    largest = std::max(largest, std::abs(diagonal[i]) + std::abs(above[i]));
  const auto is_negligible = [&](double x) {
    return std::abs(x) <= largest * (std::numeric_limits<double>::epsilon() / 2);
  };
  int64_t steps = 0;
  for (int64_t last = size - 1; last > 0;) {
    int64_t first = last;
    while (first > 0 && !is_negligible(above[first - 1])) --first;
    if (first == last) {
      --last;
    } else if (++steps > 100 * size) {
      return false;
    } else if (double* zero = std::find_if(diagonal + first, diagonal + last, is_negligible);
               zero < diagonal + last) {
      matrix.clear_row(zero - diagonal, last);
    } else {
      matrix.step(first, last);
    }
  }
  for (int64_t i = 0; i < size; ++i) {
    if (diagonal[i] < 0) matrix.right.negate(i);
    diagonal[i] = std::abs(diagonal[i]);
  }
  sort_with_columns(diagonal, size, std::greater(), {&matrix.left, &matrix.right});
  return true;
}

}  // namespace plait::cpu

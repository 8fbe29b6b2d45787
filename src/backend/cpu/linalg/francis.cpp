// One double-shift QR step on a real Hessenberg matrix.
#include <cmath>
#include <limits>

#include "backend/cpu/linalg/solvers.h"
#include "kernels/dense.h"

namespace plait::cpu {

void francis_step(const FrancisStep& step) {
  const auto [size, matrix, vectors, top, first, last, start] = step;
  const kernels::DenseKernels& kernels = kernels::dense_kernels();
  const auto at = [&](int64_t i, int64_t j) -> double& { return matrix[i + j * size]; };
  // The eigenvalues depend only on the block that is not yet split.
  const int64_t first_row = vectors != nullptr ? 0 : top;
  const int64_t end_column = vectors != nullptr ? size : last + 1;
  for (int64_t k = first; k < last; ++k) {
    const bool has_third = k + 2 <= last;
    double* const bulge = k == first ? nullptr : &at(k, k - 1);
    const double* const from = k == first ? start.data() : bulge;
    const double x = from[0];
    const double y = from[1];
    const double z = has_third ? from[2] : 0;
    if (bulge != nullptr) bulge[1] = bulge[has_third ? 2 : 1] = 0;
    if (y * y + z * z <= std::numeric_limits<double>::min()) continue;
    const double length = -std::copysign(std::sqrt(x * x + y * y + z * z), x);
    const kernels::ShortReflection by{y / (x - length), z / (x - length), (length - x) / length,
                                      has_third};
    if (bulge != nullptr) {
      bulge[0] = length;
    } else if (k > top) {
      at(k, k - 1) *= 1 - by.factor;
    }
    kernels.reflect_rows(&at(k, k), size, end_column - k, by);
    kernels.reflect_columns(&at(first_row, k), size, std::min(last, k + 3) + 1 - first_row, by);
    if (vectors != nullptr) kernels.reflect_columns(vectors + k * size, size, size, by);
  }
}

}  // namespace plait::cpu

#include "backend/cpu/linalg/rotations.h"

#include "backend/cpu/linalg/solvers.h"
#include "base/memory.h"

namespace plait::cpu {

void RotatedColumns::swap(int64_t i, int64_t j) {
  catch_up();
  if (data_ != nullptr)
    std::swap_ranges(data_ + i * rows_, data_ + (i + 1) * rows_, data_ + j * rows_);
}

void RotatedColumns::negate(int64_t i) {
  catch_up();
  for (int64_t row = 0; data_ != nullptr && row < rows_; ++row) data_[i * rows_ + row] *= -1;
}

void RotatedColumns::catch_up() {
  if (pending_.empty()) return;
  const kernels::DenseKernels& kernels = kernels::dense_kernels();
  const int64_t height = kernels.panel_rows;
  in_parts(rows_, height, rows_ * std::ssize(pending_) * 2, [&](int64_t first, int64_t end) {
    Scratch scratch;
    auto* const panel =
        reinterpret_cast<double*>(scratch.reserve(columns_ * height * sizeof(double)));
    for (int64_t top = first; top < end; top += height) {
      kernels.rotate(data_ + top, rows_, std::min(height, end - top), columns_, pending_, panel);
    }
  });
  pending_.clear();
}

}  // namespace plait::cpu

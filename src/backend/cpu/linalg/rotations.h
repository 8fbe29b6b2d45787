// Plane rotations, as the QR steps on two or three diagonals make them.
#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <initializer_list>
#include <vector>

#include "kernels/dense.h"

namespace plait::cpu {

/// The rotation that takes (a, b) to (length, 0).
struct Rotation {
  Rotation(double a, double b) : length(std::sqrt(a * a + b * b)) {
    if (length < 0x1p-500) [[unlikely]] {
      if (a == 0 && b == 0) return;
      *this = Rotation(a * 0x1p600, b * 0x1p600);
      length *= 0x1p-600;
      return;
    }
    cosine = a / length;
    sine = b / length;
  }

  double length;
  double cosine = 1;
  double sine = 0;
};

/// A column-major matrix whose columns are rotated. The rotations are saved up, and then all
/// applied to one strip of rows after another, which stays in the cache.
class RotatedColumns {
 public:
  /// With no `data` it does nothing.
  RotatedColumns(double* data, std::int64_t rows, std::int64_t columns)
      : data_(data), rows_(rows), columns_(columns) {}

  void rotate(std::int64_t i, std::int64_t j, const Rotation& by) {
    if (data_ == nullptr) return;
    pending_.push_back({by.cosine, by.sine, static_cast<int>(i), static_cast<int>(j)});
    if (pending_.size() == most_pending) catch_up();
  }
  void swap(std::int64_t i, std::int64_t j);
  void negate(std::int64_t i);
  /// Applies the rotations that are saved up.
  void catch_up();

 private:
  static constexpr std::size_t most_pending = 1 << 13;

  double* data_;
  std::int64_t rows_;
  std::int64_t columns_;
  std::vector<kernels::ColumnRotation> pending_;
};

/// Sorts the values, and completes the matrices with their columns in the same order.
template <class Before>
void sort_with_columns(double* values, std::int64_t size, Before before,
                       std::initializer_list<RotatedColumns*> matrices) {
  for (RotatedColumns* matrix : matrices) matrix->catch_up();
  for (std::int64_t i = 0; i < size; ++i) {
    const std::int64_t best = std::min_element(values + i, values + size, before) - values;
    if (best == i) continue;
    std::swap(values[i], values[best]);
    for (RotatedColumns* matrix : matrices) matrix->swap(i, best);
  }
}

}  // namespace plait::cpu

// The inner loops of factorisations, in float64. A complex number is two adjacent doubles.
#pragma once

#include <complex>
#include <cstdint>
#include <span>

namespace plait::kernels {

using std::int64_t;

inline constexpr int64_t most_panel_rows = 24;

/// `c += a * b`, where the columns of `a` and of `c` have adjacent elements.
struct PanelProduct {
  const double* a;  ///< [depth][panel_rows], read in whole vectors
  const double* b;
  double* c;
  int64_t rows;  ///< at most `panel_rows`
  int64_t columns;
  int64_t depth;
  /// Down a column of `b`, from an even row and from an odd one: complex numbers as reals.
  int64_t b_steps[2];
  int64_t b_stride;
  int64_t c_stride;
};

/// `x, y = cosine * x + sine * y, cosine * y - sine * x`, for two columns.
struct ColumnRotation {
  double cosine;
  double sine;
  int x;
  int y;
};

/// `x -= factor * v * dot(v, x)`, where v is (1, second, third) or (1, second).
struct ShortReflection {
  double second;
  double third;
  double factor;
  bool has_third;
};

/// Matrices are column-major, with `stride` elements from one column to the next.
struct DenseKernels {
  using Complex = std::complex<double>;

  int64_t panel_rows;
  void (*product)(const PanelProduct& product);
  /// `y += factor * x`
  void (*add_scaled)(double* y, const double* x, double factor, int64_t count);
  void (*add_scaled_complex)(Complex* y, const Complex* x, Complex factor, int64_t count);
  double (*dot)(const double* x, const double* y, int64_t count);
  Complex (*dot_complex)(const Complex* x, const Complex* y, bool conjugates_x, int64_t count);
  /// `y += alpha * a * x`, or the same for the transpose of `a`.
  void (*times_vector)(double* y, double alpha, const double* a, int64_t stride, int64_t rows,
                       int64_t columns, const double* x, bool transposes);
  /// For at most `panel_rows`. `panel` has room for that many of each column.
  void (*rotate)(double* a, int64_t stride, int64_t rows, int64_t columns,
                 std::span<const ColumnRotation> rotations, double* panel);
  /// Reflects the first rows of `count` columns, or the first columns of `count` rows.
  void (*reflect_rows)(double* a, int64_t stride, int64_t count, const ShortReflection& by);
  void (*reflect_columns)(double* a, int64_t stride, int64_t count, const ShortReflection& by);
};

const DenseKernels& dense_kernels();

inline void add_scaled(double* y, const double* x, double factor, int64_t count) {
  dense_kernels().add_scaled(y, x, factor, count);
}
inline void add_scaled(std::complex<double>* y, const std::complex<double>* x,
                       std::complex<double> factor, int64_t count) {
  dense_kernels().add_scaled_complex(y, x, factor, count);
}

}  // namespace plait::kernels

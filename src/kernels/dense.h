// The inner loops of factorisations, in float64. A complex number is two adjacent doubles.
#pragma once

#include <complex>
#include <cstdint>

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

struct DenseKernels {
  using Complex = std::complex<double>;

  int64_t panel_rows;
  void (*product)(const PanelProduct& product);
  /// `y += factor * x`
  void (*add_scaled)(double* y, const double* x, double factor, int64_t count);
  void (*add_scaled_complex)(Complex* y, const Complex* x, Complex factor, int64_t count);
  double (*dot)(const double* x, const double* y, int64_t count);
  Complex (*dot_complex)(const Complex* x, const Complex* y, bool conjugates_x, int64_t count);
  /// `x, y = cosine * x + sine * y, cosine * y - sine * x`
  void (*rotate)(double* x, double* y, double cosine, double sine, int64_t count);
};

const DenseKernels& dense_kernels();

}  // namespace plait::kernels

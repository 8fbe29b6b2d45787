// The part of the BLAS that Eigen's solvers call, on Plait's kernels. Eigen's own loops would be
// fixed to the baseline instruction set. These are hidden, and take only what Eigen passes: a beta
// of 1, and increments above zero.
#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "backend/cpu/linalg/solvers.h"
#include "kernels/dense.h"

namespace plait::cpu {
namespace {

using Complex = std::complex<double>;
using kernels::add_scaled;
using std::int64_t;

double conjugate(double x) { return x; }
Complex conjugate(Complex x) { return std::conj(x); }

/// One of the two strides is 1.
template <class T>
struct View {
  T operator()(int64_t i, int64_t j) const { return conjugated ? conjugate(at(i, j)) : at(i, j); }
  T& at(int64_t i, int64_t j) const { return data[i * row_stride + j * column_stride]; }
  View transposed() const { return {data, columns, rows, column_stride, row_stride, conjugated}; }
  View block(int64_t i, int64_t j, int64_t height, int64_t width) const {
    return {&at(i, j), height, width, row_stride, column_stride, conjugated};
  }

  T* data;
  int64_t rows;
  int64_t columns;
  int64_t row_stride;
  int64_t column_stride;
  bool conjugated = false;
};

/// A column-major matrix, which has these sizes after the BLAS's `N`, `T` or `C`.
template <class T>
View<T> view(T* data, int64_t rows, int64_t columns, int64_t stride, char form = 'N') {
  if (form == 'N') return {data, rows, columns, 1, stride};
  return {data, rows, columns, stride, 1, form == 'C'};
}

double dot(const double* x, const double* y, bool /*conjugates_x*/, int64_t count) {
  return kernels::dense_kernels().dot(x, y, count);
}
Complex dot(const Complex* x, const Complex* y, bool conjugates_x, int64_t count) {
  return kernels::dense_kernels().dot_complex(x, y, conjugates_x, count);
}

/// `c += alpha * a * b`. A complex column of `a` is packed as two real ones, to be multiplied by
/// the two parts of `b`.
template <class T>
void add_panels(const View<T>& c, T alpha, const View<T>& a, const View<T>& b) {
  constexpr int64_t parts = std::is_same_v<T, double> ? 1 : 2;
  constexpr int64_t most_depth = 128 / parts;
  constexpr int64_t most_columns = 384;
  const kernels::DenseKernels& kernels = kernels::dense_kernels();
  const int64_t height = kernels.panel_rows / parts;
  alignas(64) std::array<double, kernels::most_panel_rows * most_depth * parts> memory;
  T* const panel = reinterpret_cast<T*>(memory.data());
  for (int64_t j = 0; j < c.columns; j += most_columns) {
    for (int64_t k = 0; k < a.columns; k += most_depth) {
      const int64_t depth = std::min(most_depth, a.columns - k);
      for (int64_t i = 0; i < c.rows; i += height) {
        const int64_t rows = std::min(height, c.rows - i);
        if (rows < height || (parts == 1 && a.row_stride == 1))
          std::fill_n(panel, depth * parts * height, T());
        for (int64_t step = 0; step < depth; ++step) {
          T* const column = panel + step * parts * height;
          if (parts == 1 && a.row_stride == 1) {
            add_scaled(column, &a.at(i, k + step), alpha, rows);
            continue;
          }
          for (int64_t row = 0; row < rows; ++row) {
            const T value = column[row] = alpha * a(i + row, k + step);
            if constexpr (parts == 2)
              column[height + row] = T(-value.imag(), value.real()) * (b.conjugated ? -1.0 : 1.0);
          }
        }
        const int64_t down = b.row_stride * parts;
        kernels.product({memory.data(),
                         reinterpret_cast<double*>(&b.at(k, j)),
                         reinterpret_cast<double*>(&c.at(i, j)),
                         rows * parts,
                         std::min(most_columns, c.columns - j),
                         depth * parts,
                         {parts == 1 ? down : 1, parts == 1 ? down : down - 1},
                         b.column_stride * parts,
                         c.column_stride * parts});
      }
    }
  }
}

template <class T>
void add_product(const View<T>& c, T alpha, const View<T>& a, const View<T>& b) {
  if (c.row_stride != 1) return add_product(c.transposed(), alpha, b.transposed(), a.transposed());
  // It counts for less, since the caller's next step must fetch the result from the other cores.
  const int64_t work = c.rows * c.columns * a.columns / 4;
  // Each part of the columns packs all of `a`.
  if (c.columns >= c.rows / 2) {
    return in_parts(c.columns, 8, work, [&](int64_t first, int64_t end) {
      add_panels(c.block(0, first, c.rows, end - first), alpha, a,
                 b.block(0, first, b.rows, end - first));
    });
  }
  in_parts(c.rows, kernels::most_panel_rows, work, [&](int64_t first, int64_t end) {
    add_panels(c.block(first, 0, end - first, c.columns), alpha,
               a.block(first, 0, end - first, a.columns), b);
  });
}

/// A vector with adjacent elements: the given one, or a copy.
template <class T>
class Adjacent {
 public:
  Adjacent(T* data, int64_t count, int64_t step) : given_(data), step_(step) {
    if (step == 1) return;
    copy_.resize(count);
    for (int64_t i = 0; i < count; ++i) copy_[i] = data[i * step];
  }
  T* data() { return step_ == 1 ? given_ : copy_.data(); }
  void write_back() const {
    for (size_t i = 0; i < copy_.size(); ++i) given_[i * step_] = copy_[i];
  }

 private:
  T* given_;
  int64_t step_;
  std::vector<T> copy_;
};

/// Which elements of a square matrix count.
struct Triangle {
  Triangle(char half, char form, char diagonal)
      : is_lower((half == 'L') == (form == 'N')), has_ones(diagonal == 'U') {}

  bool is_lower;
  bool has_ones;
};

/// `b = inverse(a) * b`, by halves, so that most of the work is in products.
template <class T>
void solve_triangular(const View<T>& a, Triangle triangle, const View<T>& b) {
  const int64_t n = a.rows;
  if (n > 8) {
    const int64_t half = (n / 2 + 7) / 8 * 8;
    const auto [first, count] =
        triangle.is_lower ? std::array<int64_t, 2>{0, half} : std::array{half, n - half};
    const int64_t second = half - first;
    const View<T> known = b.block(first, 0, count, b.columns);
    const View<T> rest = b.block(second, 0, n - count, b.columns);
    solve_triangular(a.block(first, first, count, count), triangle, known);
    add_product(rest, T(-1), a.block(second, first, n - count, count), known);
    return solve_triangular(a.block(second, second, n - count, n - count), triangle, rest);
  }
  // A few columns at a time, in a copy whose rows the compiler can take as vectors.
  constexpr int64_t width = 8;
  for (int64_t left = 0; left < b.columns; left += width) {
    const View<T> part = b.block(0, left, n, std::min(width, b.columns - left));
    T x[8][width];
    for (int64_t j = 0; j < width; ++j) {
      const T* const column = &part.at(0, std::min(j, part.columns - 1));
      for (int64_t i = 0; i < n; ++i) x[i][j] = column[i * part.row_stride];
    }
    for (int64_t step = 0; step < n; ++step) {
      const int64_t i = triangle.is_lower ? step : n - 1 - step;
      std::array<T, width> row = std::to_array(x[i]);
      for (int64_t k = triangle.is_lower ? 0 : i + 1; k < (triangle.is_lower ? i : n); ++k) {
        const T factor = a(i, k);
#pragma GCC unroll 8
        for (int64_t j = 0; j < width; ++j) row[j] -= factor * x[k][j];
      }
      if (!triangle.has_ones) {
        const T divisor = a(i, i);
#pragma GCC unroll 8
        for (T& value : row) value /= divisor;
      }
      std::ranges::copy(row, x[i]);
    }
    for (int64_t j = 0; j < part.columns; ++j) {
      for (int64_t i = 0; i < n; ++i) part.at(i, j) = x[i][j];
    }
  }
}

/// `b = alpha * a * b`. The triangles are small, so their zeros are simply multiplied too.
template <class T>
void multiply_triangular(const View<T>& a, Triangle triangle, T alpha, const View<T>& b) {
  const int64_t n = a.rows;
  std::vector<T> memory(n * (n + b.columns));
  const View<T> square = view(memory.data(), n, n, n);
  const View<T> old = view(memory.data() + n * n, n, b.columns, n);
  for (int64_t j = 0; j < n; ++j) {
    for (int64_t i = triangle.is_lower ? j : 0; i < (triangle.is_lower ? n : j + 1); ++i)
      square.at(i, j) = i == j && triangle.has_ones ? 1 : a(i, j);
  }
  for (int64_t j = 0; j < b.columns; ++j) {
    for (int64_t i = 0; i < n; ++i) old.at(i, j) = std::exchange(b.at(i, j), T());
  }
  add_product(b, alpha, square, old);
}

/// Calls `work(a, triangle, b)` with the triangle on the left, by transposing if it is not.
template <class T, class Work>
void from_left(char side, Triangle triangle, char form, T* a, int64_t stride, const View<T>& b,
               Work work) {
  const View<T> own = side == 'L' ? view(a, b.rows, b.rows, stride, form)
                                  : view(a, b.columns, b.columns, stride, form).transposed();
  const View<T> other = side == 'L' ? b : b.transposed();
  if (side != 'L') triangle.is_lower = !triangle.is_lower;
  in_parts(other.columns, kernels::most_panel_rows, own.rows * own.rows * other.columns,
           [&](int64_t first, int64_t end) {
             work(own, triangle, other.block(0, first, other.rows, end - first));
           });
}

template <class T>
void general_times_vector(char form, const View<T>& a, T alpha, Adjacent<T> x, Adjacent<T> y) {
  if constexpr (std::is_same_v<T, double>) {
    kernels::dense_kernels().times_vector(y.data(), alpha, a.data, a.column_stride, a.rows,
                                          a.columns, x.data(), form != 'N');
  } else {
    for (int64_t j = 0; j < a.columns; ++j) {
      if (form == 'N') {
        add_scaled(y.data(), &a.at(0, j), alpha * x.data()[j], a.rows);
      } else {
        y.data()[j] += alpha * dot(&a.at(0, j), x.data(), form == 'C', a.rows);
      }
    }
  }
  y.write_back();
}

template <class T>
void hermitian_times_vector(char half, const View<T>& a, T alpha, Adjacent<T> x, Adjacent<T> y) {
  for (int64_t j = 0; j < a.columns; ++j) {
    const int64_t first = half == 'L' ? j + 1 : 0;
    const int64_t count = half == 'L' ? a.rows - first : j;
    const T* const column = &a.at(0, j) + first;
    const T factor = x.data()[j];
    y.data()[j] +=
        alpha * (dot(column, x.data() + first, true, count) + std::real(a(j, j)) * factor);
    add_scaled(y.data() + first, column, alpha * factor, count);
  }
  y.write_back();
}

/// `c += alpha * a * transposed(a)`, in one half of `c`.
void add_symmetric(const View<double>& c, char half, double alpha, const View<double>& a) {
  constexpr int64_t most = 24;
  const int64_t n = c.rows;
  if (n <= most) {
    std::array<double, most * most> memory = {};
    const View<double> whole = view(memory.data(), n, n, n);
    add_product(whole, alpha, a, a.transposed());
    for (int64_t j = 0; j < n; ++j) {
      for (int64_t i = half == 'L' ? j : 0; i < (half == 'L' ? n : j + 1); ++i)
        c.at(i, j) += whole(i, j);
    }
    return;
  }
  const int64_t m = (n / 2 + most - 1) / most * most;
  const View<double> top = a.block(0, 0, m, a.columns);
  const View<double> bottom = a.block(m, 0, n - m, a.columns);
  add_symmetric(c.block(0, 0, m, m), half, alpha, top);
  add_product(half == 'L' ? c.block(m, 0, n - m, m) : c.block(0, m, m, n - m).transposed(), alpha,
              bottom, top.transposed());
  add_symmetric(c.block(m, m, n - m, n - m), half, alpha, bottom);
}

}  // namespace

// Fortran passes everything by address, as references do.
using Flag = const char&;
using Count = const int&;

#define PLAIT_BLAS(T, prefix, hermitian)                                                       \
  int prefix##gemm_(Flag a_form, Flag b_form, Count m, Count n, Count k, const T& alpha, T* a, \
                    Count lda, T* b, Count ldb, const T&, T* c, Count ldc) {                   \
    return add_product(view(c, m, n, ldc), alpha, view(a, m, k, lda, a_form),                  \
                       view(b, k, n, ldb, b_form)),                                            \
           0;                                                                                  \
  }                                                                                            \
  int prefix##gemv_(Flag form, Count m, Count n, const T& alpha, T* a, Count lda, T* x,        \
                    Count x_step, const T&, T* y, Count y_step) {                              \
    return general_times_vector<T>(form, view(a, m, n, lda), alpha,                            \
                                   {x, form == 'N' ? n : m, x_step},                           \
                                   {y, form == 'N' ? m : n, y_step}),                          \
           0;                                                                                  \
  }                                                                                            \
  int prefix##hermitian##mv_(Flag half, Count n, const T& alpha, T* a, Count lda, T* x,        \
                             Count x_step, const T&, T* y, Count y_step) {                     \
    return hermitian_times_vector<T>(half, view(a, n, n, lda), alpha, {x, n, x_step},          \
                                     {y, n, y_step}),                                          \
           0;                                                                                  \
  }                                                                                            \
  int prefix##trsm_(Flag side, Flag half, Flag form, Flag diagonal, Count m, Count n,          \
                    const T& /*one*/, T* a, Count lda, T* b, Count ldb) {                      \
    return from_left(side, {half, form, diagonal}, form, a, lda, view(b, m, n, ldb),           \
                     solve_triangular<T>),                                                     \
           0;                                                                                  \
  }                                                                                            \
  int prefix##trmm_(Flag side, Flag half, Flag form, Flag diagonal, Count m, Count n,          \
                    const T& alpha, T* a, Count lda, T* b, Count ldb) {                        \
    const auto work = [&](const View<T>& own, Triangle triangle, const View<T>& other) {       \
      multiply_triangular(own, triangle, alpha, other);                                        \
    };                                                                                         \
    return from_left(side, {half, form, diagonal}, form, a, lda, view(b, m, n, ldb), work), 0; \
  }                                                                                            \
  int prefix##trmv_(Flag half, Flag form, Flag diagonal, Count n, T* a, Count lda, T* x,       \
                    Count step) {                                                              \
    return multiply_triangular(view(a, n, n, lda, form), {half, form, diagonal}, T(1),         \
                               View<T>{x, n, 1, step, 1}),                                     \
           0;                                                                                  \
  }                                                                                            \
  int prefix##axpy_(Count n, const T& alpha, T* x, Count x_step, T* y, Count y_step) {         \
    for (int64_t i = 0; i < n; ++i) y[i * y_step] += alpha * x[i * x_step];                    \
    return 0;                                                                                  \
  }

#pragma GCC visibility push(hidden)
extern "C" {
PLAIT_BLAS(double, d, sy)
PLAIT_BLAS(Complex, z, he)

int dsyrk_(Flag half, Flag form, Count n, Count k, const double& alpha, double* a, Count lda,
           const double& /*one*/, double* c, Count ldc) {
  return add_symmetric(view(c, n, n, ldc), half, alpha, view(a, n, k, lda, form)), 0;
}
}
#pragma GCC visibility pop

}  // namespace plait::cpu

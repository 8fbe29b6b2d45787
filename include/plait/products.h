// Sums of products. The operands are promoted to one type, which the result keeps: integers wrap
// around, and for bool a product is "and" and a sum is "or".
#pragma once

#include <plait/tensor.h>

#include <string>

namespace plait {

// Vectors and matrices

/// The matrix product over the last two axes; the others broadcast. A vector on the left counts
/// as a row, and on the right as a column.
Tensor matmul(const Tensor& x1, const Tensor& x2);
/// The sum of `conj(x1) * x2` along an axis; the others broadcast.
Tensor vecdot(const Tensor& x1, const Tensor& x2, std::int64_t axis = -1);
/// NumPy's `dot`: sums over the last axis of `a` and the last but one, or the only one, of `b`. An
/// operand of no axes scales the other.
Tensor dot(const Tensor& a, const Tensor& b);
/// The matrix of each element of `x1` times each of `x2`. Both are flattened.
Tensor outer(const Tensor& x1, const Tensor& x2);

// Contractions

/// The axes that `tensordot` sums over: this many from the end of `x1` and the start of `x2`, or a
/// list for each.
struct PairedAxes {
  template <std::integral T>
  PairedAxes(T count) : count(static_cast<std::int64_t>(count)) {}
  PairedAxes(Ints first, Ints second) : first(std::move(first)), second(std::move(second)) {}

  std::int64_t count = 0;
  Ints first;
  Ints second;
};

/// Sums the products over pairs of axes. The result has the other axes of `x1`, then those of `x2`.
Tensor tensordot(const Tensor& x1, const Tensor& x2, const PairedAxes& axes = 2);
/// A sum of products in Einstein's notation, such as "bij,bjk->bik", as in NumPy. Operands are
/// contracted two at a time, the cheapest pair first. With nothing to multiply or sum, the result
/// is a view.
Tensor einsum(const std::string& subscripts, const std::vector<Tensor>& operands);

// Products added to a tensor

/// `beta * input + alpha * (mat1 @ mat2)`. Where `beta` is 0, not even a NaN in `input` counts.
Tensor addmm(const Tensor& input, const Tensor& mat1, const Tensor& mat2, const Scalar& beta = 1,
             const Scalar& alpha = 1);
/// `beta * input + alpha * (mat @ vec)`.
Tensor addmv(const Tensor& input, const Tensor& mat, const Tensor& vec, const Scalar& beta = 1,
             const Scalar& alpha = 1);
/// `beta * input + alpha * outer(vec1, vec2)`.
Tensor addr(const Tensor& input, const Tensor& vec1, const Tensor& vec2, const Scalar& beta = 1,
            const Scalar& alpha = 1);
/// `beta * input + alpha * (batch1 @ batch2)`, for two stacks of as many matrices.
Tensor baddbmm(const Tensor& input, const Tensor& batch1, const Tensor& batch2,
               const Scalar& beta = 1, const Scalar& alpha = 1);

// Signals

/// The positions that are kept: all where the inputs overlap, as many as `in1` has, or only those
/// where one input lies inside the other.
enum class Overlap : std::uint8_t { full, same, valid };
/// What lies beyond the edges: one value, the opposite edge, or a mirror image that repeats the
/// edge.
enum class Boundary : std::uint8_t { fill, wrap, symm };

/// The convolution of two matrices, as in SciPy: `in2` is flipped, and slides over `in1`.
Tensor convolve2d(const Tensor& in1, const Tensor& in2, Overlap mode = Overlap::full,
                  Boundary boundary = Boundary::fill, const Scalar& fillvalue = 0);
/// The cross-correlation of two matrices, as in SciPy: the conjugate of `in2` slides over `in1`.
Tensor correlate2d(const Tensor& in1, const Tensor& in2, Overlap mode = Overlap::full,
                   Boundary boundary = Boundary::fill, const Scalar& fillvalue = 0);

}  // namespace plait

// SciPy's convolution and correlation of two matrices.
#include <plait/creation.h>
#include <plait/nn.h>
#include <plait/operators.h>
#include <plait/products.h>

#include "ops/products.h"

namespace plait {
namespace {

/// The sums of products at each position where `kernel` lies inside `x`.
Tensor slide_inside(const char* op, const Tensor& x, const Tensor& kernel) {
  const Size height = kernel.shape(0);
  const Size width = kernel.shape(1);
  if (is_floating(x.dtype()) && height.is_number() && width.is_number()) {
    return squeeze(nn::conv2d(expand_dims(x, {0, 1}), expand_dims(kernel, {0, 1})), {0, 1});
  }
  const Tensor windows = permute_dims(unfold(unfold(x, 0, height, 1), 1, width, 1), {0, 2, 3, 1});
  const ir::AxisMask taps = detail::axis_bit(1) | detail::axis_bit(2);
  return shrunk(sum_of_products(op, windows, expand_dims(kernel, -1), taps), taps, false);
}

Tensor extended(Tensor x, const std::vector<PadWidth>& widths, Boundary boundary,
                const Scalar& fillvalue) {
  if (boundary != Boundary::symm) {
    return pad(x, widths, boundary == Boundary::wrap ? PadMode::wrap : PadMode::constant,
               fillvalue);
  }
  for (const int64_t axis : {1, 0}) {
    const Size size = x.shape(axis);
    const Tensor phase = arange(-widths[axis].before, size + widths[axis].after) % (2 * size);
    x = take(x, beside(x, minimum(phase, 2 * size - 1 - phase)), axis);
  }
  return x;
}

Tensor slide(const char* op, bool flips, const Tensor& in1, const Tensor& in2, Overlap mode,
             Boundary boundary, const Scalar& fillvalue) {
  require_rank(op, "in1", in1, 2, 2);
  require_rank(op, "in2", in2, 2, 2);
  const DType dtype = product_type(op, in1, in2);
  const Tensor x = astype(in1, dtype);
  const Tensor kernel = astype(flips                     ? flip(in2)
                               : is_complex(in2.dtype()) ? conj(in2)
                                                         : in2,
                               dtype);
  // With a named size, the first input must be the larger.
  const bool swaps = mode == Overlap::valid && x.size().is_number() && kernel.size().is_number() &&
                     x.size() < kernel.size();
  std::vector<PadWidth> widths;
  for (const int64_t axis : {0, 1}) {
    detail::require_at_least(smaller(x.shape(axis), kernel.shape(axis)), 1,
                             {op, "inputs that are not empty", &in1.shape(), &in2.shape()});
    if (mode == Overlap::valid) {
      detail::require_at_least((swaps ? kernel : x).shape(axis), (swaps ? x : kernel).shape(axis),
                               {op, "one input to fit inside the other in the mode 'valid'",
                                &in1.shape(), &in2.shape()});
    }
    const Size reach = kernel.shape(axis) - 1;
    const Size before = flips ? reach - reach / 2 : reach / 2;
    widths.push_back(mode == Overlap::full ? PadWidth{reach, reach}
                                           : PadWidth{before, reach - before});
  }
  if (swaps) return slide_inside(op, flip(kernel), flip(x));
  return slide_inside(op, mode == Overlap::valid ? x : extended(x, widths, boundary, fillvalue),
                      kernel);
}

}  // namespace

Tensor convolve2d(const Tensor& in1, const Tensor& in2, Overlap mode, Boundary boundary,
                  const Scalar& fillvalue) {
  return slide("convolve2d", true, in1, in2, mode, boundary, fillvalue);
}

Tensor correlate2d(const Tensor& in1, const Tensor& in2, Overlap mode, Boundary boundary,
                   const Scalar& fillvalue) {
  return slide("correlate2d", false, in1, in2, mode, boundary, fillvalue);
}

}  // namespace plait

// Reductions. With no axis they cover the whole tensor. Sums are pairwise along any axis, and do
// not depend on the thread count.
#pragma once

#include <plait/arguments.h>

namespace plait {

/// The sum, after a cast to `dtype` if that is given. Integers give 64-bit integers.
Tensor sum(const Tensor& x, const Axes& axis = {}, bool keepdims = false,
           std::optional<DType> dtype = {});
/// The product, in the type that `sum` would give.
Tensor prod(const Tensor& x, const Axes& axis = {}, bool keepdims = false,
            std::optional<DType> dtype = {});
/// The least element, or NaN if there is one.
Tensor min(const Tensor& x, const Axes& axis = {}, bool keepdims = false);
/// The greatest element, or NaN if there is one.
Tensor max(const Tensor& x, const Axes& axis = {}, bool keepdims = false);
/// The position of the first least element or NaN; with no axis, in the flattened tensor.
Tensor argmin(const Tensor& x, std::optional<std::int64_t> axis = {}, bool keepdims = false);
/// The position of the first greatest element or NaN; with no axis, in the flattened tensor.
Tensor argmax(const Tensor& x, std::optional<std::int64_t> axis = {}, bool keepdims = false);
/// Whether no element is zero.
Tensor all(const Tensor& x, const Axes& axis = {}, bool keepdims = false);
/// Whether some element is not zero.
Tensor any(const Tensor& x, const Axes& axis = {}, bool keepdims = false);
/// How many elements are not zero.
Tensor count_nonzero(const Tensor& x, const Axes& axis = {}, bool keepdims = false);

// Statistics

struct VarianceOptions {
  /// What to take from the count before dividing by it: 1 for the variance of a sample.
  double correction = 0;
  bool keepdims = false;
};

/// The arithmetic mean.
Tensor mean(const Tensor& x, const Axes& axis = {}, bool keepdims = false);
/// The variance, from the centred values, so that nothing cancels.
Tensor var(const Tensor& x, const Axes& axis = {}, const VarianceOptions& options = {});
/// The standard deviation.
Tensor std(const Tensor& x, const Axes& axis = {}, const VarianceOptions& options = {});
/// `log(sum(exp(x)))`, with no overflow on the way.
Tensor logsumexp(const Tensor& x, const Axes& axis = {}, bool keepdims = false);
/// Whether `isclose` holds everywhere, as a tensor of no axes.
Tensor allclose(const Operand& a, const Operand& b, double rtol = 1e-5, double atol = 1e-8,
                bool equal_nan = false);

// Along an axis

struct CumulativeOptions {
  std::optional<DType> dtype = {};
  /// Start with the sum or product of nothing, which makes the axis one longer.
  bool include_initial = false;
};

/// The running sum, in order, kept in 64 bits. Only a vector may leave out the axis.
Tensor cumulative_sum(const Tensor& x, std::optional<std::int64_t> axis = {},
                      const CumulativeOptions& options = {});
/// The running product.
Tensor cumulative_prod(const Tensor& x, std::optional<std::int64_t> axis = {},
                       const CumulativeOptions& options = {});
/// Each element less the one before it, `n` times over, after joining on `prepend` and `append`.
Tensor diff(const Tensor& x, std::int64_t axis = -1, std::int64_t n = 1,
            const std::optional<Operand>& prepend = {}, const std::optional<Operand>& append = {});

}  // namespace plait

// Reductions, sorting, searching and sets.
#include "function.h"

namespace plait::python {

PLAIT_CHOICES(Side, "left", "right")
PLAIT_RESULT(TopK, TopK, values, indices)
PLAIT_RESULT(UniqueAll, UniqueAll, values, indices, inverse_indices, counts)
PLAIT_RESULT(UniqueCounts, UniqueCounts, values, counts)
PLAIT_RESULT(UniqueInverse, UniqueInverse, values, inverse_indices)

namespace {

template <auto spread>
Tensor with_correction(const Tensor& x, const Axes& axis, double correction, bool keepdims) {
  return spread(x, axis, {correction, keepdims});
}

template <auto running>
Tensor cumulative(const Tensor& x, std::optional<std::int64_t> axis, std::optional<DType> dtype,
                  bool include_initial) {
  return running(x, axis, {dtype, include_initial});
}

/// The order is always stable.
template <auto sorter>
Tensor in_order(const Tensor& x, std::int64_t axis, bool descending, bool /*stable*/) {
  return sorter(x, axis, {descending});
}

}  // namespace

void bind_reductions(const Scope& scope) {
#define PLAIT_REDUCTION(name) \
  scope.def(#name "(x, /, axis=None, keepdims=False, *, out=None)", name)
  PLAIT_REDUCTION(min);
  PLAIT_REDUCTION(max);
  PLAIT_REDUCTION(argmin);
  PLAIT_REDUCTION(argmax);
  PLAIT_REDUCTION(all);
  PLAIT_REDUCTION(any);
  PLAIT_REDUCTION(count_nonzero);
  PLAIT_REDUCTION(mean);
  PLAIT_REDUCTION(logsumexp);
  scope.def("sum(x, /, axis=None, keepdims=False, *, dtype=None, out=None)", sum);
  scope.def("prod(x, /, axis=None, keepdims=False, *, dtype=None, out=None)", prod);
  scope.def("var(x, /, axis=None, *, correction=0.0, keepdims=False, out=None)",
            with_correction<var>);
  scope.def("std(x, /, axis=None, *, correction=0.0, keepdims=False, out=None)",
            with_correction<plait::std>);
  scope.def("allclose(a, b, rtol=1e-5, atol=1e-8, equal_nan=False)", allclose);
  scope.def("cumulative_sum(x, /, axis=None, *, dtype=None, include_initial=False, out=None)",
            cumulative<cumulative_sum>);
  scope.def("cumulative_prod(x, /, axis=None, *, dtype=None, include_initial=False, out=None)",
            cumulative<cumulative_prod>);
  scope.def("diff(x, /, *, axis=-1, n=1, prepend=None, append=None)", diff);

  scope.def("sort(x, /, axis=-1, *, descending=False, stable=True, out=None)", in_order<sort>);
  scope.def("argsort(x, /, axis=-1, *, descending=False, stable=True)", in_order<argsort>);
  scope.def("topk(x, /, k, axis=-1, largest=True)", topk);
  scope.def("searchsorted(x1, x2, /, side='left', sorter=None)", searchsorted);
  scope.def("nonzero(x, /)", nonzero);
  scope.def("argwhere(x, /)", argwhere);
  scope.def("unique_values(x, /)", unique_values);
  scope.def("unique_counts(x, /)", unique_counts);
  scope.def("unique_inverse(x, /)", unique_inverse);
  scope.def("unique_all(x, /)", unique_all);
  scope.def("isin(x1, x2, /, *, invert=False)", isin);
}

}  // namespace plait::python

#include <plait/inspection.h>
#include <plait/operators.h>
#include <plait/sorting.h>

#include <algorithm>
#include <map>
#include <numeric>

#include "base/fail.h"
#include "ops/compose.h"

namespace plait {
namespace {

/// Whether some sum of multiples of the strides, each up to its limit, lies in a range.
class SumSearch {
 public:
  /// The largest stride first.
  explicit SumSearch(const std::map<int64_t, int64_t, std::greater<>>& limits) {
    for (const auto& [stride, limit] : limits)
      terms_.push_back({stride, limit, stride * limit, stride});
    for (size_t i = terms_.size(); i-- > 1;) {
      terms_[i - 1].reach += terms_[i].reach;
      terms_[i - 1].divisor = std::gcd(terms_[i - 1].divisor, terms_[i].divisor);
    }
  }

  bool finds(int64_t low, int64_t high, size_t first = 0) {
    if (first == terms_.size()) return low <= 0 && high >= 0;
    const auto [stride, limit, reach, divisor] = terms_[first];
    if (high < 0 || low > reach || high / divisor * divisor < low) return false;
    const int64_t least = ceil_div(std::max<int64_t>(low - (reach - stride * limit), 0), stride);
    for (int64_t count = least; count <= std::min(limit, high / stride); ++count) {
      if (--steps_left_ < 0)
        fail(ErrorKind::unsupported,
             "shares_memory: these strides are too tangled to decide; use may_share_memory");
      if (finds(low - count * stride, high - count * stride, first + 1)) return true;
    }
    return false;
  }

 private:
  struct Term {
    int64_t stride;
    int64_t limit;
    // Of this term and the later ones together.
    int64_t reach;
    int64_t divisor;
  };
  std::vector<Term> terms_;
  int64_t steps_left_ = 100'000'000;
};

}  // namespace

bool may_share_memory(const Tensor& a, const Tensor& b) {
  return may_overlap(a.elements("may_share_memory"), b.elements("may_share_memory"));
}

bool shares_memory(const Tensor& a, const Tensor& b) {
  const Array& first = a.elements("shares_memory");
  const Array& second = b.elements("shares_memory");
  if (!may_overlap(first, second)) return false;
  // Steps up from the first's lowest byte and down from the second's highest must meet.
  std::map<int64_t, int64_t, std::greater<>> limits;
  for (const Array* array : {&first, &second}) {
    for (size_t axis = 0; axis < array->rank(); ++axis) {
      const int64_t stride = std::abs(array->strides[axis]) * itemsize(array->dtype);
      if (stride != 0 && array->shape[axis] > 1) limits[stride] += array->shape[axis] - 1;
    }
  }
  const int64_t gap =
      second.data - first.data + byte_range(second).end - 1 - byte_range(first).begin;
  return SumSearch(limits).finds(gap - itemsize(first.dtype) - itemsize(second.dtype) + 2, gap);
}

Comparison compare(const Tensor& a, const Tensor& b, double rtol, double atol) {
  constexpr int64_t most_shown = 5;
  detail::require_equal(a.elements("compare").shape, b.elements("compare").shape,
                        {"compare", "tensors of one shape", &a.shape(), &b.shape()});
  const bool is_exact =
      !is_among(result_type(a.dtype(), b.dtype()), inexact) && rtol == 0 && atol == 0;
  const Tensor differs = is_exact ? a != b : !isclose(a, b, rtol, atol, true);
  Comparison result{0, argwhere(differs), {}};
  result.count = result.places.shape(0);
  result.summary = fmt::format("{} of {} elements differ", result.count, a.size());
  for (int64_t i = 0; i < std::min(result.count, most_shown); ++i) {
    const Ints place = result.places(i).to_vector<int64_t>();
    const std::vector<Index> entries(place.begin(), place.end());
    result.summary += fmt::format("{} at {}, {} and {}", i == 0 ? ":" : ";", place,
                                  to_string(index(a, entries)), to_string(index(b, entries)));
  }
  return result;
}

}  // namespace plait

// Sorting, searching and sets. NaN sorts after every number, and strings sort by code point.
#pragma once

#include <plait/tensor.h>

namespace plait {

struct SortOptions {
  bool descending = false;
};

/// The elements in order along an axis.
Tensor sort(const Tensor& x, std::int64_t axis = -1, const SortOptions& options = {});
/// The indices that would sort an axis. Equal elements keep their order.
Tensor argsort(const Tensor& x, std::int64_t axis = -1, const SortOptions& options = {});

struct TopK {
  Tensor values;
  Tensor indices;
};
/// The `k` largest or smallest elements along an axis, the most extreme first, and their indices.
TopK topk(const Tensor& x, Size k, std::int64_t axis = -1, bool largest = true);

// Searching

enum class Side : std::uint8_t { left, right };

/// Where each of `x2` would go in the sorted vector `x1`: on this side of its equals. `sorter`, if
/// given, holds the indices that sort `x1`.
Tensor searchsorted(const Tensor& x1, const Operand& x2, Side side = Side::left,
                    const Tensor& sorter = {});
/// For each axis, the indices of the elements that are not zero.
std::vector<Tensor> nonzero(const Tensor& x);
/// One row of indices for each element that is not zero.
Tensor argwhere(const Tensor& x);

// Sets

struct UniqueAll {
  Tensor values;
  Tensor indices;
  Tensor inverse_indices;
  Tensor counts;
};
struct UniqueCounts {
  Tensor values;
  Tensor counts;
};
struct UniqueInverse {
  Tensor values;
  Tensor inverse_indices;
};

/// The distinct elements, sorted. No NaN equals another.
Tensor unique_values(const Tensor& x);
/// The distinct elements, and how often each occurs.
UniqueCounts unique_counts(const Tensor& x);
/// The distinct elements, and which of them each element of `x` is.
UniqueInverse unique_inverse(const Tensor& x);
/// All of those, and where in the flattened `x` each first occurs.
UniqueAll unique_all(const Tensor& x);
/// Whether each element of `x1` is among those of `x2`.
Tensor isin(const Operand& x1, const Operand& x2, bool invert = false);

}  // namespace plait

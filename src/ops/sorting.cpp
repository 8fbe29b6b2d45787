// Sorting, searching and sets.
#include <plait/creation.h>
#include <plait/operators.h>
#include <plait/reduction.h>
#include <plait/sorting.h>

#include "ops/indexed.h"
#include "ops/operands.h"

namespace plait {
namespace {

/// The same values in a type that the kernels order.
Tensor sortable(const char* op, const Tensor& x) {
  require_kind(op, x.dtype(), ordered);
  return astype(x, x.dtype() == bool_ ? int32 : kernels::register_type(x.dtype()));
}

Tensor sorted(const char* op, const Tensor& x, int64_t axis, std::optional<Size> count,
              bool descending, bool gives_indices) {
  if (x.ndim() == 0)
    return reshape(sorted(op, expand_dims(x), axis, count, descending, gives_indices), {});
  const auto own = static_cast<int64_t>(detail::normalize_axis(op, axis, x.ndim()));
  const Tensor keys = sortable(op, x);
  return apply(ir::Sort{own, count.value_or(x.shape()[own]), descending, gives_indices}, {&keys});
}

/// For a vector. Complex numbers go by their real parts, and then by their imaginary ones.
Tensor order_of(const Tensor& x) {
  if (!is_complex(x.dtype())) return argsort(x);
  const Tensor by_imag = argsort(imag(x));
  return take(by_imag, argsort(take(real(x), by_imag)));
}

/// For a sorted vector: whether each element differs from the one before it.
Tensor run_starts(const Tensor& x) {
  const Size rest = larger(x.size() - 1, 0);
  return concat({ones({x.size() - rest}, bool_),
                 narrow(x, 0, x.size() - rest, rest) != narrow(x, 0, 0, rest)});
}

Tensor sorted_vector(const Tensor& x) {
  const Tensor flat = flatten(x);
  return is_complex(x.dtype()) ? take(flat, order_of(flat)) : sort(flat);
}

/// The runs of equal elements in a sorted vector.
struct Runs {
  explicit Runs(const Tensor& elements)
      : starts(run_starts(elements)),
        firsts(true_positions(starts)),
        values(take(elements, firsts)) {}

  Tensor counts() const { return diff(firsts, 0, 1, {}, starts.size()); }
  /// For each element before the sort, its run.
  Tensor inverse(const Tensor& order, const Shape& shape) const {
    return reshape(scatter(order, 0, order, cumulative_sum(starts) - 1), shape);
  }

  Tensor starts;
  Tensor firsts;
  Tensor values;
};

/// The values that a table covers.
struct TableRange {
  int64_t low;
  int64_t high;

  Tensor places(const Tensor& x) const { return astype(x, int64) - low; }
  Tensor filled(const Tensor& like, const Operand& value) const {
    return beside(like, full({high - low + 1}, value));
  }
};

/// Many integers are quicker looked up in a table than searched for or sorted, if the members lie
/// close together. Nothing where that is not so, or not known.
std::optional<TableRange> table_range(const Tensor& wanted, const Tensor& members) {
  constexpr int64_t fewest = 4096;
  if (!is_integer(wanted.dtype()) || wanted.dtype() == uint64 || wanted.is_recorded() ||
      members.is_recorded() || wanted.size() < fewest || members.size() == 0)
    return {};
  const auto low = min(members).item<int64_t>();
  const auto high = max(members).item<int64_t>();
  if (static_cast<std::uint64_t>(high) - low > static_cast<std::uint64_t>(wanted.size())) return {};
  return TableRange{low, high};
}

Tensor found_by_table(const Tensor& wanted, const Tensor& members, const TableRange& range) {
  const Tensor table = scatter(range.filled(members, false), 0, range.places(members), true);
  const Tensor inside = clip(wanted, range.low, range.high);
  return take(table, range.places(inside)) & (inside == wanted);
}

/// The distinct integers of a tensor, by counting each.
struct Histogram {
  Histogram(const Tensor& x, const TableRange& range)
      : places(range.places(flatten(x))),
        all_counts(scatter_add(range.filled(x, 0), 0, places, 1)),
        present(true_positions(all_counts > 0)),
        values(astype(present + range.low, x.dtype())) {}

  Tensor counts() const { return take(all_counts, present); }
  Tensor inverse(const Shape& shape) const {
    return take(cumulative_sum(all_counts > 0) - 1, reshape(places, shape));
  }
  /// Written from the back, since the last value for a place stays.
  Tensor firsts() const {
    const Tensor positions = beside(places, arange(places.size() - 1, -1, -1));
    return take(scatter(all_counts, 0, flip(places), positions), present);
  }

  Tensor places;
  Tensor all_counts;
  Tensor present;
  Tensor values;
};

}  // namespace

Tensor sort(const Tensor& x, int64_t axis, const SortOptions& options) {
  if (x.dtype() == string) return gather(x, axis, argsort(x, axis, options));
  return astype(sorted("sort", x, axis, {}, options.descending, false), x.dtype());
}

Tensor argsort(const Tensor& x, int64_t axis, const SortOptions& options) {
  return sorted("argsort", x, axis, {}, options.descending, true);
}

TopK topk(const Tensor& x, Size k, int64_t axis, bool largest) {
  const Shape asked = {k};
  const Size size =
      x.ndim() == 0 ? Size(1) : x.shape()[detail::normalize_axis("topk", axis, x.ndim())];
  detail::require_at_least(smaller(k, size - k), 0,
                           {"topk", "a k from 0 up to the size of the axis", &asked, &x.shape()});
  const Tensor indices = sorted("topk", x, axis, k, largest, true);
  return {x.ndim() == 0 ? copy(x) : take_along_axis(x, indices, axis), indices};
}

Tensor searchsorted(const Tensor& x1, const Operand& x2, Side side, const Tensor& sorter) {
  const char* op = "searchsorted";
  require_rank(op, "x1", x1, 1, 1);
  if (sorter.defined())
    detail::require_equal(sorter.shape(), x1.shape(),
                          {op, "a sorter with the shape of x1", &sorter.shape(), &x1.shape()});
  const DType dtype = common_type(std::array{Operand(x1), x2});
  const Tensor values = as_tensor(op, x2, dtype);
  const Tensor row =
      expand_dims(sortable(op, astype(sorter.defined() ? take(x1, sorter) : x1, dtype)));
  const Tensor wanted = reshape(sortable(op, values), {1, values.size()});
  return reshape(apply(ir::Search{side == Side::right}, {&row, &wanted}), values.shape());
}

Tensor unique_values(const Tensor& x) {
  const Tensor elements = sorted_vector(x);
  return masked_select(elements, run_starts(elements));
}

UniqueCounts unique_counts(const Tensor& x) {
  if (const auto range = table_range(x, x)) {
    const Histogram seen(x, *range);
    return {seen.values, seen.counts()};
  }
  const Runs runs(sorted_vector(x));
  return {runs.values, runs.counts()};
}

UniqueInverse unique_inverse(const Tensor& x) {
  if (const auto range = table_range(x, x)) {
    const Histogram seen(x, *range);
    return {seen.values, seen.inverse(x.shape())};
  }
  const UniqueAll all = unique_all(x);
  return {all.values, all.inverse_indices};
}

UniqueAll unique_all(const Tensor& x) {
  if (const auto range = table_range(x, x)) {
    const Histogram seen(x, *range);
    return {seen.values, seen.firsts(), seen.inverse(x.shape()), seen.counts()};
  }
  const Tensor flat = flatten(x);
  const Tensor order = order_of(flat);
  const Runs runs(take(flat, order));
  return {runs.values, take(order, runs.firsts), runs.inverse(order, x.shape()), runs.counts()};
}

Tensor isin(const Operand& x1, const Operand& x2, bool invert) {
  const DType dtype = common_type(std::array{x1, x2});
  const Tensor wanted = as_tensor("isin", x1, dtype);
  Tensor members = flatten(as_tensor("isin", x2, dtype));
  if (x2.tensor() == nullptr) members = beside(wanted, members);
  if (is_complex(dtype)) {
    const Tensor names = unique_inverse(concat({wanted, members}, {})).inverse_indices;
    const std::vector<Tensor> parts = split_sizes(names, {wanted.size(), members.size()});
    return isin(reshape(parts[0], wanted.shape()), parts[1], invert);
  }
  Tensor found;
  if (const auto range = table_range(wanted, members)) {
    found = found_by_table(wanted, members, *range);
  } else {
    const Tensor row = sort(members);
    const Tensor places = searchsorted(row, wanted);
    found = (places < members.size()) & (take(concat({row, zeros({1}, dtype)}), places) == wanted);
  }
  return invert ? !found : found;
}

}  // namespace plait

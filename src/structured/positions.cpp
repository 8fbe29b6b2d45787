#include "structured/positions.h"

#include <plait/creation.h>
#include <plait/operators.h>
#include <plait/sorting.h>

namespace plait::structured {
namespace {

template <class Position>
void fill_rows(std::span<const Position> offsets, std::span<Position> rows) {
  Position done = 0;
  for (size_t row = 0; row + 1 < offsets.size(); ++row) {
    const Position end = offsets[row + 1];
    if (end < done || end > std::ssize(rows)) break;
    for (; done < end; ++done) rows[done] = static_cast<Position>(row);
  }
  if (done != std::ssize(rows))
    fail(ErrorKind::value, "a tensor's offsets have changed since it was made");
}

}  // namespace

Tensor assemble(LayoutKind layout, const Shape& shape, std::shared_ptr<const Structure> structure) {
  Array array;
  array.dtype = structure->values.dtype();
  array.shape = shape;
  array.read_only = structure->values.is_read_only();
  Tensor x(std::move(array));
  x.set_extras(std::move(structure), layout);
  return x;
}

void require_plain(const char* op, const char* what, const Tensor& x) {
  x.elements(op);
  if (!x.device().is_cpu())
    fail(ErrorKind::value, "{}: expected the {} on the CPU, but got {}", op, what, x.device());
}

Tensor as_positions(const char* op, const char* what, const Tensor& vector) {
  require_plain(op, what, vector);
  if (vector.ndim() != 1)
    fail(ErrorKind::value, "{}: expected a vector of {}, but got shape {}", op, what,
         vector.shape());
  // An empty list has no type of its own.
  if (!is_integer(vector.dtype()) && vector.size() > 0)
    fail(ErrorKind::type, "{}: expected integer {}, but got {}", op, what, vector.dtype());
  return labelled(ascontiguousarray(vector.dtype() == int32 ? vector : astype(vector, int64)), {});
}

Tensor as_offsets(const char* op, const char* what, const Tensor& vector, int64_t total) {
  Tensor offsets = as_positions(op, what, vector);
  if (offsets.size() == 0)
    fail(ErrorKind::value, "{}: expected {} that start with 0, but got none", op, what);
  const auto first = offsets.at<int64_t>(0);
  const auto last = offsets.at<int64_t>(-1);
  if (first != 0 || last != total) {
    fail(ErrorKind::value,
         "{}: expected {} from 0 to the number of values, {}, but they go from {} to {}", op, what,
         total, first, last);
  }
  const Tensor falls = offsets(slice(1)) < offsets(slice({}, -1));
  if (any(falls).item<bool>()) {
    const auto at = argmax(falls).item<int64_t>();
    fail(ErrorKind::value, "{}: expected {} that never fall, but {} follows {} at position {}", op,
         what, offsets.at<int64_t>(at + 1), offsets.at<int64_t>(at), at + 1);
  }
  return offsets;
}

Tensor rows_of_values(const Tensor& offsets, int64_t total) {
  const DType dtype = offsets.size() > INT32_MAX ? int64 : offsets.dtype();
  const Tensor own = astype(offsets, dtype);
  Tensor rows = empty({total}, dtype);
  if (dtype == int32) fill_rows(own.span<const std::int32_t>(), rows.span<std::int32_t>());
  if (dtype == int64) fill_rows(own.span<const int64_t>(), rows.span<int64_t>());
  return rows;
}

Tensor offsets_of_lengths(const Tensor& lengths) {
  return cumulative_sum(lengths, 0, {.dtype = int64, .include_initial = true});
}

RowRange::RowRange(const Tensor& all, int64_t first_row, int64_t rows)
    : first(rows > 0 ? all.at<int64_t>(first_row) : 0),
      count(rows > 0 ? all.at<int64_t>(first_row + rows) - first : 0),
      offsets(narrow(all, 0, rows > 0 ? first_row : 0, rows + 1)) {
  if (first != 0) offsets = offsets - first;
}

}  // namespace plait::structured

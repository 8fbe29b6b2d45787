// Filled tensors and ranges.
#include <plait/creation.h>
#include <plait/operators.h>

#include <algorithm>
#include <cmath>

#include "backend/dispatch.h"
#include "base/fail.h"
#include "ops/operands.h"
#include "tensor/extras.h"
#include "tensor/recording.h"

namespace plait {
namespace {

/// `make(shape)` in this order. A column-major tensor is the transpose of a row-major one.
template <class Make>
Tensor laid_out(const Shape& shape, Order order, Make make) {
  if (order == Order::C) return make(shape);
  const Ints reversed = column_major_order(shape.size());
  return permute_dims(make(detail::permuted(shape, reversed)), reversed);
}

/// What `linspace` gives, or `base` to those powers, worked out in 64 bits.
template <bool powers>
Tensor spaced(const char* op, const Scalar& start, const Scalar& stop, Size num, bool endpoint,
              double base, std::optional<DType> dtype) {
  detail::require_valid(op, {num});
  const bool has_complex = start.dtype() == complex128 || stop.dtype() == complex128;
  const DType result = dtype.value_or(has_complex ? complex64 : float32);
  require_kind(op, result, has_complex ? complexes : numbers);
  const DType wide = is_complex(result) ? complex128 : float64;
  const auto& program = cached_program(result, [&](ir::Builder& builder) {
    const ir::Expr first = builder.load(0, wide);
    const ir::Expr last = builder.load(1, wide);
    const ir::Expr position = cast(builder.position(0), wide);
    const ir::Expr steps = builder.load(2, wide);
    ir::Expr value =
        where(equal(position, steps), last, first + position * ((last - first) / steps));
    value = where(equal(position, 0), first, value);
    if (powers) value = pow(builder.load(3, wide), value);
    return builder.finish(op, cast(!powers && is_integer(result) ? floor(value) : value, result));
  });
  const Tensor inputs[] = {asarray(start, wide), asarray(stop, wide),
                           asarray(larger(num - (endpoint ? 1 : 0), 1), wide), asarray(base, wide)};
  return apply(ir::Tile{program, {num}}, pointers_to(inputs));
}

Size arange_count(const Scalar& start, const Scalar& stop, const Scalar& step, bool integers) {
  if (integers) {
    const Size stride = step.size();
    if (!start.is_symbolic() && !stop.is_symbolic() && !step.is_symbolic()) {
      detail::require(!stride.is(0), {"arange", "a step that is not zero"});
      // The distance between two 64-bit integers needs 65 bits.
      const auto wide = [](const Scalar& value) -> __int128 {
        return value.dtype() == uint64 ? __int128{value.as<std::uint64_t>()} : value.as<int64_t>();
      };
      const __int128 count =
          (wide(stop) - wide(start) + wide(step) - (wide(step) > 0 ? 1 : -1)) / wide(step);
      return static_cast<int64_t>(std::clamp<__int128>(count, 0, INT64_MAX));
    }
    detail::require_at_least(larger(stride, -stride), 1, {"arange", "a step that is not zero"});
    return larger(-((start.size() - stop.size()) / stride), 0);
  }
  const double count = std::ceil((stop.as<double>() - start.as<double>()) / step.as<double>());
  if (!(std::abs(count) < 0x1p62)) {
    fail(ErrorKind::value, "arange: cannot count from {} to {} in steps of {}", start.as<double>(),
         stop.as<double>(), step.as<double>());
  }
  return static_cast<int64_t>(std::max(count, 0.0));
}

}  // namespace

Tensor empty(const Shape& shape, DType dtype, Order order) {
  if (!is_static(shape)) return zeros(shape, dtype, order);
  detail::require_valid("empty", shape);
  return laid_out(shape, order, [&](const Shape& own) { return Tensor(allocate(dtype, own)); });
}

Tensor zeros(const Shape& shape, DType dtype, Order order) {
  return full(shape, zero_of(dtype), dtype, order);
}
Tensor ones(const Shape& shape, DType dtype, Order order) { return full(shape, 1, dtype, order); }

Tensor full(const Shape& shape, const Operand& fill_value, std::optional<DType> dtype,
            Order order) {
  detail::require_valid("full", shape);
  const Tensor value =
      dtype ? as_tensor("full", fill_value, *dtype) : as_tensor("full", fill_value);
  return copy(broadcast_to(value, shape), order);
}

Tensor empty_like(const Tensor& x, std::optional<DType> dtype, Order order) {
  if (x.is_recorded() || !x.is_dense()) return zeros_like(x, dtype, order);
  return laid_out(x.elements("empty_like").shape, order, [&](const Shape& own) {
    return Tensor(allocate(x.device(), dtype.value_or(x.dtype()), own));
  });
}

Tensor zeros_like(const Tensor& x, std::optional<DType> dtype, Order order) {
  return full_like(x, zero_of(dtype.value_or(x.dtype())), dtype, order);
}

Tensor ones_like(const Tensor& x, std::optional<DType> dtype, Order order) {
  return full_like(x, 1, dtype, order);
}

Tensor full_like(const Tensor& x, const Operand& fill_value, std::optional<DType> dtype,
                 Order order) {
  require_defined("full_like", x);
  Tensor value = beside(x, as_tensor("full_like", fill_value, dtype.value_or(x.dtype())));
  if (!x.is_dense()) {
    if (x.layout() != LayoutKind::ragged && any(value).item<bool>()) fail_layout("full_like", x);
    return where(asarray(true), value, astype(x, value.dtype()));
  }
  // The result is recorded if `x` is, so that recorded values can be written into it.
  if (x.is_recorded() && Recording::current() != nullptr)
    value = Recording::current()->detached(value);
  return full(x.shape(), value, {}, order);
}

Tensor eye(Size n_rows, std::optional<Size> n_cols, Size k, DType dtype, Order order) {
  require_kind("eye", dtype, arithmetic);
  const Shape shape = {n_rows, n_cols.value_or(n_rows)};
  detail::require_valid("eye", shape);
  if (is_static(shape) && k.is_number()) {
    Tensor result = zeros(shape, dtype, order);
    diagonal(result, k).fill(1);
    return result;
  }
  const Tensor rows = expand_dims(arange(n_rows), 1);
  const Tensor columns = arange(shape[1]) - k;
  return order == Order::C ? astype(rows == columns, dtype)
                           : copy(astype(rows == columns, dtype), order);
}

Tensor arange(const Scalar& start, const Scalar& stop, const Scalar& step,
              std::optional<DType> dtype) {
  const bool integers =
      start.dtype() != float64 && stop.dtype() != float64 && step.dtype() != float64;
  const DType wide = integers ? int64 : float64;
  const DType result = dtype.value_or(integers ? int64 : float32);
  require_kind("arange", result, arithmetic);
  const size_t key = 2 * static_cast<size_t>(result) + (integers ? 1 : 0);
  const auto& program = cached_program<2 * dtype_count>(key, [&](ir::Builder& builder) {
    const ir::Expr value =
        cast(builder.position(0), wide) * builder.load(1, wide) + builder.load(0, wide);
    return builder.finish("arange", cast(value, result));
  });
  const Tensor first = as_tensor("arange", asarray(start, integers ? start.dtype() : wide), wide);
  const Tensor stride = as_tensor("arange", asarray(step, integers ? step.dtype() : wide), wide);
  return apply(ir::Tile{program, {arange_count(start, stop, step, integers)}}, {&first, &stride});
}

Tensor arange(const Scalar& stop, std::optional<DType> dtype) { return arange(0, stop, 1, dtype); }

Tensor linspace(const Scalar& start, const Scalar& stop, Size num, bool endpoint,
                std::optional<DType> dtype) {
  return spaced<false>("linspace", start, stop, num, endpoint, 0, dtype);
}

Tensor logspace(const Scalar& start, const Scalar& stop, Size num, bool endpoint, double base,
                std::optional<DType> dtype) {
  return spaced<true>("logspace", start, stop, num, endpoint, base, dtype);
}

std::vector<Tensor> meshgrid(const std::vector<Tensor>& arrays, Indexing indexing) {
  if (arrays.size() > max_rank) detail::fail_rank("meshgrid", arrays.size());
  std::vector<Tensor> grids;
  for (size_t i = 0; i < arrays.size(); ++i) {
    const bool swaps = indexing == Indexing::xy && arrays.size() > 1 && i < 2;
    grids.push_back(along_axis(arrays[i], arrays.size() - 1 - (swaps ? 1 - i : i)));
  }
  grids = broadcast_arrays(grids);
  for (Tensor& grid : grids) grid = copy(grid);
  return grids;
}

}  // namespace plait

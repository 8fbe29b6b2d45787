// Calling Python for each element. The elements go in, and the results come back, as Python values.
#include "callbacks.h"

#include "function.h"

namespace plait::python {
namespace {

using OptionalType = std::optional<DType>;

nb::object values_of(const Tensor& x) { return to_python(flatten(x)).attr("tolist")(); }
nb::object library(const char* module, const char* name) {
  return nb::module_::import_(module).attr(name);
}

Tensor map_values(nb::handle function, const std::vector<Tensor>& tensors, OptionalType dtype) {
  if (tensors.empty()) throw Error(ErrorKind::value, "map: expected at least one tensor");
  const std::vector<Tensor> spread = broadcast_arrays(tensors);
  nb::list columns;
  for (const Tensor& x : spread) columns.append(values_of(x));
  const nb::list results(library("builtins", "map")(function, *columns));
  // Floats keep the precision that they came with.
  const bool is_wide =
      !results.empty() && PyFloat_Check(results[0].ptr()) && tensors[0].dtype() == float64;
  return collected(results, spread[0].shape(), !dtype && is_wide ? float64 : dtype);
}

Tensor fold_values(nb::handle function, const Tensor& x, std::int64_t axis, nb::handle initial,
                   OptionalType dtype) {
  const Tensor moved = moveaxis(x, axis, -1);
  const Shape shape = moved.shape().part(0, x.ndim() - 1);
  detail::require(!initial.is_none() || moved.shape(-1) > 0,
                  {"fold", "an initial value for an empty axis", &x.shape()});
  const nb::object reduce = library("functools", "reduce");
  nb::list totals;
  for (const nb::handle line :
       to_python(reshape(moved, {element_count(shape), moved.shape(-1)})).attr("tolist")()) {
    totals.append(initial.is_none() ? reduce(function, line) : reduce(function, line, initial));
  }
  return collected(totals, shape, dtype || !initial.is_none() ? dtype : x.dtype());
}

Tensor from_indices(nb::handle function, const Shape& shape, OptionalType dtype) {
  empty(shape, bool_);
  nb::list results;
  for (const nb::handle index : library("numpy", "ndindex")(to_python(shape)))
    results.append(function(*index));
  return collected(results, shape, dtype);
}

}  // namespace

Tensor collected(const nb::list& values, const Shape& shape, OptionalType dtype) {
  const Tensor flat = to_tensor(values, dtype);
  return reshape(astype(flat, dtype.value_or(flat.dtype())), shape);
}

void bind_callbacks(const Scope& scope) {
  scope.def("map(function, /, *tensors, dtype=None)", map_values);
  scope.def("fold(function, x, /, axis=0, initial=None, *, dtype=None)", fold_values);
  scope.def("fromfunction(function, /, shape, *, dtype=None)", from_indices);
}

}  // namespace plait::python

// Making tensors.
#include "exchange.h"
#include "function.h"

namespace plait::python {

PLAIT_CHOICES(Indexing, "xy", "ij")

namespace {

using OptionalType = std::optional<DType>;

Tensor as_array(nb::handle value, OptionalType dtype, std::optional<bool> copies) {
  const Tensor tensor = to_tensor(value, dtype);
  const bool converts = dtype && *dtype != tensor.dtype();
  const bool is_shared = tensor_in(value) != nullptr ||
                         (is_array(value) && (copies != false || tensor.size() == 0 ||
                                              tensor.raw_data() == to_tensor(value).raw_data()));
  if (copies == false && (converts || !is_shared))
    throw Error(ErrorKind::value, "asarray: the result would be a copy, but copy is False");
  return converts ? astype(tensor, *dtype) : copies == true && is_shared ? copy(tensor) : tensor;
}

template <auto make>
Tensor filled(const Shape& shape, OptionalType dtype, Order order) {
  return make(shape, dtype.value_or(float32), order);
}

}  // namespace

void bind_creation(const Scope& scope) {
  scope.def("asarray(obj, /, dtype=None, *, copy=None, device=None)", as_array);
  scope.def("from_dlpack(x, /, *, copy=None, device=None)", tensor_from_dlpack,
            "A tensor over the memory of anything that has `__dlpack__`.");
  scope.def("from_arrow(x, /, *, copy=None)", tensor_from_arrow);
  scope.def("frombuffer(buffer, dtype='float32', count=-1, offset=0)", frombuffer);
  scope.def("empty(shape, dtype=None, order='C', *, device=None)", filled<empty>);
  scope.def("zeros(shape, dtype=None, order='C', *, device=None)", filled<zeros>);
  scope.def("ones(shape, dtype=None, order='C', *, device=None)", filled<ones>);
  scope.def("full(shape, fill_value, dtype=None, order='C', *, device=None)", full);
  scope.def("empty_like(x, /, dtype=None, order='C', *, device=None)", empty_like);
  scope.def("zeros_like(x, /, dtype=None, order='C', *, device=None)", zeros_like);
  scope.def("ones_like(x, /, dtype=None, order='C', *, device=None)", ones_like);
  scope.def("full_like(x, /, fill_value, dtype=None, order='C', *, device=None)", full_like);
  scope.def("eye(n_rows, n_cols=None, /, k=0, dtype=None, order='C', *, device=None)",
            [](Size rows, std::optional<Size> columns, Size k, OptionalType dtype, Order order) {
              return eye(rows, columns, k, dtype.value_or(float32), order);
            });
  scope.def("arange(start, /, stop=None, step=1, dtype=None, *, device=None)",
            [](const Scalar& start, const std::optional<Scalar>& stop, const Scalar& step,
               OptionalType dtype) {
              return arange(stop ? start : 0, stop.value_or(start), step, dtype);
            });
  scope.def("linspace(start, stop, /, num, endpoint=True, *, dtype=None, device=None)", linspace);
  scope.def(
      "logspace(start, stop, /, num=50, endpoint=True, base=10.0, dtype=None, *, device=None)",
      logspace);
  scope.def("meshgrid(*arrays, indexing='xy')", meshgrid);
}

}  // namespace plait::python

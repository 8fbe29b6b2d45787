// Asking about types and tensors.
#include <algorithm>

#include "function.h"

namespace plait::python {
namespace {

/// A type, or that of an array.
DType type_of(nb::handle value) {
  return is_array(value) && !PyType_Check(value.ptr()) ? to_tensor(value).dtype()
                                                       : from_python<DType>(value);
}

DType common_type(nb::handle values) {
  std::optional<DType> common;
  for (const nb::handle value : values) {
    if (!is_scalar(value)) common = result_type(common.value_or(type_of(value)), type_of(value));
  }
  if (!common) throw Error(ErrorKind::value, "result_type: expected at least one tensor or type");
  for (const nb::handle value : values) {
    if (is_scalar(value)) common = result_type(*common, from_python<Scalar>(value));
  }
  return *common;
}

bool is_of_kind(DType dtype, nb::handle kind) {
  if (PyUnicode_Check(kind.ptr())) return isdtype(dtype, from_python<std::string>(kind));
  if (!PyTuple_Check(kind.ptr())) return dtype == from_python<DType>(kind);
  return std::any_of(kind.begin(), kind.end(),
                     [&](nb::handle one) { return is_of_kind(dtype, one); });
}

template <class... Fields>
nb::object result(const char* name, const Fields&... fields) {
  return nb::module_::import_("plait._results").attr(name)(fields...);
}

}  // namespace

void bind_inspection(const Scope& scope) {
  scope.def("result_type(*arrays_and_dtypes)", common_type);
  scope.def("can_cast(from_, to, /)",
            [](nb::handle from, DType to) { return can_cast(type_of(from), to); });
  scope.def("isdtype(dtype, kind)", is_of_kind);
  scope.def("finfo(type, /)", [](nb::handle type) {
    const auto [bits, eps, most, least, smallest_normal, dtype] = finfo(type_of(type));
    return result("FloatInfo", bits, eps, most, least, smallest_normal, to_python(dtype));
  });
  scope.def("iinfo(type, /)", [](nb::handle type) {
    const auto [bits, most, least, dtype] = iinfo(type_of(type));
    return result("IntegerInfo", bits, most, least, to_python(dtype));
  });
  scope.def("may_share_memory(a, b, /)", may_share_memory);
  scope.def("shares_memory(a, b, /)", shares_memory);
  scope.def("compare(a, b, /, rtol=0.0, atol=0.0)",
            [](const Tensor& a, const Tensor& b, double rtol, double atol) {
              const auto [count, places, summary] = compare(a, b, rtol, atol);
              return result("Comparison", count, to_python(places), to_python(summary));
            });
}

}  // namespace plait::python

// The Tensor class: its properties, indexing and operators.
#include <dlpack/dlpack.h>

#include "exchange.h"

namespace plait::python {
namespace {

using namespace nb::literals;
using Binary = Tensor (*)(const Operand&, const Operand&);

Index to_index(nb::handle entry) {
  if (entry.is_none()) return newaxis;
  if (entry.ptr() == Py_Ellipsis) return ellipsis;
  if (PySlice_Check(entry.ptr())) {
    const auto* parts = reinterpret_cast<PySliceObject*>(entry.ptr());
    using Bound = Argument<std::optional<Size>>;
    return slice(Bound(parts->start).get(), Bound(parts->stop).get(),
                 Argument<std::optional<std::int64_t>>(parts->step).get().value_or(1));
  }
  const bool is_mask = PyBool_Check(entry.ptr()) ||
                       (!is_scalar(entry) && is_array(entry) && to_tensor(entry).dtype() == bool_);
  if (is_mask || is_list(entry) || PyUnicode_Check(entry.ptr())) {
    throw Error(ErrorKind::index,
                "an index must be an integer, a slice, None or an ellipsis; for arrays of indices, "
                "use take");
  }
  return from_python<Size>(entry);
}

Tensor subscript(const Tensor& x, nb::handle key) {
  if (!PyTuple_Check(key.ptr())) return x(to_index(key));
  std::vector<Index> entries;
  for (const nb::handle entry : nb::borrow<nb::tuple>(key)) entries.push_back(to_index(entry));
  return index(x, entries);
}

void assign(const Tensor& x, nb::handle key, const Operand& value) {
  subscript(x, key).copy_from(value);
}

nb::object to_list(const Tensor& x) {
  if (x.ndim() == 0) return to_python(x.item());
  nb::list rows;
  for (std::int64_t i = 0; i < x.shape(0); ++i) rows.append(to_list(x(i)));
  return rows;
}

nb::object to_numpy(nb::handle self, nb::handle dtype, nb::handle copy) {
  const nb::object array = nb::module_::import_("numpy").attr("asarray")(
      nb::module_::import_("builtins").attr("memoryview")(self), dtype);
  return copy.is(nb::bool_(true)) ? array.attr("copy")() : array;
}

std::int64_t length(const Tensor& x) {
  if (x.ndim() == 0) throw Error(ErrorKind::type, "a tensor of no axes has no length");
  return x.shape(0);
}

nb::object iterate(nb::handle self) {
  const nb::module_ builtins = nb::module_::import_("builtins");
  return builtins.attr("map")(self.attr("__getitem__"),
                              builtins.attr("range")(length(nb::cast<const Tensor&>(self))));
}

std::string represent(const Tensor& x) {
  if (x.is_recorded()) return to_string(x);
  std::string text = "Tensor(";
  for (const char letter : to_string(x))
    text += letter == '\n' ? std::string("\n       ") : std::string(1, letter);
  return text + ", dtype=" + to_string(x.dtype()) + ")";
}

bool is_operand(nb::handle value) { return is_scalar(value) || is_array(value) || is_list(value); }

/// `updates` adds the reflected and the in-place form.
void bind_operator(nb::class_<Tensor>& tensor, const std::string& name, Binary op, bool updates) {
  const auto bind = [&](const char* prefix, auto body) {
    const auto method = [body](nb::handle self, nb::handle other) -> nb::object {
      if (!is_operand(other)) return nb::borrow(Py_NotImplemented);
      return body(self, Argument<Tensor>(self).get(), Argument<Operand>(other).get());
    };
    tensor.def((prefix + name + "__").c_str(), method, nb::arg().none());
  };
  bind("__", [op](nb::handle, const Tensor& x, const Operand& y) { return to_python(op(x, y)); });
  if (!updates) return;
  bind("__r", [op](nb::handle, const Tensor& x, const Operand& y) { return to_python(op(y, x)); });
  bind("__i", [op](nb::handle self, const Tensor& x, const Operand& y) {
    detail::update("in-place operator", x, op(x, y));
    return nb::borrow(self);
  });
}

}  // namespace

nb::class_<Tensor> bind_tensor(nb::module_& module) {
  static const PyType_Slot slots[] = {
      {Py_bf_getbuffer, reinterpret_cast<void*>(get_buffer)},
      {Py_bf_releasebuffer, reinterpret_cast<void*>(release_buffer)},
      {0, nullptr}};
  nb::class_<Tensor> tensor(module, "Tensor", nb::type_slots(slots), nb::is_final(),
                            "An n-dimensional array. Make one with asarray, from_dlpack or an op.");
  const auto item = [](const Tensor& x) { return to_python(x.item()); };
  tensor.def_prop_ro("dtype", [](const Tensor& x) { return to_python(x.dtype()); })
      .def_prop_ro("shape", [](const Tensor& x) { return to_python(x.shape()); })
      .def_prop_ro(
          "strides", [](const Tensor& x) { return to_python(Shape(x.strides())); },
          "In elements, not bytes.")
      .def_prop_ro("ndim", &Tensor::ndim)
      .def_prop_ro("size", [](const Tensor& x) { return to_python(x.size()); })
      .def_prop_ro("device", [](const Tensor&) { return "cpu"; })
      .def_prop_ro("read_only", &Tensor::is_read_only)
      .def_prop_ro("mT", wrapped(matrix_transpose))
      .def_prop_ro("T", wrapped(+[](const Tensor& x) { return permute_dims(x, {1, 0}); }))
      .def("is_contiguous", &Tensor::is_contiguous)
      .def("item", item)
      .def("tolist", to_list)
      .def(
          "numpy", [](nb::handle self) { return to_numpy(self, nb::none(), nb::none()); },
          "The same memory as a NumPy array.")
      .def("fill", wrapped(+[](const Tensor& x, const Scalar& value) { x.fill(value); }), "value"_a)
      .def("copy_from",
           wrapped(+[](const Tensor& x, const Operand& source) { x.copy_from(source); }),
           "source"_a)
      .def("__getitem__", wrapped(subscript), nb::arg().none())
      .def("__setitem__", wrapped(assign), nb::arg().none(), nb::arg())
      .def("__len__", length)
      .def("__iter__", iterate)
      .def("__bool__", [](const Tensor& x) { return x.item<bool>(); })
      .def("__float__", [](const Tensor& x) { return x.item<double>(); })
      .def("__int__", [item](const Tensor& x) { return nb::int_(item(x)); })
      .def("__index__",
           [item](const Tensor& x) {
             if (!is_integer(x.dtype()) || x.ndim() != 0)
               throw Error(ErrorKind::type, "only an integer tensor of no axes is an index");
             return item(x);
           })
      .def("__str__", wrapped(+[](const Tensor& x) { return to_string(x); }))
      .def("__repr__", wrapped(represent))
      .def("__array__", to_numpy, "dtype"_a = nb::none(), "copy"_a = nb::none())
      .def("__dlpack__", wrapped(to_capsule), nb::kw_only(), "stream"_a = nb::none(),
           "max_version"_a = nb::none(), "dl_device"_a = nb::none(), "copy"_a = nb::none())
      .def("__dlpack_device__",
           [](const Tensor&) { return nb::make_tuple(static_cast<int>(kDLCPU), 0); })
      .def("__neg__", wrapped(negative))
      .def("__pos__", wrapped(copy))
      .def("__abs__", wrapped(abs))
      .def("__invert__", wrapped(bitwise_invert))
      .def("__matmul__", wrapped(matmul))
      .def("__rmatmul__", wrapped(+[](const Tensor& x, const Tensor& y) { return matmul(y, x); }));
  const std::pair<const char*, Binary> arithmetic[] = {
      {"add", add},        {"sub", subtract},          {"mul", multiply},
      {"truediv", divide}, {"floordiv", floor_divide}, {"mod", remainder},
      {"pow", pow},        {"and", bitwise_and},       {"or", bitwise_or},
      {"xor", bitwise_xor}};
  for (const auto& [name, op] : arithmetic) bind_operator(tensor, name, op, true);
  const std::pair<const char*, Binary> comparisons[] = {{"eq", equal},   {"ne", not_equal},
                                                        {"lt", less},    {"le", less_equal},
                                                        {"gt", greater}, {"ge", greater_equal}};
  for (const auto& [name, op] : comparisons) bind_operator(tensor, name, op, false);
  tensor.attr("__hash__") = nb::none();
  // So that `array * tensor` comes here, and can be recorded.
  tensor.attr("__array_priority__") = 1000;
  return tensor;
}

}  // namespace plait::python

// DType and Size.
#include "function.h"

namespace plait::python {
namespace {

/// The module's attributes own these.
std::array<nb::handle, all_dtypes.size() + storage_dtypes.size()> dtype_objects;

nb::object not_implemented() { return nb::borrow(Py_NotImplemented); }

nb::object dtype_equals(const DTypeObject& self, nb::handle other) {
  if (nb::isinstance<DTypeObject>(other)) return to_python(self.dtype == from_python<DType>(other));
  if (PyUnicode_Check(other.ptr()))
    return to_python(from_python<std::string>(other) == to_string(self.dtype));
  try {
    return to_python(self.dtype == from_python<DType>(other));
  } catch (const std::exception&) {
    return not_implemented();
  }
}

/// With an integer the result is a size. With a float it is a tensor, worked out when the model
/// runs.
template <class OnSizes>
void bind_size_operator(nb::class_<Size>& size, const std::string& name, OnSizes on_sizes,
                        Tensor (*on_tensors)(const Operand&, const Operand&, Out),
                        bool reflects = true) {
  for (const bool reflected : {false, true}) {
    if (reflected && !reflects) break;
    const auto method = [=](Size self, nb::handle other) -> nb::object {
      if (PyFloat_Check(other.ptr())) {
        const Scalar number = from_python<Scalar>(other);
        return to_python(reflected ? on_tensors(number, self, {}) : on_tensors(self, number, {}));
      }
      if (!nb::isinstance<Size>(other) &&
          (PyIndex_Check(other.ptr()) == 0 || tensor_in(other) != nullptr))
        return not_implemented();
      const Size operand = from_python<Size>(other);
      return to_python(reflected ? on_sizes(operand, self) : on_sizes(self, operand));
    };
    size.def(((reflected ? "__r" : "__") + name + "__").c_str(), method, nb::arg().none());
  }
}

}  // namespace

nb::object to_python(DType dtype) { return nb::borrow(dtype_objects[static_cast<size_t>(dtype)]); }

void bind_types(nb::module_& module) {
  const auto name = [](const DTypeObject& self) { return nb::str(to_string(self.dtype).c_str()); };
  nb::class_<DTypeObject>(module, "DType", "An element type, such as plait.float32.")
      .def_prop_ro("name", name, "str: such as 'float32'.")
      .def_prop_ro(
          "itemsize", [](const DTypeObject& self) { return itemsize(self.dtype); },
          "int: the bytes that one element takes.")
      .def("__str__", name)
      .def("__repr__",
           [](const DTypeObject& self) { return to_python("plait." + to_string(self.dtype)); })
      .def("__eq__", dtype_equals, nb::arg().none())
      .def("__hash__", [name](const DTypeObject& self) { return nb::hash(name(self)); })
      .def("__reduce__", name);
  for (size_t index = 0; index < dtype_objects.size(); ++index) {
    const auto dtype = static_cast<DType>(index);
    const nb::object object = nb::cast(DTypeObject{dtype});
    module.attr(to_string(dtype).c_str()) = object;
    dtype_objects[index] = object;
  }
  module.attr("bool_") = to_python(bool_);

  nb::class_<Size> size(
      module, "Size",
      "A size that has a name while a function is recorded. It is never a number then.");
  const auto as_number = [](Size self) { return std::int64_t{self}; };
  size.def("__index__", as_number)
      .def("__int__", as_number)
      .def("__float__", as_number)
      .def("__bool__", [](Size self) { return self != 0; })
      .def("__neg__", [](Size self) { return to_python(-self); })
      .def("__repr__", [](Size self) { return to_python(to_string(self)); })
      .def("__truediv__",
           [](Size self, nb::handle other) {
             return to_python(divide(self, Argument<Operand>(other).get()));
           })
      .def("__rtruediv__",
           [](Size self, nb::handle other) {
             return to_python(divide(Argument<Operand>(other).get(), self));
           })
      .def("__pow__", [](Size self, nb::handle other) {
        return to_python(pow(self, Argument<Operand>(other).get()));
      });
  bind_size_operator(size, "add", std::plus(), add);
  bind_size_operator(size, "sub", std::minus(), subtract);
  bind_size_operator(size, "mul", std::multiplies(), multiply);
  bind_size_operator(size, "floordiv", std::divides(), floor_divide);
  bind_size_operator(size, "mod", std::modulus(), remainder);
  bind_size_operator(size, "eq", std::equal_to(), equal, false);
  bind_size_operator(size, "ne", std::not_equal_to(), not_equal, false);
  bind_size_operator(size, "lt", std::less(), less, false);
  bind_size_operator(size, "le", std::less_equal(), less_equal, false);
  bind_size_operator(size, "gt", std::greater(), greater, false);
  bind_size_operator(size, "ge", std::greater_equal(), greater_equal, false);
}

}  // namespace plait::python

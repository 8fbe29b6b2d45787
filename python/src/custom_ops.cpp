// ONNX ops that are written in Python.
#include "function.h"

namespace plait::python {
namespace {

nb::object attribute_value(double value) { return nb::float_(value); }
nb::object attribute_value(const auto& value) { return to_python(value); }
template <class T>
nb::object attribute_value(const std::vector<T>& values) {
  nb::list list;
  for (const T& value : values) list.append(attribute_value(value));
  return list;
}

/// Models load, and so call and release the function, without the interpreter's lock.
OpFunction to_op_function(nb::handle callable) {
  if (PyCallable_Check(callable.ptr()) == 0) fail_argument("a function", callable);
  const std::shared_ptr<PyObject> function(callable.inc_ref().ptr(), [](PyObject* object) {
    if (!nb::is_alive()) return;
    const nb::gil_scoped_acquire lock;
    Py_DECREF(object);
  });
  return [function](const std::vector<Tensor>& inputs, const Attributes& attributes) {
    const nb::gil_scoped_acquire lock;
    nb::list arguments;
    for (const Tensor& input : inputs)
      arguments.append(input.defined() ? to_python(input) : nb::none());
    nb::dict keywords;
    for (const auto& [name, attribute] : attributes)
      keywords[to_python(name)] =
          std::visit([](const auto& value) { return attribute_value(value); }, attribute);
    return from_returned(nb::handle(function.get())(*arguments, **keywords)).tensors();
  };
}

}  // namespace

void bind_custom_ops(const Scope& scope) {
  scope.def("register_op(domain, op_type, function)",
            [](const std::string& domain, const std::string& op_type, nb::handle function) {
              register_op(domain, op_type, function.is_none() ? nullptr : to_op_function(function));
            });
}

}  // namespace plait::python

// The extension module. It only binds: no op has logic here.
#include "convert.h"

namespace plait::python {
namespace {

void translate_error(const std::exception_ptr& thrown, void* classes) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    PyObject* type =
        PyTuple_GET_ITEM(static_cast<PyObject*>(classes), static_cast<Py_ssize_t>(error.kind()));
    PyErr_SetObject(type, to_python(std::string(error.what())).ptr());
  }
}

void bind_all(nb::module_& module) {
  using namespace nb::literals;
  // Tensors that outlive the interpreter are no fault of the user's.
  nb::set_leak_warnings(false);
  nb::object classes = nb::module_::import_("plait._errors").attr("BY_KIND");
  nb::register_exception_translator(translate_error, classes.release().ptr());

  bind_types(module);
  nb::class_<Tensor> tensor = bind_tensor(module);
  bind_ops(module, tensor);
  bind_nn(module);
  bind_model(module);
  bind_files(module);
  module.def("set_threads", wrapped(set_threads), "count"_a,
             "Sets how many threads an op or a model may use. 0 restores the default.");
  module.def("get_threads", wrapped(get_threads));
  module.def("instruction_set", wrapped(instruction_set),
             "The kernels in use: avx512, avx2, neon or portable.");
  module.attr("newaxis") = nb::none();
  module.attr("__version__") = to_python(version());
}

}  // namespace
}  // namespace plait::python

NB_MODULE(_plait, module) { plait::python::bind_all(module); }

// The extension module. It only binds: no op has logic here.
#include "function.h"

namespace plait::python {
namespace {

/// By ErrorKind.
nb::handle error_classes;

void raise_error(ErrorKind kind, const char* message) {
  PyErr_SetObject(PyTuple_GET_ITEM(error_classes.ptr(), static_cast<Py_ssize_t>(kind)),
                  to_python(std::string(message)).ptr());
}

void translate_error(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    raise_error(error.kind(), error.what());
  } catch (const std::bad_alloc&) {
    raise_error(ErrorKind::memory, "out of memory");
  } catch (const std::length_error&) {
    raise_error(ErrorKind::memory, "the result is too large to address");
  }
}

void bind_all(nb::module_& module) {
  // Tensors that outlive the interpreter are no fault of the user's.
  nb::set_leak_warnings(false);
  error_classes = nb::object(nb::module_::import_("plait._errors").attr("BY_KIND")).release();
  nb::register_exception_translator(translate_error);

  const Scope scope(module, "plait");
  bind_types(module);
  bind_model(module);
  for (const auto bind : {bind_callbacks, bind_control, bind_creation, bind_elementwise,
                          bind_indexing, bind_inspection, bind_layouts, bind_manipulation, bind_nn,
                          bind_products, bind_random, bind_reductions, bind_fft, bind_linalg,
                          bind_analysis, bind_custom_ops, bind_devices, bind_quantization})
    bind(scope);
#ifdef PLAIT_WITH_FILES
  bind_files(scope);
#endif
  bind_tensor(scope);
  scope.def("set_threads(count)", set_threads);
  scope.def("get_threads()", get_threads, "How many threads an op or a model may use.");
  scope.def("instruction_set()", instruction_set);
  module.attr("__version__") = to_python(version());
}

}  // namespace

void raise_current_exception() noexcept {
  try {
    translate_error(std::current_exception(), nullptr);
  } catch (nb::python_error& error) {
    error.restore();
  } catch (const nb::builtin_exception& error) {
    PyErr_SetString(
        error.type() == nb::exception_type::buffer_error ? PyExc_BufferError : PyExc_TypeError,
        error.what());
  } catch (const std::exception& error) {
    PyErr_SetString(PyExc_RuntimeError, error.what());
  }
}

}  // namespace plait::python

NB_MODULE(_plait, module) { plait::python::bind_all(module); }

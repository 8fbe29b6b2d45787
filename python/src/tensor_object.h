// A Tensor as a Python object. It is a plain type with a free list, since making and dropping the
// object would otherwise take longer than a small op.
#pragma once

#include <nanobind/nanobind.h>
#include <plait/plait.h>

namespace plait::python {

namespace nb = nanobind;

struct TensorObject {
  PyObject base;
  Tensor tensor;
};

inline PyTypeObject* tensor_type = nullptr;

/// Null for any other object.
inline const Tensor* tensor_in(nb::handle value) {
  return Py_TYPE(value.ptr()) == tensor_type ? &reinterpret_cast<TensorObject*>(value.ptr())->tensor
                                             : nullptr;
}

TensorObject* take_memory();
void give_memory(void* memory);

/// The object of the tensor that `make` gives, which is built in its place.
template <class Make>
nb::object tensor_object(const Make& make) {
  TensorObject* object = take_memory();
  try {
    new (&object->tensor) Tensor(make());
  } catch (...) {
    give_memory(object);
    throw;
  }
  return nb::steal(PyObject_Init(&object->base, tensor_type));
}

nb::object to_python(Tensor&& tensor);
void drop_tensor_object(PyObject* self);

/// Sets Python's error from the exception that is being handled.
void raise_current_exception() noexcept;

/// For a function that Python calls: the work's result, or null with the error set.
template <class Work>
PyObject* guarded(Work work) noexcept {
  try {
    return work().release().ptr();
  } catch (...) {
    raise_current_exception();
    return nullptr;
  }
}

}  // namespace plait::python

#include "tensor_object.h"

namespace plait::python {
namespace {

// The global interpreter lock guards these.
std::array<PyObject*, 64> spare_objects;
size_t spare_count = 0;

}  // namespace

nb::object to_python(Tensor&& tensor) {
  void* memory =
      spare_count > 0 ? spare_objects[--spare_count] : PyObject_Malloc(sizeof(TensorObject));
  if (memory == nullptr) throw std::bad_alloc();
  auto* object = static_cast<TensorObject*>(memory);
  new (&object->tensor) Tensor(std::move(tensor));
  return nb::steal(PyObject_Init(&object->base, tensor_type));
}

void drop_tensor_object(PyObject* self) {
  reinterpret_cast<TensorObject*>(self)->tensor.~Tensor();
  if (spare_count < spare_objects.size()) {
    spare_objects[spare_count++] = self;
  } else {
    PyObject_Free(self);
  }
  Py_DECREF(tensor_type);
}

}  // namespace plait::python

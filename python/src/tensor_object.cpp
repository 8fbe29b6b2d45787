#include "tensor_object.h"

namespace plait::python {
namespace {

// The global interpreter lock guards these.
std::array<void*, 64> spare_objects;
size_t spare_count = 0;

}  // namespace

TensorObject* take_memory() {
  void* memory =
      spare_count > 0 ? spare_objects[--spare_count] : PyObject_Malloc(sizeof(TensorObject));
  if (memory == nullptr) throw std::bad_alloc();
  return static_cast<TensorObject*>(memory);
}

void give_memory(void* memory) {
  if (spare_count == spare_objects.size()) return PyObject_Free(memory);
  spare_objects[spare_count++] = memory;
}

nb::object to_python(Tensor&& tensor) {
  return tensor_object([&] { return std::move(tensor); });
}

void drop_tensor_object(PyObject* self) {
  reinterpret_cast<TensorObject*>(self)->tensor.~Tensor();
  give_memory(self);
  Py_DECREF(tensor_type);
}

}  // namespace plait::python

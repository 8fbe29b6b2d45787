// A Tensor's access to its own elements.
#include <plait/tensor.h>

#include "base/array.h"
#include "base/fail.h"

namespace plait {

void Tensor::fail_without_elements(const char* op) const {
  if (!recorded_) fail(ErrorKind::value, "{}: expected a tensor, but got an empty handle", op);
  fail(ErrorKind::value,
       "{}: a recorded tensor has no elements until its model runs, and serves only in the "
       "function that recorded it",
       op);
}

bool Tensor::is_contiguous() const { return plait::is_contiguous(elements("is_contiguous")); }

void* Tensor::typed_data(const char* op, DType dtype, bool writable) const {
  const Array& array = elements(op);
  if (dtype != array.dtype) {
    fail(ErrorKind::type, "{}: asked for {}, but the tensor holds {}", op, dtype, array.dtype);
  }
  if (writable && array.read_only) {
    fail(ErrorKind::value, "{}: the tensor is read-only, so ask for a const element type", op);
  }
  return array.data;
}

size_t Tensor::contiguous_size() const {
  if (!is_contiguous()) {
    fail(ErrorKind::value,
         "span: a tensor of shape {} with strides {} is not contiguous; copy it first", shape(),
         strides());
  }
  return static_cast<size_t>(size());
}

Scalar Tensor::element(const Ints& indices) const {
  const Array& array = elements("at");
  if (indices.size() != ndim()) {
    fail(ErrorKind::index, "at: a tensor of shape {} needs {} indices, but got {}", shape(), ndim(),
         indices.size());
  }
  int64_t offset = 0;
  for (size_t axis = 0; axis < ndim(); ++axis) {
    const int64_t size = array.shape[axis];
    if (indices[axis] < -size || indices[axis] >= size) {
      fail(ErrorKind::index, "at: index {} is out of range for shape {}", indices, shape());
    }
    offset += (indices[axis] < 0 ? indices[axis] + size : indices[axis]) * array.strides[axis];
  }
  return read_element(array.dtype, array.data + offset * itemsize(array.dtype));
}

Scalar Tensor::item() const {
  const Array& array = elements("item");
  if (size() != 1) fail(ErrorKind::value, "item: expected one element, but got shape {}", shape());
  return read_element(array.dtype, array.data);
}

bool may_share_memory(const Tensor& a, const Tensor& b) {
  return may_overlap(a.elements("may_share_memory"), b.elements("may_share_memory"));
}

}  // namespace plait

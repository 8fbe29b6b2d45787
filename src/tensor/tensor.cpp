// A Tensor's access to its own elements.
#include <plait/tensor.h>

#include "backend/dispatch.h"
#include "base/fail.h"
#include "base/text.h"
#include "tensor/extras.h"
#include "tensor/quantized.h"

namespace plait {
namespace {

/// One element of an array on a device.
Array fetched(const Array& array, const std::byte* element) {
  return on_cpu(
      {{array.dtype, {}, {}}, array.storage, const_cast<std::byte*>(element), array.device});
}

}  // namespace

const Array& Tensor::without_elements(const char* op) const {
  if (is_quantized_) return lasting_elements(*this);
  if (!is_dense()) fail_layout(op, *this);
  if (!recorded_) fail(ErrorKind::value, "{}: expected a tensor, but got an empty handle", op);
  fail(ErrorKind::value,
       "{}: a recorded tensor has no elements until its model runs, and serves only in the "
       "function that recorded it",
       op);
}

bool Tensor::is_contiguous(Order order) const {
  const Array& array = elements("is_contiguous");
  return order == Order::C ? plait::is_contiguous(array)
                           : is_dense_in_order(array, column_major_order(ndim()));
}

Tensor Tensor::storage() const {
  Array whole = elements("storage");
  whole.shape = {whole.storage->bytes / itemsize(dtype())};
  whole.strides = {1};
  whole.data -= storage_offset() * itemsize(dtype());
  return Tensor(std::move(whole));
}

int64_t Tensor::storage_offset() const {
  const Array& array = elements("storage_offset");
  return (array.data - array.storage->start) / itemsize(dtype());
}

void* Tensor::typed_data(const char* op, DType dtype, bool writable) const {
  const Array& array = elements(op);
  require_on_cpu(op, *this);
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

const std::byte* Tensor::address(const Ints& indices) const {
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
  return array.data + offset * itemsize(array.dtype);
}

const std::byte* Tensor::only_element() const {
  const Array& array = elements("item");
  if (size() != 1) fail(ErrorKind::value, "item: expected one element, but got shape {}", shape());
  return array.data;
}

Scalar Tensor::number_at(const std::byte* element) const {
  return read_element(dtype(), device().is_cpu() ? element : fetched(array_, element).data);
}

std::string Tensor::string_at(const std::byte* element) const {
  if (!device().is_cpu()) return number_text(dtype(), fetched(array_, element).data);
  return dtype() == string ? std::string(text_at(element).view()) : number_text(dtype(), element);
}

}  // namespace plait

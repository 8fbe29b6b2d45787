// The buffer protocol, DLPack and Arrow, both ways, with no copy.
#pragma once

#include "convert.h"

namespace plait::python {

/// Elements that are not aligned, or not in this machine's byte order, are copied.
Tensor tensor_from_buffer(nb::handle value);
/// A copy of nested lists, or of a NumPy array, of strings.
Tensor tensor_from_strings(nb::handle value);
Tensor tensor_from_dlpack(nb::handle value, std::optional<bool> copy = {});
Tensor tensor_from_arrow(nb::handle value, std::optional<bool> copies);

int get_buffer(PyObject* self, Py_buffer* view, int flags) noexcept;
void release_buffer(PyObject* self, Py_buffer* view) noexcept;

/// DLPack's code for the device, and its number.
Shape dlpack_device(const Tensor& x);
nb::object to_capsule(const Tensor& x, nb::handle stream, nb::handle max_version,
                      nb::handle dl_device, std::optional<bool> copy);
nb::object to_arrow_capsules(const Tensor& x, nb::handle requested_schema);

}  // namespace plait::python

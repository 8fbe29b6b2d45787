// The slots for `x[key]` and `x[key] = value`.
#pragma once

#include "convert.h"

namespace plait::python {

PyObject* get_item(PyObject* self, PyObject* key);
int set_item(PyObject* self, PyObject* key, PyObject* value);

}  // namespace plait::python

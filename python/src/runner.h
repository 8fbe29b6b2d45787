#pragma once

#include "convert.h"

namespace plait::python {

void bind_runner(nb::module_& module);
nb::object make_runner(const Model& model, nb::handle state, nb::handle initial, nb::handle seed);

}  // namespace plait::python

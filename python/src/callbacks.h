#pragma once

#include "convert.h"

namespace plait::python {

/// A tensor of this shape from a flat list of Python values.
Tensor collected(const nb::list& values, const Shape& shape, std::optional<DType> dtype);

}  // namespace plait::python

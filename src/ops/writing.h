// Writing over a tensor's elements, at once or in a recording.
#pragma once

#include "ops/compose.h"

namespace plait {

/// `source` is cast and broadcast, and may overlap the target.
void write(const char* op, const Tensor& target, const Tensor& source);

/// The elements, or an error if they are read-only.
const Array& writable_elements(const char* op, const Tensor& x);

/// Broadcasts as an assignment does, which also drops leading axes of size 1.
Tensor spread_over(const char* op, const Tensor& source, const Shape& shape);

/// A copy of `x` with `source` in place of a view of it.
Tensor with_stretch(const char* op, const Tensor& x, const ir::Narrow& view, const Tensor& source);

}  // namespace plait

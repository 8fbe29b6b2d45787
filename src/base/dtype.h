// Element types as C++ types.
#pragma once

#include <plait/arguments.h>
#include <plait/dtype.h>

#include <cstddef>
#include <cstdint>

namespace plait {

using std::int64_t;
using std::size_t;

/// 0 for bool, 1 for integers and 2 for floats. A cast to a lower kind loses meaning.
constexpr int kind_of(DType dtype) { return is_floating(dtype) ? 2 : is_integer(dtype) ? 1 : 0; }

/// The least and greatest values of a type; for floats, the infinities.
Scalar lowest_value(DType dtype);
Scalar highest_value(DType dtype);

Scalar read_element(DType dtype, const std::byte* element);
/// Integers wrap around, as in a cast. A float must be in range for an integer type.
void write_element(DType dtype, std::byte* element, const Scalar& value);

}  // namespace plait

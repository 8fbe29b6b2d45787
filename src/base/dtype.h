// Element types as C++ types.
#pragma once

#include <plait/arguments.h>
#include <plait/detail/type_rules.h>

#include <cstddef>
#include <cstdint>

namespace plait {

using std::int64_t;
using std::size_t;

inline constexpr size_t dtype_count = all_dtypes.size() + storage_dtypes.size();

using detail::complex_type;
using detail::floating;
using detail::is_among;
using detail::kind_of;
using detail::Kinds;
using detail::real_type;
using detail::total_type;
using enum Kinds;

/// An error that names `op` unless the type is among these.
void require_kind(const char* op, DType dtype, Kinds kinds);

/// An error if the cast would silently drop an imaginary part.
void require_castable(const char* op, DType from, DType to);

/// The type that a scalar has by itself.
DType default_type(const Scalar& value);

inline constexpr size_t widest_element = 16;

/// The least and greatest values of a type; for floats, the infinities.
Scalar lowest_value(DType dtype);
Scalar highest_value(DType dtype);

/// Not for strings.
Scalar read_element(DType dtype, const std::byte* element);
/// Integers wrap around and floats saturate, as in a cast.
void write_element(DType dtype, std::byte* element, const Scalar& value);

}  // namespace plait

// The codes of the types that are only for storage. Each takes a byte, from its low bit up.
#pragma once

#include <plait/dtype.h>

#include <cstdint>

namespace plait {

float decode_stored(DType dtype, std::uint8_t code);

/// The nearest value, with ties to the even code. What is too large becomes an infinity if the type
/// has one, else NaN if it has that, else the largest value. An integer type truncates and
/// saturates.
std::uint8_t encode_stored(DType dtype, float value);

/// How many of a byte's bits the type uses.
int stored_bits(DType dtype);
constexpr bool is_stored_integer(DType dtype) { return dtype >= int4; }

/// The largest finite value.
float largest_stored(DType dtype);

}  // namespace plait

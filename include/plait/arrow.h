// Exchange through Arrow's C data interface. A tensor's first axis is the array's rows.
#pragma once

#include <plait/detail/arrow_abi.h>
#include <plait/tensor.h>

namespace plait {

/// A read-only tensor over an array's memory. Lists give a ragged tensor; fixed-size lists and the
/// two tensor extensions give more axes. Bools, strings and several chunks are copied, or without
/// `may_copy` refused. Nulls are an error. It takes the structs over, even if it fails.
Tensor from_arrow(ArrowSchema* schema, ArrowArray* array, bool may_copy = true);
Tensor from_arrow(ArrowArrayStream* stream, bool may_copy = true);

/// Fills in the two structs, which the consumer must release. A vector becomes a plain array, a
/// ragged tensor a list, and any other a `fixed_shape_tensor`. Bools, strings, and elements with
/// gaps between them are copied.
void to_arrow(const Tensor& x, ArrowSchema* schema, ArrowArray* array);

}  // namespace plait

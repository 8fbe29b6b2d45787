// Making quantised tensors, and the ops that read their codes.
#pragma once

#include "tensor/quantized.h"

namespace plait {

/// round(x / scales) + zeros, as int8 or uint8. The three are float32.
Tensor to_codes(const Tensor& x, const Tensor& scales, const Tensor& zeros, DType dtype);
/// The way back. It stays quantised unless something is recorded.
Tensor from_plain_codes(const Tensor& codes, const Tensor& scales, const Tensor& zeros);
/// `x` as int8, with a scale for each position along the axes that are not among `shared`.
Tensor quantize_over(const Tensor& x, const Ints& shared);

bool is_block_size(int64_t block);
/// As `make_quantized`, with an error that names `op` unless the parts fit each other.
Tensor checked_quantized(const char* op, const Quantized& parts, const Shape& shape);

/// No tensor, if the axis is in blocks.
Tensor take_of_codes(const Tensor& x, const Tensor& indices, size_t axis);

/// A MatMul or a Conv with no epilogue, computed from the codes of its quantised operands. No
/// tensor if no kernel reads them.
Tensor product_of_codes(const ir::Op& op, Inputs inputs);

/// Values of int8 or uint8, and zero points of float32 that broadcast against them.
struct Codes {
  Tensor values;
  Tensor zeros;
};

// These sum the products of the codes less their zero points, exactly. The sums are int32, or
// whole numbers in float32. No zero point may change along a sum.
Tensor integer_matmul(Codes a, Codes b);
Tensor integer_conv(Codes input, Codes weight, const Window& window, int64_t groups);

}  // namespace plait

// Quantised tensors. One stands for the node that would dequantise it, which is put off for as long
// as ops can work on the codes.
#pragma once

#include "tensor/apply.h"

namespace plait {

/// The scales and the zero points are float32.
struct Quantized {
  /// With no coding, the codes are int8 or uint8 in the tensor's shape, and the others have no axes
  /// or as many. With one, they are the inputs of a Decode.
  Tensor codes;
  Tensor scales;
  Tensor zeros;
  std::optional<kernels::Coding> coding = {};
  size_t axis = 0;  ///< of the tensor, which is the last of coded parts

  bool is_recorded() const {
    return codes.is_recorded() || scales.is_recorded() || zeros.is_recorded();
  }
  bool has_one_scale() const { return !coding && scales.ndim() == 0 && zeros.ndim() == 0; }
};

/// Only a pass may keep one whose parts are recorded.
Tensor make_quantized(Quantized parts, const Shape& shape);
const Quantized& parts_of(const Tensor& x);
/// What this node gives, if it dequantises; else no tensor.
Tensor as_quantized(const ir::Op& op, Inputs inputs);

// Both give any other tensor as it is.
Tensor dequantized(const Tensor& x);
/// As a node of the current recording, even of constants, so that the graph keeps the codes.
Tensor recorded_dequantized(const Tensor& x);

/// For whatever must have an address. They are made once, and last as long as the tensor.
const Array& lasting_elements(const Tensor& x);

/// No tensor, unless the codes and the scales can follow the view.
Tensor quantized_view(const ir::Op& view, const Tensor& x);

/// Each code by itself, in the tensor's shape.
Tensor unpacked_codes(const Tensor& x);

}  // namespace plait

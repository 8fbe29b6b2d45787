// Fewer bits, for tensors and for models.
#pragma once

#include <plait/model.h>

namespace plait {

// A quantised tensor is a read-only Tensor of float32 that keeps small integer codes. Products,
// convolutions and `take` read the codes, and slices keep them. Any other op gives what it would
// for `dequantize(x)`.

struct QuantizeTensorOptions {
  /// With int8, each slice along this axis has a scale; by default there is one for all. With
  /// int4, the blocks lie along it; by default along the last.
  std::optional<std::int64_t> axis = {};
  /// For int4: how many elements share a scale. A power of two, from 16 up.
  std::int64_t block = 32;
};

/// The finite floats of `x` as codes of `int8` or `int4`. Each is off by at most half its scale.
Tensor quantize(const Tensor& x, DType dtype = int8, const QuantizeTensorOptions& options = {});
/// The float32 elements of a quantised tensor. Any other is returned as it is.
Tensor dequantize(const Tensor& x);

struct CodeBlocks {
  std::int64_t axis = -1;
  /// 0 for no blocks, or else a power of two from 16 up.
  std::int64_t block = 0;
};

/// A quantised tensor with a copy of these codes, which are int8 or uint8; or int4 or uint4, in
/// blocks. Without blocks, the scales and the zero points broadcast against the codes, and each
/// zero point is a code. With blocks, each has a scale, and has its own zero point or all have one.
Tensor from_codes(const Tensor& codes, const Tensor& scales, const Tensor& zero_points = {},
                  const CodeBlocks& blocks = {});

/// How a quantised tensor's codes lie in blocks, as `from_codes` takes it.
CodeBlocks blocks_of(const Tensor& x);

struct QuantizeModelOptions {
  /// Typical inputs, from which int8 activations get fixed scales. Without them, scales are found
  /// on each run.
  std::optional<std::vector<NamedTensors>> calibration = {};
  /// A layer whose relative error is above this stays in float32. The default is 0.05 for int8 and
  /// 0.25 for int4.
  std::optional<double> tolerance = {};
  /// Told how many steps are done, and how many there are.
  std::function<void(std::int64_t, std::int64_t)> progress = {};
};

/// The model with weights and activations of `int8`, or with weights of `int4`. It saves as
/// standard ONNX, with QuantizeLinear and DequantizeLinear.
Model quantize(const Model& model, DType dtype = int8, const QuantizeModelOptions& options = {});

struct QuantizedLayer {
  /// What the model's file calls its result, or else its op and a number.
  std::string name;
  /// "conv", "matmul" or "embedding".
  std::string op;
  /// "int8", "int8 dynamic", "int8 weights", "int4 weights", or "float32" if it was left alone.
  std::string form;
  /// Root mean square and relative: of its result on the calibration inputs, or else of its
  /// weights. For a layer that was left alone, it is what the error would have been.
  double error = 0;
};

/// What `quantize` did with each layer that has weights. It is empty for any other model.
std::vector<QuantizedLayer> quantization_report(const Model& model);

}  // namespace plait

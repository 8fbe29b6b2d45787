// The layers of a graph that have weights, and their forms with fewer bits.
#pragma once

#include <plait/quantize.h>

#include <optional>

#include "ir/graph.h"

namespace plait {

/// Evenly spaced values, for which the 256 codes of uint8 stand.
struct CodeGrid {
  /// The finest that reaches both, and holds 0 exactly.
  CodeGrid(float low, float high);
  /// Each element as its nearest value, by way of its code.
  Tensor nearest(const Tensor& x) const;

  float scale;
  float zero;
};

/// How a layer takes its input.
enum class InputForm : std::uint8_t { floats, fixed_scale, dynamic_scales };

struct WeightedLayer {
  bool is_conv() const { return std::holds_alternative<ir::Conv>(node->op); }
  bool is_quantized() const { return codes.defined(); }
  ir::ValueId input() const { return node->inputs[0]; }

  /// Sets `codes` from these weights, and the report's error from the two.
  void quantize_weights(const Tensor& floats, DType dtype);
  Tensor balanced(const Tensor& x) const;
  Tensor input_as(InputForm wanted, const Tensor& x) const;
  /// The product or the convolution of the codes. Its first input has come from `input_as`.
  Tensor apply_codes(ir::Op op, std::vector<Tensor> inputs) const;

  const ir::Node* node = nullptr;
  bool is_nested = false;
  bool shares_weights = false;
  QuantizedLayer report = {};
  /// [outputs, inputs...], or the rows of a table.
  Tensor weights = {};
  /// No tensor if the layer stays in float32.
  Tensor codes = {};
  InputForm form = InputForm::floats;

  // Only calibration sets these.
  std::optional<CodeGrid> grid = {};
  /// Each channel of the input is shifted and then multiplied, and the codes and `offsets` undo it.
  Tensor shifts = {};
  Tensor factors = {};
  /// Added to the bias.
  Tensor offsets = {};
};

/// In order, those of nested graphs too, with their weights quantised where `dtype` suits them.
std::vector<WeightedLayer> find_weighted_layers(const ir::Graph& graph, DType dtype);

/// A relative error, from two sums of squares.
double root_ratio(double error, double size);

}  // namespace plait

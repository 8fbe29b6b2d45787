// Running a graph on typical inputs, to fit its layers' codes to them.
#pragma once

#include <map>

#include "model/weighted_layers.h"

namespace plait {

class Calibration {
 public:
  /// An error unless the feeds suit the inputs and are finite. Everything must outlive this.
  Calibration(const ir::Graph& graph, const std::vector<Spec>& inputs,
              const QuantizeModelOptions& options, DType dtype);

  void fit(std::vector<WeightedLayer>& layers, double tolerance);

 private:
  /// Gives some tensors of fixed sizes, from the layer's op and its inputs.
  using Probe = std::function<std::vector<Tensor>(const WeightedLayer&, const ir::Op&,
                                                  const std::vector<Tensor>&)>;
  /// For each layer, those tensors in float64, with a first axis for the feeds.
  using Measures = std::map<const WeightedLayer*, std::vector<Tensor>>;
  /// The layers that read one value.
  using Readers = std::vector<WeightedLayer*>;

  Measures measure(const std::vector<WeightedLayer*>& layers, const Probe& probe);
  void balance_channels(const std::vector<Readers>& inputs);
  void choose_grids(const std::vector<Readers>& inputs);
  void choose_forms(const std::vector<WeightedLayer*>& layers, double tolerance);

  const ir::Graph& graph_;
  const std::vector<Spec>& inputs_;
  const QuantizeModelOptions& options_;
  DType dtype_;
  int64_t steps_done_ = 0;
};

}  // namespace plait

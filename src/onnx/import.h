// An ONNX model, or a part of one, as a function over tensors.
#pragma once

#include "onnx/scope.h"

namespace plait::onnx {

/// Which part of a model is taken, and what is fixed in it.
struct Edits {
  /// Inner values that become inputs.
  std::vector<Spec> inputs;
  /// Empty for the model's own.
  std::vector<std::string> outputs;
  Model::NamedSizes sizes;
  /// Frozen values for inputs.
  NamedTensors values;
};

/// The name of one tensor of a sequence, such as "boxes[2]".
std::string item_name(const std::string& sequence, size_t index);

class Import {
 public:
  /// An error names every op that the part needs and Plait lacks.
  Import(std::shared_ptr<const Source> source, Edits edits);

  const std::shared_ptr<const Source>& source() const { return source_; }
  const Edits& edits() const { return edits_; }
  const Part& part() const { return part_; }
  const std::vector<Spec>& inputs() const { return inputs_; }

  /// Applies the nodes to a value for each of `inputs()`, or throws a Question. A sequence among
  /// the results is given tensor by tensor, and an optional with nothing in it is left out.
  NamedTensors record(const Values& inputs, std::span<const Tensor> answers) const;

 private:
  void list_inputs(bool is_cut);

  std::shared_ptr<const Source> source_;
  Edits edits_;
  Part part_;
  std::vector<Spec> inputs_;
};

}  // namespace plait::onnx

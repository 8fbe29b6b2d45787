// A model's inputs and outputs as Python has them: a sequence is a list, and what is absent is
// None.
#pragma once

#include "function.h"

namespace plait::python {

/// Lets other Python threads go on meanwhile.
template <class Work>
auto unlocked(Work work) {
  const nb::gil_scoped_release release;
  return work();
}

NamedTensors to_feed(const Model& model, nb::handle feed);
/// A dict.
nb::object from_outputs(const Model& model, const NamedTensors& outputs);

/// Whether each is sure to be one tensor.
bool are_tensors(const std::vector<Spec>& specs);

nb::list spec_list(const std::vector<Spec>& specs);

PLAIT_ANNOTATION(Model, "Model", "Model")

template <>
inline Model from_python<Model>(nb::handle value) {
  if (!nb::isinstance<Model>(value)) fail_argument("a Model", value);
  return nb::cast<Model>(value);
}

}  // namespace plait::python

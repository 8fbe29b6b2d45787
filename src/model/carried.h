// The state that a Runner carries from one run to the next.
#pragma once

#include "model/state.h"

namespace plait {

/// An output that is its input with more joined on, as a key-value cache is, grows in place: its
/// memory has room to spare, and a run writes only what is new.
class CarriedState {
 public:
  CarriedState(const Model& model, const RunnerOptions& options);

  void reset();
  /// Adds the carried inputs to a feed that has the others.
  void complete(NamedTensors& feed);

  /// What runs a plain model with these sizes. It replaces the inputs that grow by ones with room.
  const compiler::Executable& prepare(const Model& form, const Bindings& sizes,
                                      std::vector<const Array*>& inputs);
  /// Takes that executable's results, and gives those that are not carried, on `home`.
  NamedTensors finish(std::span<Array> results, Device home);

 private:
  struct Slot {
    Spec input;
    std::string output;
    Tensor initial = {};
    Tensor value = {};
    /// What `value` is the start of, if it has grown in place.
    Array room = {};
    // For the current run.
    Tensor fed = {};
    size_t input_index = 0;
    size_t output_index = 0;
    std::optional<size_t> growing_axis = {};
    Size grown_size = {};
  };

  void adopt(const Model& form);
  static void make_room(Slot& slot, size_t axis);

  std::vector<Spec> inputs_;
  std::vector<Slot> slots_;
  std::optional<Model> form_;
  std::unique_ptr<compiler::Executable> growing_;
};

}  // namespace plait

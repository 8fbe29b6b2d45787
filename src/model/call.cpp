#include "model/call.h"

#include <algorithm>

#include "backend/dispatch.h"
#include "backend/gpu/memory.h"
#include "base/fail.h"
#include "compiler/inline.h"
#include "model/forms.h"
#include "model/signature.h"
#include "tensor/quantized.h"
#include "tensor/recording.h"

namespace plait {

NamedTensors Call::run() {
  NamedTensors named;
  const auto add = [&](Tensor result) {
    named.add(model_.outputs[named.size()].name, std::move(result));
  };
  if (Recording::current() != nullptr) {
    std::vector<Tensor> inputs;
    for (const Tensor* input : tensors()) inputs.push_back(*input);
    for (const Tensor& result : compiler::inline_graph(model_.origin().graph, inputs,
                                                       bind_inputs(model_.inputs, tensors())))
      add(detached(result));
    return named;
  }
  const Bindings sizes = take_inputs();
  const Device home = results_device(model_, tensors());
  execute(sizes, {});
  for (Array& result : memory_->frame.outputs)
    add(Tensor(result.device == home ? std::move(result) : moved_to(home, result)));
  return named;
}

void Call::run_into(const NamedTensors& out) {
  const Bindings sizes = take_inputs();
  results_device(model_, tensors());
  order_by_name("output", model_.outputs, out, tensors());
  execute(sizes, [this](size_t index, const Layout& type) { return memory_for(index, type); });
  for (size_t i = 0; i < tensors().size(); ++i) {
    const Array& target = tensors()[i]->array();
    if (memory_->frame.outputs[i].data != target.data)
      copy_elements(moved_to(target.device, memory_->frame.outputs[i]), target);
  }
}

Bindings Call::take_inputs() {
  Bindings sizes = bind_inputs(model_.inputs, tensors());
  memory_->inputs.clear();
  for (const Tensor* input : tensors()) {
    if (input->is_quantized()) input = &dequantized_.emplace_front(dequantized(*input));
    memory_->inputs.push_back(&input->elements("run"));
  }
  return sizes;
}

void Call::execute(const Bindings& sizes, const compiler::Executable::OutputMaker& make_output) {
  const compiler::Executable& executable = model_.executable();
  executable.start(memory_->frame, memory_->inputs, sizes);
  executable.resume(memory_->frame, memory_->workspace, make_output, pace_);
}

/// The caller's own tensor, if the plan can write there as it goes.
Array Call::memory_for(size_t index, const Layout& type) {
  const Array& target = tensors()[index]->elements("run");
  const std::string& name = model_.outputs[index].name;
  if (target.dtype != type.dtype || target.shape != type.shape) {
    fail(target.dtype != type.dtype ? ErrorKind::type : ErrorKind::value,
         "output {} must be {}{}, but is {}{}", quote(name), type.dtype, type.shape, target.dtype,
         target.shape);
  }
  if (target.read_only) fail(ErrorKind::value, "output {} is read-only", quote(name));
  const auto overlaps = [&](const Array* other) { return may_overlap(*other, target); };
  const Device device = model_.options.device;
  bool is_apart = target.device == device && gpu::is_aligned(target) && is_contiguous(target) &&
                  std::ranges::none_of(memory_->inputs, overlaps);
  for (size_t other = 0; other < tensors().size(); ++other) {
    is_apart = is_apart && (other == index || !overlaps(&tensors()[other]->elements("run")));
  }
  return is_apart ? target : allocate(device, type.dtype, type.shape);
}

Device results_device(const Model::State& model, std::span<const Tensor* const> inputs) {
  Device home = Device::cpu;
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (inputs[i]->device().is_cpu()) continue;
    home = inputs[i]->device();
    if (home != model.options.device) {
      fail(ErrorKind::value, "input {} is on {}, but the model runs on {}; move it with to_device",
           quote(model.inputs[i].name), home, model.options.device);
    }
  }
  return home;
}

Model plain_model(const Model& model, const NamedTensors& feed) {
  return model.state().forms ? model.state().forms->resolve(feed) : model;
}

}  // namespace plait

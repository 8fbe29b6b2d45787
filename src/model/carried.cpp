#include "model/carried.h"

#include <plait/creation.h>

#include <algorithm>

#include "backend/dispatch.h"
#include "base/fail.h"
#include "model/signature.h"
#include "tensor/apply.h"

namespace plait {

CarriedState::CarriedState(const Model& model, const RunnerOptions& options)
    : inputs_(model.inputs()) {
  for (const auto& [input, output] : options.state) {
    const Spec& from = model.outputs()[position_of("output", model.outputs(), output)];
    const Spec& to = inputs_[position_of("input", inputs_, input)];
    if (from.is_sequence || to.is_sequence)
      fail(ErrorKind::unsupported, "a sequence such as {} cannot be carried", quote(input));
    if (from.dtype != to.dtype ||
        (!from.any_shape && !to.any_shape && from.shape.size() != to.shape.size()))
      fail(ErrorKind::type, "the output {} cannot feed the input {}", to_string(from),
           to_string(to));
    if (std::ranges::count(options.state, input, &std::pair<std::string, std::string>::first) > 1)
      fail(ErrorKind::value, "the input {} is carried twice", quote(input));
    slots_.push_back({to, output});
  }
  for (const auto& [name, value] : options.initial) {
    const auto slot =
        std::ranges::find(slots_, name, [](const Slot& own) { return own.input.name; });
    if (slot == slots_.end())
      fail(ErrorKind::value, "{} has an initial value, but is not a carried input", quote(name));
    Bindings sizes;
    bind_input(slot->input, value, sizes);
    slot->initial = Tensor(dense_copy(value.elements("runner")));
  }
  reset();
}

void CarriedState::reset() {
  for (Slot& slot : slots_) slot.value = slot.initial;
}

void CarriedState::complete(NamedTensors& feed) {
  for (const Slot& slot : slots_) {
    if (feed.find(slot.input.name) != nullptr)
      fail(ErrorKind::value, "the input {} is carried, so it cannot be fed",
           quote(slot.input.name));
    if (slot.value.defined()) feed.add(slot.input.name, slot.value);
  }
  for (const Slot& slot : slots_) {
    if (slot.value.defined()) continue;
    if (slot.input.any_shape)
      fail(ErrorKind::value, "the input {} has no declared shape, so it needs an initial value",
           quote(slot.input.name));
    Bindings sizes;
    for (const Spec& input : inputs_) {
      if (const Tensor* given = feed.find(input.name)) bind_input(input, *given, sizes);
    }
    Shape shape = sizes(slot.input.shape);
    for (Size& size : shape) size = size.is_number() ? size : Size(0);
    feed.add(slot.input.name, zeros(shape, slot.input.dtype));
  }
}

void CarriedState::adopt(const Model& form) {
  form_.reset();
  growing_.reset();
  ir::Graph graph = form.state().executable().graph();
  const ir::Uses uses(graph);
  const Shape known = named_sizes(form.inputs());
  for (Slot& slot : slots_) {
    slot.input_index = position_of("input", form.inputs(), slot.input.name);
    slot.output_index = position_of("output", form.outputs(), slot.output);
    slot.growing_axis.reset();
    const ir::ValueId result = graph.outputs[slot.output_index];
    ir::Node* const node =
        uses.writer[result] == ir::Uses::none ? nullptr : &graph.nodes[uses.writer[result]];
    auto* const concat = node != nullptr ? std::get_if<ir::Concat>(&node->op) : nullptr;
    if (concat == nullptr || node->inputs[0] != graph.inputs[slot.input_index] ||
        slot.input.dtype == string || std::ranges::count(slots_, slot.output, &Slot::output) > 1)
      continue;
    Shape symbols = known;
    collect_symbols(graph.shape(result)[concat->axis], symbols);
    concat->in_place = symbols.size() == known.size();
    if (concat->in_place) slot.growing_axis = concat->axis;
  }
  for (const Slot& slot : slots_) {
    if (slot.growing_axis) graph.outputs[slot.output_index] = -1;
  }
  if (std::erase(graph.outputs, -1) > 0) growing_ = form.state().executable_for(std::move(graph));
  form_ = form;
}

void CarriedState::make_room(Slot& slot, size_t axis) {
  const Array past = slot.fed.array();
  const bool is_there = slot.room.storage && slot.room.data == past.data;
  if (is_there && slot.room.shape[axis] >= slot.grown_size) return;
  Shape shape = past.shape;
  shape[axis] = slot.grown_size + larger(slot.grown_size / 2, 16);
  slot.room = allocate(past.device, past.dtype, shape);
  slot.fed = narrow(Tensor(slot.room), static_cast<int64_t>(axis), 0, past.shape[axis]);
  copy_elements(past, slot.fed.array());
}

const compiler::Executable& CarriedState::prepare(const Model& form, const Bindings& sizes,
                                                  std::vector<const Array*>& inputs) {
  if (!form_ || &form_->state() != &form.state()) adopt(form);
  for (Slot& slot : slots_) {
    slot.fed = Tensor(moved_to(form.state().options.device, *inputs[slot.input_index]));
    if (!slot.growing_axis) continue;
    slot.grown_size = sizes(form.outputs()[slot.output_index].shape[*slot.growing_axis]);
    make_room(slot, *slot.growing_axis);
    inputs[slot.input_index] = &slot.fed.array();
  }
  return growing_ ? *growing_ : form.state().executable();
}

NamedTensors CarriedState::finish(std::span<Array> results, Device home) {
  NamedTensors outputs;
  auto result = results.begin();
  for (const Spec& output : form_->outputs()) {
    bool is_carried = false;
    bool has_grown = false;
    for (Slot& slot : slots_) {
      if (slot.output != output.name) continue;
      is_carried = true;
      has_grown = slot.growing_axis.has_value();
      slot.value = has_grown ? narrow(Tensor(slot.room), static_cast<int64_t>(*slot.growing_axis),
                                      0, slot.grown_size)
                             : Tensor(*result);
    }
    if (!is_carried) outputs.add(output.name, Tensor(moved_to(home, *result)));
    if (!has_grown) ++result;
  }
  return outputs;
}

}  // namespace plait

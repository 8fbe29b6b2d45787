#include "tensor/apply.h"

#include <algorithm>

#include "backend/cpu/eager.h"
#include "backend/dispatch.h"
#include "base/fail.h"
#include "base/text.h"
#include "ir/builder.h"
#include "tensor/extras.h"
#include "tensor/quantized.h"
#include "tensor/recording.h"
#include "tensor/size_folding.h"

namespace plait {
namespace {

using Arrays = detail::SmallVector<const Array*>;

std::vector<ir::TensorType> types_of(const ir::Op& op, Inputs inputs) {
  detail::SmallVector<const Layout*> layouts;
  for (const Tensor* input : inputs) layouts.push_back(&input->array());
  return ir::result_types(op, layouts);
}

Arrays arrays_of(const ir::Op& op, Inputs inputs) {
  Arrays arrays;
  for (const Tensor* input : inputs) {
    arrays.push_back(input->array().storage ? &input->array()
                                            : &input->elements(ir::name_of(op).c_str()));
  }
  return arrays;
}

bool must_record(const ir::Op& op, Inputs inputs) {
  if (Recording::current() == nullptr) return false;
  if (std::ranges::any_of(inputs, &Tensor::is_recorded)) return true;
  const auto* routine = std::get_if<ir::Routine>(&op);
  if (routine != nullptr && std::holds_alternative<ir::Draw>(*routine)) return true;
  bool symbolic = false;
  ir::Op copy = op;
  ir::for_each_size(copy, [&](Size& size) { symbolic = symbolic || !size.is_number(); });
  return symbolic;
}

std::vector<Tensor> record(const ir::Op& op, Inputs inputs) {
  for (const Tensor* input : inputs) require_defined(ir::name_of(op).c_str(), *input);
  const std::vector<ir::TensorType> types = types_of(op, inputs);
  for (const ir::TensorType& type : types) {
    if (type.shape.size() > max_rank) detail::fail_rank(ir::name_of(op).c_str(), type.shape.size());
  }
  if (const auto elements = types.size() == 1 ? fold_sizes(op, inputs, types[0]) : std::nullopt) {
    // A write to what stands in for a view would not reach its base.
    const Tensor folded = size_tensor(types[0], *elements);
    return {ir::is_view(op) && !folded.is_recorded() ? Tensor(frozen(folded.array())) : folded};
  }
  return Recording::current()->add_node(op, inputs, types);
}

/// For an op that is no view.
std::vector<Tensor> run_all(const ir::Op& op, Inputs inputs, const Arrays& arrays) {
  std::vector<Tensor> results;
  for (const ir::TensorType& type : types_of(op, inputs))
    results.emplace_back(allocate(device_of(arrays), type.dtype, type.shape));
  Arrays outputs;
  for (const Tensor& result : results) outputs.push_back(&result.array());
  run_now(op, arrays, outputs);
  return results;
}

/// The same for one result, which is quicker.
Tensor run_one(const ir::Op& op, Inputs inputs) {
  const Arrays arrays = arrays_of(op, inputs);
  if (!device_of(arrays).is_cpu()) return run_all(op, inputs, arrays)[0];
  Tensor result;
  Array& output = result.own_array();
  if (const auto* tile = std::get_if<ir::Tile>(&op)) {
    // This spares the allocations of `result_types`.
    const auto [value, reduced] = tile->program->outputs[0];
    allocate(output, tile->program->code[value].dtype,
             detail::reduced_shape(tile->domain, reduced ? tile->reduced : 0, true));
  } else {
    const std::vector<ir::TensorType> types = types_of(op, inputs);
    allocate(output, types[0].dtype, types[0].shape);
  }
  cpu::run_now(op, arrays, std::array<const Array*, 1>{&output});
  return result;
}

template <class Op>
Tensor view_now(const Op& op, const Array& base, bool read_only) {
  Tensor view(base);
  Array& array = view.own_array();
  int64_t offset = 0;
  if (!ir::take_view(op, array, offset)) {
    array = dense_copy(array);
    ir::take_view(op, array, offset);
  }
  array.data += offset;
  array.read_only = array.read_only || read_only;
  return view;
}

bool have_extras(Inputs inputs) { return std::ranges::any_of(inputs, &Tensor::extras); }

std::vector<Tensor> apply_to_quantized(const ir::Op& op, Inputs inputs) {
  if (ir::is_view(op)) {
    if (Tensor view = quantized_view(op, *inputs[0]); view.defined()) return {std::move(view)};
  }
  const auto expand = must_record(op, inputs) ? recorded_dequantized : dequantized;
  std::vector<Tensor> plain;
  for (const Tensor* input : inputs) plain.push_back(expand(*input));
  return apply_all(op, pointers_to(plain));
}

/// For inputs of which some are quantised, sparse or ragged, or have labels.
std::vector<Tensor> apply_with_extras(const ir::Op& op, Inputs inputs) {
  if (std::ranges::any_of(inputs, &Tensor::is_quantized)) return apply_to_quantized(op, inputs);
  if (const auto other = std::ranges::find_if_not(inputs, &Tensor::is_dense);
      other != inputs.end()) {
    const Tensor& x = **other;
    if (std::ranges::any_of(inputs, &Tensor::is_recorded)) fail_layout("a recorded op", x);
    Tensor result = structure_of(x).apply(x, op, inputs);
    if (!result.defined()) fail_layout(ir::name_of(op), x);
    return {std::move(result)};
  }
  std::vector<Tensor> plain;
  for (const Tensor* input : inputs) plain.emplace_back(*input).set_extras({}, LayoutKind::dense);
  std::vector<Tensor> results = apply_all(op, pointers_to(plain));
  const auto* tile = std::get_if<ir::Tile>(&op);
  if (ir::is_view(op)) results[0] = labelled_as_view(results[0], op, *inputs[0]);
  if (tile != nullptr && !tile->program->has(ir::Instruction::Kind::gather)) {
    for (Tensor& result : results) result = labelled_as_inputs(result, inputs);
  }
  return results;
}

}  // namespace

std::vector<Tensor> apply_all(const ir::Op& op, Inputs inputs) {
  if (have_extras(inputs)) [[unlikely]]
    return apply_with_extras(op, inputs);
  if (must_record(op, inputs)) return record(op, inputs);
  const Arrays arrays = arrays_of(op, inputs);
  if (ir::is_view(op)) return {view_now(op, *arrays[0], ir::is_read_only(op))};
  return run_all(op, inputs, arrays);
}

Tensor Apply::operator()(const ir::Op& op, Inputs inputs) const {
  if (Recording::current() != nullptr || ir::is_view(op) || have_extras(inputs))
    return std::move(apply_all(op, inputs)[0]);
  return run_one(op, inputs);
}

Tensor apply_tile(const ir::ProgramRef& program, const Shape& domain, Inputs inputs) {
  Tensor result;
  Arrays arrays;
  for (const Tensor* input : inputs) {
    if (input->has_elements() && !input->extras() && input->device().is_cpu())
      arrays.push_back(&input->array());
  }
  if (arrays.size() < inputs.size() || Recording::current() != nullptr) {
    result = apply(ir::Tile{program, domain}, inputs);
    return result;
  }
  const Array* output = &result.own_array();
  allocate(result.own_array(), program->code[program->outputs[0].value].dtype, domain);
  if (!cpu::run_as_one_call(*program, arrays, *output))
    cpu::run_now(ir::Op(std::in_place_type<ir::Tile>, program, domain), arrays, {&output, 1});
  return result;
}

template <ir::View View>
Tensor apply_view(const View& view, const Tensor& x) {
  if (Recording::current() != nullptr || !x.has_elements() || x.extras() != nullptr)
    return apply(view, {&x});
  bool read_only = std::is_same_v<View, ir::Broadcast> || std::is_same_v<View, ir::Reinterpret>;
  if constexpr (std::is_same_v<View, ir::Restride>) read_only = view.repeats;
  return view_now(view, x.array(), read_only);
}
template Tensor apply_view(const ir::Permute&, const Tensor&);
template Tensor apply_view(const ir::Reshape&, const Tensor&);
template Tensor apply_view(const ir::Broadcast&, const Tensor&);
template Tensor apply_view(const ir::Narrow&, const Tensor&);
template Tensor apply_view(const ir::Parts&, const Tensor&);
template Tensor apply_view(const ir::Reinterpret&, const Tensor&);
template Tensor apply_view(const ir::Restride&, const Tensor&);

std::vector<Tensor> apply_host(ir::Host op, std::span<const Tensor> inputs) {
  Recording* const recording = Recording::current();
  if (recording == nullptr || std::ranges::none_of(inputs, &Tensor::is_recorded)) {
    for (const Tensor& input : inputs) require_on_cpu(op.op_type.c_str(), input);
    const std::vector<Array> results = op.function(arrays_of(op, pointers_to(inputs)));
    return {results.begin(), results.end()};
  }
  for (const auto [result, axis] : op.open_sizes)
    op.results[result].shape[axis] = recording->fresh_name();
  return recording->add_node(op, pointers_to(inputs), op.results);
}

Tensor detached(Tensor x) {
  if (x.is_recorded())
    return Recording::current() != nullptr ? Recording::current()->detached(x) : x;
  if (x.is_quantized()) return x;
  if (!x.is_dense())
    return apply_tile(ir::copy_program(x.dtype()), x.shape(), std::array<const Tensor*, 1>{&x});
  const Array& array = x.array();
  const bool is_apart =
      !array.storage || array.storage->frozen || (array.storage.is_unique() && !array.read_only);
  return is_apart ? std::move(x) : Tensor(dense_copy(array));
}

void copy_elements(const Array& from, const Array& to) {
  if (to.dtype == string && from.dtype != string)
    return copy_elements(format_numbers(on_cpu(from)), to);
  const std::array arrays = {&from, &to};
  run_now(ir::Tile{ir::cast_program(from.dtype, to.dtype), to.shape}, std::span(arrays).first(1),
          std::span(arrays).last(1));
}

Array dense_copy(const Array& array) {
  Array result = allocate(array.device, array.dtype, array.shape);
  copy_elements(array, result);
  return result;
}

void require_defined(const char* op, const Tensor& x) {
  if (!x.defined()) x.elements(op);
}

void require_on_cpu(const char* op, const Tensor& x) {
  if (!x.device().is_cpu()) {
    fail(ErrorKind::value,
         "{}: expected a tensor on the CPU, but it is on {}; move it with to_device", op,
         x.device());
  }
}

std::vector<const Tensor*> pointers_to(std::span<const Tensor> tensors) {
  std::vector<const Tensor*> pointers;
  pointers.reserve(tensors.size());
  for (const Tensor& tensor : tensors) pointers.push_back(&tensor);
  return pointers;
}

}  // namespace plait

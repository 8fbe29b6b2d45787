#include <plait/creation.h>
#include <plait/linalg.h>
#include <plait/operators.h>
#include <plait/reduction.h>

#include <optional>

#include "compiler/passes/passes.h"

namespace plait::compiler {
namespace {

using ir::Instruction;
using Kind = Instruction::Kind;

/// scale * x + shift, with one entry or one for each channel. A missing scale is 1, and a missing
/// shift is 0. A constant is a shift that does not `vary`.
struct Affine {
  bool varies = false;
  Tensor scale;
  Tensor shift;
};

Tensor sum_of(const Tensor& a, const Tensor& b) {
  return !a.defined() ? b : !b.defined() ? a : a + b;
}

Affine scaled(const Affine& x, const Tensor& factor) {
  return {true, x.scale.defined() ? x.scale * factor : factor,
          x.shift.defined() ? x.shift * factor : x.shift};
}

std::optional<Affine> combine(Opcode opcode, const Affine& a, const Affine& b) {
  if (a.varies == b.varies) return {};
  const Affine& x = a.varies ? a : b;
  const Tensor& constant = (a.varies ? b : a).shift;
  if (opcode == Opcode::add) return Affine{true, x.scale, sum_of(x.shift, constant)};
  if (opcode == Opcode::multiply) return scaled(x, constant);
  if (opcode == Opcode::subtract && a.varies)
    return Affine{true, x.scale, sum_of(x.shift, -constant)};
  if (opcode == Opcode::divide && a.varies) return scaled(x, reciprocal(constant));
  return {};
}

/// The value as a vector, if it is a constant that changes only along the axis with `trailing`
/// more.
std::optional<Affine> per_channel(const ir::Value& value, size_t trailing) {
  if (!value.is_constant()) return {};
  const Shape& shape = value.type.shape;
  const Size channels = shape.size() > trailing ? shape[shape.size() - 1 - trailing] : Size(1);
  if (element_count(shape) != channels) return {};
  return Affine{false, {}, reshape(Tensor(value.constant), {channels})};
}

/// What `reader` does to `product`, if that is affine.
std::optional<Affine> affine_form(const ir::Graph& graph, const ir::Node& reader,
                                  ir::ValueId product, size_t trailing) {
  const auto* tile = std::get_if<ir::Tile>(&reader.op);
  if (tile == nullptr || !tile->maps.empty() || reader.outputs.size() != 1 ||
      !same(graph.shape(reader.outputs[0]), graph.shape(product))) {
    return {};
  }
  std::vector<Affine> forms;
  for (const Instruction& instruction : tile->program->code) {
    std::optional<Affine> form;
    if (instruction.dtype != float32) return {};
    if (instruction.kind == Kind::load) {
      const ir::ValueId input = reader.inputs[instruction.input];
      form = input == product ? Affine{true, {}, {}} : per_channel(graph.values[input], trailing);
    } else if (instruction.kind == Kind::compute && info(instruction.opcode).operands == 2) {
      form = combine(instruction.opcode, forms[instruction.operands[0]],
                     forms[instruction.operands[1]]);
    }
    if (!form) return {};
    forms.push_back(*form);
  }
  return forms[tile->program->outputs[0].value];
}

bool is_finite(const Tensor& x) { return all(abs(x) < highest_value(float32)).item<bool>(); }

/// The size of each channel's sum for inputs of size 1, over its first `terms` terms. A matrix
/// product gets one for them all.
Tensor channel_gains(const ir::Graph& graph, const ir::Node& node, int64_t terms) {
  const Tensor weights(graph.values[node.inputs[1]].constant);
  if (!weights.defined() || weights.size() == 0) return asarray(1.0F);
  const auto sum_along = [&](const Tensor& x, int64_t axis) {
    return linalg::vector_norm(narrow(x, axis, 0, std::min<int64_t>(x.shape(axis), terms)), axis,
                               false, 1);
  };
  return std::holds_alternative<ir::Conv>(node.op)
             ? sum_along(reshape(weights, {weights.shape(0), -1}), 1)
             : max(sum_along(weights, -2));
}

/// Whether the affine ops after the product involve a shift that dwarfs both the weights' gain and
/// ordinary results, of size 1. Such a shift is there to cancel something, and what is left then
/// depends on the order of rounding. Even a lone bias changes that, since a sum may start from it.
bool may_cancel(const ir::Graph& graph, const ir::Uses& uses, const ir::Node& node, Tensor bias,
                size_t trailing, int64_t terms) {
  // A rounding of float32 at this ratio is 1.5e-5 of the result, and the promise is 1e-4.
  constexpr float most_ratio = 256;
  Tensor gains = channel_gains(graph, node, terms);
  for (ir::ValueId value = node.outputs[0]; uses.only_reader(value) != ir::Uses::none;) {
    const ir::Node& reader = graph.nodes[uses.only_reader(value)];
    const std::optional<Affine> form = affine_form(graph, reader, value, trailing);
    if (!form) break;
    if (form->scale.defined()) {
      gains = gains * abs(form->scale);
      if (bias.defined()) bias = bias * form->scale;
    }
    const Tensor limit = minimum(max(gains), 1) * most_ratio;
    for (const Tensor& term : {bias, form->shift}) {
      if (term.defined() && any(abs(term) > limit).item<bool>()) return true;
    }
    bias = sum_of(bias, form->shift);
    value = reader.outputs[0];
  }
  return false;
}

/// The product's node with the reader folded into it.
std::optional<ir::Node> fold(ir::Graph& graph, const ir::Uses& uses, ir::Node node,
                             const ir::Node& reader) {
  const bool is_conv = std::holds_alternative<ir::Conv>(node.op);
  const Shape shape = graph.shape(node.outputs[0]);
  const size_t trailing = is_conv ? shape.size() - 2 : 0;
  const Size channels = shape[shape.size() - 1 - trailing];
  ir::Summing& sums = *ir::summing(node.op);
  if (!channels.is_number() || channels == 0 ||
      (sums.has_bias && !graph.values[node.inputs[2]].is_constant()))
    return {};
  const std::optional<Affine> form = affine_form(graph, reader, node.outputs[0], trailing);
  if (!form) return {};

  const auto constant = [&](size_t input) {
    return Tensor(graph.values[node.inputs[input]].constant);
  };
  Tensor bias = sums.has_bias ? constant(2) : Tensor();
  // A product's weights are often shared, and a scale costs little in its epilogue.
  if (form->scale.defined() && (!is_conv || !constant(1).defined())) return {};
  // Fewer terms can only raise a false alarm, and a few nearly always spare reading the rest.
  constexpr int64_t few_terms = 16;
  if (may_cancel(graph, uses, node, bias, trailing, few_terms) &&
      may_cancel(graph, uses, node, bias, trailing, INT64_MAX))
    return {};
  if (form->scale.defined()) {
    Shape along_outputs(shape.size(), 1);
    along_outputs[0] = -1;
    const Tensor weights = constant(1) * reshape(form->scale, along_outputs);
    if (!is_finite(weights)) return {};
    node.inputs[1] = graph.add_constant(frozen(weights.array()));
    if (bias.defined()) bias = bias * form->scale;
  }
  bias = sum_of(bias, form->shift);
  sums.has_bias = bias.defined();
  node.inputs.resize(2);
  if (bias.defined())
    node.inputs.push_back(graph.add_constant(frozen(copy(broadcast_to(bias, {channels})).array())));
  node.outputs = reader.outputs;
  return node;
}

}  // namespace

void fold_affine(ir::Graph& graph) {
  ir::Uses uses(graph);
  for (int position = 0; position < uses.end; ++position) {
    const ir::Node& node = graph.nodes[position];
    if (ir::summing(node.op) == nullptr || ir::summing(node.op)->epilogue ||
        !ir::summing(node.op)->is_plain())
      continue;
    const int reader = uses.only_reader(node.outputs[0]);
    if (reader == ir::Uses::none) continue;
    // The result takes the reader's place, where this loop will meet it again.
    if (std::optional<ir::Node> folded = fold(graph, uses, node, graph.nodes[reader])) {
      uses.replace(graph, position, {});
      uses.replace(graph, reader, std::move(*folded));
    }
  }
  graph.drop_erased_nodes();
}

}  // namespace plait::compiler

// Finds product, scale, mask, softmax and product, however an exporter spelled them.
#include <plait/operators.h>

#include <algorithm>
#include <cmath>

#include "compiler/passes/passes.h"
#include "compiler/passes/patterns.h"
#include "compiler/passes/tile_merger.h"
#include "ir/softmax.h"
#include "ir/views.h"

namespace plait::compiler {
namespace {

using ir::Expr;
using ir::Instruction;
using ir::ValueId;

/// scale * scores + mask
struct ScoreForm {
  float scale = 1;
  std::optional<Expr> mask = {};
  bool has_added = false;
  bool are_terms_small = true;
};

/// Whether a term is known to be too small for its rounding to show in the weights.
using IsSmall = std::function<bool(Expr)>;

bool depends_on(Expr value, Expr source) {
  std::vector<bool> depends(static_cast<size_t>(value.id) + 1, false);
  for (int id = source.id; id <= value.id; ++id) {
    depends[id] = id == source.id ||
                  std::ranges::any_of((*value.builder)[{value.builder, id}].operands,
                                      [&](int other) { return other >= 0 && depends[other]; });
  }
  return depends.back();
}

std::optional<ScoreForm> score_form(Expr value, Expr scores, const IsSmall& is_small) {
  if (value.id == scores.id) return ScoreForm{};
  const Instruction own = (*value.builder)[value];
  if (own.kind != Instruction::Kind::compute) return {};
  // The one operand that the scores reach.
  int side = -1;
  for (int i = 0; i < info(own.opcode).operands; ++i) {
    if (!depends_on(operand(value, i), scores)) continue;
    if (std::exchange(side, i) >= 0) return {};
  }
  std::optional<ScoreForm> form =
      side < 0 ? std::nullopt : score_form(operand(value, side), scores, is_small);
  if (!form) return {};

  if (const auto scaling = scaled_by_constant(value)) {
    // A large term rounds the sum before it is scaled, and only a power of two keeps that rounding.
    if (int exponent = 0; form->has_added && std::frexp(scaling->factor, &exponent) != 0.5F)
      return {};
    form->scale *= scaling->factor;
    form->are_terms_small =
        form->are_terms_small && (!form->mask || std::abs(scaling->factor) <= 1);
    if (form->mask) form->mask = *form->mask * scaling->factor;
    return form;
  }
  if (own.is(Opcode::add) || (own.is(Opcode::subtract) && side == 0)) {
    // Two large terms might cancel, and the order of the sums would then show.
    form->are_terms_small = form->are_terms_small && is_small(operand(value, 1 - side));
    if (std::exchange(form->has_added, true) && !form->are_terms_small) return {};
    const Expr term = own.is(Opcode::add) ? operand(value, 1 - side) : -operand(value, 1);
    form->mask = form->mask ? *form->mask + term : term;
    return form;
  }
  if (!own.is(Opcode::where) || side == 0) return {};
  // Adding such a number gives the number, whatever the score.
  constexpr float swallows_scores = -1e30F;
  const Expr fill = operand(value, 3 - side);
  if (!(constant_of(fill).value_or(0) <= swallows_scores)) return {};
  const Expr kept = form->mask.value_or(value.like(0));
  form->mask =
      side == 1 ? where(operand(value, 0), kept, fill) : where(operand(value, 0), fill, kept);
  return form;
}

struct Softmax {
  Expr argument;
  ir::EmptyRows empty_rows;
};

std::optional<Softmax> as_softmax(Expr weights) {
  for (int id = weights.id; id >= 0; --id) {
    const Expr fold{weights.builder, id};
    if ((*fold.builder)[fold].kind != Instruction::Kind::reduce || fold.dtype() != float32)
      continue;
    // A builder gives equal expressions one id.
    const Expr x = operand(fold, 0);
    for (const auto kind :
         {ir::EmptyRows::nan, ir::EmptyRows::zero, ir::EmptyRows::zero_if_masked}) {
      if (weights.id == softmax(x, kind).id) return Softmax{x, kind};
    }
  }
  return {};
}

class AttentionFinder {
 public:
  explicit AttentionFinder(ir::Graph& graph) : graph_(graph), uses_(graph) {}

  /// The nodes to put in place of the second product; none if it is no attention's. The nodes
  /// that they cover are left dead.
  std::vector<ir::Node> rewrite(const ir::Node& second) {
    if (!is_bare_product(second)) return {};
    std::vector<const ir::Node*> chain;
    const ir::Node* const first = find_chain(second.inputs[0], chain);
    if (first == nullptr || chain.empty()) return {};

    const std::optional<Shape> batch = split_batch(*first, second, chain);
    if (!batch) return {};

    TileMerger merger;
    ValueId link = first->outputs[0];
    const Expr scores = merger.builder().load(merger.add_input(link), float32);
    Expr weights = scores;
    for (const ir::Node* node : chain) {
      const ValueId before = std::exchange(link, node->outputs[0]);
      if (ir::is_view(node->op)) continue;
      weights = merger.add(*node, [&](const Instruction& read) -> std::optional<Expr> {
        return node->inputs[read.input] == before ? std::optional(weights) : std::nullopt;
      })[0];
    }
    const auto is_small = [&](Expr term) {
      const Instruction read = merger.builder()[term];
      if (read.kind != Instruction::Kind::load) return false;
      const ir::Value& value = graph_.values[merger.input(read.input)];
      return value.is_constant() && all(abs(Tensor(value.constant)) <= 128).item<bool>();
    };
    const std::optional<Softmax> softmax = as_softmax(weights);
    const auto form = softmax ? score_form(softmax->argument, scores, is_small) : std::nullopt;
    if (!form) return {};

    nodes_.clear();
    ir::Attention op{form->scale, softmax->empty_rows, form->mask.has_value()};
    std::vector<ValueId> inputs = {unscaled(first->inputs[0], op.scale),
                                   unfolded(unscaled(first->inputs[1], op.scale)),
                                   second.inputs[1]};
    if (form->mask) {
      const std::optional<ValueId> mask = mask_value(merger, *form->mask);
      if (!mask) return {};
      inputs.push_back(*mask);
    }
    if (!std::isnormal(op.scale)) return {};
    if (batch->empty()) {
      nodes_.push_back({op, inputs, second.outputs});
      return nodes_;
    }
    const auto add_split = [&](ValueId whole) {
      Shape shape = *batch;
      shape.append(graph_.shape(whole).part(1, graph_.shape(whole).size()));
      return graph_.add_value({float32, shape});
    };
    for (ValueId& input : std::span(inputs).first(3)) {
      const ValueId whole = std::exchange(input, add_split(input));
      nodes_.push_back({ir::Reshape{graph_.shape(input)}, {whole}, {input}});
    }
    const ValueId result = add_split(second.outputs[0]);
    nodes_.push_back({op, inputs, {result}});
    nodes_.push_back({ir::Reshape{graph_.shape(second.outputs[0])}, {result}, second.outputs});
    return nodes_;
  }

 private:
  /// The sizes into which the chain splits its first axis, as for a mask of each window of each
  /// image; no sizes if it has no reshape. Nothing unless every operand suits that split.
  std::optional<Shape> split_batch(const ir::Node& first, const ir::Node& second,
                                   const std::vector<const ir::Node*>& chain) const {
    const auto is_reshape = [](const ir::Node* node) { return ir::is_view(node->op); };
    const auto reshape = std::ranges::find_if(chain, is_reshape);
    if (reshape == chain.end()) return Shape();
    const Shape& whole = graph_.shape(first.outputs[0]);
    const Shape& split = graph_.shape((*reshape)->outputs[0]);
    const size_t rank = whole.size();
    if (rank < 3 || split.size() != rank + 1 ||
        !same(split.part(2, rank + 1), whole.part(1, rank)) ||
        !same(graph_.shape(second.inputs[0]), whole))
      return {};
    for (const ValueId input : {first.inputs[0], first.inputs[1], second.inputs[1]}) {
      if (graph_.shape(input).size() != rank || !same(graph_.shape(input)[0], whole[0])) return {};
    }
    ValueId link = first.outputs[0];
    for (const ir::Node* node : chain) {
      const ValueId before = std::exchange(link, node->outputs[0]);
      if (same(graph_.shape(link), split)) continue;
      const auto is_alike = [&](ValueId input) {
        return input == before || graph_.shape(input).size() < rank || graph_.shape(input)[0].is(1);
      };
      if (!same(graph_.shape(link), whole) || !std::ranges::all_of(node->inputs, is_alike))
        return {};
    }
    return split.part(0, 2);
  }

  bool is_bare_product(const ir::Node& node) const {
    const auto* product = std::get_if<ir::MatMul>(&node.op);
    return product != nullptr && product->is_plain() && !product->has_bias && !product->epilogue &&
           graph_.values[node.outputs[0]].type.dtype == float32 &&
           !graph_.values[node.inputs[1]].is_constant();
  }

  const ir::Node* writer(ValueId value) const {
    const bool is_new = static_cast<size_t>(value) >= uses_.writer.size();
    return is_new || uses_.writer[value] == ir::Uses::none ? nullptr
                                                           : &graph_.nodes[uses_.writer[value]];
  }

  /// The product from which `value` comes through reshapes and programs over its rows, and nowhere
  /// else.
  const ir::Node* find_chain(ValueId value, std::vector<const ir::Node*>& chain,
                             int room = 8) const {
    const ir::Node* const node = writer(value);
    if (node == nullptr || uses_.only_reader(value) == ir::Uses::none) return nullptr;
    if (is_bare_product(*node)) return node;
    if (std::holds_alternative<ir::Reshape>(node->op) && room > 0) {
      const ir::Node* const product = find_chain(node->inputs[0], chain, room - 1);
      if (product != nullptr) chain.push_back(node);
      return product;
    }
    const auto* tile = std::get_if<ir::Tile>(&node->op);
    if (room == 0 || tile == nullptr || node->outputs.size() != 1 || !tile->maps.empty() ||
        tile->program->has(Instruction::Kind::gather) || !same(tile->domain, graph_.shape(value)) ||
        (!is_pointwise(*tile) && tile->reduced != detail::axis_bit(tile->domain.size() - 1)))
      return nullptr;
    for (const ValueId input : node->inputs) {
      if (!same(graph_.shape(input), tile->domain)) continue;
      if (const ir::Node* const product = find_chain(input, chain, room - 1)) {
        chain.push_back(node);
        return product;
      }
    }
    return nullptr;
  }

  /// The operand before it was multiplied by a number, which goes into `scale`.
  ValueId unscaled(ValueId value, float& scale) const {
    const ir::Node* const node = writer(value);
    const auto* tile = node != nullptr ? std::get_if<ir::Tile>(&node->op) : nullptr;
    if (tile == nullptr || !tile->maps.empty() || node->outputs.size() != 1) return value;
    ir::Builder builder;
    const auto scaling = scaled_by_constant(copy_of(*tile->program, builder)[0]);
    if (!scaling || builder[scaling->value].kind != Instruction::Kind::load) return value;
    // A large or small factor may be what keeps the sums in range.
    const float size = std::abs(scaling->factor);
    const ValueId source = node->inputs[builder[scaling->value].input];
    if (size < 1e-3F || size > 1e3F || !same(graph_.shape(source), graph_.shape(value)))
      return value;
    scale *= scaling->factor;
    return source;
  }

  /// Some exporters merge the leading axes to swap the last two, and the merge would copy.
  ValueId unfolded(ValueId keys) {
    const auto before = [&]<class View>(const ir::Node* node, std::type_identity<View>) {
      return node != nullptr && std::holds_alternative<View>(node->op) ? writer(node->inputs[0])
                                                                       : nullptr;
    };
    const ir::Node* const swap = before(writer(keys), std::type_identity<ir::Reshape>());
    const ir::Node* const merge = before(swap, std::type_identity<ir::Permute>());
    if (merge == nullptr || !std::holds_alternative<ir::Reshape>(merge->op) ||
        std::get<ir::Permute>(swap->op).order != Ints{0, 2, 1})
      return keys;
    const Shape shape = graph_.shape(merge->inputs[0]);
    const size_t rank = shape.size();
    if (rank < 2 || !same(shape.part(rank - 2, rank), graph_.shape(merge->outputs[0]).part(1, 3)))
      return keys;
    Ints order = row_major_order(rank);
    std::swap(order[rank - 2], order[rank - 1]);
    if (!same(detail::permuted(shape, order), graph_.shape(keys))) return keys;
    nodes_.push_back(
        {ir::Permute{order}, merge->inputs, {graph_.add_value(graph_.values[keys].type)}});
    return nodes_.back().outputs[0];
  }

  /// The mask as a tensor no larger than what it is made of.
  std::optional<ValueId> mask_value(TileMerger& merger, Expr mask) {
    merger.add_output(0, mask, false);
    const ir::Node whole = merger.finish({}, 0);
    if (!is_pointwise(std::get<ir::Tile>(whole.op))) return {};
    TileMerger pruned;
    const Expr copy = pruned.add(whole)[0];
    const ValueId result = graph_.add_value({float32, {}});
    pruned.add_output(result, copy, false);
    ir::Node node = pruned.finish({}, 0);
    if (pruned.builder()[copy].kind == Instruction::Kind::load) return node.inputs[0];
    Shape& domain = std::get<ir::Tile>(node.op).domain;
    for (const ValueId input : node.inputs) {
      const std::optional<Shape> joint = plain_broadcast(domain, graph_.shape(input));
      if (!joint) return {};
      domain = *joint;
    }
    graph_.values[result].type.shape = domain;
    nodes_.push_back(std::move(node));
    return result;
  }

  ir::Graph& graph_;
  ir::Uses uses_;
  std::vector<ir::Node> nodes_;
};

}  // namespace

void fuse_attention(ir::Graph& graph) {
  AttentionFinder finder(graph);
  std::vector<ir::Node> nodes;
  for (const ir::Node& node : graph.nodes) {
    const std::vector<ir::Node> fused = finder.rewrite(node);
    if (fused.empty()) nodes.push_back(node);
    nodes.insert(nodes.end(), fused.begin(), fused.end());
  }
  graph.nodes = std::move(nodes);
  remove_dead_code(graph);
}

}  // namespace plait::compiler

#include "structured/grouped.h"

#include <plait/creation.h>
#include <plait/operators.h>

#include <algorithm>

#include "ops/compose.h"
#include "ops/indexed.h"

namespace plait::structured {
namespace {

using Kind = ir::Instruction::Kind;

/// One instruction by itself.
Tensor run_alone(ir::Instruction step, const std::vector<Tensor>& operands, ir::AxisMask axes = 0) {
  ir::Builder builder;
  for (int i = 0; i < std::ssize(operands); ++i)
    step.operands[i] = builder.load(i, operands[i].dtype()).id;
  const ir::ProgramRef program = builder.finish("reduction", {{builder.add(step), axes != 0}});
  return apply_program("reduction", program, pointers_to(operands), axes);
}

Tensor at_values(const Term& term, const Groups& groups) {
  if (term.by_value.defined()) return term.by_value;
  const bool is_alike = term.by_group.ndim() == 0 || term.by_group.shape(0) == 1;
  return is_alike ? term.by_group : take(term.by_group, groups.of_values, 0);
}

/// What each group folds to. Its values are taken one after another, and so in 64 bits.
Tensor fold(const ir::Instruction& step, const Term& term, const Groups& groups) {
  Tensor values = at_values(term, groups);
  const size_t rank = groups.stored.ndim();
  Shape shape = detail::broadcast_shape("reduction", values.shape(), Shape(rank, 1));
  shape[0] = groups.of_values.size();
  values = broadcast_to(values, shape);
  if (const ir::AxisMask inner = detail::axis_mask("reduction", groups.inner_axes, rank))
    values = run_alone(step, {values}, inner);

  const Opcode opcode = step.opcode;
  const DType dtype = step.dtype;
  const DType wide = is_complex(dtype)    ? complex128
                     : is_floating(dtype) ? float64
                                          : total_type(dtype);
  const Scalar identity = opcode == Opcode::maximum   ? lowest_value(dtype)
                          : opcode == Opcode::minimum ? highest_value(dtype)
                                                      : Scalar(opcode == Opcode::multiply ? 1 : 0);
  shape = values.shape();
  shape[0] = groups.stored.shape(0);
  IndexLists lists;
  lists.add("reduction", 0, groups.of_values);
  Tensor total =
      scatter_at("reduction", full(shape, identity, wide), lists, astype(values, wide), opcode);
  if (groups.absent.defined()) {
    const Tensor each = astype(term.by_group, wide);
    const Tensor all = opcode == Opcode::add        ? total + each * astype(groups.absent, wide)
                       : opcode == Opcode::multiply ? total * pow(each, astype(groups.absent, wide))
                       : opcode == Opcode::maximum  ? maximum(total, each)
                                                    : minimum(total, each);
    total = where(groups.absent > 0, all, total);
  }
  return astype(total, dtype);
}

Term compute(const ir::Instruction& step, std::span<const Term> terms, const Groups& groups) {
  std::vector<const Term*> operands;
  for (const int id : step.operands) {
    if (id >= 0) operands.push_back(&terms[id]);
  }
  const auto over = [&](const auto& pick) {
    std::vector<Tensor> tensors;
    for (const Term* term : operands) tensors.push_back(pick(*term));
    return run_alone(step, tensors);
  };
  Term result;
  if (std::ranges::any_of(operands, [](const Term* term) { return term->by_value.defined(); }))
    result.by_value = over([&](const Term& term) { return at_values(term, groups); });
  if (groups.absent.defined() || !result.by_value.defined())
    result.by_group = over([](const Term& term) { return term.by_group; });
  return result;
}

}  // namespace

Term evaluate(const ir::Program& program, std::span<const Term> inputs, const Groups& groups) {
  std::vector<Term> terms;
  for (const ir::Instruction& step : program.code) {
    Term term;
    switch (step.kind) {
      case Kind::load: term = inputs[step.input]; break;
      case Kind::count: term.by_group = astype(groups.size, step.dtype); break;
      case Kind::constant:
        term.by_group = asarray(read_element(step.dtype, step.bits.data()), step.dtype);
        break;
      case Kind::reduce: term.by_group = fold(step, terms[step.operands[0]], groups); break;
      default: term = compute(step, terms, groups);
    }
    terms.push_back(std::move(term));
  }
  const auto [value, is_reduced] = program.outputs[0];
  if (!is_reduced) terms[value].by_value = at_values(terms[value], groups);
  return terms[value];
}

bool ignores_positions(const ir::Tile& tile) {
  const ir::Program& program = *tile.program;
  return tile.maps.empty() && program.outputs.size() == 1 && !program.has(Kind::gather) &&
         !program.has(Kind::position);
}

}  // namespace plait::structured

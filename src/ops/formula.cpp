#include "ops/formula.h"

#include "backend/dispatch.h"
#include "base/fail.h"
#include "ops/operands.h"
#include "tensor/recording.h"

namespace plait {
namespace {

using kernels::most_operands;

DType working_type(const Formula& formula, DType promoted) {
  const DType working = detail::working_type(promoted, formula.accepts);
  if (!is_among(working, formula.accepts)) require_kind(formula.name, working, formula.accepts);
  return working;
}

ir::ProgramRef build(ir::Builder& builder, const Formula& formula, DType working, Inputs inputs) {
  const DType wide =
      formula.widens && is_floating(working) ? kernels::register_type(working) : working;
  std::vector<ir::Expr> terms;
  for (const Tensor* input : inputs) {
    terms.push_back(
        cast(cast(builder.load(static_cast<int>(terms.size()), input->dtype()), working), wide));
  }
  const ir::Expr result = formula.body(terms);
  return builder.finish(formula.name, result.dtype() == wide ? cast(result, working) : result);
}

/// Whether each element of the input is read before it is written over, or never written.
bool is_safe_beside(const Array& input, const Array& output) {
  const bool is_same = input.data == output.data && input.dtype == output.dtype &&
                       same(input.shape, output.shape) && input.strides == output.strides;
  return is_same || !may_overlap(input, output);
}

}  // namespace

Tensor Formula::operator()(std::initializer_list<Operand> operands, Out out) {
  const DType working = working_type(*this, common_type(operands));
  std::array<CastOperand, most_operands> converted;
  std::array<const Tensor*, most_operands> inputs;
  size_t count = 0;
  for (const Operand& operand : operands) {
    const Tensor* tensor = operand.tensor();
    const bool is_ready = tensor != nullptr && (operands.size() <= 2 || tensor->dtype() == working);
    inputs[count] = is_ready ? tensor : &converted[count].set(name, operand, working);
    ++count;
  }
  const Inputs all(inputs.data(), count);
  const size_t key = static_cast<size_t>(all.front()->dtype()) * all_dtypes.size() +
                     static_cast<size_t>(all.back()->dtype());
  const ir::ProgramRef& program = cached_program(
      programs[key], [&](ir::Builder& builder) { return build(builder, *this, working, all); });
  return apply_elementwise(name, program, all, out);
}

Tensor apply_elementwise(const char* op, const ir::ProgramRef& program, Inputs inputs, Out out) {
  if (out.tensor == nullptr) return apply_program(op, program, inputs);
  if (!out.tensor->is_dense()) {
    fail(ErrorKind::unsupported,
         "{}: a {} tensor cannot be written in place; write to its values, or take a new result",
         op, to_string(out.tensor->layout()));
  }
  const Array& target = out.tensor->array();
  bool is_direct = Recording::current() == nullptr && target.storage && !target.read_only &&
                   target.dtype == program->code[program->outputs[0].value].dtype;
  detail::SmallVector<const Array*> arrays;
  for (const Tensor* input : inputs) {
    detail::require_broadcasts_to(
        input->shape(), target.shape,
        {op, "operands that broadcast to the tensor that takes the result", &input->shape(),
         &target.shape});
    is_direct = is_direct && is_safe_beside(input->elements(op), target);
    arrays.push_back(&input->array());
  }
  if (is_direct) {
    run_now(ir::Tile{program, target.shape}, arrays, std::array{&target});
  } else {
    detail::write_result(op, *out.tensor,
                         broadcast_to(apply_program(op, program, inputs), target.shape));
  }
  return *out.tensor;
}

}  // namespace plait

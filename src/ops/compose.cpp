#include "ops/compose.h"

#include <plait/creation.h>

#include "base/fail.h"

namespace plait {

const ir::ProgramRef& fill_slot(ProgramSlot& slot, const ir::ProgramRef& program) {
  const ir::ProgramRef* first = nullptr;
  auto fresh = std::make_unique<const ir::ProgramRef>(ir::everlasting(program));
  return slot.compare_exchange_strong(first, fresh.get()) ? *fresh.release() : *first;
}

Tensor apply_program(const char* op, const ir::ProgramRef& program, Inputs inputs,
                     ir::AxisMask reduced) {
  const Shape* domain = &inputs[0]->shape();
  Shape broadcast;
  for (const Tensor* input : inputs.subspan(1)) {
    if (input->ndim() == 0 || same(input->shape(), *domain)) continue;
    domain = domain->empty() ? &input->shape()
                             : &(broadcast = detail::broadcast_shape(op, *domain, input->shape()));
  }
  if (reduced == 0) return apply_tile(program, *domain, inputs);
  return apply(ir::Op(std::in_place_type<ir::Tile>, program, *domain, reduced), inputs);
}

Tensor as_tensor(const char* op, const Operand& operand, DType dtype) {
  const Tensor* tensor = operand.tensor();
  if (tensor == nullptr) return asarray(operand.scalar(), dtype);
  require_defined(op, *tensor);
  return astype(*tensor, dtype);
}

Tensor as_tensor(const char* op, const Operand& operand) {
  const Tensor* tensor = operand.tensor();
  return as_tensor(op, operand,
                   tensor != nullptr ? tensor->dtype() : default_type(operand.scalar()));
}

Tensor shrunk(Tensor kept, ir::AxisMask axes, bool keepdims) {
  if (keepdims) return kept;
  if (kept.is_recorded() || kept.extras() != nullptr) {
    Ints listed;
    for (size_t axis = 0; axis < kept.ndim(); ++axis) {
      if (detail::has_axis(axes, axis)) listed.push_back(static_cast<int64_t>(axis));
    }
    return squeeze(kept, listed);
  }
  Array& array = kept.own_array();
  for (size_t axis = array.rank(); axis-- > 0;) {
    if (!detail::has_axis(axes, axis)) continue;
    array.shape.erase(axis);
    array.strides.erase(axis);
  }
  return kept;
}

Tensor along_axis(const Tensor& vector, size_t trailing) {
  Shape shape(trailing + 1, 1);
  shape[0] = vector.size();
  return reshape(vector, shape);
}

void require_rank(const char* op, const char* argument, const Tensor& x, size_t least,
                  size_t most) {
  require_defined(op, x);
  if (x.ndim() >= least && x.ndim() <= most) return;
  const std::string range = least == most      ? ""
                            : most == max_rank ? " or more"
                                               : fmt::format(" to {}", most);
  fail(ErrorKind::value, "{}: expected {} to have {}{} axes, but its shape is {}", op, argument,
       least, range, x.shape());
}

}  // namespace plait

#include "ops/compose.h"

#include <plait/creation.h>

#include "base/fail.h"

namespace plait {

Tensor apply_program(const char* op, const ir::ProgramRef& program,
                     std::initializer_list<const Tensor*> inputs, ir::AxisMask reduced) {
  ir::Op node = ir::Tile{program, (*inputs.begin())->shape(), reduced};
  Shape& domain = std::get<ir::Tile>(node).domain;
  for (const Tensor* input : inputs) {
    if (input->ndim() > 0 && !same(input->shape(), domain)) {
      domain = detail::broadcast_shape(op, domain, input->shape());
    }
  }
  return apply(node, inputs);
}

Tensor as_tensor(const char* op, const Operand& operand, DType dtype) {
  const Tensor* tensor = operand.tensor();
  if (tensor == nullptr) return asarray(operand.scalar(), dtype);
  require_defined(op, *tensor);
  return astype(*tensor, dtype);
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

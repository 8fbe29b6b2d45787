// Writing over a tensor's elements.
#include <plait/elementwise.h>

#include "base/fail.h"
#include "ops/compose.h"

namespace plait {
namespace {

void write(const char* op, const Tensor& target, const Tensor& source) {
  if (target.is_recorded() || source.is_recorded()) {
    fail(ErrorKind::unsupported,
         "{}: a recorded tensor cannot be written in place, or into another; use the op's result "
         "instead",
         op);
  }
  const Array& to = target.elements(op);
  Array from = source.elements(op);
  if (to.read_only) fail(ErrorKind::value, "{}: the tensor is read-only", op);
  while (from.rank() > to.rank() && from.shape[0] == 1) {
    from.shape.erase(0);
    from.strides.erase(0);
  }
  detail::require_broadcasts_to(
      from.shape, to.shape, {op, "a source that broadcasts to the target", &from.shape, &to.shape});
  copy_elements(may_overlap(from, to) ? dense_copy(from) : from, to);
}

}  // namespace

void Tensor::copy_from(const Operand& source) const {
  const Tensor* tensor = source.tensor();
  write("copy_from", *this, tensor != nullptr ? *tensor : as_tensor("copy_from", source, dtype()));
}

void detail::update(const char* op, const Tensor& target, const Tensor& result) {
  if (kind_of(result.dtype()) > kind_of(target.dtype())) {
    fail(ErrorKind::type, "{}: the result is {}, which cannot be written in place of {}", op,
         result.dtype(), target.dtype());
  }
  require_equal(result.shape(), target.shape(),
                {op, "a result of the target's shape", &result.shape(), &target.shape()});
  write(op, target, result);
}

}  // namespace plait

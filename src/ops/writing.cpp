#include "ops/writing.h"

#include <plait/creation.h>
#include <plait/elementwise.h>

#include "base/fail.h"
#include "ops/indexed.h"
#include "ops/operands.h"
#include "tensor/recording.h"

namespace plait {
namespace {

void require_not_read_only(const char* op, const Tensor& x) {
  if (x.is_read_only()) fail(ErrorKind::value, "{}: the tensor is read-only", op);
}

/// `base` with `value` in place of a view of it.
Tensor with_view(const char* op, const Tensor& base, const ir::Op& view, const Tensor& value) {
  return std::visit(
      ir::Overloaded{
          [&](const ir::Permute& permute) {
            return moveaxis(value, row_major_order(base.ndim()), permute.order);
          },
          [&](const ir::Reshape&) { return reshape(value, base.shape()); },
          [&](const ir::Narrow& narrow) { return with_stretch(op, base, narrow, value); },
          [&](const ir::Parts&) { return complex(value(ellipsis, 0), value(ellipsis, 1)); },
          [&](const auto&) {
            const Tensor positions = reshape(arange(base.size()), base.shape());
            IndexLists lists;
            lists.add(op, 0, apply(view, {&positions}));
            return reshape(scatter_at(op, flatten(base), lists, value), base.shape());
          }},
      view);
}

void write_recorded(const char* op, const Tensor& target, const Tensor& source) {
  Recording* recording = Recording::current();
  if (recording == nullptr) (target.is_recorded() ? target : source).elements(op);
  recording->require_writable(op, target);
  Tensor value = spread_over(op, astype(source, target.dtype()), target.shape());
  const Tensor* base = &target;
  for (; base->recorded()->origin; base = &base->recorded()->origin->base) {
    value = with_view(op, base->recorded()->origin->base, base->recorded()->origin->view, value);
  }
  recording->overwrite(*base, value);
}

}  // namespace

const Array& writable_elements(const char* op, const Tensor& x) {
  require_not_read_only(op, x);
  return x.elements(op);
}

Tensor spread_over(const char* op, const Tensor& source, const Shape& shape) {
  require_defined(op, source);
  const size_t surplus = source.ndim() - std::min(source.ndim(), shape.size());
  const Shape kept = source.shape().part(surplus, source.ndim());
  const detail::Why why{op, "a source that broadcasts to the target", &source.shape(), &shape};
  detail::require_equal(element_count(source.shape().part(0, surplus)), 1, why);
  detail::require_broadcasts_to(kept, shape, why);
  if (same(source.shape(), shape)) return source;
  return broadcast_to(surplus > 0 ? reshape(source, kept) : source, shape);
}

void write(const char* op, const Tensor& target, const Tensor& source) {
  require_not_read_only(op, target);
  require_castable(op, source.dtype(), target.dtype());
  if (target.is_recorded() || source.is_recorded()) return write_recorded(op, target, source);
  const Array& to = target.elements(op);
  const Array& from = source.elements(op);
  // Parsing can fail part of the way, and must then leave the target as it was.
  if (from.dtype == string && to.dtype != string)
    return write(op, target, astype(source, to.dtype));
  copy_elements(spread_over(op, may_overlap(from, to) ? copy(source) : source, to.shape).array(),
                to);
}

void Tensor::copy_from(const Operand& source) const {
  const Tensor* tensor = source.tensor();
  if (tensor != nullptr && !is_recorded() && !tensor->is_recorded() && tensor->device() != device())
    return copy_from(tensor->to_device(device()));
  write("copy_from", *this,
        *CastOperand("copy_from", source, tensor != nullptr ? tensor->dtype() : dtype()));
}

void detail::write_result(const char* op, const Tensor& out, const Tensor& result) {
  if (kind_of(result.dtype()) > kind_of(out.dtype()) ||
      (out.dtype() == string) != (result.dtype() == string)) {
    fail(ErrorKind::type, "{}: the result is {}, which cannot be written in place of {}", op,
         result.dtype(), out.dtype());
  }
  require_equal(
      result.shape(), out.shape(),
      {op, "a result of the shape of the tensor that takes it", &result.shape(), &out.shape()});
  write(op, out, result);
}

}  // namespace plait

// Writing at indices and through masks.
#include <plait/creation.h>
#include <plait/operators.h>

#include <algorithm>

#include "backend/dispatch.h"
#include "ops/indexed.h"
#include "ops/operands.h"
#include "ops/writing.h"

namespace plait {
namespace {

using detail::normalize_axis;

/// The inputs of a Scatter.
std::vector<Tensor> scatter_inputs(const char* op, const Tensor& x, const IndexLists& lists,
                                   const Tensor& updates) {
  const Shape shape = lists.shape(op);
  Shape whole = shape;
  whole.append(lists.others(x));
  std::vector<Tensor> inputs = {x, spread_over(op, updates, whole)};
  for (const Tensor& list : lists.indices) inputs.push_back(broadcast_to(list, shape));
  return inputs;
}

Tensor scatter_elements(const char* op, const Tensor& x, int64_t axis, const Tensor& index,
                        const Operand& src, std::optional<Opcode> combines) {
  require_rank(op, "index", index, x.ndim(), x.ndim());
  if (x.ndim() == 0)
    return squeeze(scatter_elements(op, expand_dims(x), axis, expand_dims(index), src, combines),
                   0);
  const size_t own = normalize_axis(op, axis, x.ndim());
  Tensor updates = as_tensor(op, src, x.dtype());
  if (updates.ndim() > 0) require_rank(op, "src", updates, x.ndim(), x.ndim());
  IndexLists lists;
  for (size_t i = 0; i < x.ndim(); ++i) {
    const Size size = index.shape()[i];
    detail::require_at_least(
        i == own ? size : x.shape()[i], size,
        {op, "an index no longer than x on the other axes", &index.shape(), &x.shape()});
    lists.add(op, i, i == own ? index : along_axis(beside(x, arange(size)), x.ndim() - 1 - i));
    if (updates.ndim() == 0) continue;
    detail::require_at_least(updates.shape()[i], size,
                             {op, "an index no longer than src", &index.shape(), &updates.shape()});
    updates = narrow(updates, i, 0, size);
  }
  return scatter_at(op, x, lists, updates, combines);
}

/// `source` has the shape of `take(x, indices, axis)`, for a vector of indices.
Tensor scatter_slices(const char* op, const Tensor& x, size_t axis, const Tensor& indices,
                      const Tensor& source, std::optional<Opcode> combines) {
  Shape shape = x.shape();
  shape[axis] = indices.size();
  detail::require_equal(
      source.shape(), shape,
      {op, "a source with the shape of what it goes to", &source.shape(), &shape});
  IndexLists lists;
  lists.add(op, axis, indices);
  return scatter_at(op, x, lists, moveaxis(source, axis, 0), combines);
}

}  // namespace

Tensor scatter_at(const char* op, const Tensor& x, const IndexLists& lists, const Operand& updates,
                  std::optional<Opcode> combines) {
  const DType dtype = x.dtype();
  require_kind(op, dtype,
               !combines                     ? anything
               : *combines < Opcode::maximum ? arithmetic
                                             : truths_and_reals);
  const Tensor values = as_tensor(op, updates, dtype);
  const DType wide = !combines ? dtype : dtype == bool_ ? int64 : kernels::register_type(dtype);
  return astype(
      apply(ir::Scatter{lists.axes, combines},
            pointers_to(scatter_inputs(op, astype(x, wide), lists, astype(values, wide)))),
      dtype);
}

void scatter_into(const char* op, const Tensor& x, const IndexLists& lists,
                  const Operand& updates) {
  Tensor values = as_tensor(op, updates, x.dtype());
  if (x.is_recorded() || values.is_recorded() ||
      std::ranges::any_of(lists.indices, &Tensor::is_recorded)) {
    return write(op, x, scatter_at(op, x, lists, values));
  }
  const Array& target = writable_elements(op, x);
  if (may_overlap(target, values.array())) values = copy(values);
  const std::vector<Tensor> inputs = scatter_inputs(op, x, lists, values);
  std::vector<const Array*> arrays;
  for (const Tensor& input : inputs) arrays.push_back(&input.array());
  run_now(ir::Scatter{lists.axes, {}, true}, arrays, std::array{&target});
}

Tensor scatter(const Tensor& x, int64_t axis, const Tensor& index, const Operand& src) {
  return scatter_elements("scatter", x, axis, index, src, {});
}

Tensor scatter_add(const Tensor& x, int64_t axis, const Tensor& index, const Operand& src) {
  return scatter_elements("scatter_add", x, axis, index, src, Opcode::add);
}

Tensor scatter_reduce(const Tensor& x, int64_t axis, const Tensor& index, const Operand& src,
                      Reduce reduce) {
  using enum Opcode;
  return scatter_elements("scatter_reduce", x, axis, index, src,
                          std::array{add, multiply, maximum, minimum}[static_cast<size_t>(reduce)]);
}

Tensor index_add(const Tensor& x, int64_t axis, const Tensor& index, const Tensor& source,
                 const Scalar& alpha) {
  require_rank("index_add", "index", index, 0, 1);
  const bool scales = alpha.is_symbolic() || alpha.as<std::complex<double>>() != 1.0;
  return scatter_slices("index_add", x, normalize_axis("index_add", axis, x.ndim()), flatten(index),
                        scales ? source * alpha : source, Opcode::add);
}

Tensor select_scatter(const Tensor& x, const Tensor& src, int64_t axis, const Operand& index) {
  const size_t own = normalize_axis("select_scatter", axis, x.ndim());
  require_rank("select_scatter", "src", src, x.ndim() - 1, x.ndim() - 1);
  return scatter_slices("select_scatter", x, own, reshape(as_tensor("select_scatter", index), {1}),
                        expand_dims(src, own), {});
}

Tensor slice_scatter(const Tensor& x, const Tensor& src, int64_t axis, std::optional<Size> start,
                     std::optional<Size> end, int64_t step) {
  const size_t own = normalize_axis("slice_scatter", axis, x.ndim());
  return with_stretch("slice_scatter", x,
                      {own, detail::resolve_slice({start, end, step}, x.shape()[own])}, src);
}

Tensor with_stretch(const char* op, const Tensor& x, const ir::Narrow& view, const Tensor& source) {
  const auto [first, count, step] = view.stretch;
  if (step != 1)
    return scatter_slices(op, x, view.axis, beside(x, arange(count)) * step + first, source, {});
  const Shape shape = ir::view_shape(view, x.shape());
  detail::require_equal(
      source.shape(), shape,
      {op, "a source with the shape of what it goes to", &source.shape(), &shape});
  const Size end = first + count;
  return concat({narrow(x, view.axis, 0, first), astype(source, x.dtype()),
                 narrow(x, view.axis, end, x.shape()[view.axis] - end)},
                view.axis);
}

Tensor masked_fill(const Tensor& x, const Tensor& mask, const Operand& value) {
  require_kind("masked_fill", mask.dtype(), bools);
  return where(mask, *CastOperand("masked_fill", value, x.dtype()), x);
}

Tensor masked_scatter(const Tensor& x, const Tensor& mask, const Tensor& source) {
  require_kind("masked_scatter", mask.dtype(), bools);
  const Shape shape = detail::broadcast_shape("masked_scatter", x.shape(), mask.shape());
  IndexLists lists;
  lists.add("masked_scatter", 0, true_positions(broadcast_to(mask, shape)));
  const Shape& needed = lists.indices[0].shape();
  detail::require_at_least(
      source.size(), needed[0],
      {"masked_scatter", "a source with an element for each true one of the mask", &source.shape(),
       &needed});
  return reshape(scatter_at("masked_scatter", flatten(broadcast_to(x, shape)), lists,
                            narrow(flatten(source), 0, 0, needed[0])),
                 shape);
}

}  // namespace plait

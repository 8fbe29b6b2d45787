// Running sums and differences along an axis.
#include <plait/creation.h>
#include <plait/operators.h>

#include "ops/operands.h"

namespace plait {
namespace {

Tensor accumulate(const char* op, Opcode opcode, const Tensor& x, std::optional<int64_t> axis,
                  const CumulativeOptions& options) {
  detail::require(axis || x.ndim() <= 1, {op, "an axis, unless x is a vector", &x.shape()});
  const DType dtype = options.dtype.value_or(total_type(x.dtype()));
  require_kind(op, x.dtype(), arithmetic);
  require_kind(op, dtype, numbers);
  Tensor terms = astype(astype(atleast_1d(x), dtype), kernels::register_type(total_type(dtype)));
  const auto own = static_cast<int64_t>(detail::normalize_axis(op, axis.value_or(0), terms.ndim()));
  if (options.include_initial) {
    Shape first = terms.shape();
    first[own] = 1;
    terms = concat(
        {beside(terms, full(first, opcode == Opcode::add ? 0 : 1, terms.dtype())), terms}, own);
  }
  return astype(apply(ir::Accumulate{opcode, own}, {&terms}), dtype);
}

}  // namespace

Tensor cumulative_sum(const Tensor& x, std::optional<int64_t> axis,
                      const CumulativeOptions& options) {
  return accumulate("cumulative_sum", Opcode::add, x, axis, options);
}

Tensor cumulative_prod(const Tensor& x, std::optional<int64_t> axis,
                       const CumulativeOptions& options) {
  return accumulate("cumulative_prod", Opcode::multiply, x, axis, options);
}

Tensor diff(const Tensor& x, int64_t axis, int64_t n, const std::optional<Operand>& prepend,
            const std::optional<Operand>& append) {
  const size_t own = detail::normalize_axis("diff", axis, x.ndim());
  detail::require(n >= 0, {"diff", "an order that is not negative"});
  if (n == 0) return copy(x);
  const auto end_piece = [&](const Operand& given) {
    const Tensor piece = as_tensor("diff", given, common_type(std::array{Operand(x), given}));
    Shape shape = x.shape();
    shape[own] = 1;
    return piece.ndim() > 0 ? piece : broadcast_to(piece, shape);
  };
  std::vector<Tensor> pieces = {x};
  if (prepend) pieces.insert(pieces.begin(), end_piece(*prepend));
  if (append) pieces.push_back(end_piece(*append));
  Tensor result = pieces.size() > 1 ? concat(pieces, own) : x;
  do {
    const Size size = result.shape()[own];
    const Size rest = larger(size - 1, 0);
    const Tensor later = narrow(result, own, size - rest, rest);
    const Tensor earlier = narrow(result, own, 0, rest);
    result = result.dtype() == bool_ ? later != earlier : later - earlier;
  } while (--n > 0 && !result.shape()[own].is(0));
  return result;
}

}  // namespace plait

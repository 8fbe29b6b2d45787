#include <plait/nn.h>
#include <plait/operators.h>
#include <plait/products.h>

#include "ops/compose.h"

namespace plait {
namespace {

/// The product as a reduction, for what the tiled float32 kernel does not serve.
Tensor sum_of_products(const Tensor& a, const Tensor& b, const Shape& shape) {
  const DType dtype = a.dtype();
  const ir::ProgramRef& program = cached_program(dtype, [&](ir::Builder& builder) {
    const ir::Expr term = compute(dtype == bool_ ? Opcode::bitwise_and : Opcode::multiply,
                                  builder.load(0, dtype), builder.load(1, dtype));
    return builder.finish("matmul",
                          {{reduce(dtype == bool_ ? Opcode::maximum : Opcode::add, term), true}});
  });
  const Tensor rows = expand_dims(a, -1);
  const Tensor columns = expand_dims(b, -3);
  return reshape(
      apply_program("matmul", program, {&rows, &columns}, detail::axis_bit(shape.size() - 1)),
      shape);
}

/// For matrices. `bias` is absent, or has one term for each column.
Tensor matrix_product(const Tensor& x1, const Tensor& x2, const Tensor& bias) {
  const Shape shape = detail::matmul_shape(x1.shape(), x2.shape());
  DType result = result_type(x1.dtype(), x2.dtype());
  if (bias.defined()) result = result_type(result, bias.dtype());
  const DType working = is_floating(result) ? kernels::register_type(result) : result;
  const Tensor a = astype(x1, working);
  const Tensor b = astype(x2, working);
  if (working != float32 || shape.back().is(1)) {
    const Tensor product = sum_of_products(a, b, shape);
    return astype(bias.defined() ? product + bias : product, result);
  }
  if (!bias.defined()) return astype(apply(ir::MatMul(), {&a, &b}), result);
  const Tensor terms = astype(bias, working);
  return astype(apply(ir::MatMul{{.has_bias = true}}, {&a, &b, &terms}), result);
}

Tensor product(const char* op, const Tensor& x1, const Tensor& x2, const Tensor& bias) {
  require_rank(op, "each operand", x1, 1);
  require_rank(op, "each operand", x2, 1);
  detail::require_equal(x1.shape(-1), x2.shape(x2.ndim() == 1 ? 0 : -2),
                        {op, "equal inner sizes", &x1.shape(), &x2.shape()});
  Tensor result = matrix_product(x1.ndim() == 1 ? expand_dims(x1, 0) : x1,
                                 x2.ndim() == 1 ? expand_dims(x2, 1) : x2, bias);
  if (x1.ndim() == 1) result = squeeze(result, -2);
  return x2.ndim() == 1 ? squeeze(result, -1) : result;
}

}  // namespace

Tensor matmul(const Tensor& x1, const Tensor& x2) { return product("matmul", x1, x2, {}); }

Tensor nn::linear(const Tensor& input, const Tensor& weight, const Tensor& bias) {
  require_rank("linear", "input", input, 1);
  require_rank("linear", "weight", weight, 2, 2);
  detail::require_equal(
      input.shape(-1), weight.shape(1),
      {"linear", "an input whose last size is the weight's", &input.shape(), &weight.shape()});
  const bool per_column = !bias.defined() || same(bias.shape(), {weight.shape(0)});
  const Tensor result =
      product("linear", input, matrix_transpose(weight), per_column ? bias : Tensor());
  return per_column ? result : result + bias;
}

Tensor nn::embedding(const Tensor& input, const Tensor& weight) {
  require_rank("embedding", "weight", weight, 2, 2);
  return take(weight, input, 0);
}

}  // namespace plait

// Products of vectors and matrices.
#include "ops/products.h"

#include <plait/creation.h>
#include <plait/nn.h>
#include <plait/operators.h>
#include <plait/products.h>

#include "tensor/extras.h"

namespace plait {
namespace {

Tensor matrix_product(const Tensor& x1, const Tensor& x2, const Tensor& bias = {});

/// One real product: each row of `b` becomes two, itself and i times itself, to meet the two parts
/// of an element of `a`.
Tensor complex_product(const Tensor& a, const Tensor& b, Shape shape) {
  const auto parts = [](const Tensor& x) { return flatten(apply_view(ir::Parts(), x), -2); };
  const Tensor rows = flatten(stack({b, complex(-imag(b), real(b))}, -2), -3, -2);
  shape.push_back(2);
  const Tensor pairs = reshape(matrix_product(parts(a), parts(rows)), shape);
  return complex(select(pairs, -1, 0), select(pairs, -1, 1));
}

/// A float type that sums this many products of bools or integers exactly, if there is one.
std::optional<DType> exact_float(DType dtype, Size depth) {
  if (dtype == bool_) return float32;
  const bool fits =
      itemsize(dtype) == 1 || (itemsize(dtype) == 2 && depth.is_number() && depth < (1 << 21));
  return fits ? std::optional(float64) : std::nullopt;
}

/// For matrices of one type that the kernels do not take, or whose products are plain sums.
Tensor composed_product(const Tensor& a, const Tensor& b) {
  constexpr int64_t worth_converting = 1 << 11;
  const Shape shape = detail::matmul_shape(a.shape(), b.shape());
  const DType dtype = a.dtype();
  const Size cells = element_count(shape);
  const Size depth = a.shape(-1);
  const bool is_small =
      cells.is_number() && depth.is_number() && cells < worth_converting / larger(depth, 1);
  if (!is_small && !a.shape(-2).is(1) && !b.shape(-1).is(1)) {
    if (is_complex(dtype)) return complex_product(a, b, shape);
    if (const std::optional<DType> exact = exact_float(dtype, depth)) {
      const Tensor sums = matrix_product(astype(a, *exact), astype(b, *exact));
      return astype(dtype == bool_ ? sums : astype(sums, int64), dtype);
    }
  }
  const ir::AxisMask inner = detail::axis_bit(shape.size() - 1);
  return shrunk(sum_of_products("matmul", expand_dims(a, -1), expand_dims(b, -3), inner), inner,
                false);
}

/// For matrices. `bias` is absent, or has one term for each column.
Tensor matrix_product(const Tensor& x1, const Tensor& x2, const Tensor& bias) {
  DType result = product_type("matmul", x1, x2);
  if (bias.defined()) result = result_type(result, bias.dtype());
  const DType working = is_floating(result) ? kernels::register_type(result) : result;
  if (x1.dtype() != working || x2.dtype() != working ||
      (bias.defined() && bias.dtype() != working)) {
    return astype(matrix_product(astype(x1, working), astype(x2, working),
                                 bias.defined() ? astype(bias, working) : bias),
                  result);
  }
  const bool is_plain_sum = x2.shape().back().is(1) && (x2.ndim() > 2 || x1.shape(-2).is(1));
  if (!is_floating(working) || is_plain_sum) {
    return bias.defined() ? composed_product(x1, x2) + bias : composed_product(x1, x2);
  }
  const std::array operands = {&x1, &x2, &bias};
  return apply_product(ir::MatMul{summing_for(x1, x2, bias)},
                       Inputs(operands).first(bias.defined() ? 3 : 2));
}

Tensor product(const char* op, const Tensor& x1, const Tensor& x2, const Tensor& bias = {}) {
  require_rank(op, "each operand", x1, 1);
  require_rank(op, "each operand", x2, 1);
  detail::require_equal(x1.shape(-1), x2.shape(x2.ndim() == 1 ? 0 : -2),
                        {op, "equal inner sizes", &x1.shape(), &x2.shape()});
  if (!x1.is_dense() || !x2.is_dense()) [[unlikely]] {
    const Tensor& x = x1.is_dense() ? x2 : x1;
    const Tensor& other = x1.is_dense() ? x1 : x2;
    if (!other.is_dense() || other.is_recorded()) fail_layout(op, x);
    require_on_cpu(op, other);
    const DType dtype = product_type(op, x1, x2);
    const Tensor sums = astype(structure_of(x).multiply(x, astype(other, dtype), &x == &x1), dtype);
    return bias.defined() ? sums + bias : sums;
  }
  if (x1.ndim() > 1 && x2.ndim() > 1) return matrix_product(x1, x2, bias);
  if (x2.ndim() > 1) {
    return shrunk(matrix_product(expand_dims(x1, 0), x2, bias), detail::axis_bit(x2.ndim() - 2),
                  false);
  }
  if (x1.ndim() > 1) {
    return shrunk(matrix_product(x1, expand_dims(x2, 1)), detail::axis_bit(x1.ndim() - 1), false);
  }
  const DType dtype = product_type(op, x1, x2);
  return shrunk(sum_of_products(op, astype(x1, dtype), astype(x2, dtype), 1), 1, false);
}

bool is_number(const Scalar& value, double number) {
  return !value.is_symbolic() && value.as<std::complex<double>>() == number;
}

/// beta * input + alpha * terms.
Tensor added(const char* op, const Tensor& input, const Tensor& terms, const Scalar& beta,
             const Scalar& alpha) {
  require_defined(op, input);
  detail::require_broadcasts_to(
      input.shape(), terms.shape(),
      {op, "an input that broadcasts to the product", &input.shape(), &terms.shape()});
  const DType dtype = product_type(op, input, terms);
  if (dtype == bool_ && !is_among(beta.dtype(), inexact) && !is_among(alpha.dtype(), inexact))
    return (astype(input, bool_) & beta.as<bool>()) | (terms & alpha.as<bool>());
  if (is_number(beta, 0))
    return astype(is_number(alpha, 1) ? terms : terms * alpha, result_type(dtype, alpha));
  const Tensor start = is_number(beta, 1) ? input : input * beta;
  if (!is_number(alpha, 1)) return addcmul(start, terms, alpha);
  return start + terms;
}

}  // namespace

DType product_type(const char* op, const Tensor& x1, const Tensor& x2) {
  for (const Tensor* x : {&x1, &x2}) {
    require_defined(op, *x);
    require_kind(op, x->dtype(), arithmetic);
  }
  return x1.dtype() == x2.dtype() ? x1.dtype() : result_type(x1.dtype(), x2.dtype());
}

Tensor sum_of_products(const char* op, const Tensor& a, const Tensor& b, ir::AxisMask axes) {
  const DType dtype = a.dtype();
  const ir::ProgramRef& program = cached_program(dtype, [&](ir::Builder& builder) {
    const DType wide = kernels::register_type(dtype);
    const ir::Expr x = cast(builder.load(0, dtype), wide);
    const ir::Expr y = cast(builder.load(1, dtype), wide);
    const ir::Expr total = dtype == bool_ ? reduce(Opcode::maximum, x & y) : sum(x * y);
    return builder.finish("matmul", {{cast(total, dtype), true}});
  });
  return apply_program(op, program, {&a, &b}, axes);
}

Tensor matmul(const Tensor& x1, const Tensor& x2) { return product("matmul", x1, x2); }

Tensor vecdot(const Tensor& x1, const Tensor& x2, int64_t axis) {
  const char* op = "vecdot";
  const DType dtype = product_type(op, x1, x2);
  const auto along_last = [&](const Tensor& x) {
    const bool is_last = detail::normalize_axis(op, axis, x.ndim()) + 1 == x.ndim();
    return astype(is_last ? x : moveaxis(x, axis, -1), dtype);
  };
  const Tensor a = along_last(is_complex(x1.dtype()) ? conj(x1) : x1);
  const Tensor b = along_last(x2);
  detail::require_equal(a.shape(-1), b.shape(-1),
                        {op, "equal sizes along the axis", &x1.shape(), &x2.shape()});
  const ir::AxisMask last = detail::axis_bit(std::max(a.ndim(), b.ndim()) - 1);
  return shrunk(sum_of_products(op, a, b, last), last, false);
}

Tensor dot(const Tensor& a, const Tensor& b) {
  if (a.ndim() == 0 || b.ndim() == 0) return tensordot(a, b, 0);
  return b.ndim() <= 2 ? product("dot", a, b) : tensordot(a, b, {{-1}, {-2}});
}

Tensor outer(const Tensor& x1, const Tensor& x2) {
  const DType dtype = product_type("outer", x1, x2);
  const Tensor column = reshape(x1, {x1.size(), 1});
  return dtype == bool_ ? column & flatten(x2) : column * flatten(x2);
}

Tensor addmm(const Tensor& input, const Tensor& mat1, const Tensor& mat2, const Scalar& beta,
             const Scalar& alpha) {
  require_rank("addmm", "mat1", mat1, 2, 2);
  require_rank("addmm", "mat2", mat2, 2, 2);
  if (is_number(beta, 1) && is_number(alpha, 1) && is_floating(input.dtype()) &&
      same(input.shape(), {mat2.shape(1)})) {
    return product("addmm", mat1, mat2, input);
  }
  return added("addmm", input, product("addmm", mat1, mat2), beta, alpha);
}

Tensor addmv(const Tensor& input, const Tensor& mat, const Tensor& vec, const Scalar& beta,
             const Scalar& alpha) {
  require_rank("addmv", "mat", mat, 2, 2);
  require_rank("addmv", "vec", vec, 1, 1);
  return added("addmv", input, product("addmv", mat, vec), beta, alpha);
}

Tensor addr(const Tensor& input, const Tensor& vec1, const Tensor& vec2, const Scalar& beta,
            const Scalar& alpha) {
  require_rank("addr", "vec1", vec1, 1, 1);
  require_rank("addr", "vec2", vec2, 1, 1);
  const Shape shape = {vec1.size(), vec2.size()};
  // One pass, with no product in between.
  if (is_number(beta, 1) && is_floating(vec1.dtype()) && is_floating(vec2.dtype()) &&
      is_floating(input.dtype()) && input.defined() && same(input.shape(), shape))
    return addcmul(input, expand_dims(vec1, 1), vec2, alpha);
  return added("addr", input, outer(vec1, vec2), beta, alpha);
}

Tensor baddbmm(const Tensor& input, const Tensor& batch1, const Tensor& batch2, const Scalar& beta,
               const Scalar& alpha) {
  require_rank("baddbmm", "batch1", batch1, 3, 3);
  require_rank("baddbmm", "batch2", batch2, 3, 3);
  detail::require_equal(
      batch1.shape(0), batch2.shape(0),
      {"baddbmm", "as many matrices in each batch", &batch1.shape(), &batch2.shape()});
  return added("baddbmm", input, product("baddbmm", batch1, batch2), beta, alpha);
}

Tensor nn::linear(const Tensor& input, const Tensor& weight, const Tensor& bias) {
  require_rank("linear", "input", input, 1);
  require_rank("linear", "weight", weight, 2, 2);
  detail::require_equal(
      input.shape(-1), weight.shape(1),
      {"linear", "an input whose last size is the weight's", &input.shape(), &weight.shape()});
  if (!bias.defined() || same(bias.shape(), {weight.shape(0)})) {
    return product("linear", input, matrix_transpose(weight), bias);
  }
  return product("linear", input, matrix_transpose(weight)) + bias;
}

Tensor nn::embedding(const Tensor& input, const Tensor& weight) {
  require_rank("embedding", "weight", weight, 2, 2);
  return take(weight, input, 0);
}

Tensor nn::one_hot(const Tensor& tensor, Size num_classes) {
  require_defined("one_hot", tensor);
  require_kind("one_hot", tensor.dtype(), integers);
  const Tensor indices = astype(tensor, int64);
  if (num_classes.is(-1)) {
    detail::require_at_least(indices.size(), 1, {"one_hot", "num_classes for an empty tensor"});
    num_classes = larger(to_sizes(max(indices))[0] + 1, 0);
  }
  detail::require_at_least(num_classes, 0, {"one_hot", "a number of classes that is not negative"});
  const ir::ProgramRef& program = cached_program<1>(0, [](ir::Builder& builder) {
    // A negative index must not count from the end, so it is moved out of range.
    const ir::Expr index = builder.load(0, int64);
    const ir::Expr count = builder.load(2, int64);
    const ir::Expr checked =
        compute(Opcode::wrap_index, where(index < 0, minimum(index, -1 - count), index), count);
    return builder.finish("one_hot", cast(equal(checked, builder.load(1, int64)), int64));
  });
  const Tensor column = expand_dims(indices, -1);
  const Tensor classes = beside(indices, arange(num_classes));
  const Tensor count = asarray(num_classes);
  detail::require_at_least(num_classes, smaller(indices.size(), 1),
                           {"one_hot", "at least one class"});
  return apply_program("one_hot", program, {&column, &classes, &count});
}

}  // namespace plait

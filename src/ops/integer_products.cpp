// Products and convolutions that read codes.
//
// The kernels multiply uint8 by int8, and know no zero points. Those are taken out afterwards:
//   sum((a - za) * (b - zb)) = sum(a * b) - za * sum(b) - zb * sum(a - za)
// The second term is usually a constant bias, and the third is usually zero.
#include <plait/creation.h>
#include <plait/nn.h>
#include <plait/operators.h>
#include <plait/products.h>

#include "backend/cpu/lower.h"
#include "ops/products.h"
#include "ops/quantize.h"
#include "shape/symbols.h"

namespace plait {
namespace {

using SumTerms = ir::Summing::Terms;

/// The longest sums of products of centred codes that cannot leave int32, or round in float32.
constexpr int64_t most_int32_terms = INT32_MAX / (255 * 255);
constexpr int64_t most_float32_terms = (1 << 24) / (255 * 255);

bool is_surely_zero(const Tensor& x) { return !x.is_recorded() && !any(x).item<bool>(); }
bool is_at_most(Size size, int64_t limit) { return size.is_number() && size <= limit; }
bool changes_along(const Tensor& parameter, int64_t axis) {
  return std::ssize(parameter.shape()) >= -axis && !parameter.shape(axis).is(1);
}

Codes as_type(const Codes& x, DType dtype) {
  if (x.values.dtype() == dtype) return x;
  const int shift = dtype == uint8 ? 128 : -128;
  return {astype(astype(x.values, int32) + shift, dtype), x.zeros + shift};
}

Tensor centred_floats(const Codes& x) { return astype(x.values, float32) - x.zeros; }

/// What has an entry for each of a weight's outputs, to broadcast against the convolution's result.
Tensor along_channels(const Tensor& x, size_t rank) {
  return x.ndim() == 0 ? x : along_axis(flatten(x), rank - 2);
}

Tensor padded_with(const Tensor& x, const Tensor& fill, const Window& window) {
  Shape widths;
  for (size_t i = window.size.size(); i-- > 0;)
    widths.append(Shape{window.pad_before[i], window.pad_after[i]});
  return nn::pad(x - fill, widths) + fill;  // which wraps around
}

const Quantized* plain_parts(const Tensor& x) {
  return x.is_quantized() && !parts_of(x).coding ? &parts_of(x) : nullptr;
}

Tensor rescaled(const Tensor& sums, const Tensor& input_scales, const Tensor& weight_scales,
                const Tensor& bias) {
  // One program, so that no pass parts the sums from their scales.
  const bool has_two_scales = input_scales.ndim() > 0;
  const size_t key =
      (sums.dtype() == int32 ? 4 : 0) + (has_two_scales ? 2 : 0) + (bias.defined() ? 1 : 0);
  const ir::ProgramRef& program = cached_program<8>(key, [&](ir::Builder& builder) {
    ir::Expr x = cast(builder.load(0, sums.dtype()), float32);
    x = x * builder.load(1, float32);
    if (has_two_scales) x = x * builder.load(2, float32);
    return builder.finish("rescale",
                          bias.defined() ? x + builder.load(has_two_scales ? 3 : 2, float32) : x);
  });
  std::vector operands = {sums, has_two_scales ? weight_scales : input_scales * weight_scales};
  if (has_two_scales) operands.push_back(input_scales);
  if (bias.defined()) operands.push_back(bias);
  return apply_program("rescale", program, pointers_to(operands));
}

/// Floats times a matrix whose codes are expanded on the way.
Tensor coded_matmul(ir::MatMul op, const Tensor& a, const Tensor& b, const Tensor& bias) {
  if (!b.is_quantized() || b.ndim() != 2 || b.size().is(0) || !is_static(b.shape())) return {};
  Quantized rows = parts_of(matrix_transpose(b));
  if (rows.coding ? rows.axis != 1
                  : changes_along(rows.scales, -1) || changes_along(rows.zeros, -1))
    return {};
  constexpr kernels::Coding whole_rows{8, int64_t{1} << 62};
  op.terms = SumTerms::coded;
  op.coding = rows.coding.value_or(whole_rows);
  const Tensor plain = dequantized(a);
  const std::array operands = {&plain, &std::as_const(rows.codes), &std::as_const(rows.scales),
                               &std::as_const(rows.zeros), &bias};
  return apply(op, Inputs(operands).first(op.has_bias ? 5 : 4));
}

Tensor matmul_of_codes(const ir::MatMul& op, const Tensor& a, const Tensor& b, const Tensor& bias) {
  const Quantized* const first = plain_parts(a);
  const Quantized* const second = plain_parts(b);
  if (first != nullptr && second != nullptr && !changes_along(first->scales, -1) &&
      !changes_along(first->zeros, -1) && !changes_along(second->scales, -2) &&
      !changes_along(second->zeros, -2) && is_at_most(a.shape(-1), most_int32_terms)) {
    return rescaled(integer_matmul({first->codes, first->zeros}, {second->codes, second->zeros}),
                    first->scales, second->scales, bias);
  }
  if (b.is_quantized()) return parts_of(b).is_recorded() ? Tensor() : coded_matmul(op, a, b, bias);
  if (!a.is_quantized() || parts_of(a).is_recorded() || op.has_bias) return {};
  const Tensor swapped = coded_matmul(op, matrix_transpose(b), matrix_transpose(a), {});
  return swapped.defined() ? ascontiguousarray(matrix_transpose(swapped)) : swapped;
}

Tensor conv_of_codes(const ir::Conv& op, const Tensor& input, const Tensor& weight,
                     const Tensor& bias) {
  const Quantized* const x = plain_parts(input);
  const Quantized* const w = plain_parts(weight);
  const auto is_by_first_axis = [](const Tensor& parameter) {
    return parameter.ndim() == 0 || same(parameter.size(), parameter.shape(0));
  };
  if (x == nullptr || w == nullptr || x->zeros.ndim() > 0 || !is_by_first_axis(x->scales) ||
      !is_by_first_axis(w->scales) || !is_by_first_axis(w->zeros) ||
      !is_at_most(element_count(weight.shape().part(1, weight.ndim())), most_int32_terms))
    return {};
  const size_t rank = input.ndim();
  return rescaled(integer_conv({x->codes, x->zeros}, {w->codes, w->zeros}, op.window, op.groups),
                  x->scales, along_channels(w->scales, rank),
                  bias.defined() ? along_channels(bias, rank) : bias);
}

}  // namespace

Tensor integer_matmul(Codes a, Codes b) {
  detail::require(
      !changes_along(a.zeros, -1) && !changes_along(b.zeros, -2),
      {"matmul", "zero points for rows and for columns", &a.zeros.shape(), &b.zeros.shape()});
  a = as_type(a, uint8);
  b = as_type(b, int8);
  const Tensor a_zeros = astype(a.zeros, int32);
  const Tensor offsets =
      is_surely_zero(a.zeros) ? Tensor() : -a_zeros * sum(b.values, -2, true, int32);
  ir::MatMul op;
  op.terms = SumTerms::integers;
  op.has_bias =
      offsets.defined() && same(offsets.size(), b.values.shape(-1)) && a.zeros.ndim() == 0;
  const Tensor bias = op.has_bias ? flatten(offsets) : Tensor();
  const std::array<const Tensor*, 3> operands = {&a.values, &b.values, &bias};
  Tensor sums = apply(op, Inputs(operands).first(op.has_bias ? 3 : 2));
  if (offsets.defined() && !op.has_bias) sums = sums + offsets;
  if (is_surely_zero(b.zeros)) return sums;
  return sums -
         astype(b.zeros, int32) * (sum(a.values, -1, true, int32) - a_zeros * a.values.shape(-1));
}

Tensor integer_conv(Codes input, Codes weight, const Window& window, int64_t groups) {
  require_conv(input.values, weight.values, window);
  const Shape shape = weight.values.shape();
  const size_t rank = shape.size();
  detail::require(input.zeros.ndim() == 0 && (weight.zeros.ndim() == 0 ||
                                              same(weight.zeros.shape(0), weight.zeros.size())),
                  {"conv", "one zero point for the input, and for each output",
                   &input.zeros.shape(), &weight.zeros.shape()});
  ir::Conv op{{}, window, groups};
  // Narrow groups would leave most of an integer tile idle.
  constexpr int64_t narrow_group = 8;
  if (groups > 1 && is_at_most(shape[1], narrow_group) &&
      is_at_most(element_count(shape.part(1, rank)), most_float32_terms)) {
    op.terms = SumTerms::whole_floats;
    const Tensor x = centred_floats(input);
    const Tensor w = centred_floats(weight);
    return apply(op, {&x, &w});
  }
  input = as_type(input, uint8);
  weight = as_type(weight, int8);
  op.terms = SumTerms::integers;
  Tensor x = input.values;
  if (!input.zeros.is_recorded()) {
    op.fill = input.zeros.item<std::uint8_t>();
  } else if (cpu::is_padded(window)) {
    x = padded_with(x, astype(input.zeros, uint8), window);
    op.window.pad_before = op.window.pad_after = Shape(rank - 2, 0);
  }
  op.has_bias = !is_surely_zero(input.zeros);
  const Tensor bias =
      op.has_bias ? -astype(input.zeros, int32) *
                        sum(weight.values, row_major_order(rank).part(1, rank), false, int32)
                  : Tensor();
  const std::array<const Tensor*, 3> operands = {&x, &weight.values, &bias};
  Tensor sums = apply(op, Inputs(operands).first(op.has_bias ? 3 : 2));
  if (is_surely_zero(weight.zeros)) return sums;

  Shape one_each = shape;
  one_each[0] = groups;
  const Tensor totals =
      astype(integer_conv(input, {ones(one_each, int8), asarray(0.0F)}, window, groups), int32);
  return sums - along_channels(astype(weight.zeros, int32), rank) *
                    (groups == 1 ? totals : repeat(totals, shape[0] / groups, 1));
}

Tensor product_of_codes(const ir::Op& op, Inputs inputs) {
  const ir::Summing* const sums = ir::summing(op);
  const auto is_here = [](const Tensor* x) {
    return x->device().is_cpu() && x->dtype() == float32;
  };
  if (sums == nullptr || !sums->is_plain() || sums->epilogue ||
      !std::ranges::all_of(inputs, is_here))
    return {};
  const Tensor bias = sums->has_bias ? dequantized(*inputs[2]) : Tensor();
  if (const auto* conv = std::get_if<ir::Conv>(&op))
    return conv_of_codes(*conv, *inputs[0], *inputs[1], bias);
  return matmul_of_codes(std::get<ir::MatMul>(op), *inputs[0], *inputs[1], bias);
}

Tensor apply_product(const ir::Op& op, Inputs inputs) {
  // A recording keeps the plain form, which any device runs and ONNX can hold. A pass comes here
  // later.
  if ((inputs[0]->is_quantized() || inputs[1]->is_quantized()) &&
      std::ranges::none_of(inputs, &Tensor::is_recorded)) {
    if (Tensor result = product_of_codes(op, inputs); result.defined()) return result;
  }
  return apply(op, inputs);
}

}  // namespace plait

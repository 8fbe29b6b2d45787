#include <plait/creation.h>
#include <plait/nn.h>
#include <plait/operators.h>

#include "ops/compose.h"

namespace plait::nn {
namespace {

using ir::Expr;

Operand or_else(const Tensor& tensor, int absent) {
  return tensor.defined() ? Operand(tensor) : Operand(absent);
}

/// The variance comes from the centred values, so nothing cancels.
Expr standardize(Expr x, Expr weight, Expr bias, Expr eps) {
  const Expr centred = x - mean(x);
  return centred * (1 / sqrt(mean(centred * centred) + eps)) * weight + bias;
}

void require_per_channel(const char* op, const Tensor& input, const Tensor& vector) {
  if (!vector.defined()) return;
  detail::require_equal(
      vector.shape(), {input.shape(1)},
      {op, "parameters with one entry for each channel", &input.shape(), &vector.shape()});
}

}  // namespace

Tensor batch_norm(const Tensor& input, const Tensor& running_mean, const Tensor& running_var,
                  const Tensor& weight, const Tensor& bias, double eps) {
  require_rank("batch_norm", "input", input, 2);
  for (const Tensor* vector : {&running_mean, &running_var, &weight, &bias}) {
    require_per_channel("batch_norm", input, *vector);
  }
  const DType wide = kernels::register_type(floating(input.dtype()));
  const Tensor scale = or_else(weight, 1) / sqrt(as_tensor("batch_norm", running_var, wide) + eps);
  const Tensor shift = bias.defined() ? bias : asarray(0, wide);
  const size_t trailing = input.ndim() - 2;
  return compose(
      {"batch_norm"},
      [](Expr x, Expr mean, Expr factor, Expr term) { return (x - mean) * factor + term; }, input,
      along_axis(running_mean, trailing), along_axis(scale, trailing), along_axis(shift, trailing));
}

Tensor layer_norm(const Tensor& input, const Shape& normalized_shape, const Tensor& weight,
                  const Tensor& bias, double eps) {
  const detail::Why why{"layer_norm", "an input that ends with the normalized shape",
                        &input.shape(), &normalized_shape};
  detail::require(normalized_shape.size() <= input.ndim(), why);
  const size_t first = input.ndim() - normalized_shape.size();
  detail::require_equal(input.shape().part(first, input.ndim()), normalized_shape, why);
  for (const Tensor* parameter : {&weight, &bias}) {
    detail::require_broadcasts_to(parameter->shape(), input.shape(),
                                  {"layer_norm", "a weight and a bias that broadcast to the input",
                                   &parameter->shape(), &input.shape()});
  }
  const ir::AxisMask axes = detail::axis_bit(input.ndim()) - detail::axis_bit(first);
  return compose(
      {"layer_norm", axes}, [](auto... values) { return standardize(values...); }, input,
      or_else(weight, 1), or_else(bias, 0), eps);
}

Tensor group_norm(const Tensor& input, Size num_groups, const Tensor& weight, const Tensor& bias,
                  double eps) {
  require_rank("group_norm", "input", input, 2);
  const Shape groups = {num_groups};
  const detail::Why why{"group_norm", "channels that divide into the groups", &input.shape(),
                        &groups};
  detail::require_at_least(num_groups, 1, why);
  detail::require_equal(input.shape(1) % num_groups, 0, why);
  Shape grouped = input.shape();
  grouped[1] = input.shape(1) / num_groups;
  grouped.insert(1, num_groups);
  Shape per_channel = grouped.part(1, 3);
  per_channel.resize(input.ndim(), 1);
  const auto spread = [&](const Tensor& vector) {
    require_per_channel("group_norm", input, vector);
    return vector.defined() ? reshape(vector, per_channel) : vector;
  };
  const ir::AxisMask axes = detail::axis_bit(grouped.size()) - detail::axis_bit(2);
  return reshape(
      compose(
          {"group_norm", axes}, [](auto... values) { return standardize(values...); },
          reshape(input, grouped), or_else(spread(weight), 1), or_else(spread(bias), 0), eps),
      input.shape());
}

}  // namespace plait::nn

#include <plait/creation.h>
#include <plait/nn.h>
#include <plait/operators.h>

#include <cmath>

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
  if (vector.defined()) detail::require_per_channel(op, input.shape(), vector.shape());
}

ir::AxisMask trailing_axes(const char* op, const Tensor& input, const Shape& normalized_shape,
                           std::initializer_list<const Tensor*> parameters) {
  detail::require_ends_with(op, input.shape(), normalized_shape);
  const size_t first = input.ndim() - normalized_shape.size();
  for (const Tensor* parameter : parameters) {
    detail::require_broadcasts_to(parameter->shape(), input.shape(),
                                  {op, "a weight and a bias that broadcast to the input",
                                   &parameter->shape(), &input.shape()});
  }
  return detail::axis_bit(input.ndim()) - detail::axis_bit(first);
}

Expr over_norm(Expr x, Expr norm, Expr eps) { return x / maximum(norm, eps); }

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
  const ir::AxisMask axes = trailing_axes("layer_norm", input, normalized_shape, {&weight, &bias});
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

Tensor instance_norm(const Tensor& input, const Tensor& running_mean, const Tensor& running_var,
                     const Tensor& weight, const Tensor& bias, bool use_input_stats, double eps) {
  const char* op = "instance_norm";
  require_rank(op, "input", input, 3);
  for (const Tensor* vector : {&running_mean, &running_var, &weight, &bias}) {
    require_per_channel(op, input, *vector);
  }
  if (!use_input_stats) {
    detail::require(running_mean.defined() && running_var.defined(),
                    {op, "stored statistics, unless it is to use the input's"});
    return batch_norm(input, running_mean, running_var, weight, bias, eps);
  }
  const auto spread = [&](const Tensor& vector) {
    return vector.defined() ? along_axis(vector, input.ndim() - 2) : vector;
  };
  return compose(
      {op, detail::axis_bit(input.ndim()) - detail::axis_bit(2)},
      [](auto... values) { return standardize(values...); }, input, or_else(spread(weight), 1),
      or_else(spread(bias), 0), eps);
}

Tensor rms_norm(const Tensor& input, const Shape& normalized_shape, const Tensor& weight,
                std::optional<double> eps) {
  const auto body = [](Expr x, Expr gain, Expr least) {
    return x * (1 / sqrt(mean(x * x) + least)) * gain;
  };
  return compose({"rms_norm", trailing_axes("rms_norm", input, normalized_shape, {&weight})}, body,
                 input, or_else(weight, 1),
                 eps.value_or(input.dtype() == float64 ? 0x1p-52 : 0x1p-23));
}

Tensor local_response_norm(const Tensor& input, int64_t size, double alpha, double beta, double k) {
  const char* op = "local_response_norm";
  require_rank(op, "input", input, 3);
  require_kind(op, input.dtype(), truths_and_reals);
  detail::require(size > 0, {op, "a size above zero"});
  std::vector<PadWidth> widths(input.ndim());
  widths[1] = {size / 2, (size + 1) / 2};  // one more than is read, so that a window always fits
  const Tensor squares =
      plait::pad(square(astype(input, kernels::register_type(floating(input.dtype())))), widths);
  const Tensor means = mean(narrow(unfold(squares, 1, size, 1), 1, 0, input.shape(1)), -1);
  if (beta == 0.75) {
    const auto body = [](Expr x, Expr level, Expr gain, Expr base) {
      const Expr root = sqrt(level * gain + base);
      return x / (root * sqrt(root));
    };
    return compose({op}, body, input, means, alpha, k);
  }
  const auto body = [](Expr x, Expr level, Expr gain, Expr base, Expr power) {
    return x / pow(level * gain + base, power);
  };
  return compose({op}, body, input, means, alpha, k, beta);
}

Tensor normalize(const Tensor& input, double p, const Axes& axis, double eps) {
  const Composition op{"normalize", axis.mask("normalize", input.ndim())};
  const auto with = [&](auto body) { return compose(op, body, input, eps); };
  if (p == 2) return with([](Expr x, Expr least) { return over_norm(x, sqrt(sum(x * x)), least); });
  if (p == 1) return with([](Expr x, Expr least) { return over_norm(x, sum(abs(x)), least); });
  if (p == 0)
    return with([](Expr x, Expr least) {
      return over_norm(x, sum(cast(not_equal(x, 0), x.dtype())), least);
    });
  if (p == HUGE_VAL)
    return with(
        [](Expr x, Expr least) { return over_norm(x, reduce(Opcode::maximum, abs(x)), least); });
  if (p == -HUGE_VAL)
    return with(
        [](Expr x, Expr least) { return over_norm(x, reduce(Opcode::minimum, abs(x)), least); });
  const auto body = [](Expr x, Expr least, Expr power) {
    return over_norm(x, pow(sum(pow(abs(x), power)), 1 / power), least);
  };
  return compose(op, body, input, eps, p);
}

}  // namespace plait::nn

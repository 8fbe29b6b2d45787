#include <plait/elementwise.h>
#include <plait/nn.h>

#include <numbers>

#include "ir/softmax.h"
#include "ops/compose.h"
#include "ops/formula.h"

namespace plait::nn {
namespace {

using ir::Expr;

Expr hard_sigmoid(Expr x) { return minimum(maximum(x * (1.0 / 6) + 0.5, 0), 1); }

/// log(1 + exp(x)), with no overflow on the way.
Expr soft_plus(Expr x) { return maximum(x, 0) + log1p(exp(-abs(x))); }

/// A tensor of no axes counts as having one.
ir::AxisMask softmax_axis(const char* op, const Tensor& input, int64_t axis) {
  const size_t own = detail::normalize_axis(op, axis, std::max<size_t>(input.ndim(), 1));
  return input.ndim() == 0 ? 0 : detail::axis_bit(own);
}

}  // namespace

Tensor relu(const Tensor& input) {
  static constinit Formula formula{"relu", truths_and_reals,
                                   [](Terms x) { return maximum(x[0], 0); }};
  return formula({input});
}

Tensor relu6(const Tensor& input) { return clip(input, 0, 6); }

Tensor sigmoid(const Tensor& input) { return opcode_formula<Opcode::sigmoid>({input}); }

Tensor silu(const Tensor& input) {
  return compose({"silu"}, [](Expr x) { return x * sigmoid(x); }, input);
}

Tensor mish(const Tensor& input) {
  return compose({"mish"}, [](Expr x) { return x * tanh(soft_plus(x)); }, input);
}

Tensor hardsigmoid(const Tensor& input) {
  return compose({"hardsigmoid"}, [](Expr x) { return hard_sigmoid(x); }, input);
}

Tensor hardswish(const Tensor& input) {
  return compose({"hardswish"}, [](Expr x) { return x * hard_sigmoid(x); }, input);
}

Tensor softsign(const Tensor& input) {
  return compose({"softsign"}, [](Expr x) { return x / (abs(x) + 1); }, input);
}

Tensor leaky_relu(const Tensor& input, double negative_slope) {
  return opcode_formula<Opcode::prelu>({input, negative_slope});
}

Tensor prelu(const Tensor& input, const Tensor& weight) {
  require_rank("prelu", "weight", weight, 0, 1);
  const Size channels = input.ndim() >= 2 ? input.shape(1) : Size(1);
  detail::require(detail::Relation::broadcasts_to, weight.size(), channels,
                  {"prelu", "one slope, or one for each channel", &input.shape(), &weight.shape()});
  return opcode_formula<Opcode::prelu>(
      {input, input.ndim() >= 2 ? along_axis(weight, input.ndim() - 2) : reshape(weight, {})});
}

Tensor elu(const Tensor& input, double alpha) {
  return compose(
      {"elu"}, [](Expr x, Expr scale) { return where(0 < x, x, scale * expm1(x)); }, input, alpha);
}

Tensor celu(const Tensor& input, double alpha) {
  detail::require(alpha != 0, {"celu", "an alpha that is not zero"});
  const auto body = [](Expr x, Expr scale) {
    return where(0 < x, x, scale * expm1(x * (1 / scale)));
  };
  return compose({"celu"}, body, input, alpha);
}

Tensor selu(const Tensor& input) {
  constexpr double alpha = 1.6732632423543772;
  constexpr double scale = 1.0507009873554805;
  return compose({"selu"}, [](Expr x) { return scale * where(0 < x, x, alpha * expm1(x)); }, input);
}

Tensor gelu(const Tensor& input, Approximate approximate) {
  using std::numbers::inv_sqrtpi;
  using std::numbers::sqrt2;
  if (approximate == Approximate::none) return opcode_formula<Opcode::gelu>({input});
  // (1 + tanh(u)) / 2 is sigmoid(2 u).
  constexpr double gain = 2 * sqrt2 * inv_sqrtpi;
  return compose(
      {"gelu"}, [](Expr x) { return x * sigmoid(x * (x * x * (0.044715 * gain) + gain)); }, input);
}

Tensor softplus(const Tensor& input, double beta, double threshold) {
  const auto body = [](Expr x, Expr gain, Expr linear_above) {
    return where(linear_above < x * gain, x, soft_plus(x * gain) / gain);
  };
  return compose({"softplus"}, body, input, beta, threshold);
}

Tensor softmax(const Tensor& input, int64_t axis) {
  const auto body = [](Expr x) { return ir::softmax(x); };
  return compose({"softmax", softmax_axis("softmax", input, axis)}, body, input);
}

Tensor log_softmax(const Tensor& input, int64_t axis) {
  // The maximum's own 1 stays out of the sum, where it would swallow a small remainder.
  const auto body = [](Expr x) {
    const Expr gap = x - reduce(Opcode::maximum, x);
    const Expr peak = cast(equal(gap, 0), gap.dtype());
    return gap - log1p(sum(exp(gap) - peak) + (sum(peak) - 1));
  };
  return compose({"log_softmax", softmax_axis("log_softmax", input, axis)}, body, input);
}

}  // namespace plait::nn

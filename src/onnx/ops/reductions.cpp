#include <plait/linalg.h>

#include <cmath>

#include "onnx/node.h"

namespace plait::onnx {
namespace {

using Reduction = Tensor (*)(const Tensor&, const Axes&, bool);

/// `since` is the opset from which the axes are an input.
Tensor reduce(Node& node, Reduction op, int64_t since) {
  const Ints axes = node.known("axes", 1, since).value_or(Ints());
  const bool none_means_none = node.flag("noop_with_empty_axes");
  const Tensor result = op(node[0], axes.empty() && !none_means_none ? Axes() : Axes(axes),
                           node.flag("keepdims", true));
  return astype(result, node[0].dtype());
}

/// Over nothing, ONNX gives the identity where the array API refuses.
template <bool largest>
Tensor extreme(const Tensor& x, const Axes& axes, bool keepdims) {
  if (!x.size().is(0)) return largest ? max(x, axes, keepdims) : min(x, axes, keepdims);
  return full(detail::reduced_shape(x.shape(), axes.mask("reduce", x.ndim()), keepdims),
              largest ? lowest_value(x.dtype()) : highest_value(x.dtype()), x.dtype());
}

/// Integers are averaged and rooted in double, so that large ones stay exact.
Tensor as_real(const Tensor& x) {
  return astype(x, is_floating(x.dtype()) ? result_type(x.dtype(), float32) : float64);
}

template <auto find>
Tensor position(Node& node) {
  const int64_t axis = node.integer("axis", 0);
  const bool keepdims = node.flag("keepdims", true);
  if (!node.flag("select_last_index")) return find(node[0], axis, keepdims);
  return node[0].shape(axis) - 1 - find(flip(node[0], axis), axis, keepdims);
}

template <auto op>
Tensor softmax(Node& node) {
  const Tensor& x = node[0];
  if (node.opset() >= 13) return op(x, node.integer("axis", -1));
  // Before, it ran over all the axes from the given one on.
  return reshape(op(flatten(x, node.integer("axis", 1)), -1), x.shape());
}

Tensor hardmax_along(const Tensor& x, int64_t axis) {
  const Tensor last = moveaxis(x, axis, -1);
  return moveaxis(astype(argmax(last, -1, true) == arange(last.shape(-1)), x.dtype()), -1, axis);
}

template <auto accumulate>
Tensor running(Node& node) {
  const auto axis = node.known(node[1], "axis").item<int64_t>();
  const bool reverses = node.flag("reverse");
  const bool excludes = node.flag("exclusive");
  const Tensor x = reverses ? flip(node[0], axis) : node[0];
  const Tensor result = narrow(accumulate(x, axis, {x.dtype(), excludes}), axis, 0, x.shape(axis));
  return reverses ? flip(result, axis) : result;
}

/// Step by step, since no one shift keeps every prefix within range.
Tensor log_cumulative_sum_exp(Node& node) {
  const int64_t axis = node.integer("axis", 0);
  const Tensor x = moveaxis(astype(node[0], float64), axis, 0);
  const auto step = [](const Tensor& total, const Tensor& row) {
    const Tensor next = logaddexp(total, row);
    return std::array{next, next};
  };
  const Tensor totals = scan(step, full(x.shape().part(1, x.ndim()), -HUGE_VAL, float64), x)[1];
  return astype(moveaxis(totals, 0, axis), node[0].dtype());
}

template <auto op>
Tensor global_pool(Node& node) {
  const size_t rank = node[0].ndim();
  return op(node[0], row_major_order(rank).part(std::min<size_t>(2, rank), rank), true);
}

}  // namespace

void add_reduction_ops(OpTable& table) {
#define PLAIT_REDUCTION(expression) \
  [](const Tensor& x, const Axes& axes, bool keep) { return expression; }
  const std::pair<std::string_view, Reduction> reductions[] = {
      {"ReduceSum", PLAIT_REDUCTION(sum(x, axes, keep))},
      {"ReduceProd", PLAIT_REDUCTION(prod(x, axes, keep))},
      {"ReduceMax", extreme<true>},
      {"ReduceMin", extreme<false>},
      {"ReduceMean", PLAIT_REDUCTION(mean(as_real(x), axes, keep))},
      {"ReduceL1", PLAIT_REDUCTION(sum(abs(x), axes, keep))},
      {"ReduceL2", PLAIT_REDUCTION(sqrt(sum(square(as_real(x)), axes, keep)))},
      {"ReduceSumSquare", PLAIT_REDUCTION(sum(square(x), axes, keep))},
      {"ReduceLogSum", PLAIT_REDUCTION(log(sum(as_real(x), axes, keep)))},
      {"ReduceLogSumExp", PLAIT_REDUCTION(logsumexp(as_real(x), axes, keep))}};
  for (const auto& [name, op] : reductions) {
    table[name] = [op = op, since = name == "ReduceSum" ? 13 : 18](Node& node) {
      return reduce(node, op, since);
    };
  }
#undef PLAIT_REDUCTION
  table["ArgMax"] = position<argmax>;
  table["ArgMin"] = position<argmin>;
  table["Softmax"] = softmax<nn::softmax>;
  table["LogSoftmax"] = softmax<nn::log_softmax>;
  table["Hardmax"] = softmax<hardmax_along>;
  table["CumSum"] = running<cumulative_sum>;
  table["CumProd"] = running<cumulative_prod>;
  table["LogCumSumExp"] = log_cumulative_sum_exp;
  table["GlobalLpPool"] = [](Node& node) {
    const Ints axes =
        row_major_order(node[0].ndim()).part(std::min<size_t>(2, node[0].ndim()), node[0].ndim());
    return linalg::vector_norm(node[0], axes, true, static_cast<double>(node.integer("p", 2)));
  };
  table["GlobalAveragePool"] = global_pool<mean>;
  table["GlobalMaxPool"] = global_pool<max>;
}

}  // namespace plait::onnx

// The losses that ONNX counts among its ordinary ops.
#include "onnx/node.h"

namespace plait::onnx {
namespace {

Tensor likelihood_loss(Node& node, const Tensor& log_odds) {
  Tensor labels = node[1];
  Tensor counts = asarray(true);
  if (node.has("ignore_index")) {
    counts = labels != node.integer("ignore_index");
    labels = where(counts, labels, 0);
  }
  const Tensor given =
      node.has_input(2) ? take(widened(node[2]), labels) : ones(labels.shape(), log_odds.dtype());
  const Tensor weights = where(counts, given, 0);
  const Tensor picked = squeeze(take_along_axis(log_odds, expand_dims(labels, 1), 1), 1);
  const Tensor losses = where(counts, -picked * weights, 0);
  const size_t reduction = node.choice("reduction", {"mean", "sum", "none"});
  return astype(reduction == 2   ? losses
                : reduction == 1 ? sum(losses)
                                 : sum(losses) / sum(weights),
                node[0].dtype());
}

}  // namespace

void add_loss_ops(OpTable& table) {
  table["NegativeLogLikelihoodLoss"] = [](Node& node) {
    return likelihood_loss(node, widened(node[0]));
  };
  table["SoftmaxCrossEntropyLoss"] = [](Node& node) {
    const Tensor log_odds = nn::log_softmax(widened(node[0]), 1);
    return std::vector{likelihood_loss(node, log_odds), astype(log_odds, node[0].dtype())};
  };
}

}  // namespace plait::onnx

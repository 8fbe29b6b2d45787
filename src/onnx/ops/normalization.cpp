#include <plait/linalg.h>

#include "onnx/node.h"

namespace plait::onnx {
namespace {

Results batch_norm(Node& node) {
  const Tensor& x = node[0];
  const double epsilon = node.real("epsilon", 1e-5F);
  const double momentum = node.real("momentum", 0.9F);
  if (!node.flag("spatial", true)) {
    // Each element of a sample has statistics of its own.
    const auto flat = [&](size_t index) { return flatten(node[index]); };
    return reshape(nn::batch_norm(flatten(x, 1), flat(3), flat(4), flat(1), flat(2), epsilon),
                   x.shape());
  }
  if (!node.flag("training_mode"))
    return nn::batch_norm(x, node[3], node[4], node[1], node[2], epsilon);
  const Tensor channels = flatten(swapaxes(widened(x), 0, 1), 1);
  const Tensor centre = mean(channels, 1);
  const Tensor spread = var(channels, 1);
  const auto running = [&](const Tensor& old, const Tensor& now) {
    return astype(lerp(now, old, momentum), old.dtype());
  };
  return std::vector{nn::batch_norm(x, centre, spread, node[1], node[2], epsilon),
                     running(node[3], centre), running(node[4], spread)};
}

/// The axes from the node's `axis` on. Statistics are always kept in float32 or wider.
Ints trailing_axes(Node& node) {
  node.ignore("stash_type");
  const size_t rank = node[0].ndim();
  return row_major_order(rank).part(
      detail::normalize_axis("normalize", node.integer("axis", -1), rank), rank);
}

Results layer_norm(Node& node) {
  const Tensor& x = node[0];
  const Ints axes = trailing_axes(node);
  const double epsilon = node.real("epsilon", 1e-5F);
  Results results =
      nn::layer_norm(x, x.shape().part(axes[0], x.ndim()), node[1], node.optional(2), epsilon);
  if (node.output_count() > 1) {
    const Tensor centre = mean(widened(x), axes, true);
    results.push_back(astype(centre, float32));
    results.push_back(astype(rsqrt(mean(square(x - centre), axes, true) + epsilon), float32));
  }
  return results;
}

Results rms_norm(Node& node) {
  const Tensor x = widened(node[0]);
  const Tensor scale =
      rsqrt(mean(square(x), trailing_axes(node), true) + node.real("epsilon", 1e-5F));
  return std::vector{astype(x * scale, node[1].dtype()) * node[1], astype(scale, float32)};
}

Tensor group_norm(Node& node) {
  node.ignore("stash_type");
  const Size groups = node.integer("num_groups");
  const auto per_channel = [&](const Tensor& vector) {
    // At first the op had one entry for each group.
    if (node.opset() >= 21 || same(vector.size(), node[0].shape(1))) return vector;
    return flatten(broadcast_to(expand_dims(vector, 1), {groups, node[0].shape(1) / groups}));
  };
  return nn::group_norm(node[0], groups, per_channel(node[1]), per_channel(node[2]),
                        node.real("epsilon", 1e-5F));
}

Tensor local_response(Node& node) {
  const int64_t size = node.integer("size");
  // An even window leans the other way in PyTorch.
  const auto turned = [&](const Tensor& x) { return size % 2 == 0 ? flip(x, 1) : x; };
  return turned(nn::local_response_norm(turned(node[0]), size, node.real("alpha", 1e-4F),
                                        node.real("beta", 0.75F), node.real("bias", 1)));
}

Tensor lp_normalization(Node& node) {
  const Tensor norm = linalg::vector_norm(node[0], node.integer("axis", -1), true,
                                          static_cast<double>(node.integer("p", 2)));
  return where(norm == 0, 0, node[0] / norm);
}

Tensor mean_variance(Node& node) {
  const Ints listed = node.integers("axes", Ints{0, 2, 3});
  const Axes axes = listed.empty() ? Axes() : Axes(listed);
  const Tensor centred = widened(node[0]) - mean(widened(node[0]), axes, true);
  return astype(centred / (sqrt(mean(square(centred), axes, true)) + node.real("epsilon", 1e-9F)),
                node[0].dtype());
}

}  // namespace

void add_normalization_ops(OpTable& table) {
  table["BatchNormalization"] = batch_norm;
  table["LayerNormalization"] = layer_norm;
  // ONNX Runtime put the second in the standard domain.
  table["RMSNormalization"] = table["SimplifiedLayerNormalization"] = rms_norm;
  table["GroupNormalization"] = group_norm;
  table["InstanceNormalization"] = [](Node& node) {
    return nn::group_norm(node[0], node[0].shape(1), node[1], node[2], node.real("epsilon", 1e-5F));
  };
  table["LRN"] = local_response;
  table["LpNormalization"] = lp_normalization;
  table["MeanVarianceNormalization"] = mean_variance;
}

}  // namespace plait::onnx

// Products, convolution, pooling and normalisation.
#include "onnx/node.h"

namespace plait::onnx {
namespace {

Tensor gemm(Node& node) {
  detail::require(
      node[0].ndim() >= 1 && node[1].ndim() == 2,
      {"gemm", "one or more vectors, and a matrix", &node[0].shape(), &node[1].shape()});
  const auto operand = [&](size_t index, const char* flag) {
    return node.flag(flag) && node[index].ndim() > 1 ? matrix_transpose(node[index]) : node[index];
  };
  const auto scaled = [](const Tensor& x, double factor) {
    return factor == 1 ? x : astype(x * factor, x.dtype());
  };
  const Tensor product =
      scaled(matmul(operand(0, "transA"), operand(1, "transB")), node.real("alpha", 1));
  const double beta = node.real("beta", 1);
  return node.optional(2).defined() && beta != 0 ? product + scaled(node[2], beta) : product;
}

Window read_window(Node& node, const Ints& size) {
  enum Padding { given, valid, same_upper, same_lower };
  const size_t axes = size.size();
  const Shape pads = node.integers("pads", Ints(2 * axes, 0));
  Window window{size, node.integers("strides", Ints(axes, 1)),
                node.integers("dilations", Ints(axes, 1)), Shape(axes, 0), Shape(axes, 0)};
  detail::require(
      node[0].ndim() == axes + 2 && pads.size() == 2 * axes && window.stride.size() == axes &&
          window.dilation.size() == axes,
      {"window", "a size, strides, dilations and pads for each spatial axis", &node[0].shape()});
  const size_t padding = node.choice("auto_pad", {"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"});
  for (size_t i = 0; i < axes && padding != valid; ++i) {
    window.pad_before[i] = pads[i];
    window.pad_after[i] = pads[axes + i];
    if (padding == given) continue;
    const Size input = node[0].shape()[i + 2];
    const Size last_start = (input - 1) / window.stride[i] * window.stride[i];
    const Size total = larger(last_start + (Size(size[i]) - 1) * window.dilation[i] + 1 - input, 0);
    window.pad_before[i] = padding == same_upper ? total / 2 : total - total / 2;
    window.pad_after[i] = total - window.pad_before[i];
  }
  return window;
}

Tensor conv(Node& node) {
  const Shape& weight = node[1].shape();
  const Ints size = node.integers(
      "kernel_shape", Ints(weight.part(std::min<size_t>(2, weight.size()), weight.size())));
  return nn::conv(node[0], node[1], node.optional(2), read_window(node, size),
                  node.integer("group", 1));
}

/// ONNX Runtime rounds the count of steps toward zero, so an input that falls short of the window
/// by less than a stride still gets one window. Models run on small images rely on that.
void pad_short_input(const Shape& input, Window& window) {
  const Shape window_size = window.size;
  for (size_t i = 0; i < window.size.size(); ++i) {
    const Size reach = (Size(window.size[i]) - 1) * window.dilation[i] + 1;
    const Size needed = reach - window.pad_before[i] - window.pad_after[i];
    if (!needed.is_number() || needed <= 1 || window.stride[i] <= 1 || window.pad_after[i] < 0)
      continue;
    detail::require_at_least(
        input[i + 2], larger(needed - window.stride[i], 0) + 1,
        {"pool", "an input that is not empty, and less than a stride short of the window", &input,
         &window_size});
    window.pad_after[i] += larger(needed - input[i + 2], 0);
  }
}

Window pool_window(Node& node) {
  Window window = read_window(node, node.integers("kernel_shape"));
  window.ceil_mode = node.flag("ceil_mode");
  if (!window.ceil_mode) pad_short_input(node[0].shape(), window);
  return window;
}

Tensor max_pool(Node& node) {
  node.ignore("storage_order");  // of the indices, an output that is refused
  return nn::max_pool(node[0], pool_window(node));
}

Tensor batch_norm(Node& node) {
  node.ignore("momentum");
  if (node.flag("training_mode") || !node.flag("spatial", true)) {
    fail(ErrorKind::unsupported, "only inference with statistics for each channel is supported");
  }
  return nn::batch_norm(node[0], node[3], node[4], node[1], node[2], node.real("epsilon", 1e-5F));
}

/// The axes from the node's `axis` on. Statistics are always kept in float32 or wider.
Ints trailing_axes(Node& node) {
  node.ignore("stash_type");
  const size_t rank = node[0].ndim();
  return row_major_order(rank).part(
      detail::normalize_axis("normalize", node.integer("axis", -1), rank), rank);
}

Tensor widened(const Tensor& x) { return astype(x, result_type(x.dtype(), float32)); }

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

Tensor rms_norm(Node& node) {
  const Tensor x = widened(node[0]);
  const Tensor scale =
      rsqrt(mean(square(x), trailing_axes(node), true) + node.real("epsilon", 1e-5F));
  return astype(x * scale, node[1].dtype()) * node[1];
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

}  // namespace

void add_layer_ops(OpTable& table) {
  table["MatMul"] = [](Node& node) { return matmul(node[0], node[1]); };
  table["Gemm"] = gemm;
  table["Conv"] = conv;
  table["MaxPool"] = max_pool;
  table["AveragePool"] = [](Node& node) {
    return nn::avg_pool(node[0], pool_window(node), node.flag("count_include_pad"));
  };
  table["BatchNormalization"] = batch_norm;
  table["LayerNormalization"] = layer_norm;
  table["RMSNormalization"] = rms_norm;
  table["GroupNormalization"] = group_norm;
  table["InstanceNormalization"] = [](Node& node) {
    return nn::group_norm(node[0], node[0].shape(1), node[1], node[2], node.real("epsilon", 1e-5F));
  };
}

}  // namespace plait::onnx

// The ops of the com.microsoft domain that exported transformers carry.
#include "onnx/ops/attention.h"

namespace plait::onnx {
namespace {

Tensor with_bias(Node& node, const Tensor& x, size_t index) {
  return node.has_input(index) ? x + node[index] : x;
}

/// A scale of 0 is the usual one.
void read_scale(Node& node, Attention& attention) {
  if (const double scale = node.real("scale", 0); scale != 0) attention.scale = scale;
}

/// A key that the mask leaves out gets a large negative score, not minus infinity.
void add_padding_mask(Node& node, Attention& attention, size_t index) {
  const double filler = node.real("mask_filter_value", -10000);
  if (!node.has_input(index)) return;
  const Tensor& mask = node[index];
  const Size batch = attention.query.shape(0);
  const Size keys = attention.key.shape(2);
  Tensor counts = mask.ndim() == 2   ? expand_dims(mask > 0, {1, 2})
                  : mask.ndim() == 3 ? expand_dims(mask > 0, 1)
                                     : Tensor();
  if (mask.ndim() == 1) {
    // The ends, and then the starts if there are as many again.
    const Tensor starts =
        where(asarray(mask.size()) == 2 * batch, narrow(mask, 0, mask.size() - batch, batch), 0);
    counts = expand_dims((arange(keys) < expand_dims(narrow(mask, 0, 0, batch), 1)) &
                             (arange(keys) >= expand_dims(starts, 1)),
                         {1, 2});
  }
  if (!counts.defined())
    fail(ErrorKind::unsupported, "a mask of {} axes is not supported", mask.ndim());
  attention.add(where(counts, 0.0, filler));
}

Tensor attend(Node& node, Attention& attention, Size past, size_t mask, size_t bias) {
  read_scale(node, attention);
  add_padding_mask(node, attention, mask);
  if (node.has_input(bias)) attention.add(node[bias]);
  if (node.flag("unidirectional")) attention.limit_to_window(asarray(past), -1, 0);
  return astype(merge_heads(attention.output()), node[0].dtype());
}

Results merged_attention(Node& node) {
  if (node.flag("do_rotary") || node.flag("past_present_share_buffer"))
    fail(ErrorKind::unsupported, "do_rotary and past_present_share_buffer are not supported");
  node.ignore("rotary_embedding_dim");
  const Tensor all = with_bias(node, matmul(node[0], node[1]), 2);
  const Shape widths = node.has("qkv_hidden_sizes") ? Shape(node.integers("qkv_hidden_sizes"))
                                                    : Shape(3, all.shape(-1) / 3);
  detail::require(widths.size() == 3, {"attention", "three hidden sizes", &widths});
  std::vector<Tensor> parts = split_sizes(all, widths, -1);
  for (Tensor& part : parts) part = split_heads(part, node.integer("num_heads"));
  for (int64_t i = 0; i < 2 && node.has_input(4); ++i)
    parts[i + 1] = concat({select(node[4], 0, i), parts[i + 1]}, 2);
  Attention attention{parts[0], parts[1], parts[2]};
  std::vector<Tensor> results = {
      attend(node, attention, parts[1].shape(2) - parts[0].shape(2), 3, 5)};
  if (node.wants_output(1)) results.push_back(stack({parts[1], parts[2]}));
  return results;
}

Results multi_head_attention(Node& node) {
  const Size heads = node.integer("num_heads");
  std::vector<Tensor> parts;
  for (size_t i = 0; parts.size() < 3; ++i) {
    const Tensor& x = node[i];
    if (x.ndim() != 5) parts.push_back(x.ndim() == 4 ? x : split_heads(x, heads));
    for (int64_t j = 0; x.ndim() == 5 && parts.size() < 3; ++j)
      parts.push_back(swapaxes(select(x, 3, j), 1, 2));
  }
  if (node.has_input(3)) {
    const Size width = heads * parts[0].shape(3);
    const std::vector<Tensor> biases = split(node[3], {width, 2 * width});
    // Keys and values that come by head have been through their biases.
    const size_t count = node.has_input(1) && node[1].ndim() == 4 ? 1 : 3;
    for (size_t i = 0; i < count; ++i)
      parts[i] = parts[i] + reshape(biases[i], {heads, 1, parts[i].shape(3)});
  }
  for (size_t i = 0; i < 2 && node.has_input(6); ++i)
    parts[i + 1] = concat({node[6 + i], parts[i + 1]}, 2);
  Attention attention{parts[0], parts[1], parts[2]};
  return std::vector{attend(node, attention, node.has_input(6) ? node[6].shape(2) : Size(0), 4, 5),
                     parts[1], parts[2]};
}

/// The cache with the new steps after each sample's own past, and at least `total` long.
Tensor extended_cache(const Tensor& past, const Tensor& fresh, const Tensor& starts, Size total) {
  const Tensor steps =
      arange(larger(total, past.defined() ? past.shape(2) : Size(0))) - expand_dims(starts, 1);
  const Tensor places = expand_dims(steps, {1, 3});
  const Tensor added = take_along_axis(fresh, clip(places, 0, fresh.shape(2) - 1), 2);
  const Tensor own = where(places < fresh.shape(2), added, 0);
  return past.defined()
             ? where(places < 0, nn::pad(past, {0, 0, 0, steps.shape(1) - past.shape(2)}), own)
             : own;
}

Results group_query_attention(Node& node) {
  const Size heads = node.integer("num_heads");
  const Size key_heads = node.integer("kv_num_heads");
  std::vector<Tensor> parts =
      node.has_input(1) ? std::vector{split_heads(node[0], heads), split_heads(node[1], key_heads),
                                      split_heads(node[2], key_heads)}
                        : split_sizes(split_heads(node[0], heads + 2 * key_heads),
                                      {heads, key_heads, key_heads}, 1);
  const Size steps = node[0].shape(1);
  const Size total = larger(node.size(6), 0);
  const Tensor lengths = astype(flatten(node[5]), int64) + 1;
  // A first prompt is padded on the right.
  const Tensor starts = where(asarray(total) == steps, 0, lengths - steps);
  const bool interleaved = node.flag("rotary_interleaved");
  const Tensor positions = node.has_input(9) ? node[9] : expand_dims(starts, 1) + arange(steps);
  for (size_t i = 0; i < 2 && node.flag("do_rotary"); ++i)
    parts[i] =
        rotated(parts[i], take(node[7], positions, 0), take(node[8], positions, 0), interleaved);

  Attention attention{parts[0], extended_cache(node.optional(3), parts[1], starts, total),
                      extended_cache(node.optional(4), parts[2], starts, total)};
  read_scale(node, attention);
  attention.softcap = node.real("softcap", 0);
  const bool is_smooth = node.integer("smooth_softmax", 0) == 1;
  attention.sink = node.has_input(11) ? node[11] : is_smooth ? zeros({heads}) : Tensor();
  if (node.has_input(10))
    attention.add(nn::pad(node[10], {0, attention.key.shape(2) - node[10].shape(-1)}));
  const int64_t window = node.integer("local_window_size", -1);
  const bool is_causal = node.flag("causal", true);
  attention.limit_to_window(starts, window > 0 ? window - 1 : -1, is_causal ? 0 : -1);
  if (!is_causal) attention.allow(arange(attention.key.shape(2)) < expand_dims(lengths, {1, 2, 3}));
  return std::vector{astype(merge_heads(attention.output()), node[0].dtype()), attention.key,
                     attention.value};
}

Tensor runtime_rotary_embedding(Node& node) {
  if (node.flag("is_packed_batching"))
    fail(ErrorKind::unsupported, "packed batching is not supported");
  node.ignore("scale");                 // as ONNX Runtime does
  node.ignore("rotary_embedding_dim");  // the caches' width says it
  const int64_t given = node.integer("num_heads", 0);
  const bool is_packed = node[0].ndim() == 3;
  const Tensor x =
      !is_packed ? node[0]
                 : split_heads(node[0],
                               given > 0 ? Size(given) : node[0].shape(2) / (2 * node[2].shape(1)));
  const Tensor positions =
      node[1].ndim() == 2 ? node[1] : expand_dims(reshape(node[1], {}) + arange(x.shape(2)));
  const Tensor y = rotated(x, take(node[2], positions, 0), take(node[3], positions, 0),
                           node.flag("interleaved"));
  return is_packed ? merge_heads(y) : y;
}

template <bool is_simplified>
Results skip_layer_norm(Node& node) {
  const Tensor total = with_bias(node, node[0], is_simplified ? 3 : 4) + node[1];
  const double epsilon = node.real("epsilon", 1e-12F);
  const Shape last = {total.shape(-1)};
  const Tensor centre =
      is_simplified ? zeros_like(sum(total, -1, true), float32) : mean(widened(total), -1, true);
  const Tensor y = is_simplified ? nn::rms_norm(total, last, node[2], epsilon)
                                 : nn::layer_norm(total, last, node[2], node.optional(3), epsilon);
  return std::vector{y, centre, rsqrt(mean(square(total - centre), -1, true) + epsilon), total};
}

Results embed_layer_norm(Node& node) {
  node.ignore("mask_index_type");
  const Tensor& words = node[0];
  Tensor total = nn::embedding(words, node[2]) +
                 nn::embedding(node.has_input(8) ? node[8] : arange(words.shape(1)), node[3]);
  if (node.has_input(1)) total = total + nn::embedding(node[1], node[4]);
  const Tensor lengths = node.has_input(7) ? astype(count_nonzero(node[7] == 1, 1), int32)
                                           : zeros({words.shape(0)}, int32);
  return std::vector{
      nn::layer_norm(total, {total.shape(-1)}, node[5], node[6], node.real("epsilon", 1e-12F)),
      lengths, total};
}

Tensor fused_matmul(Node& node) {
  const auto operand = [&](size_t index, const char* batch_flag, const char* flag) {
    const Tensor x = node.flag(batch_flag) ? moveaxis(node[index], 0, -2) : node[index];
    return node.flag(flag) && x.ndim() > 1 ? matrix_transpose(x) : x;
  };
  const Tensor product =
      matmul(operand(0, "transBatchA", "transA"), operand(1, "transBatchB", "transB"));
  const double alpha = node.real("alpha", 1);
  return alpha == 1 ? product : product * alpha;
}

}  // namespace

void add_microsoft_ops(OpTable& table) {
  table["com.microsoft.Attention"] = merged_attention;
  table["com.microsoft.MultiHeadAttention"] = multi_head_attention;
  table["com.microsoft.GroupQueryAttention"] = group_query_attention;
  table["com.microsoft.RotaryEmbedding"] = runtime_rotary_embedding;
  table["com.microsoft.SkipLayerNormalization"] = skip_layer_norm<false>;
  table["com.microsoft.SkipSimplifiedLayerNormalization"] = skip_layer_norm<true>;
  table["com.microsoft.EmbedLayerNormalization"] = embed_layer_norm;
  table["com.microsoft.FusedMatMul"] = fused_matmul;
  table["com.microsoft.Gelu"] = [](Node& node) { return nn::gelu(node[0]); };
  table["com.microsoft.BiasGelu"] = [](Node& node) { return nn::gelu(node[0] + node[1]); };
  table["com.microsoft.FastGelu"] = [](Node& node) {
    return nn::gelu(with_bias(node, node[0], 1), nn::Approximate::tanh);
  };
  table["com.microsoft.QuickGelu"] = [](Node& node) {
    return node[0] * nn::sigmoid(node[0] * node.real("alpha", 1.702F));
  };
}

}  // namespace plait::onnx

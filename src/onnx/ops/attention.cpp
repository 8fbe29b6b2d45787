// Attention and the other layers that mix the steps of a sequence.
#include "onnx/ops/attention.h"

#include <cmath>

namespace plait::onnx {
namespace {

/// With the heads that share a key on an axis of their own, so that keys are not copied.
Tensor by_key_head(const Tensor& x, Size key_heads) {
  if (x.ndim() < 3 || x.shape(-3).is(1)) return x.ndim() < 3 ? x : expand_dims(x, -3);
  Shape shape = x.shape();
  shape[x.ndim() - 3] = x.shape(-3) / key_heads;
  shape.insert(x.ndim() - 3, key_heads);
  return reshape(x, shape);
}

Tensor grouped_product(const Tensor& a, const Tensor& b) {
  if (same(a.shape(1), b.shape(1))) return matmul(a, b);
  return flatten(matmul(by_key_head(a, b.shape(1)), expand_dims(b, 2)), 1, 2);
}

Results attention_op(Node& node) {
  const bool is_packed = node[0].ndim() == 3;
  const auto heads = [&](size_t index, const char* count) {
    node.ignore(count);
    return is_packed ? split_heads(node[index], node.integer(count)) : node[index];
  };
  Attention attention{heads(0, "q_num_heads"), heads(1, "kv_num_heads"), heads(2, "kv_num_heads")};
  if (node.has("scale")) attention.scale = node.real("scale");
  attention.softcap = node.real("softcap", 0);
  node.ignore("softmax_precision");  // it is never below float32
  Tensor offset = asarray(0);
  if (node.has_input(4)) {
    offset = asarray(node[4].shape(2));
    attention.key = concat({node[4], attention.key}, 2);
    attention.value = concat({node[5], attention.value}, 2);
  }
  const Size keys = attention.key.shape(2);
  if (node.has_input(6)) {
    offset = node[6] - attention.query.shape(2);
    attention.allow(arange(keys) < expand_dims(node[6], {1, 2, 3}));
  }
  if (node.has_input(3)) {
    const bool is_bool = node[3].dtype() == bool_;
    Tensor mask = is_bool ? node[3] : widened(node[3]);
    if (!same(mask.shape(-1), keys))
      mask = nn::pad(mask, {0, keys - mask.shape(-1)}, PadMode::constant, is_bool ? 0 : -HUGE_VAL);
    is_bool ? attention.allow(mask) : attention.add(mask);
  }
  const int64_t after = node.integer("right_window_size", -1);
  attention.limit_to_window(offset, node.integer("left_window_size", -1),
                            node.flag("is_causal") ? 0 : after);

  const Tensor y = astype(attention.output(), node[0].dtype());
  std::vector<Tensor> results = {is_packed ? merge_heads(y) : y, attention.key, attention.value};
  const int64_t stage = node.integer("qk_matmul_output_mode", 0);
  detail::require(stage >= 0 && stage < 4, {"attention", "a qk_matmul_output_mode from 0 to 3"});
  if (node.wants_output(3)) results.push_back(astype(attention.stages()[stage], y.dtype()));
  return results;
}

Tensor rotary_embedding(Node& node) {
  node.ignore("num_heads");
  const Tensor x = node[0].ndim() == 3 ? split_heads(node[0], node.integer("num_heads")) : node[0];
  const int64_t turned = node.integer("rotary_embedding_dim", 0);
  const auto angles = [&](size_t index) {
    const Tensor table = narrow(node[index], -1, 0, (turned > 0 ? Size(turned) : x.shape(-1)) / 2);
    return node.has_input(3) ? take(table, node[3], 0) : table;
  };
  const Tensor y = rotated(x, angles(1), angles(2), node.flag("interleaved"));
  return node[0].ndim() == 3 ? merge_heads(y) : y;
}

Results causal_conv(Node& node) {
  const Tensor& x = node[0];
  const int64_t dilation = node.integer("dilation", 1);
  const int64_t taps = node.known(node[1].shape(2), "window");
  const Size history = Size(taps - 1) * dilation;
  const Tensor whole = concat(
      {node.has_input(3) ? node[3] : zeros({x.shape(0), x.shape(1), history}, x.dtype()), x}, 2);
  const Tensor weight = reshape(widened(node[1]), {x.shape(1), 1, taps});
  // One more step of padding makes room for a window even where the input is empty.
  const Tensor sums =
      nn::conv(widened(whole), weight, node.optional(2), {{taps}, {1}, {dilation}, {0}, {1}},
               node.known(weight.shape(0), "channels"));
  const Tensor y = narrow(sums, 2, 0, x.shape(2));
  const bool is_plain = node.choice("activation", {"none", "silu", "swish"}) == 0;
  return std::vector{astype(is_plain ? y : nn::silu(y), x.dtype()),
                     narrow(whole, 2, x.shape(2), history)};
}

Results linear_attention(Node& node) {
  node.ignore("chunk_size");
  const Size key_heads = node.integer("kv_num_heads");
  const Size query_heads = node.integer("q_num_heads");
  const Size heads =
      node.integer("v_num_heads", 0) > 0 ? Size(node.integer("v_num_heads")) : key_heads;
  const size_t rule = node.choice("update_rule", {"gated_delta", "gated", "delta", "linear"});
  const bool is_gated = rule < 2;
  const bool is_delta = rule % 2 == 0;
  // Each becomes [steps, batch, state heads, heads for each of those, size].
  const auto by_step = [&](size_t index, Size own) {
    const Tensor x = split_heads(astype(node[index], float32), own);
    return moveaxis(by_key_head(own < heads ? repeat(x, heads / own, 1) : x, heads), 3, 0);
  };
  const Tensor query = by_step(0, query_heads);
  const Tensor value = by_step(2, heads);
  std::vector<Tensor> rows = {query, by_step(1, key_heads), value};
  if (is_gated) rows.push_back(exp(by_step(4, heads)));
  if (is_delta) rows.push_back(expand_dims(swapaxes(astype(node[5], float32), 0, 1), {3, 4}));
  const auto step = [&](const std::vector<Tensor>& given) {
    Tensor state = is_gated ? given[0] * matrix_transpose(given[4]) : given[0];
    state = state + matrix_transpose(given[2]) *
                        (is_delta ? given.back() * (given[3] - matmul(given[2], state)) : given[3]);
    std::vector<Tensor> results = {state, matmul(given[1], state)};
    if (node.wants_output(2)) results.push_back(state);
    return detail::to_named_tensors(results);
  };
  const Tensor first =
      node.has_input(3)
          ? node[3]
          : zeros({query.shape(1), heads, query.shape(4), value.shape(4)}, node[0].dtype());
  const std::vector<Tensor> last =
      scan(TensorFunction(step), std::vector{astype(first, float32)}, rows);
  const double given = node.real("scale", 0);
  const Tensor scale = given != 0 ? asarray(given) : rsqrt(asarray(query.shape(4), float32));
  std::vector<Tensor> results = {
      astype(flatten(swapaxes(last[1], 0, 1), 2) * scale, node[0].dtype()),
      astype(last[0], first.dtype())};
  if (node.wants_output(2)) results.push_back(astype(swapaxes(last[2], 0, 1), first.dtype()));
  return results;
}

}  // namespace

Tensor split_heads(const Tensor& x, Size heads) {
  detail::require(x.ndim() == 3 && !heads.is(0),
                  {"attention", "three axes, and some heads", &x.shape()});
  return swapaxes(reshape(x, {x.shape(0), x.shape(1), heads, x.shape(2) / heads}), 1, 2);
}

Tensor merge_heads(const Tensor& x) { return flatten(swapaxes(x, 1, 2), 2); }

void Attention::allow(const Tensor& mask) { allowed = allowed.defined() ? allowed & mask : mask; }
void Attention::add(const Tensor& term) {
  bias = bias.defined() ? bias + widened(term) : widened(term);
}

void Attention::limit_to_window(const Tensor& offset, int64_t before, int64_t after) {
  const Tensor positions = expand_dims(arange(query.shape(2)), 1) +
                           (offset.ndim() == 0 ? offset : expand_dims(offset, {1, 2, 3}));
  if (before >= 0) allow(arange(key.shape(2)) >= positions - before);
  if (after >= 0) allow(arange(key.shape(2)) <= positions + after);
}

std::array<Tensor, 4> Attention::stages() const {
  const Tensor products = grouped_product(widened(query), matrix_transpose(widened(key)));
  const Tensor scores = products * (scale ? asarray(*scale, products.dtype())
                                          : rsqrt(asarray(query.shape(3), products.dtype())));
  const Tensor capped = softcap > 0 ? tanh(scores / softcap) * softcap : scores;
  Tensor masked = bias.defined() ? capped + bias : capped;
  if (allowed.defined()) masked = where(allowed, masked, -HUGE_VAL);
  const Tensor spare = sink.defined() ? expand_dims(widened(sink), {1, 2})
                                      : asarray(finfo(scores.dtype()).min, scores.dtype());
  const Tensor top = maximum(max(masked, -1, true), spare);
  const Tensor weights = exp(masked - top);
  const Tensor total = sum(weights, -1, true);
  return {scores, capped, masked,
          weights / (sink.defined() ? total + exp(spare - top) : maximum(total, 1))};
}

Tensor Attention::output() const {
  if (softcap > 0 || sink.defined()) return grouped_product(stages()[3], widened(value));
  Tensor mask = !bias.defined()     ? allowed
                : allowed.defined() ? where(allowed, bias, -HUGE_VAL)
                                    : bias;
  if (same(query.shape(1), key.shape(1)))
    return nn::scaled_dot_product_attention(query, key, value, {.attn_mask = mask, .scale = scale});
  if (mask.defined()) mask = by_key_head(mask, key.shape(1));
  return flatten(
      nn::scaled_dot_product_attention(by_key_head(query, key.shape(1)), expand_dims(key, 2),
                                       expand_dims(value, 2), {.attn_mask = mask, .scale = scale}),
      1, 2);
}

Tensor rotated(const Tensor& x, const Tensor& cosines, const Tensor& sines, bool interleaved) {
  const Size pairs = cosines.shape(-1);
  const Tensor cosine = expand_dims(widened(cosines), -3);
  const Tensor sine = expand_dims(widened(sines), -3);
  const Tensor wide = widened(x);
  const Tensor a = wide(ellipsis, interleaved ? slice(0, 2 * pairs, 2) : slice(0, pairs));
  const Tensor b = wide(ellipsis, interleaved ? slice(1, 2 * pairs, 2) : slice(pairs, 2 * pairs));
  Tensor y =
      flatten(stack({a * cosine - b * sine, a * sine + b * cosine}, interleaved ? -1 : -2), -2);
  if (!same(2 * pairs, x.shape(-1))) y = concat({y, wide(ellipsis, slice(2 * pairs))}, -1);
  return astype(reshape(y, x.shape()), x.dtype());
}

void add_attention_ops(OpTable& table) {
  table["Attention"] = attention_op;
  table["RotaryEmbedding"] = rotary_embedding;
  table["CausalConvWithState"] = causal_conv;
  table["LinearAttention"] = linear_attention;
}

}  // namespace plait::onnx

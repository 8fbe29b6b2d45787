// Layers over sequences: attention, and the recurrent ones.
#include <plait/control.h>
#include <plait/creation.h>
#include <plait/nn.h>
#include <plait/operators.h>
#include <plait/products.h>

#include <cmath>

#include "base/fail.h"
#include "ir/softmax.h"
#include "ops/products.h"

namespace plait::nn {
namespace {

using ir::Expr;

/// What to add to the scores, if anything.
Tensor attention_bias(const char* op, const AttentionOptions& options, const Tensor& scores) {
  const DType dtype = scores.dtype();
  Tensor bias = options.attn_mask;
  if (bias.defined()) {
    require_kind(op, bias.dtype(), static_cast<Kinds>(bools | floats));
    detail::require_broadcasts_to(
        bias.shape(), scores.shape(),
        {op, "a mask that broadcasts to the scores", &bias.shape(), &scores.shape()});
    if (bias.dtype() == bool_) bias = where(bias, asarray(0, dtype), -HUGE_VAL);
  }
  if (!options.is_causal) return bias;
  const Tensor sees = beside(scores, arange(scores.shape(-1))) <=
                      expand_dims(beside(scores, arange(scores.shape(-2))), 1);
  return where(sees, bias.defined() ? bias : asarray(0, dtype), -HUGE_VAL);
}

/// Repeats each head for the run of the queries' heads that it serves.
Tensor shared_heads(const char* op, const Tensor& x, const Tensor& query) {
  require_rank(op, "each operand", x, 3);
  require_rank(op, "each operand", query, 3);
  if (same(x.shape(-3), query.shape(-3))) return x;
  const detail::Why why{op, "queries whose heads divide among the others", &query.shape(),
                        &x.shape()};
  detail::require_at_least(x.shape(-3), 1, why);
  detail::require_equal(query.shape(-3) % x.shape(-3), 0, why);
  Shape runs = x.shape();
  runs.insert(x.ndim() - 2, query.shape(-3) / x.shape(-3));
  Shape shape = x.shape();
  shape[x.ndim() - 3] = query.shape(-3);
  return reshape(broadcast_to(expand_dims(x, -3), runs), shape);
}

/// One direction of one layer.
struct Cell {
  Tensor weight_ih;
  Tensor weight_hh;
  Tensor bias_ih;
  Tensor bias_hh;
  Tensor weight_hr;
};

/// The new state, from the gates' terms for the input and for h, and from the old state.
using Step = std::vector<Tensor> (*)(const Tensor&, const Tensor&, const std::vector<Tensor>&);

std::vector<Tensor> lstm_step(const Tensor& from_input, const Tensor& from_state,
                              const std::vector<Tensor>& state) {
  const std::vector<Tensor> gates = split(from_input + from_state, 4, 1);
  const Tensor c = compose(
      {"lstm"},
      [](Expr old, Expr i, Expr f, Expr g) { return sigmoid(f) * old + sigmoid(i) * tanh(g); },
      state[1], gates[0], gates[1], gates[2]);
  return {
      compose({"lstm"}, [](Expr cell, Expr o) { return sigmoid(o) * tanh(cell); }, c, gates[3]), c};
}

std::vector<Tensor> gru_step(const Tensor& from_input, const Tensor& from_state,
                             const std::vector<Tensor>& state) {
  const std::vector<Tensor> x = split(from_input, 3, 1);
  const std::vector<Tensor> h = split(from_state, 3, 1);
  const auto body = [](Expr old, Expr xr, Expr xz, Expr xn, Expr hr, Expr hz, Expr hn) {
    const Expr fresh = tanh(xn + sigmoid(xr + hr) * hn);
    return fresh + sigmoid(xz + hz) * (old - fresh);
  };
  return {compose({"gru"}, body, state[0], x[0], x[1], x[2], h[0], h[1], h[2])};
}

struct Recurrence {
  const char* op;
  Step step;
  int64_t gates;
  size_t states;

  /// The cells, for each layer and direction, with their shapes checked.
  std::vector<Cell> cells(const std::vector<Tensor>& params, const RecurrentOptions& options,
                          DType dtype) const {
    const size_t directions = options.bidirectional ? 2 : 1;
    const size_t plain = options.has_biases ? 4 : 2;
    const size_t count =
        static_cast<size_t>(std::clamp<int64_t>(options.num_layers, 0, INT32_MAX)) * directions;
    const bool projects = states == 2 && params.size() == count * (plain + 1);
    if (count == 0 || (params.size() != count * plain && !projects)) {
      fail(ErrorKind::value,
           "{}: expected one or more layers with {} parameters each, but got {} with {} in all", op,
           plain * directions, options.num_layers, params.size());
    }
    auto next = params.begin();
    const auto take_next = [&](bool is_there, size_t rank) {
      if (!is_there) return Tensor();
      require_rank(op, rank == 2 ? "each weight" : "each bias", *next, rank, rank);
      require_kind(op, next->dtype(), reals);
      return astype(*next++, dtype);
    };
    std::vector<Cell> all;
    while (next != params.end()) {
      const Cell& cell = all.emplace_back(
          Cell{take_next(true, 2), take_next(true, 2), take_next(options.has_biases, 1),
               take_next(options.has_biases, 1), take_next(projects, 2)});
      const Size hidden = all[0].weight_hh.shape(0) / gates;
      const Size output = projects ? all[0].weight_hh.shape(1) : hidden;
      const auto expect = [&](const Tensor& x, const Shape& shape) {
        if (x.defined())
          detail::require_equal(
              x.shape(), shape,
              {op, "a parameter to have the shape that the others imply", &x.shape(), &shape});
      };
      expect(cell.weight_ih, {gates * hidden, cell.weight_ih.shape(1)});
      expect(cell.weight_hh, {gates * hidden, output});
      expect(cell.bias_ih, {gates * hidden});
      expect(cell.bias_hh, {gates * hidden});
      expect(cell.weight_hr, {output, hidden});
    }
    return all;
  }

  /// The last state, and then h at every step of `x`, which is [steps, batch, features].
  std::vector<Tensor> sweep(const Cell& cell, const Tensor& x, const std::vector<Tensor>& state,
                            bool reverse) const {
    detail::require_equal(
        x.shape(2), cell.weight_ih.shape(1),
        {op, "an input whose last size is weight_ih's", &x.shape(), &cell.weight_ih.shape()});
    // Every step reads this weight, so it is laid out once as a product wants it.
    const Tensor weight = matrix_transpose(ascontiguousarray(matrix_transpose(cell.weight_hh)));
    const auto body = [&](const std::vector<Tensor>& given) {
      std::vector<Tensor> next = step(given.back(), linear(given[0], weight, cell.bias_hh), given);
      if (cell.weight_hr.defined()) next[0] = linear(next[0], cell.weight_hr);
      next.push_back(next[0]);
      return detail::to_named_tensors(next);
    };
    return scan(body, state, {linear(x, cell.weight_ih, cell.bias_ih)}, {.reverse = reverse});
  }

  /// The output, and then the last states.
  std::vector<Tensor> run(const Tensor& input, const std::vector<Tensor>& hx,
                          const std::vector<Tensor>& params,
                          const RecurrentOptions& options) const {
    require_rank(op, "input", input, 2, 3);
    require_kind(op, input.dtype(), floats);
    detail::require(hx.empty() || hx.size() == states, {op, "hx to hold h and c"});
    const DType wide = kernels::register_type(input.dtype());
    const std::vector<Cell> all = cells(params, options, wide);
    const bool has_batch = input.ndim() == 3;
    Tensor x = astype(!has_batch            ? expand_dims(input, 1)
                      : options.batch_first ? swapaxes(input, 0, 1)
                                            : input,
                      wide);

    std::vector<Tensor> firsts;
    for (size_t i = 0; i < states; ++i) {
      const Shape shape = {all.size(), x.shape(1),
                           i == 0 ? all[0].weight_hh.shape(1) : all[0].weight_hh.shape(0) / gates};
      const Shape expected = has_batch ? shape : Shape{shape[0], shape[2]};
      if (!hx.empty()) {
        detail::require_equal(
            hx[i].shape(), expected,
            {op, "a state for each layer, direction and sample", &hx[i].shape(), &expected});
      }
      firsts.push_back(hx.empty() ? beside(input, zeros(shape, wide))
                                  : reshape(astype(hx[i], wide), shape));
    }

    std::vector<std::vector<Tensor>> lasts(states);
    Tensor forward;
    for (size_t index = 0; index < all.size(); ++index) {
      const bool reverse = options.bidirectional && index % 2 == 1;
      std::vector<Tensor> state;
      for (const Tensor& first : firsts) state.push_back(select(first, 0, index));
      state = sweep(all[index], x, state, reverse);
      for (size_t i = 0; i < states; ++i) lasts[i].push_back(state[i]);
      if (reverse) {
        x = concat({forward, state.back()}, 2);
      } else {
        (options.bidirectional ? forward : x) = state.back();
      }
    }

    std::vector<Tensor> results = {has_batch && options.batch_first ? swapaxes(x, 0, 1) : x};
    for (const std::vector<Tensor>& last : lasts) results.push_back(stack(last));
    for (Tensor& result : results)
      result = astype(has_batch ? result : squeeze(result, 1), input.dtype());
    return results;
  }
};

}  // namespace

Tensor scaled_dot_product_attention(const Tensor& query, const Tensor& key, const Tensor& value,
                                    const AttentionOptions& options) {
  const char* op = "scaled_dot_product_attention";
  for (const Tensor* x : {&query, &key, &value}) {
    require_rank(op, "each operand", *x, 2);
    require_kind(op, x->dtype(), floats);
  }
  detail::require_equal(query.shape(-1), key.shape(-1),
                        {op, "queries and keys with one last size", &query.shape(), &key.shape()});
  detail::require_equal(key.shape(-2), value.shape(-2),
                        {op, "as many values as keys", &key.shape(), &value.shape()});
  const DType dtype = result_type(product_type(op, query, key), value.dtype());
  const DType wide = kernels::register_type(dtype);
  const auto prepared = [&](const Tensor& x) {
    return astype(options.enable_gqa ? shared_heads(op, x, query) : x, wide);
  };
  const Tensor scores = matmul(astype(query, wide), matrix_transpose(prepared(key)));
  const Tensor scale = options.scale ? asarray(*options.scale, wide)
                                     : rsqrt(asarray(larger(query.shape(-1), 1), wide));
  const Tensor bias = attention_bias(op, options, scores);
  const Composition softmax{"softmax", detail::axis_bit(scores.ndim() - 1)};
  const Tensor weights =
      bias.defined()
          ? compose(
                softmax,
                [](Expr x, Expr gain, Expr term) { return attention_weights(x * gain + term); },
                scores, scale, bias)
          : compose(
                softmax, [](Expr x, Expr gain) { return attention_weights(x * gain); }, scores,
                scale);
  return astype(matmul(weights, prepared(value)), dtype);
}

LstmResult lstm(const Tensor& input, const std::vector<Tensor>& hx,
                const std::vector<Tensor>& params, const RecurrentOptions& options) {
  const std::vector<Tensor> results =
      Recurrence{"lstm", lstm_step, 4, 2}.run(input, hx, params, options);
  return {results[0], results[1], results[2]};
}

GruResult gru(const Tensor& input, const Tensor& hx, const std::vector<Tensor>& params,
              const RecurrentOptions& options) {
  const std::vector<Tensor> results = Recurrence{"gru", gru_step, 3, 1}.run(
      input, std::vector(hx.defined() ? 1 : 0, hx), params, options);
  return {results[0], results[1]};
}

}  // namespace plait::nn

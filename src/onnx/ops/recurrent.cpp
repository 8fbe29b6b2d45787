// RNN, GRU and LSTM, with all the options that `nn::gru` and `nn::lstm` lack.
#include <algorithm>

#include "onnx/node.h"

namespace plait::onnx {
namespace {

using Activation = std::function<Tensor(const Tensor&)>;
using States = std::vector<Tensor>;

/// `usual` are those of one direction. Each takes its parameters from the lists in turn.
std::vector<Activation> read_activations(Node& node, const std::vector<std::string>& usual,
                                         size_t directions) {
  std::vector<std::string> names = node.texts("activations");
  while (!node.has("activations") && names.size() < directions * usual.size())
    names.insert(names.end(), usual.begin(), usual.end());
  detail::require(names.size() >= directions * usual.size(),
                  {"a recurrent layer", "activations for each direction"});
  const auto taker = [&](const char* list) {
    return [numbers = node.reals(list), next = size_t{0}](double fallback) mutable {
      return next < numbers.size() ? double{numbers[next++]} : fallback;
    };
  };
  auto alpha = taker("activation_alpha");
  auto beta = taker("activation_beta");
  const auto named = [&](std::string name) -> Activation {
    std::ranges::transform(name, name.begin(), [](char letter) { return letter | ' '; });
    using X = const Tensor&;
    if (name == "sigmoid") return nn::sigmoid;
    if (name == "tanh") return [](X x) { return tanh(x); };
    if (name == "relu") return nn::relu;
    if (name == "softsign") return nn::softsign;
    if (name == "softplus") return [](X x) { return nn::softplus(x); };
    if (name == "elu") return [a = alpha(1)](X x) { return nn::elu(x, a); };
    if (name == "leakyrelu") return [a = alpha(0.01)](X x) { return nn::leaky_relu(x, a); };
    if (name == "thresholdedrelu") return [a = alpha(1)](X x) { return where(x > a, x, 0); };
    if (name == "affine") return [a = alpha(1), b = beta(0)](X x) { return x * a + b; };
    if (name == "scaledtanh") return [a = alpha(1), b = beta(1)](X x) { return a * tanh(x * b); };
    if (name == "hardsigmoid")
      return [a = alpha(0.2), b = beta(0.5)](X x) { return clip(x * a + b, 0, 1); };
    fail(ErrorKind::unsupported, "the activation {} is not supported", quote(name));
  };
  std::vector<Activation> activations;
  for (const std::string& name : names) activations.push_back(named(name));
  return activations;
}

/// One direction.
struct Cell {
  /// The new states, from the old ones and the input's part of the gates.
  using Step = States (Cell::*)(const States&, const Tensor&) const;

  Tensor bounded(const Tensor& x) const { return limit ? clip(x, -*limit, *limit) : x; }
  Tensor from_state(const Tensor& h, const Tensor& start) const {
    return nn::linear(h, recurrence) + start;
  }

  States rnn(const States& old, const Tensor& x) const {
    return {activations[0](bounded(from_state(old[0], x)))};
  }

  States gru(const States& old, const Tensor& x) const {
    const std::vector<Tensor> inputs = split(x, 3, 1);
    const Size hidden = old[0].shape(1);
    const Tensor weight = option ? recurrence : narrow(recurrence, 0, 0, 2 * hidden);
    const std::vector<Tensor> parts = split(nn::linear(old[0], weight), option ? 3 : 2, 1);
    const Tensor update = activations[0](bounded(inputs[0] + parts[0]));
    const Tensor reset = activations[0](bounded(inputs[1] + parts[1]));
    const Tensor recalled =
        option ? reset * (parts[2] + extra)
               : nn::linear(reset * old[0], narrow(recurrence, 0, 2 * hidden, hidden));
    const Tensor fresh = activations[1](bounded(inputs[2] + recalled));
    return {fresh + update * (old[0] - fresh)};
  }

  States lstm(const States& old, const Tensor& x) const {
    const std::vector<Tensor> gates = split(from_state(old[0], x), 4, 1);
    const auto gate = [&](int64_t index, const Tensor& cell) {
      return activations[0](
          bounded(extra.defined() ? gates[index] + split(extra, 3)[index] * cell : gates[index]));
    };
    const Tensor input = gate(0, old[1]);
    const Tensor cell =
        (option ? 1 - input : gate(2, old[1])) * old[1] + input * activations[1](bounded(gates[3]));
    return {gate(1, cell) * activations[2](cell), cell};
  }

  std::span<const Activation> activations;
  std::optional<double> limit;
  /// GRU's `linear_before_reset`, or LSTM's `input_forget`.
  bool option;
  Tensor recurrence;
  /// The bias that GRU's reset gate then covers, or LSTM's peepholes.
  Tensor extra;
};

/// The last states, and then h at every step. Past a sample's length they rest, and h reads as 0.
States sweep(const Cell& cell, Cell::Step step, const Tensor& x, const States& first,
             const Tensor& lengths, bool reverse) {
  const auto body = [&](const std::vector<Tensor>& given) {
    States next = (cell.*step)(given, given[first.size()]);
    next.push_back(next[0]);
    for (size_t i = 0; i < next.size() && lengths.defined(); ++i)
      next[i] = i < first.size() ? where(given.back(), next[i], given[i])
                                 : where(given.back(), next[i], 0);
    return detail::to_named_tensors(next);
  };
  std::vector<Tensor> rows = {x};
  if (lengths.defined())
    rows.push_back(expand_dims(expand_dims(arange(x.shape(0)), 1) < lengths, 2));
  if (!x.shape(0).is(1)) return scan(TensorFunction(body), first, rows, {.reverse = reverse});
  // A stream gives one step at a time, and needs no loop.
  States given = first;
  for (const Tensor& row : rows) given.push_back(squeeze(row, 0));
  States last = body(given).tensors();
  last.back() = expand_dims(last.back());
  return last;
}

Results recurrent_layer(Node& node, Cell::Step step, const std::vector<std::string>& usual) {
  const bool is_gru = step == &Cell::gru;
  const bool is_lstm = step == &Cell::lstm;
  const size_t direction = node.choice("direction", {"forward", "reverse", "bidirectional"});
  const int64_t directions = direction == 2 ? 2 : 1;
  const bool batch_first = node.flag("layout");
  const auto time_first = [&](const Tensor& x) { return batch_first ? swapaxes(x, 0, 1) : x; };
  const auto part = [&](size_t index, int64_t which) {
    return node.has_input(index) ? select(widened(node[index]), 0, which) : Tensor();
  };
  node.ignore("hidden_size");
  const Size hidden = node[2].shape(-1);
  const Tensor x = time_first(widened(node[0]));
  const std::vector<Activation> activations = read_activations(node, usual, directions);

  std::vector<States> results(is_lstm ? 3 : 2);
  for (int64_t which = 0; which < directions; ++which) {
    Cell cell{std::span(activations).subspan(which * usual.size()),
              node.has("clip") ? std::optional(node.real("clip")) : std::nullopt,
              is_gru ? node.flag("linear_before_reset") : is_lstm && node.flag("input_forget"),
              part(2, which), is_lstm ? part(7, which) : asarray(0.0F)};
    Tensor bias;
    if (node.has_input(3)) {
      std::vector<Tensor> biases = split(part(3, which), 2);
      if (is_gru && cell.option) {
        cell.extra = narrow(biases[1], 0, 2 * hidden, hidden);
        biases[1] = nn::pad(narrow(biases[1], 0, 0, 2 * hidden), {0, hidden});
      }
      bias = biases[0] + biases[1];
    }
    States first;
    for (size_t input = 5; first.size() + 1 < results.size(); ++input)
      first.push_back(node.has_input(input) ? select(time_first(widened(node[input])), 0, which)
                                            : zeros({x.shape(1), hidden}, x.dtype()));
    // As in ONNX Runtime, a sample with no steps ends in zeros, whatever it started from.
    for (size_t i = 0; i < first.size() && node.has_input(4); ++i)
      first[i] = where(expand_dims(node[4], 1) > 0, first[i], 0);
    const States last = sweep(cell, step, nn::linear(x, part(1, which), bias), first,
                              node.optional(4), direction == 1 || which == 1);
    for (size_t i = 0; i < results.size(); ++i)
      results[(i + 1) % results.size()].push_back(last[i]);
  }
  std::vector<Tensor> outputs = {batch_first ? swapaxes(stack(results[0], 2), 0, 1)
                                             : stack(results[0], 1)};
  for (const States& states : std::span(results).subspan(1))
    outputs.push_back(time_first(stack(states)));
  for (Tensor& output : outputs) output = astype(output, node[0].dtype());
  return outputs;
}

}  // namespace

void add_recurrent_ops(OpTable& table) {
  table["RNN"] = [](Node& node) { return recurrent_layer(node, &Cell::rnn, {"Tanh"}); };
  table["GRU"] = [](Node& node) { return recurrent_layer(node, &Cell::gru, {"Sigmoid", "Tanh"}); };
  table["LSTM"] = [](Node& node) {
    return recurrent_layer(node, &Cell::lstm, {"Sigmoid", "Tanh", "Tanh"});
  };
}

}  // namespace plait::onnx

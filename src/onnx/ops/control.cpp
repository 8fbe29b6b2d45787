// If, Loop and Scan. Each is recorded as one node where that can be done. Where it cannot, as when
// ranks differ between branches or trips, its condition becomes a question and it is unfolded.
#include <algorithm>

#include "onnx/node.h"
#include "ops/loop.h"

namespace plait::onnx {
namespace {

/// Values on their way into or out of a recorded graph, which takes only tensors.
class Crossing {
 public:
  /// Thrown when a sequence turns out to be more general than an earlier crossing assumed.
  struct Widened {};

  std::vector<Tensor> flatten(std::span<const Value> values) {
    const std::vector<Slot> before = slots_;
    if (!is_set_) slots_.resize(values.size());
    if (slots_.size() != values.size())
      fail(ErrorKind::value, "expected {} values from its graph, but got {}", slots_.size(),
           values.size());
    for (size_t i = 0; i < values.size(); ++i) widen(slots_[i], values[i]);
    if (std::exchange(is_set_, true) && before != slots_) throw Widened();
    std::vector<Tensor> tensors;
    for (size_t i = 0; i < values.size(); ++i) {
      if (slots_[i].is_tensor) tensors.push_back(values[i].tensor);
      if (!slots_[i].form) continue;
      for (const Tensor& part : values[i].sequence->packed(*slots_[i].form))
        tensors.push_back(part);
    }
    return tensors;
  }

  /// Any tensors beyond the values' own follow them.
  Values rebuild(std::span<const Tensor> tensors) const {
    Values values;
    auto next = tensors.begin();
    for (const auto& [is_tensor, form] : slots_) {
      values.push_back(form ? Sequence(*form, next[0], next[1]) : is_tensor ? *next : Value());
      next += form ? 2 : is_tensor;
    }
    values.insert(values.end(), next, tensors.end());
    return values;
  }

 private:
  struct Slot {
    bool is_tensor = false;
    std::optional<Sequence::Form> form;

    bool operator==(const Slot&) const = default;
  };

  void widen(Slot& slot, const Value& value) const {
    if (value.sequence && !value.sequence->can_pack()) throw NeedsValue();
    Slot own{value.tensor.defined(),
             value.sequence ? std::optional(value.sequence->form()) : std::nullopt};
    if (own.form && slot.form) own.form = Sequence::widest(*slot.form, *own.form);
    if (is_set_ &&
        (own.is_tensor != slot.is_tensor || own.form.has_value() != slot.form.has_value()))
      throw NeedsValue();
    slot = own;
  }

  std::vector<Slot> slots_;
  bool is_set_ = false;
};

/// Nothing if the node's graphs cannot be recorded without knowing more. An error counts as that,
/// since the graph with the fault may never run.
template <class Record>
std::optional<Values> try_recording(Node& node, Record record) {
  const Deeper within(node.session().nesting);
  for (Crossing crossing;;) {
    try {
      return record(crossing);
    } catch (const Crossing::Widened&) {
      continue;
    } catch (const NeedsValue&) {
      return {};
    } catch (const Error& error) {
      if (error.kind() > ErrorKind::type) throw;
      return {};
    }
  }
}

Results if_op(Node& node) {
  const std::array branches = {node.graph("then_branch"), node.graph("else_branch")};
  const auto record = [&](Crossing& crossing) {
    const auto branch = [&](size_t index) -> TensorFunction {
      return [&, index](const std::vector<Tensor>& /*operands*/) {
        return detail::to_named_tensors(crossing.flatten(branches[index]({})));
      };
    };
    return crossing.rebuild(cond(node[0], branch(0), branch(1), std::vector<Tensor>()).tensors());
  };
  if (node[0].is_recorded()) {
    if (const std::optional<Values> results = try_recording(node, record)) return *results;
  }
  return branches[node.known(node[0], "condition").item<bool>() ? 0 : 1]({});
}

struct Iteration {
  Size trips;
  Tensor starts;
  Values carried;
  size_t stacked;
  /// From the trip's number and the carried values: whether to go on, those, and the rows to stack.
  std::function<Values(const Tensor&, const Values&)> body;

  Values trip(const Tensor& number, const Values& values) const {
    Values given = body(number, values);
    if (given.size() != 1 + carried.size() + stacked) {
      fail(ErrorKind::value, "expected {} carried and stacked values from its graph",
           carried.size() + stacked);
    }
    return given;
  }

  Values recorded(Crossing& crossing) const {
    const auto step = [&](const std::vector<Tensor>& arguments) {
      const Values given = trip(arguments[0], crossing.rebuild(std::span(arguments).subspan(1)));
      std::vector<Tensor> tensors = crossing.flatten(std::span(given).subspan(1, carried.size()));
      tensors.insert(tensors.begin(), reshape(given[0].tensor, {}));
      for (const Value& row : std::span(given).last(stacked)) tensors.push_back(row.tensor);
      return tensors;
    };
    return crossing.rebuild(
        loop("Loop", starts, trips, crossing.flatten(carried), step, Carried::may_change_sizes));
  }

  Values unfolded(const Node& node) const {
    constexpr int64_t most_trips = 1024;
    Values values = carried;
    std::vector<std::vector<Tensor>> rows(stacked);
    const int64_t count = node.known(trips, "count of trips");
    Tensor goes_on = starts;
    for (int64_t done = 0; done < count && node.known(goes_on, "condition").item<bool>(); ++done) {
      if (done == most_trips)
        fail(ErrorKind::unsupported,
             "a loop whose graph changes form from trip to trip makes at most {} trips",
             most_trips);
      const Values given = trip(asarray(done), values);
      goes_on = given[0].tensor;
      std::copy_n(given.begin() + 1, values.size(), values.begin());
      for (size_t i = 0; i < stacked; ++i) rows[i].push_back(given[1 + values.size() + i].tensor);
    }
    for (const std::vector<Tensor>& own : rows)
      values.emplace_back(own.empty() ? zeros({0}) : stack(own));
    return values;
  }

  Values run(Node& node) const {
    const std::optional<Values> results =
        try_recording(node, [&](Crossing& crossing) { return recorded(crossing); });
    return results ? *results : unfolded(node);
  }
};

Values values_from(const Node& node, size_t first, size_t end) {
  Values values;
  for (size_t i = first; i < end; ++i) values.push_back(node.value(i));
  return values;
}

Results loop_op(Node& node) {
  const Subgraph graph = node.graph("body");
  const Values carried = values_from(node, 2, node.input_count());
  detail::require(graph.proto.outputs.size() > carried.size(),
                  {"Loop", "a body that gives a condition and each carried value"});
  const auto body = [&](const Tensor& trip, Values values) {
    values.insert(values.begin(), {trip, asarray(true)});
    return graph(values);
  };
  return Iteration{node.has_input(0) ? larger(node.size(0), 0) : Size(INT64_MAX),
                   node.has_input(1) ? reshape(node[1], {}) : asarray(true), carried,
                   graph.proto.outputs.size() - 1 - carried.size(), body}
      .run(node);
}

/// The last states, and then the stacked outputs. `xs` are scanned along their first axes.
Values scan_rows(Node& node, const Values& states, const std::vector<Tensor>& xs, size_t outputs,
                 const std::function<Values(const Values&)>& step) {
  for (const Tensor& x : xs)
    detail::require_equal(x.shape(0), xs[0].shape(0),
                          {"Scan", "one length for all that it scans", &x.shape(), &xs[0].shape()});
  const auto body = [&](const Tensor& trip, Values values) {
    for (const Tensor& x : xs) values.emplace_back(select(x, 0, trip));
    Values given = step(values);
    given.insert(given.begin(), asarray(true));
    return given;
  };
  return Iteration{xs[0].shape(0), asarray(true), states, outputs - states.size(), body}.run(node);
}

Results scan_op(Node& node) {
  // In opset 8 everything has a batch axis first, and the first input has the lengths.
  const bool has_batch = node.opset() < 9;
  if (has_batch && node.has_input(0))
    fail(ErrorKind::unsupported, "sequence_lens is not supported");
  const Subgraph graph = node.graph("body");
  const Values inputs = values_from(node, has_batch, node.input_count());
  const auto scanned = static_cast<size_t>(node.integer("num_scan_inputs"));
  const size_t outputs = graph.proto.outputs.size();
  detail::require(scanned >= 1 && scanned <= inputs.size() && inputs.size() - scanned <= outputs,
                  {"Scan", "something to scan, and a body that gives each state"});
  const size_t states = inputs.size() - scanned;
  const auto list = [&](const char* name, size_t count) {
    Ints entries = node.integers(name, Ints(count, 0));
    detail::require(entries.size() == count,
                    {"Scan", "an axis and a direction for each of its sequences"});
    return entries;
  };
  const Ints input_axes = list("scan_input_axes", scanned);
  const Ints input_flips = list(has_batch ? "directions" : "scan_input_directions", scanned);
  const Ints output_axes = list("scan_output_axes", outputs - states);
  const Ints output_flips = list("scan_output_directions", outputs - states);

  const auto scan_one = [&](const Values& given) {
    std::vector<Tensor> xs;
    for (size_t i = 0; i < scanned; ++i) {
      const Tensor x = moveaxis(given[states + i].tensor, input_axes[i], 0);
      xs.push_back(input_flips[i] != 0 ? flip(x, 0) : x);
    }
    Values results =
        scan_rows(node, {given.begin(), given.begin() + std::ssize(given) - std::ssize(xs)}, xs,
                  outputs, graph);
    for (size_t i = 0; i < output_axes.size(); ++i) {
      Tensor& y = results[states + i].tensor;
      y = moveaxis(output_flips[i] != 0 ? flip(y, 0) : y, 0, output_axes[i]);
    }
    return results;
  };
  if (!has_batch) return scan_one(inputs);
  std::vector<Tensor> batches;
  for (const Value& input : inputs) batches.push_back(input.tensor);
  return scan_rows(node, {}, batches, outputs, scan_one);
}

Results sequence_map(Node& node) {
  const Subgraph graph = node.graph("body");
  const Values inputs = values_from(node, 0, node.input_count());
  const Sequence& first = node.sequence(0);
  const auto body = [&](const Tensor& trip, Values sequences) {
    Values arguments;
    for (const Value& input : inputs)
      arguments.push_back(input.sequence ? input.sequence->at(trip) : input);
    const Values given = graph(arguments);
    for (size_t i = 0; i < given.size(); ++i)
      sequences[i] = sequences[i].sequence->spliced({}, 0, given[i].tensor);
    sequences.insert(sequences.begin(), asarray(true));
    return sequences;
  };
  const Iteration map{first.length(), asarray(true),
                      Values(graph.proto.outputs.size(), Sequence(first.dtype(), {})), 0, body};
  return first.is_list() ? map.unfolded(node) : map.run(node);
}

}  // namespace

void add_control_ops(OpTable& table) {
  table["If"] = if_op;
  table["Loop"] = loop_op;
  table["Scan"] = scan_op;
  table["SequenceMap"] = sequence_map;
}

}  // namespace plait::onnx

#include "model/calibration.h"

#include <plait/creation.h>
#include <plait/operators.h>
#include <plait/products.h>

#include <cmath>

#include "base/fail.h"
#include "compiler/inline.h"
#include "model/signature.h"
#include "tensor/apply.h"

namespace plait {
namespace {

/// A grid may leave out the largest values, if finer steps for the rest make up for that.
constexpr std::array clippings = {1.0F, 0.85F, 0.7F, 0.55F, 0.4F, 0.3F, 0.2F};

CodeGrid clipped_grid(float low, float high, float clipping) {
  const float limit = clipping * std::max(-low, high);
  return {std::max(low, -limit), std::min(high, limit)};
}

void require_feed(const std::vector<Spec>& inputs, const NamedTensors& feed) {
  std::vector<const Tensor*> ordered;
  order_by_name("input", inputs, feed, ordered);
  bind_inputs(inputs, ordered);
  // An empty cache beside other inputs is usual.
  if (!ordered.empty() &&
      std::ranges::all_of(ordered, [](const Tensor* x) { return x->size() == 0; }))
    fail(ErrorKind::value, "it is empty");
  for (const auto& [name, x] : feed) {
    require_on_cpu("quantize", x);
    if (is_floating(x.dtype()) && any(isnan(x)).item<bool>())
      fail(ErrorKind::value, "the input {} holds NaN", quote(name));
    // A mask may hold minus infinity.
    if (is_floating(x.dtype()) && any(x == HUGE_VAL).item<bool>())
      fail(ErrorKind::value, "the input {} holds infinity", quote(name));
  }
}

/// As a float32 tensor: how many rows or pixels share each channel.
Tensor count_along(const Tensor& x, const Ints& axes) {
  Size count = 1;
  for (const int64_t axis : axes) count *= x.shape(axis);
  return astype(asarray(count), float32);
}

/// The least and the greatest of each column. With no rows they are infinite.
std::vector<Tensor> extremes_of(const Tensor& matrix) {
  const Tensor beyond = full({1, matrix.shape(1)}, HUGE_VAL, float32);
  return {min(concat({matrix, beyond}), 0), max(concat({matrix, -beyond}), 0)};
}

Ints all_but_channels(const WeightedLayer& layer, size_t rank) {
  Ints axes = row_major_order(rank);
  axes.erase(layer.is_conv() ? 1 : rank - 1);
  return axes;
}

std::vector<WeightedLayer*> first_of_each(const std::vector<std::vector<WeightedLayer*>>& groups) {
  std::vector<WeightedLayer*> firsts;
  for (const auto& group : groups) firsts.push_back(group[0]);
  return firsts;
}

/// Those to try, the quickest first.
std::vector<InputForm> forms_for(const WeightedLayer& layer) {
  if (!layer.grid) return {layer.form};
  if (layer.is_conv()) return {InputForm::fixed_scale};
  return {InputForm::fixed_scale, InputForm::dynamic_scales};
}

}  // namespace

Calibration::Calibration(const ir::Graph& graph, const std::vector<Spec>& inputs,
                         const QuantizeModelOptions& options, DType dtype)
    : graph_(graph), inputs_(inputs), options_(options), dtype_(dtype) {
  if (options.calibration->empty())
    fail(ErrorKind::value,
         "quantize: the calibration set is empty; leave it out to find scales at run time");
  for (const NamedTensors& feed : *options.calibration) {
    try {
      require_feed(inputs, feed);
    } catch (const Error& error) {
      fail(error.kind(), "quantize: calibration feed {}: {}", &feed - options.calibration->data(),
           error.what());
    }
  }
}

void Calibration::fit(std::vector<WeightedLayer>& layers, double tolerance) {
  std::vector<WeightedLayer*> products;
  std::map<ir::ValueId, Readers> by_input;
  for (WeightedLayer& layer : layers) {
    if (layer.is_nested || !layer.is_quantized() || ir::summing(layer.node->op) == nullptr)
      continue;
    products.push_back(&layer);
    by_input[layer.input()].push_back(&layer);
  }
  std::vector<Readers> inputs;
  for (const auto& [id, readers] : by_input) inputs.push_back(readers);
  if (dtype_ == int8) {
    balance_channels(inputs);
    choose_grids(inputs);
  }
  choose_forms(products, tolerance);
}

Calibration::Measures Calibration::measure(const std::vector<WeightedLayer*>& layers,
                                           const Probe& probe) {
  std::map<const ir::Node*, const WeightedLayer*> wanted;
  for (const WeightedLayer* layer : layers) wanted[layer->node] = layer;
  std::vector<Tensor> probed;
  std::vector<const WeightedLayer*> owners;
  const auto rewrite = [&](const ir::Graph&, const ir::Node& node, const ir::Op& op,
                           std::vector<Tensor>& inputs) {
    if (const auto found = wanted.find(&node); found != wanted.end()) {
      std::ranges::move(probe(*found->second, op, inputs), std::back_inserter(probed));
      owners.resize(probed.size(), found->second);
    }
    return Tensor();
  };
  const TensorFunction function = [&](const std::vector<Tensor>& given) {
    compiler::inline_graph(graph_, given, {}, rewrite);
    return detail::to_named_tensors(probed);
  };
  const Model model = compile(function, inputs_);

  const int64_t passes = dtype_ == int8 ? 4 : 1;
  std::vector<std::vector<Tensor>> results(probed.size());
  for (const NamedTensors& feed : *options_.calibration) {
    const NamedTensors outputs = probed.empty() ? NamedTensors() : model.run(feed);
    for (size_t i = 0; i < results.size(); ++i) results[i].push_back(outputs[i]);
    if (options_.progress)
      options_.progress(++steps_done_, passes * std::ssize(*options_.calibration));
  }
  Measures measures;
  for (size_t i = 0; i < results.size(); ++i)
    measures[owners[i]].push_back(astype(stack(results[i]), float64));
  return measures;
}

/// A few channels of a transformer are far larger than the rest, and would leave them few codes. So
/// each is centred, and the wide ones give half of their excess to the weights, as in SmoothQuant.
void Calibration::balance_channels(const std::vector<Readers>& inputs) {
  constexpr double fewest_rows = 256;
  constexpr double least_gain = 1.5;  // which is worth two more steps on each run
  std::vector<Readers> candidates;
  std::ranges::copy_if(inputs, std::back_inserter(candidates), [](const Readers& readers) {
    return std::ranges::none_of(readers, [](const WeightedLayer* layer) {
      return layer->is_conv() || layer->shares_weights;
    });
  });
  const Measures measures =
      measure(first_of_each(candidates),
              [](const WeightedLayer& layer, const ir::Op&, const auto& operands) {
                const Tensor& x = operands[0];
                const Ints rows = all_but_channels(layer, x.ndim());
                const std::vector<Tensor> ends = extremes_of(flatten(x, 0, -2));
                return std::vector{ends[0], ends[1], sum(x, rows), count_along(x, rows)};
              });
  for (const Readers& readers : candidates) {
    const std::vector<Tensor>& own = measures.at(readers[0]);
    const Tensor low = min(own[0], 0);
    const Tensor high = max(own[1], 0);
    const auto rows = sum(own[3]).item<double>();
    const Tensor centres = sum(own[2], 0) / rows;
    const Tensor spreads = maximum(high - centres, centres - low);
    const Tensor divisors = sqrt(maximum(spreads / mean(spreads), 1));
    const Tensor gain = (max(high) - min(low)) /
                        (max((high - centres) / divisors) - min((low - centres) / divisors));
    if (rows < fewest_rows || !(gain.item<double>() >= least_gain)) continue;
    for (WeightedLayer* layer : readers) {
      layer->shifts = astype(-centres, float32);
      layer->factors = astype(1 / divisors, float32);
      layer->offsets = -matmul(layer->weights, layer->shifts);
      layer->quantize_weights(layer->weights / layer->factors, int8);
    }
  }
}

void Calibration::choose_grids(const std::vector<Readers>& inputs) {
  const Measures extremes = measure(
      first_of_each(inputs), [](const WeightedLayer& layer, const ir::Op&, const auto& operands) {
        return extremes_of(expand_dims(flatten(layer.balanced(operands[0])), 1));
      });
  const auto grid = [&](const WeightedLayer* layer, float clipping) {
    return clipped_grid(min(extremes.at(layer)[0]).item<float>(),
                        max(extremes.at(layer)[1]).item<float>(), clipping);
  };
  std::vector<Readers> finite;
  std::ranges::copy_if(inputs, std::back_inserter(finite), [&](const Readers& readers) {
    // What was always zero, such as a first state, says nothing of its range.
    const std::vector<Tensor>& ends = extremes.at(readers[0]);
    const auto reach = maximum(-min(ends[0]), max(ends[1])).item<double>();
    return std::isfinite(reach) && reach > 0;
  });
  const Measures errors = measure(
      first_of_each(finite), [&](const WeightedLayer& layer, const ir::Op&, const auto& operands) {
        const Tensor x = layer.balanced(operands[0]);
        std::vector<Tensor> each;
        for (const float clipping : clippings)
          each.push_back(sum(square(grid(&layer, clipping).nearest(x) - x)));
        return std::vector{stack(each)};
      });
  for (const Readers& readers : finite) {
    const auto best = argmin(sum(errors.at(readers[0])[0], 0)).item<size_t>();
    for (WeightedLayer* layer : readers) layer->grid = grid(readers[0], clippings[best]);
  }
}

/// Gives each layer a form by the error of its result, for the float model's own input.
/// The mean of each channel's error goes into the bias.
void Calibration::choose_forms(const std::vector<WeightedLayer*>& layers, double tolerance) {
  constexpr double fewest_rows = 64;
  constexpr double worthwhile = 0.6;  // of a quicker form's error
  const Measures measures = measure(
      layers, [](const WeightedLayer& layer, const ir::Op& op, std::vector<Tensor> operands) {
        const Tensor x = operands[0];
        const Tensor exact = apply(op, pointers_to(operands));
        const Ints rows = all_but_channels(layer, exact.ndim());
        std::vector numbers = {sum(square(exact)), count_along(exact, rows)};
        for (const InputForm form : forms_for(layer)) {
          operands[0] = layer.input_as(form, x);
          const Tensor error = layer.apply_codes(op, operands) - exact;
          numbers.insert(numbers.end(), {sum(square(error)), sum(error, rows)});
        }
        return numbers;
      });
  for (WeightedLayer* layer : layers) {
    auto next = measures.at(layer).begin();
    const auto size = sum(*next++).item<double>();
    const auto rows = sum(*next++).item<double>();
    const Tensor offsets = layer->offsets.defined() ? layer->offsets : asarray(0.0F);
    if (size == 0) continue;
    layer->report.error = HUGE_VAL;
    for (const InputForm form : forms_for(*layer)) {
      const double error = root_ratio(sum(*next++).item<double>(), size);
      const Tensor means = astype(sum(*next++, 0) / rows, float32);
      const double before = layer->report.error;
      if (before <= tolerance / 2 ||
          !(error < (before <= tolerance ? worthwhile * before : before)))
        continue;
      layer->form = form;
      layer->report.error = error;
      if (rows >= fewest_rows) layer->offsets = offsets - means;
    }
  }
}

}  // namespace plait

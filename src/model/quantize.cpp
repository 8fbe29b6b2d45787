// A model with fewer bits. It is a graph of floats with codes between them, and it is a pass that
// later finds its integer products.
#include <plait/quantize.h>

#include "base/fail.h"
#include "base/thread_pool.h"
#include "compiler/inline.h"
#include "compiler/passes/passes.h"
#include "model/calibration.h"
#include "model/forms.h"
#include "model/state.h"

namespace plait {
namespace {

/// Puts codes in place of the layers' floats, as the graph is recorded again.
class CodeWriter {
 public:
  CodeWriter(const ir::Graph& graph, const std::vector<WeightedLayer>& layers) : graph_(graph) {
    for (const WeightedLayer& layer : layers) layers_[layer.node] = &layer;
    const ir::Uses uses(graph);
    for (const WeightedLayer& layer : layers) share_input(layer, uses);
  }

  Tensor rewrite(const ir::Graph& graph, const ir::Node& node, const ir::Op& op,
                 std::vector<Tensor>& inputs) {
    for (size_t i = 0; i < inputs.size() && &graph == &graph_; ++i) {
      const auto shared = shared_.find(node.inputs[i]);
      if (shared == shared_.end()) continue;
      Tensor& made = made_[{node.inputs[i], InputForm::fixed_scale, true}];
      inputs[i] = made = made.defined() ? made : shared->second.nearest(inputs[i]);
    }
    const auto found = layers_.find(&node);
    if (found == layers_.end() || !found->second->is_quantized()) return {};
    const WeightedLayer& layer = *found->second;
    if (const auto* tile = std::get_if<ir::Tile>(&op))
      return reshape(take(layer.codes, squeeze(inputs[1], -1), 0), tile->domain);
    Tensor own;  // a nested graph may be recorded more than once
    Tensor& made = layer.is_nested ? own : made_[{layer.input(), layer.form, layer.is_conv()}];
    inputs[0] = made = made.defined() ? made : layer.input_as(layer.form, inputs[0]);
    return layer.apply_codes(op, inputs);
  }

 private:
  /// What a convolution reads as codes, its other readers read so too, and so does a max pool
  /// before it. The floats then need never be stored. A transformer's residuals keep their digits.
  void share_input(const WeightedLayer& layer, const ir::Uses& uses) {
    const auto takes_codes = [&](int reader) {
      const auto other = reader == uses.end ? layers_.end() : layers_.find(&graph_.nodes[reader]);
      return other == layers_.end() ||
             (other->second->is_quantized() && other->second->form == InputForm::fixed_scale);
    };
    if (layer.form != InputForm::fixed_scale || !layer.is_conv() ||
        uses.writer[layer.input()] == ir::Uses::none ||
        !std::ranges::all_of(uses.readers[layer.input()], takes_codes))
      return;
    shared_.emplace(layer.input(), *layer.grid);
    const ir::Node& writer = graph_.nodes[uses.writer[layer.input()]];
    const auto* pool = std::get_if<ir::Pool>(&writer.op);
    if (pool != nullptr && pool->kind == ir::Pool::Kind::maximum &&
        uses.readers[writer.inputs[0]].size() == 1)
      shared_.emplace(writer.inputs[0], *layer.grid);
  }

  const ir::Graph& graph_;
  std::map<const ir::Node*, const WeightedLayer*> layers_;
  std::map<ir::ValueId, CodeGrid> shared_;
  /// By a value, its form, and whether that is a convolution's.
  std::map<std::tuple<ir::ValueId, InputForm, bool>, Tensor> made_;
};

void require_quantizable(const Model& model, DType dtype, const QuantizeModelOptions& options) {
  if (dtype != int8 && dtype != int4)
    fail(ErrorKind::value, "quantize: expected int8 or int4, but got {}", dtype);
  if (!(options.tolerance.value_or(0) >= 0))
    fail(ErrorKind::value, "quantize: expected a tolerance of 0 or more, but got {}",
         *options.tolerance);
  if (const auto& forms = model.state().forms) {
    fail(ErrorKind::unsupported,
         "quantize: the model's graph depends on {}. Fix what decides that first",
         forms->depends_on());
  }
}

}  // namespace

Model quantize(const Model& model, DType dtype, const QuantizeModelOptions& options) {
  require_quantizable(model, dtype, options);
  Model::State& state = model.state();
  const ThreadLimit limit(state.options.threads);
  const double tolerance = options.tolerance.value_or(dtype == int8 ? 0.05 : 0.25);
  ir::Graph graph = state.origin().graph;
  std::optional<Calibration> calibration;
  if (options.calibration) calibration.emplace(graph, state.inputs, options, dtype);
  compiler::fold_pads(graph);
  compiler::fold_affine(graph);

  std::vector<WeightedLayer> layers = find_weighted_layers(graph, dtype);
  if (calibration) calibration->fit(layers, tolerance);
  std::vector<QuantizedLayer> report;
  for (WeightedLayer& layer : layers) {
    if (!(layer.report.error <= tolerance)) layer.codes = {};
    constexpr std::array suffixes = {" weights", "", " dynamic"};
    layer.report.form = layer.is_quantized()
                            ? to_string(dtype) + suffixes[static_cast<size_t>(layer.form)]
                            : "float32";
    report.push_back(layer.report);
  }

  CodeWriter writer(graph, layers);
  const TensorFunction function = [&](const std::vector<Tensor>& inputs) {
    NamedTensors outputs;
    for (const Tensor& output :
         compiler::inline_graph(graph, inputs, {}, std::bind_front(&CodeWriter::rewrite, &writer)))
      outputs.add(state.outputs[outputs.size()].name, output);
    return outputs;
  };
  Model result = compile(function, state.inputs, lasting(state.options));
  result.state().quantized_layers = std::move(report);
  return result;
}

std::vector<QuantizedLayer> quantization_report(const Model& model) {
  return model.state().quantized_layers;
}

}  // namespace plait

// Summaries, missed fusions and profiles.
#include <plait/analysis.h>

#include <algorithm>

#include "base/file.h"
#include "base/storage_types.h"
#include "compiler/passes/passes.h"
#include "model/call.h"
#include "model/forms.h"
#include "model/signature.h"
#include "onnx/tensors.h"

namespace plait {
namespace {

void count_weights(const onnx::TensorProto& tensor, ModelSummary& summary) {
  const DType dtype = onnx::dtype_from_code(tensor.data_type);
  const Size count = element_count(tensor.dims);
  summary.weight_count = summary.weight_count + count;
  summary.weight_bytes = summary.weight_bytes +
                         count * (is_storage(dtype) ? stored_bits(dtype) : 8 * itemsize(dtype)) / 8;
}

std::string layer_name(const ir::Graph& graph, const ir::Node& node) {
  const std::string& label = graph.values[node.outputs[0]].label;
  return label.empty() ? ir::name_of(node.op)
                       : fmt::format("{} {}", ir::name_of(node.op), quote(label));
}

std::string work_of(const compiler::KernelTime& time) {
  std::vector<std::string> names;
  for (const int position : time.positions)
    names.push_back(position < 0 ? "copy to the outputs"
                                 : ir::name_of(time.graph->nodes[position].op));
  return join(names, std::identity());
}

void add_missed_fusions(const ir::Graph& graph, std::vector<MissedFusion>& missed) {
  const ir::Uses uses(graph);
  for (int reader = 0; reader < uses.end; ++reader) {
    const ir::Node& node = graph.nodes[reader];
    if (const auto* loop = std::get_if<ir::Loop>(&node.op)) add_missed_fusions(*loop->body, missed);
    if (const auto* cond = std::get_if<ir::Cond>(&node.op)) {
      for (const auto& branch : cond->branches) add_missed_fusions(*branch, missed);
    }
    if (!std::holds_alternative<ir::Tile>(node.op)) continue;
    std::set<int> seen;
    for (const ir::ValueId input : node.inputs) {
      int writer = uses.writer[input];
      while (writer != ir::Uses::none && ir::is_view(graph.nodes[writer].op))
        writer = uses.writer[graph.nodes[writer].inputs[0]];
      if (writer == ir::Uses::none || !seen.insert(writer).second) continue;
      const bool is_tile = std::holds_alternative<ir::Tile>(graph.nodes[writer].op);
      if (!is_tile && ir::summing(graph.nodes[writer].op) == nullptr) continue;
      const char* reason =
          writer != uses.writer[input] ? "a view lies between them"
          : is_tile ? compiler::merge_obstacle(graph, uses, writer, reader, compiler::Fusion::all)
                    : compiler::epilogue_obstacle(graph, uses, writer, reader);
      missed.push_back({layer_name(graph, graph.nodes[writer]), layer_name(graph, node),
                        reason != nullptr ? reason : "they came together only after their pass"});
    }
  }
}

}  // namespace

ModelSummary summarize_model(const std::filesystem::path& path) {
  return naming_file(path, [&] {
    const onnx::ModelFile file(path);
    const std::shared_ptr<const onnx::Source> source =
        onnx::parse_source(file.outline(), file.file()->size());
    const onnx::GraphProto& graph = source->proto.graph;
    ModelSummary summary;
    summary.producer = source->proto.producer;
    for (const auto& [domain, version] : source->proto.opsets)
      summary.opsets[domain.empty() ? "ai.onnx" : domain] = version;
    const auto declared = [&](const onnx::ValueInfoProto& value) {
      return value.elem_type != 0 ? onnx::spec_of(value)
                                  : Spec{.name = value.name, .any_shape = true};
    };
    for (const onnx::ValueInfoProto* input : onnx::open_inputs(graph))
      summary.inputs.push_back(declared(*input));
    std::vector<std::string> results;
    for (const onnx::ValueInfoProto& output : graph.outputs) {
      summary.outputs.push_back(declared(output));
      results.push_back(output.name);
    }
    const onnx::Part part(graph, results, {});
    for (const onnx::TensorProto& tensor : graph.initializers) count_weights(tensor, summary);
    onnx::for_each_node(*source, part.nodes, [&](const onnx::NodeProto& node) {
      ++summary.ops[node.op];
      for (const onnx::AttributeProto& attribute : node.attributes) {
        if (attribute.t) count_weights(*attribute.t, summary);
        if (!attribute.g) continue;
        for (const onnx::TensorProto& tensor : attribute.g->initializers)
          count_weights(tensor, summary);
      }
    });
    std::ranges::copy(onnx::unsupported_ops(*source, part.nodes),
                      std::back_inserter(summary.unsupported));
    return summary;
  });
}

std::vector<MissedFusion> missed_fusions(const Model& model) {
  std::vector<MissedFusion> missed;
  if (!model.state().options.optimize) return missed;
  for (const Model& form : model.state().forms ? model.state().forms->known() : std::vector{model})
    add_missed_fusions(form.state().executable().graph(), missed);
  return missed;
}

Profile profile(const Model& model, const NamedTensors& feed) {
  const Model form = plain_model(model, feed);
  std::vector<compiler::KernelTime> times;
  compiler::Pace pace{.observer = [&](const compiler::KernelTime& time) { times.push_back(time); }};
  Call call(form.state(), &pace);
  order_by_name("input", form.inputs(), feed, call.tensors());
  const compiler::Clock::time_point began = compiler::Clock::now();
  call.run();

  using Milliseconds = std::chrono::duration<double, std::milli>;
  Profile result;
  std::map<std::pair<const ir::Graph*, int>, int64_t> layers;
  for (const compiler::KernelTime& time : times) {
    const ir::Graph* const graph = time.graph;
    const int position = time.positions.back();
    result.kernels.push_back(
        {layers.try_emplace({graph, position}, std::ssize(layers)).first->second, work_of(time),
         position >= 0 ? graph->values[graph->nodes[position].outputs[0]].label : "",
         time.kernel->describe(), Milliseconds(time.start - began).count(),
         Milliseconds(time.end - time.start).count()});
    result.arena_bytes = std::max(result.arena_bytes, time.arena_bytes);
  }
  return result;
}

}  // namespace plait

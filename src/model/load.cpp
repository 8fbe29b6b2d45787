// Making a Model from an ONNX file, and others from that one.
#include "model/load.h"

#include <algorithm>

#include "backend/dispatch.h"
#include "base/file.h"
#include "base/thread_pool.h"
#include "model/forms.h"
#include "model/signature.h"
#include "model/state.h"
#include "onnx/tensors.h"
#include "tensor/apply.h"

namespace plait {
namespace {

/// What an inner value takes as an input: as recorded if it can be, and else as the file declares.
Spec spec_as_input(const std::shared_ptr<const onnx::Source>& source, onnx::Edits edits,
                   const std::string& name) {
  edits.outputs = {name};
  const onnx::Part part(source->proto.graph, edits.outputs, {});
  const bool is_supported = onnx::unsupported_ops(*source, part.nodes).empty();
  Spec spec = is_supported ? import_model(source, edits, {}).outputs().at(0)
                           : onnx::declared_spec(source->proto.graph, name).value_or(Spec());
  if (spec.name != name)
    fail(ErrorKind::value, "the model cannot be cut at {}, whose type is not known", quote(name));
  for (size_t axis = 0; axis < spec.shape.size(); ++axis) {
    if (!spec.shape[axis].is_number() &&
        (!is_symbol(spec.shape[axis]) || to_string(spec.shape[axis]).starts_with('#')))
      spec.shape[axis] = fmt::format("{}.{}", name, axis);
  }
  return spec;
}

Model cut_model(const std::shared_ptr<const onnx::Source>& source, const onnx::Edits& before,
                const ModelOptions& options) {
  onnx::Edits edits = before;
  for (const std::string& name : options.inputs) {
    if (std::ranges::count(edits.inputs, name, &Spec::name) == 0)
      edits.inputs.push_back(spec_as_input(source, before, name));
  }
  if (!options.outputs.empty()) edits.outputs = options.outputs;
  return import_model(source, edits, options);
}

/// `bytes` is the outline of `file`, if there is one.
std::shared_ptr<const onnx::Source> read_source(std::string_view bytes, const onnx::ModelFile* file,
                                                const onnx::ExternalFiles& files = {}) {
  const std::shared_ptr<onnx::Source> source =
      onnx::parse_source(bytes, file != nullptr ? file->file()->size() : std::ssize(bytes));
  if (files) onnx::attach_external_files(source->proto, files);
  onnx::load_tensors(source->proto, file);
  return source;
}

const onnx::Import& import_of(const Model& model) {
  const auto& import = model.state().origin().import;
  if (!import)
    fail(ErrorKind::value, "only a model that was loaded from a file has named inner values");
  return *import;
}

}  // namespace

Model import_model(std::shared_ptr<const onnx::Source> source, onnx::Edits edits,
                   const ModelOptions& options) {
  const auto import = std::make_shared<const onnx::Import>(std::move(source), std::move(edits));
  auto state = std::make_shared<Model::State>();
  state->forms = std::make_shared<Forms>(import, options);
  for (const std::string& name : import->edits().outputs)
    state->outputs.push_back(onnx::declared_spec(import->source()->proto.graph, name)
                                 .value_or(Spec{.name = name, .any_shape = true}));
  const bool gives_tensors = std::ranges::none_of(
      state->outputs, [](const Spec& spec) { return spec.is_sequence || spec.is_optional; });
  if (are_plain(import->inputs())) {
    const auto [model, question] = state->forms->first();
    if (question.empty() && gives_tensors) {
      model.state().set_import(import);
      for (size_t i = 0; i < state->outputs.size(); ++i) {
        Spec& found = model.state().outputs[i];
        found.denotation = state->outputs[i].denotation;
        if (state->outputs[i].shape.size() == found.shape.size())
          found.axis_denotations = state->outputs[i].axis_denotations;
      }
      return model;
    }
  }
  state->inputs = import->inputs();
  state->options = lasting(options);
  state->set_import(import);
  return Model(std::move(state));
}

Model load_model(const std::filesystem::path& path, const ModelOptions& options) {
  require_usable(options);
  const ThreadLimit limit(options.threads);
  return naming_file(path, [&] {
    const auto source = [&] {
      const onnx::ModelFile file(path);
      return read_source(file.outline(), &file);
    }();
    return cut_model(source, {}, options);
  });
}

Model load_model_with_files(std::string_view bytes, const onnx::ExternalFiles& files,
                            const ModelOptions& options) {
  require_usable(options);
  const ThreadLimit limit(options.threads);
  return cut_model(read_source(bytes, nullptr, files), {}, options);
}

Model load_model(std::span<const std::byte> bytes, const ModelOptions& options) {
  return load_model_with_files({reinterpret_cast<const char*>(bytes.data()), bytes.size()}, {},
                               options);
}

std::vector<std::string> Model::values() const {
  std::vector<std::string> names;
  for (const onnx::NodeProto* node : import_of(*this).part().nodes)
    std::ranges::copy_if(node->outputs, std::back_inserter(names),
                         [](const std::string& name) { return !name.empty(); });
  return names;
}

Model Model::cut(const std::vector<std::string>& inputs,
                 const std::vector<std::string>& outputs) const {
  const onnx::Import& import = import_of(*this);
  ModelOptions options = state_->options;
  options.inputs = inputs;
  options.outputs = outputs;
  return cut_model(import.source(), import.edits(), options);
}

Model Model::fix(const NamedSizes& sizes, const NamedTensors& values) const {
  require_sizes_of(inputs(), sizes);
  Bindings bound;
  for (const auto& [name, size] : sizes) bound.bind(name, size);
  NamedTensors constants;
  for (const auto& [name, value] : values) {
    const Spec& spec = inputs()[position_of("input", inputs(), name)];
    if (spec.is_sequence)
      fail(ErrorKind::unsupported, "the input {} is a sequence, which cannot be fixed",
           quote(name));
    bind_input(spec, value, bound);
    constants.add(name, Tensor(frozen(on_cpu(dense_copy(value.elements("fix"))))));
  }
  const ModelOptions options = lasting(state_->options);
  if (const auto& import = state_->origin().import) {
    onnx::Edits edits = import->edits();
    for (const auto& [symbol, size] : bound) edits.sizes.emplace_back(to_string(symbol), size);
    for (const auto& [name, constant] : constants) edits.values.add(name, constant);
    return import_model(import->source(), edits, options);
  }
  std::vector<Spec> rest;
  for (const Spec& input : inputs()) {
    if (constants.find(input.name) == nullptr)
      rest.push_back({input.dtype, bound(input.shape), input.name});
  }
  const auto call = [&](const std::vector<Tensor>& given) {
    for (size_t i = 0; i < rest.size(); ++i) constants.add(rest[i].name, given[i]);
    return run(constants);
  };
  Model fixed = compile(TensorFunction(call), rest, options);
  fixed.state().quantized_layers = state_->quantized_layers;
  return fixed;
}

}  // namespace plait

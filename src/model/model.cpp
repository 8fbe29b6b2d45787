// Running, preparing, explaining and saving a Model.
#include <algorithm>

#include "base/fail.h"
#include "compiler/explain.h"
#include "model/call.h"
#include "model/forms.h"
#include "model/signature.h"
#include "onnx/export/export.h"
#include "tensor/recording.h"

namespace plait {
namespace {

/// The plan for row-major inputs, or null if a named size has no value.
std::shared_ptr<const compiler::Plan> plan_for(Model::State& model,
                                               const Model::NamedSizes& values) {
  const ThreadLimit limit(model.options.threads);
  const compiler::Executable& executable = model.executable();
  Bindings sizes;
  for (const Size symbol : named_sizes(model.inputs)) {
    const auto found =
        std::ranges::find(values, to_string(symbol), &Model::NamedSizes::value_type::first);
    if (found == values.end()) return nullptr;
    sizes.bind(symbol, found->second);
  }
  std::vector<Layout> layouts;
  for (const Spec& input : model.inputs)
    layouts.push_back(dense_layout(input.dtype, sizes(input.shape)));
  std::vector<const Layout*> inputs;
  for (const Layout& layout : layouts) inputs.push_back(&layout);
  return executable.prepare(inputs, sizes);
}

}  // namespace

const std::vector<Spec>& Model::inputs() const { return state_->inputs; }
const std::vector<Spec>& Model::outputs() const { return state_->outputs; }

NamedTensors Model::run(const NamedTensors& feed) const {
  if (const auto& forms = state_->forms)
    return Recording::current() != nullptr ? forms->inline_into_recording(feed)
                                           : forms->resolve(feed).run(feed);
  Call call(*state_);
  order_by_name("input", inputs(), feed, call.tensors());
  return call.run();
}

void Model::run(const NamedTensors& feed, const NamedTensors& out) const {
  if (state_->forms) return state_->forms->resolve(feed).run(feed, out);
  Call call(*state_);
  order_by_name("input", inputs(), feed, call.tensors());
  call.run_into(out);
}

NamedTensors Model::operator()(std::span<const Tensor> inputs) const {
  if (state_->forms) {
    if (inputs.size() > state_->inputs.size())
      fail(ErrorKind::value, "the model takes {} inputs, but got {}", state_->inputs.size(),
           inputs.size());
    NamedTensors feed;
    for (const Tensor& input : inputs) feed.add(state_->inputs[feed.size()].name, input);
    return run(feed);
  }
  Call call(*state_);
  call.tensors().clear();
  for (const Tensor& input : inputs) call.tensors().push_back(&input);
  return call.run();
}

void Model::prepare(const NamedSizes& sizes) const {
  require_sizes_of(inputs(), sizes);
  if (!state_->forms) plan_for(*state_, sizes);
}

std::string Model::explain(const NamedSizes& sizes) const {
  require_sizes_of(inputs(), sizes);
  if (state_->forms) {
    std::string text = fmt::format("The plan depends on {}. Each that has run follows.\n",
                                   state_->forms->depends_on());
    for (const Model& form : state_->forms->known()) text += form.explain();
    return text;
  }
  const std::shared_ptr<const compiler::Plan> plan = plan_for(*state_, sizes);
  return compiler::explain(state_->executable().graph(), inputs(), outputs(), plan.get(),
                           state_->options.device);
}

void Model::save(const std::filesystem::path& path) const {
  if (state_->forms) {
    fail(ErrorKind::unsupported,
         "save: the model's graph depends on {}. Fix what decides that first",
         state_->forms->depends_on());
  }
  onnx::write_model(state_->origin().graph, inputs(), outputs(), path);
}

}  // namespace plait

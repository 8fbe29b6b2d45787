// Making a Model from a function.
#include <set>

#include "base/fail.h"
#include "base/thread_pool.h"
#include "compiler/passes/passes.h"
#include "model/state.h"
#include "shape/symbols.h"
#include "tensor/recording.h"

namespace plait {
namespace {

/// Gives "input" or "output" to a lone spec with no name, and numbers several.
void complete_names(const char* role, std::vector<Spec>& specs) {
  std::set<std::string_view> seen;
  for (size_t i = 0; i < specs.size(); ++i) {
    std::string& name = specs[i].name;
    if (name.empty()) name = specs.size() == 1 ? role : fmt::format("{}_{}", role, i);
    if (!seen.insert(name).second)
      fail(ErrorKind::value, "two {}s are named {}", role, quote(name));
  }
}

void require_plain_sizes(const Spec& spec) {
  detail::require_valid("compile", spec.shape);
  for (const Size size : spec.shape) {
    if (size.is_number() || is_symbol(size)) continue;
    fail(ErrorKind::value,
         "compile: each size of an input must be a number or one name, but got {}", spec.shape);
  }
  if (spec.any_shape || spec.is_sequence || spec.is_optional)
    fail(ErrorKind::unsupported,
         "compile: each input must be one tensor of a known rank, but got {}", to_string(spec));
  if (is_static(spec.shape)) byte_count(spec.dtype, spec.shape);
}

}  // namespace

Model compile(const TensorFunction& function, const std::vector<Spec>& specs,
              const ModelOptions& options) {
  require_usable(options);
  const ThreadLimit limit(options.threads);
  auto state = std::make_shared<Model::State>();
  state->options = options;
  state->inputs = specs;
  complete_names("input", state->inputs);

  Recording recording(Recording::Kind::function);
  std::vector<Tensor> inputs;
  for (const Spec& spec : specs) {
    require_plain_sizes(spec);
    inputs.push_back(recording.add_input({spec.dtype, spec.shape}));
  }
  const NamedTensors results = function(inputs);
  if (!options.outputs.empty() && options.outputs.size() != results.size()) {
    fail(ErrorKind::value, "there are {} output names for {} outputs", options.outputs.size(),
         results.size());
  }
  for (const auto& [name, result] : results) {
    state->outputs.push_back(
        {result.dtype(), result.shape(),
         options.outputs.empty() ? name : options.outputs[state->outputs.size()]});
  }
  complete_names("output", state->outputs);
  ir::Graph graph = recording.finish(results.tensors());
  compiler::remove_dead_code(graph);
  state->set_graph(std::move(graph));
  return Model(std::move(state));
}

}  // namespace plait

// plait run: one run of a model, from files to a summary or a file.
#include <plait/runtime.h>

#include <chrono>

#include "commands.h"
#include "inputs.h"
#include "output_file.h"
#include "summary.h"
#include "text.h"

namespace plait::cli {

Model load(const ModelArguments& arguments) {
  set_threads(arguments.threads);
  return load_model(
      arguments.path,
      {.optimize = !arguments.no_optimize,
       .device = device_from_name(arguments.device),
       .precision = arguments.precision == "bfloat16" ? Precision::bfloat16 : Precision::float32});
}

void run(const RunArguments& arguments) {
  const Model model = load(arguments.model);
  const Inputs inputs = read_inputs(arguments.inputs, model.inputs());
  if (!arguments.output.empty()) {
    std::vector<std::string> sources = inputs.paths;
    sources.push_back(arguments.model.path);
    check_output_file(arguments.output, model.outputs().size(), sources);
  }

  const auto start = std::chrono::steady_clock::now();
  const NamedTensors outputs = model.run(inputs.feed);
  const std::chrono::duration<double, std::milli> time = std::chrono::steady_clock::now() - start;

  if (arguments.explain) fmt::print("{}", model.explain(named_sizes(inputs.feed, model.inputs())));
  for (const std::string& note : inputs.notes) fmt::print("{}\n", note);
  if (arguments.output.empty()) {
    for (const auto& [name, tensor] : outputs) fmt::print("{}", summarize(name, tensor));
  } else {
    write_output_file(arguments.output, outputs);
    fmt::print("wrote {} to {}\n", counted(outputs.size(), "output"), quote(arguments.output));
  }
  fmt::print("prepared and ran in {:.2f} ms ({}, threads: {})\n", time.count(),
             device_description(device_from_name(arguments.model.device)), get_threads());
}

}  // namespace plait::cli

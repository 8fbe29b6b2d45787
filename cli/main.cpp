// The command line, and the one place where errors are printed.
#include <plait/runtime.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cstdio>
#include <memory>

#include "commands.h"

namespace plait::cli {
namespace {

constexpr int failure = 1;
constexpr int wrong_usage = 2;

void add_threads(CLI::App& command, ModelArguments& model) {
  command.add_option("--threads", model.threads, "How many threads to use; by default, every core")
      ->check(CLI::Range(1, 1024));
}

void add_model(CLI::App& command, ModelArguments& model) {
  command.add_option("model", model.path, "An ONNX file")->required()->type_name("FILE");
  add_threads(command, model);
  command.add_flag("--no-optimize", model.no_optimize, "Run op by op, with no rewrites");
  command.add_option("--device", model.device, "cpu, cuda, opencl, or such as cuda:1");
  command.add_option("--precision", model.precision, "Of products and convolutions")
      ->check(CLI::IsMember({"float32", "bfloat16"}));
}

void add_inputs(CLI::App& command, InputArguments& inputs, const char* option = "inputs",
                const char* about = "Tensor or image files, in order or as name=path") {
  command.add_option(option, inputs.files, about)->type_name("FILE");
  const auto add_list = [&](const char* name, std::vector<float>& values, const char* help) {
    // Without the last call, the option would take the files after it too.
    command.add_option(name, values, help)->delimiter(',')->allow_extra_args(false);
  };
  add_list("--mean", inputs.normalization.mean, "Subtract this from pixels in 0..1: X or R,G,B");
  add_list("--std", inputs.normalization.deviation, "Then divide them by this: X or R,G,B");
}

void add_run(CLI::App& app) {
  const auto arguments = std::make_shared<RunArguments>();
  CLI::App& command = *app.add_subcommand("run", "Run a model on arrays or images");
  add_model(command, arguments->model);
  add_inputs(command, arguments->inputs);
  command
      .add_option("-o,--output", arguments->output,
                  "Write an .npz, .safetensors, .npy, .png or .jpg file")
      ->type_name("FILE")
      ->check([](const std::string& path) { return path.empty() ? "the name is empty" : ""; });
  command.add_flag("--explain", arguments->explain, "Print the plan: its layers and kernels");
  command.callback([arguments] { run(*arguments); });
}

/// A subcommand that reports on a model.
template <class Arguments>
std::pair<CLI::App&, Arguments&> add_report(CLI::App& app, const char* name, const char* help,
                                            void (*function)(const Arguments&)) {
  const auto arguments = std::make_shared<Arguments>();
  CLI::App& command = *app.add_subcommand(name, help);
  add_model(command, arguments->model);
  command.add_option("--size", arguments->sizes, "A value for a named size, such as batch=4")
      ->type_name("NAME=N")
      ->allow_extra_args(false);
  command.add_flag("--json", arguments->json, "Print JSON");
  command.callback([=] { function(*arguments); });
  return {command, *arguments};
}

void add_bench(CLI::App& app) {
  const auto [command, arguments] = add_report(app, "bench", "Time a model and its layers", bench);
  add_inputs(command, arguments.inputs);
  command.add_option("--runs", arguments.runs, "How many runs to time")
      ->check(CLI::Range(1, 100'000'000))
      ->excludes(
          command.add_option("--seconds", arguments.seconds, "Or for how long; by default, 2")
              ->check(CLI::Range(0.0, 3600.0)));
  command.add_option("--trace", arguments.trace, "Write a JSON trace for Perfetto")
      ->type_name("FILE");
}

void add_verify(CLI::App& app) {
  const auto [command, arguments] = add_report(
      app, "verify", "Compare a model with itself run op by op, or with given outputs", verify);
  add_inputs(command, arguments.inputs);
  command.add_option("--expected", arguments.expected, "A tensor file of outputs or inner values")
      ->type_name("FILE");
  command
      .add_option("--tolerance", arguments.tolerance,
                  "Relative to a value's largest element; by default, 1e-4")
      ->check(CLI::NonNegativeNumber);
}

void add_quantize(CLI::App& app) {
  const auto arguments = std::make_shared<QuantizeArguments>();
  CLI::App& command = *app.add_subcommand("quantize", "Write a model with fewer bits");
  command.add_option("model", arguments->model.path, "An ONNX file")->required()->type_name("FILE");
  add_inputs(command, arguments->calibration, "calibration,--calibration",
             "Typical inputs: tensor or image files, one for each run");
  command.add_option("-o,--output", arguments->output, "The ONNX file to write")
      ->required()
      ->type_name("FILE");
  command.add_option("--dtype", arguments->dtype, "int8, or int4 for weights alone")
      ->check(CLI::IsMember({"int8", "int4"}));
  command
      .add_option("--tolerance", arguments->tolerance,
                  "A layer with a larger relative error stays in float32")
      ->check(CLI::NonNegativeNumber);
  add_threads(command, arguments->model);
  command.callback([arguments] { quantize(*arguments); });
}

int report(std::string message, int status) {
  std::ranges::replace(message, '\n', ' ');
  std::fprintf(stderr, "plait: %s\n", message.c_str());
  return status;
}

int parse_and_run(int argc, char** argv) {
  CLI::App app("Runs ONNX models.", "plait");
  app.set_version_flag("--version", "plait " + version());
  add_run(app);
  add_report(app, "inspect", "Show a model's inputs, outputs, ops and plan", inspect);
  add_bench(app);
  add_verify(app);
  add_quantize(app);
  try {
    app.parse(argc, argv);
    // CLI11's own check would hide the name of a mistyped subcommand.
    if (app.get_subcommands().empty()) throw CLI::RequiredError::Subcommand(1);
  } catch (const CLI::Success& help_or_version) {
    return app.exit(help_or_version);
  } catch (const CLI::ParseError& error) {
    return report(std::string(error.what()) + "; see --help", wrong_usage);
  }
  return std::fflush(stdout) == 0 ? 0 : report("cannot write to the standard output", failure);
}

}  // namespace
}  // namespace plait::cli

int main(int argc, char** argv) {
  try {
    return plait::cli::parse_and_run(argc, argv);
  } catch (const std::exception& error) {
    return plait::cli::report(error.what(), plait::cli::failure);
  }
}

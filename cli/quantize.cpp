// plait quantize: from one ONNX file to a smaller and quicker one.
#include <plait/quantize.h>
#include <unistd.h>

#include "commands.h"
#include "inputs.h"
#include "output_file.h"
#include "text.h"

namespace plait::cli {
namespace {

/// A terminal gets a bar that is drawn over itself. A log gets only the finished one.
void draw_progress(std::int64_t done, std::int64_t total) {
  constexpr std::int64_t width = 30;
  const bool is_terminal = isatty(STDERR_FILENO) != 0;
  if (!is_terminal && done < total) return;
  fmt::print(stderr, "{}calibrating [{:<{}}] {:3}%{}", is_terminal ? "\r" : "",
             std::string(static_cast<std::size_t>(width * done / total), '#'), width,
             100 * done / total, done < total ? "" : "\n");
}

double megabytes(const std::string& path) {
  return static_cast<double>(std::filesystem::file_size(path)) / 1e6;
}

}  // namespace

void quantize(const QuantizeArguments& arguments) {
  const auto& [files, normalization] = arguments.calibration;
  std::vector<std::string> sources = files;
  sources.push_back(arguments.model.path);
  require_writable_place(arguments.output, sources);
  const Model model = load(arguments.model);
  QuantizeModelOptions options{.tolerance = arguments.tolerance, .progress = draw_progress};
  if (!files.empty()) options.calibration.emplace();
  for (const std::string& file : files)
    options.calibration->push_back(read_inputs({{file}, normalization}, model.inputs()).feed);

  const Model result = plait::quantize(model, arguments.dtype == "int4" ? int4 : int8, options);
  result.save(arguments.output);
  std::size_t changed = 0;
  const std::vector<QuantizedLayer> layers = quantization_report(result);
  for (const auto& [name, op, form, error] : layers) {
    fmt::print("{:<10} {:<13} {:6.2f}%  {}\n", op, form, 100 * error, quote(name));
    changed += form != "float32" ? 1 : 0;
  }
  fmt::print("quantised {} of {}, and wrote {}: {:.2f} MB, from {:.2f} MB\n", changed,
             counted(layers.size(), "layer"), quote(arguments.output), megabytes(arguments.output),
             megabytes(arguments.model.path));
}

}  // namespace plait::cli

// plait bench: how long a model takes, where the time goes, and how much memory it needs.
#include <plait/analysis.h>
#include <plait/runtime.h>
#include <sys/resource.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <fstream>
#include <numeric>

#include "commands.h"
#include "inputs.h"
#include "json.h"
#include "output_file.h"
#include "text.h"

namespace plait::cli {
namespace {

constexpr std::size_t most_printed_layers = 15;
constexpr int profiled_runs = 5;

template <class Work>
double milliseconds(Work work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start)
      .count();
}

/// In order of length.
std::vector<double> time_runs(const Model& model, const NamedTensors& feed,
                              const BenchArguments& arguments) {
  std::vector<double> times;
  const auto end =
      std::chrono::steady_clock::now() + std::chrono::duration<double>(arguments.seconds);
  do {
    times.push_back(milliseconds([&] { model.run(feed); }));
  } while (arguments.runs > 0 ? std::ssize(times) < arguments.runs
                              : std::chrono::steady_clock::now() < end);
  std::ranges::sort(times);
  return times;
}

double total_ms(const Profile& run) {
  return run.kernels.empty() ? 0 : run.kernels.back().start_ms + run.kernels.back().duration_ms;
}

/// The fastest of a few is the least disturbed.
Profile best_profile(const Model& model, const NamedTensors& feed, int runs) {
  std::vector<Profile> profiles;
  for (int i = 0; i < std::min(runs, profiled_runs); ++i) profiles.push_back(profile(model, feed));
  return *std::ranges::min_element(profiles, {}, total_ms);
}

/// The slowest first.
Json layers_json(const Profile& run) {
  std::map<std::int64_t, KernelRun> layers;
  for (const KernelRun& kernel : run.kernels) {
    const auto [layer, is_new] = layers.try_emplace(kernel.layer, kernel);
    if (is_new) continue;
    // A layer is known by the kernel that takes most of its time.
    if (kernel.duration_ms > layer->second.duration_ms) layer->second.kernel = kernel.kernel;
    layer->second.duration_ms += kernel.duration_ms;
  }
  std::vector<KernelRun> sorted;
  for (const auto& entry : layers) sorted.push_back(entry.second);
  std::ranges::sort(sorted, std::greater(), &KernelRun::duration_ms);
  Json list = Json::array();
  for (const KernelRun& layer : sorted)
    list.push_back({{"op", layer.op},
                    {"value", layer.value},
                    {"kernel", layer.kernel},
                    {"ms", layer.duration_ms}});
  return list;
}

/// Chrome's trace event format, which counts microseconds.
void write_trace(const std::string& path, const Profile& run) {
  Json events = Json::array();
  for (const KernelRun& kernel : run.kernels) {
    events.push_back({{"name", kernel.op},
                      {"ph", "X"},
                      {"ts", 1000 * kernel.start_ms},
                      {"dur", 1000 * kernel.duration_ms},
                      {"pid", 1},
                      {"tid", 1},
                      {"args", {{"value", kernel.value}, {"kernel", kernel.kernel}}}});
  }
  std::ofstream file(path);
  file << json_text({{"traceEvents", events}}) << std::flush;
  if (!file) fail("cannot write {}", quote(path));
}

std::int64_t peak_memory_bytes() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
#ifdef __APPLE__
  return usage.ru_maxrss;
#else
  return usage.ru_maxrss * 1024;
#endif
}

void print_timings(const Json& report) {
  const auto number = [&](const char* key) { return report[key].get<double>(); };
  fmt::print("load {:.2f} ms, first run {:.2f} ms ({}, threads: {})\n", number("load_ms"),
             number("first_run_ms"), report["device"].get<std::string>(), get_threads());
  fmt::print("{} in ms:", counted(report["runs"], "run"));
  for (const auto& [name, time] : report["ms"].items())
    fmt::print("  {} {:.3f}", name, time.get<double>());
  fmt::print("\nmemory: {} for inner values, {} at the process's peak\n\n",
             megabytes(report["arena_bytes"]), megabytes(report["peak_memory_bytes"]));
  const Json& layers = report["layers"];
  double total = 0;
  for (const Json& layer : layers) total += layer["ms"].get<double>();
  for (std::size_t i = 0; i < std::min(layers.size(), most_printed_layers); ++i) {
    const double time = layers[i]["ms"];
    fmt::print("{:9.3f} ms {:5.1f}%  {} {}: {}\n", time, 100 * time / total,
               layers[i]["op"].get<std::string>(), quote(layers[i]["value"]),
               layers[i]["kernel"].get<std::string>());
  }
  if (layers.size() > most_printed_layers)
    fmt::print("and {}; --json lists all\n",
               counted(layers.size() - most_printed_layers, "faster layer"));
}

}  // namespace

void bench(const BenchArguments& arguments) {
  std::optional<Model> model;
  const double load_ms = milliseconds([&] { model = load(arguments.model); });
  Inputs inputs = read_or_make_inputs(arguments.inputs, arguments.sizes, model->inputs());
  inputs.paths.push_back(arguments.model.path);
  if (!arguments.trace.empty()) require_other_file(arguments.trace, inputs.paths);

  const double first_run_ms = milliseconds([&] { model->run(inputs.feed); });
  const std::vector<double> times = time_runs(*model, inputs.feed, arguments);
  const auto count = static_cast<double>(times.size());
  const auto percentile = [&](double rank) {
    return times[static_cast<std::size_t>(std::ceil(rank * count / 100)) - 1];
  };
  const Profile run = best_profile(*model, inputs.feed, static_cast<int>(times.size()));
  if (!arguments.trace.empty()) write_trace(arguments.trace, run);

  const Json report = {{"device", device_description(device_from_name(arguments.model.device))},
                       {"threads", get_threads()},
                       {"notes", inputs.notes},
                       {"load_ms", load_ms},
                       {"first_run_ms", first_run_ms},
                       {"runs", times.size()},
                       {"ms",
                        {{"min", times.front()},
                         {"mean", std::reduce(times.begin(), times.end()) / count},
                         {"p50", percentile(50)},
                         {"p90", percentile(90)},
                         {"p99", percentile(99)},
                         {"max", times.back()}}},
                       {"arena_bytes", run.arena_bytes},
                       {"peak_memory_bytes", peak_memory_bytes()},
                       {"layers", layers_json(run)}};
  if (arguments.json) return fmt::print("{}", json_text(report));
  for (const std::string& note : inputs.notes) fmt::print("{}\n", note);
  print_timings(report);
}

}  // namespace plait::cli

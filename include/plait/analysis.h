// Looking into a model: what its file holds, where its time goes, and where it goes wrong.
#pragma once

#include <plait/model.h>

#include <map>

namespace plait {

struct ModelSummary {
  std::string producer;
  /// Versions by domain.
  std::map<std::string, std::int64_t> opsets;
  /// As the file declares them.
  std::vector<Spec> inputs;
  std::vector<Spec> outputs;
  /// How many nodes each op has, within graphs and functions too.
  std::map<std::string, std::int64_t> ops;
  std::vector<std::string> unsupported;
  std::int64_t weight_count = 0;
  std::int64_t weight_bytes = 0;
};

/// What an ONNX file holds, whether or not it would load.
ModelSummary summarize_model(const std::filesystem::path& path);

struct MissedFusion {
  std::string producer;
  std::string consumer;
  std::string reason;
};

/// Each layer that writes a value to memory for an elementwise or reducing one to read, and why the
/// two are not one.
std::vector<MissedFusion> missed_fusions(const Model& model);

struct KernelRun {
  /// The same for all the kernels of one layer, and on each trip of a loop.
  std::int64_t layer = 0;
  /// For layers that run as one kernel, the list of them.
  std::string op;
  /// What the model's file calls the result, if anything.
  std::string value;
  std::string kernel;
  double start_ms = 0;
  double duration_ms = 0;
};

struct Profile {
  std::vector<KernelRun> kernels;
  std::int64_t arena_bytes = 0;
};

/// Runs the model once, and times each kernel.
Profile profile(const Model& model, const NamedTensors& feed);

struct Difference {
  std::string value;
  /// The node that makes it, where the model has a file.
  std::string layer;
  /// The largest difference over the largest expected size. It is infinite where types, shapes,
  /// strings or what is not finite differ.
  double error = 0;
};

struct Verdict {
  /// For each value that was compared.
  std::vector<Difference> values;
  /// The earliest that is beyond the tolerance. Nothing if the model passes.
  std::optional<Difference> first;
};

/// Compares the model with itself run op by op, or with `expected`, which may name inner values
/// too.
Verdict verify(const Model& model, const NamedTensors& feed, const NamedTensors& expected = {},
               double tolerance = 1e-4);

}  // namespace plait

// The subcommands. Each is a struct of arguments and a function, in a file of its own, that prints
// its results and throws its errors. main.cpp maps the command line onto them.
#pragma once

#include <plait/model.h>

#include <string>
#include <vector>

namespace plait::cli {

/// Each has no values, one, or one for each channel.
struct Normalization {
  std::vector<float> mean;
  std::vector<float> deviation;

  bool is_given() const { return !mean.empty() || !deviation.empty(); }
};

/// Which model to load, and how.
struct ModelArguments {
  std::string path;
  int threads = 0;
  bool no_optimize = false;
  std::string device = "cpu";
  std::string precision = "float32";
};
Model load(const ModelArguments& arguments);

/// What to feed a model.
struct InputArguments {
  /// Each is `path` or `name=path`.
  std::vector<std::string> files;
  Normalization normalization;
};

struct RunArguments {
  ModelArguments model;
  InputArguments inputs;
  std::string output;
  bool explain = false;
};
void run(const RunArguments& arguments);

struct InspectArguments {
  ModelArguments model;
  /// Each is `name=number`.
  std::vector<std::string> sizes;
  bool json = false;
};
void inspect(const InspectArguments& arguments);

struct BenchArguments : InspectArguments {
  InputArguments inputs;
  /// With 0, as many as fit in `seconds`.
  int runs = 0;
  double seconds = 2;
  std::string trace;
};
void bench(const BenchArguments& arguments);

struct QuantizeArguments {
  ModelArguments model;
  /// Each of its files is one feed.
  InputArguments calibration;
  std::string output;
  std::string dtype = "int8";
  std::optional<double> tolerance;
};
void quantize(const QuantizeArguments& arguments);

struct VerifyArguments : InspectArguments {
  InputArguments inputs;
  std::string expected;
  double tolerance = 1e-4;
};
void verify(const VerifyArguments& arguments);

}  // namespace plait::cli

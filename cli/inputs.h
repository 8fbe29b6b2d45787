// Matching the files on the command line to a model's inputs.
#pragma once

#include <plait/model.h>

#include "commands.h"

namespace plait::cli {

struct Inputs {
  NamedTensors feed;
  std::vector<std::string> paths;
  /// What was done to the files that the user may not expect.
  std::vector<std::string> notes;
};

/// An input that no file gives is left out, for the model to report.
Inputs read_inputs(const InputArguments& arguments, const std::vector<Spec>& specs);

/// The same, but what is left out is made up. A named size that nothing gives is 1.
Inputs read_or_make_inputs(const InputArguments& arguments,
                           const std::vector<std::string>& given_sizes,
                           const std::vector<Spec>& specs);

/// Each is `name=number`.
Model::NamedSizes parse_sizes(const std::vector<std::string>& arguments);

/// The values that a feed gives to the named sizes of `specs`.
Model::NamedSizes named_sizes(const NamedTensors& feed, const std::vector<Spec>& specs);

}  // namespace plait::cli

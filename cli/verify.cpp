// plait verify: a model against itself run op by op, or against given outputs.
#include <plait/analysis.h>
#include <plait/files.h>

#include "commands.h"
#include "inputs.h"
#include "json.h"
#include "text.h"

namespace plait::cli {
namespace {

NamedTensors read_expected(const std::string& path, const std::vector<Spec>& outputs) {
  if (path.empty()) return {};
  NamedTensors arrays = plait::load(path);
  if (arrays.size() == 0) fail("{} holds no arrays", quote(path));
  if (lower_case_extension(path) != ".npy") {
    // numpy.savez names its positional arguments arr_0, arr_1 and so on.
    if (arrays.find("arr_0") == nullptr || arrays.size() != outputs.size()) return arrays;
  } else if (outputs.size() != 1) {
    fail("{} holds one array, but the model has {}", quote(path),
         counted(outputs.size(), "output"));
  }
  NamedTensors named;
  for (const Spec& output : outputs) named.add(output.name, arrays[named.size()]);
  return named;
}

/// An infinite error becomes null.
Json difference_json(const Difference& difference) {
  return {{"value", difference.value}, {"layer", difference.layer}, {"error", difference.error}};
}

}  // namespace

void verify(const VerifyArguments& arguments) {
  const Model model = load(arguments.model);
  const Inputs inputs = read_or_make_inputs(arguments.inputs, arguments.sizes, model.inputs());
  const Verdict verdict = plait::verify(
      model, inputs.feed, read_expected(arguments.expected, model.outputs()), arguments.tolerance);
  if (arguments.json) {
    Json values = Json::array();
    for (const Difference& value : verdict.values) values.push_back(difference_json(value));
    fmt::print("{}",
               json_text({{"passed", !verdict.first},
                          {"tolerance", arguments.tolerance},
                          {"notes", inputs.notes},
                          {"values", values},
                          {"first", verdict.first ? difference_json(*verdict.first) : Json()}}));
  } else {
    for (const std::string& note : inputs.notes) fmt::print("{}\n", note);
    for (const Difference& value : verdict.values)
      fmt::print("{}: error {:.2g}\n", quote(value.value), value.error);
    if (!verdict.first) fmt::print("all within {:g}\n", arguments.tolerance);
  }
  if (const auto& first = verdict.first) {
    fail("the first value that differs is {}{}{}, by {:.2g}", quote(first->value),
         first->layer.empty() ? "" : ", from ", first->layer, first->error);
  }
}

}  // namespace plait::cli

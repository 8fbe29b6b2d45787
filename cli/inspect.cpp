// plait inspect: what a file holds, and what Plait makes of it.
#include <plait/analysis.h>

#include "commands.h"
#include "inputs.h"
#include "json.h"
#include "text.h"

namespace plait::cli {
namespace {

struct Inspection {
  ModelSummary file;
  /// Why the model does not load, if it does not.
  std::string refusal = {};
  std::string plan = {};
  std::vector<MissedFusion> missed = {};
};

Inspection look_into(const InspectArguments& arguments) {
  Inspection found{summarize_model(arguments.model.path)};
  std::optional<Model> model;
  try {
    model = load(arguments.model);
  } catch (const Error& error) {
    found.refusal = error.what();
    return found;
  }
  found.file.inputs = model->inputs();
  found.file.outputs = model->outputs();
  found.plan = model->explain(parse_sizes(arguments.sizes));
  found.missed = missed_fusions(*model);
  return found;
}

Json specs_json(const std::vector<Spec>& specs) {
  Json list = Json::array();
  for (const Spec& spec : specs) {
    Json shape = spec.any_shape ? Json() : Json::array();
    for (const Size size : spec.shape)
      shape.push_back(size.is_number() ? Json(std::int64_t{size}) : Json(to_string(size)));
    list.push_back({{"name", spec.name},
                    {"dtype", to_string(spec.dtype)},
                    {"shape", shape},
                    {"sequence", spec.is_sequence},
                    {"optional", spec.is_optional}});
  }
  return list;
}

Json inspection_json(const Inspection& found) {
  const ModelSummary& file = found.file;
  Json missed = Json::array();
  for (const auto& [producer, consumer, reason] : found.missed)
    missed.push_back({{"producer", producer}, {"consumer", consumer}, {"reason", reason}});
  const bool loads = found.refusal.empty();
  return {{"producer", file.producer},
          {"opsets", file.opsets},
          {"inputs", specs_json(file.inputs)},
          {"outputs", specs_json(file.outputs)},
          {"ops", file.ops},
          {"weight_count", file.weight_count},
          {"weight_bytes", file.weight_bytes},
          {"unsupported", file.unsupported},
          {"error", loads ? Json() : Json(found.refusal)},
          {"plan", loads ? Json(found.plan) : Json()},
          {"missed_fusions", missed}};
}

void print_inspection(const Inspection& found) {
  const ModelSummary& file = found.file;
  fmt::print("producer: {}\n", quote(file.producer));
  for (const auto& [domain, version] : file.opsets)
    fmt::print("opset: {} {}\n", printable(domain), version);
  for (const Spec& input : file.inputs) fmt::print("input: {}\n", to_string(input));
  for (const Spec& output : file.outputs) fmt::print("output: {}\n", to_string(output));
  fmt::print("weights: {} in {}\n\nops:\n", file.weight_count, megabytes(file.weight_bytes));
  for (const auto& [op, count] : file.ops) fmt::print("{:7} {}\n", count, printable(op));
  for (const std::string& op : file.unsupported) fmt::print("unsupported: {}\n", printable(op));
  if (!found.refusal.empty()) return fmt::print("\nit does not load: {}\n", found.refusal);
  fmt::print("\nplan:\n{}", found.plan);
  if (!found.missed.empty()) fmt::print("\nfusions that did not fire:\n");
  for (const auto& [producer, consumer, reason] : found.missed)
    fmt::print("  {} into {}: {}\n", producer, consumer, reason);
}

}  // namespace

void inspect(const InspectArguments& arguments) {
  const Inspection found = look_into(arguments);
  if (arguments.json) return fmt::print("{}", json_text(inspection_json(found)));
  print_inspection(found);
}

}  // namespace plait::cli

#include "compiler/explain.h"

#include <algorithm>

#include "base/fail.h"
#include "compiler/loop_run.h"

namespace plait::compiler {
namespace {

class GraphPrinter {
 public:
  GraphPrinter(const ir::Graph& graph, std::string& text, int& numbered, size_t depth)
      : graph_(graph),
        text_(text),
        numbered_(numbered),
        indent_(2 * depth, ' '),
        names_(graph.values.size()) {}

  /// Returns the names of the outputs.
  std::vector<std::string> print(std::span<const std::string> inputs, const Plan* plan) {
    for (size_t i = 0; i < inputs.size(); ++i) names_[graph_.inputs[i]] = inputs[i];
    int position = 0;
    for (const ir::Node& node : graph_.nodes) {
      if (ir::is_control(node)) plan = nullptr;
      print_node(node, plan != nullptr ? plan->describe(position++) : "");
    }
    if (const std::string copies = plan != nullptr ? plan->describe(position) : "";
        !copies.empty()) {
      text_ += fmt::format("{}copy to the outputs  # {}\n", indent_, copies);
    }
    return names(graph_.outputs);
  }

 private:
  std::vector<std::string> names(const std::vector<ir::ValueId>& ids) const {
    std::vector<std::string> all;
    for (const ir::ValueId id : ids) {
      all.push_back(graph_.values[id].is_constant() ? fmt::format("constant{}", graph_.shape(id))
                                                    : names_[id]);
    }
    return all;
  }

  void print_node(const ir::Node& node, const std::string& kernels) {
    std::string results = join(node.outputs, [&](ir::ValueId id) {
      names_[id] = fmt::format("%{}", ++numbered_);
      const ir::Value& value = graph_.values[id];
      return fmt::format("{}{}: {}{}", names_[id],
                         value.label.empty() ? "" : " " + quote(value.label), value.type.dtype,
                         value.type.shape);
    });
    if (node.outputs.empty()) results = to_string(ir::bound_symbols(node));
    const std::vector<std::string> inputs = names(node.inputs);
    text_ += fmt::format("{}{} = {}({}){}{}\n", indent_, results, ir::name_of(node.op),
                         join(inputs, std::identity()), kernels.empty() ? "" : "  # ", kernels);
    if (const auto* cond = std::get_if<ir::Cond>(&node.op)) {
      print_nested("if true", *cond->branches[0],
                   ir::branch_inputs(*cond, std::span(inputs), true));
      print_nested("if false", *cond->branches[1],
                   ir::branch_inputs(*cond, std::span(inputs), false));
    }
    if (const auto* loop = std::get_if<ir::Loop>(&node.op)) {
      std::vector<std::string> arguments = inputs;
      arguments[0] = "trip";
      for (size_t i = 0; i < loop->carried; ++i) arguments[1 + i] = names_[node.outputs[i]];
      for (size_t i = 1 + loop->carried; i < arguments.size(); ++i) {
        if (is_fed_by_rows(*loop, i, graph_.shape(node.inputs[i]))) arguments[i] += "[trip]";
      }
      print_nested("each trip", *loop->body, arguments);
    }
  }

  void print_nested(const char* heading, const ir::Graph& graph,
                    std::span<const std::string> inputs) {
    text_ += fmt::format("{}  {}:\n", indent_, heading);
    const auto given =
        GraphPrinter(graph, text_, numbered_, indent_.size() / 2 + 2).print(inputs, nullptr);
    text_ += fmt::format("{}    give {}\n", indent_, join(given, std::identity()));
  }

  const ir::Graph& graph_;
  std::string& text_;
  int& numbered_;
  std::string indent_;
  std::vector<std::string> names_;
};

}  // namespace

std::string explain(const ir::Graph& graph, const std::vector<Spec>& inputs,
                    const std::vector<Spec>& outputs, const Plan* plan, Device device) {
  std::string text;
  std::vector<std::string> names;
  for (const Spec& input : inputs) {
    text += fmt::format("input {}: {}{}\n", names.emplace_back(quote(input.name)), input.dtype,
                        input.shape);
  }
  int numbered = 0;
  names = GraphPrinter(graph, text, numbered, 1).print(std::vector(names), plan);
  for (size_t i = 0; i < outputs.size(); ++i)
    text += fmt::format("output {} = {}\n", quote(outputs[i].name), names[i]);
  const auto layers = std::ranges::count_if(
      graph.nodes, [](const ir::Node& node) { return !ir::is_view(node.op); });
  text +=
      fmt::format("{} layer{} on {}", layers, layers == 1 ? "" : "s", device_description(device));
  if (plan != nullptr) text += fmt::format(", with an arena of {} bytes", plan->arena_bytes());
  return text + "\n";
}

}  // namespace plait::compiler

// Finding the first layer at which two runs of a model differ.
#include <plait/analysis.h>
#include <plait/creation.h>
#include <plait/operators.h>

#include <algorithm>
#include <cmath>

#include "base/fail.h"
#include "model/load.h"
#include "model/state.h"

namespace plait {
namespace {

double error_between(const Tensor* got, const Tensor& expected) {
  if (got == nullptr || got->dtype() != expected.dtype() || got->shape() != expected.shape())
    return HUGE_VAL;
  if (expected.size() == 0) return 0;
  if (expected.dtype() == string) return all(*got == expected).item<bool>() ? 0 : HUGE_VAL;
  const DType wide = is_complex(expected.dtype()) ? complex128 : float64;
  const Tensor a = astype(got->to_device(Device::cpu), wide);
  const Tensor b = astype(expected.to_device(Device::cpu), wide);
  const auto gap = max(where((a == b) | (isnan(a) & isnan(b)), 0, abs(a - b))).item<double>();
  return gap == 0          ? 0
         : std::isnan(gap) ? HUGE_VAL
                           : gap / max(where(isfinite(b), abs(b), 0)).item<double>();
}

class Verifier {
 public:
  Verifier(const Model& model, const NamedTensors& feed, double tolerance)
      : model_(model.state()), origin_(model.state().origin()), feed_(feed), tolerance_(tolerance) {
    if (origin_.import) nodes_ = origin_.import->part().nodes;
  }

  /// For no names, the model's own outputs.
  NamedTensors values(const std::vector<std::string>& names, bool optimize) const {
    ModelOptions options = lasting(model_.options);
    options.optimize = optimize;
    if (origin_.import) {
      onnx::Edits edits = origin_.import->edits();
      if (!names.empty()) edits.outputs = names;
      return run(import_model(origin_.import->source(), edits, options));
    }
    auto other = std::make_shared<Model::State>();
    other->set_graph(origin_.graph);
    std::tie(other->inputs, other->outputs, other->options) =
        std::tie(model_.inputs, model_.outputs, options);
    return run(Model(other));
  }

  Verdict compare(const NamedTensors& got, const NamedTensors& expected) const {
    Verdict verdict;
    for (const auto& [name, tensor] : expected) {
      const size_t position = maker_of(name);
      verdict.values.push_back({name,
                                position < nodes_.size() ? onnx::describe(*nodes_[position]) : "",
                                error_between(got.find(name), tensor)});
      if (verdict.values.back().error > tolerance_ &&
          (!verdict.first || position < maker_of(verdict.first->value)))
        verdict.first = verdict.values.back();
    }
    return verdict;
  }

  Verdict against_plain(const std::vector<std::string>& names) const {
    return compare(values(names, true), values(names, false));
  }

  /// By bisection, so that all but one cut keep the fusions before them.
  Difference earliest(Difference found) const {
    for (size_t low = 0, high = std::min(maker_of(found.value), nodes_.size()); low < high;) {
      const size_t middle = low + (high - low) / 2;
      const std::optional<Difference> first = against_plain(live_after(middle)).first;
      if (first) found = *first;
      (first ? high : low) = first ? std::min(maker_of(found.value), middle) : middle + 1;
    }
    return found;
  }

 private:
  /// A seed gives both runs the same random numbers.
  NamedTensors run(const Model& model) const {
    NamedTensors feed;
    for (const auto& [name, tensor] : feed_) {
      // What was cut from the model's start may have left some inputs unread.
      const auto has_it = [&](const Spec& spec) { return name.starts_with(spec.name); };
      if (std::ranges::any_of(model.inputs(), has_it) ||
          std::ranges::none_of(model_.inputs, has_it))
        feed.add(name, tensor);
    }
    return model.runner({.seed = 0}).run(feed);
  }

  size_t maker_of(const std::string& name) const {
    const auto makes_it = [&](const onnx::NodeProto* node) {
      return std::ranges::count(node->outputs, name) > 0;
    };
    return static_cast<size_t>(std::ranges::find_if(nodes_, makes_it) - nodes_.begin());
  }

  /// What the nodes up to this one make, and later ones or the caller read.
  std::vector<std::string> live_after(size_t position) const {
    const std::vector<std::string>& outputs = origin_.import->edits().outputs;
    std::set<std::string_view> read(outputs.begin(), outputs.end());
    for (const onnx::NodeProto* node : std::span(nodes_).subspan(position + 1))
      onnx::for_each_read(*node, [&](std::string_view name) { read.insert(name); });
    std::vector<std::string> live;
    for (const onnx::NodeProto* node : std::span(nodes_).first(position + 1))
      std::ranges::copy_if(node->outputs, std::back_inserter(live),
                           [&](const std::string& name) { return read.contains(name); });
    return live;
  }

  const Model::State& model_;
  const Origin& origin_;
  const NamedTensors& feed_;
  double tolerance_;
  std::vector<const onnx::NodeProto*> nodes_;
};

}  // namespace

Verdict verify(const Model& model, const NamedTensors& feed, const NamedTensors& expected,
               double tolerance) {
  const Verifier verifier(model, feed, tolerance);
  if (expected.size() > 0) {
    std::vector<std::string> names;
    for (const auto& entry : expected) names.push_back(entry.first);
    return verifier.compare(verifier.values(names, model.state().options.optimize), expected);
  }
  Verdict verdict = verifier.against_plain({});
  if (verdict.first) verdict.first = verifier.earliest(*verdict.first);
  return verdict;
}

}  // namespace plait

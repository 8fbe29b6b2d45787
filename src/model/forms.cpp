#include "model/forms.h"

#include <algorithm>
#include <mutex>

#include "base/file.h"
#include "model/signature.h"
#include "model/state.h"
#include "tensor/apply.h"

namespace plait {
namespace {

/// Each plain model may hold its own packed weights.
constexpr int64_t most_plain_models = 16;
constexpr size_t most_forms = 4096;

bool draws(const ir::Graph& graph) {
  return std::ranges::any_of(graph.nodes, [](const ir::Node& node) {
    const auto* routine = std::get_if<ir::Routine>(&node.op);
    const auto* cond = std::get_if<ir::Cond>(&node.op);
    const auto* loop = std::get_if<ir::Loop>(&node.op);
    return (routine != nullptr && std::holds_alternative<ir::Draw>(*routine)) ||
           (cond != nullptr && (draws(*cond->branches[0]) || draws(*cond->branches[1]))) ||
           (loop != nullptr && draws(*loop->body));
  });
}

}  // namespace

/// How a feed's tensors make up the declared inputs.
struct Forms::Arrangement {
  std::vector<Spec> tensors;
  std::vector<size_t> counts;  ///< of each input's tensors
  std::string key;

  onnx::Values grouped(const std::vector<Spec>& declared, std::span<const Tensor> flat) const {
    onnx::Values values;
    for (size_t i = 0; i < declared.size(); flat = flat.subspan(counts[i++])) {
      if (counts[i] == 0 && declared[i].is_optional) {
        values.emplace_back();
      } else if (declared[i].is_sequence) {
        values.emplace_back(
            onnx::Sequence(declared[i].dtype, {flat.begin(), flat.begin() + counts[i]}));
      } else {
        values.emplace_back(flat[0]);
      }
    }
    return values;
  }
};

bool are_plain(const std::vector<Spec>& specs) {
  return std::ranges::none_of(specs, [](const Spec& spec) {
    return spec.any_shape || spec.is_sequence || spec.is_optional;
  });
}

Forms::Forms(std::shared_ptr<const onnx::Import> import, const ModelOptions& options)
    : import_(std::move(import)), options_(lasting(options)) {}

Forms::Arrangement Forms::arrange(const NamedTensors& feed) const {
  Arrangement arrangement;
  const auto add = [&](const Spec& declared, const std::string& name) {
    Spec& spec = arrangement.tensors.emplace_back(Spec{declared.dtype, declared.shape, name});
    spec.denotation = declared.denotation;
    spec.axis_denotations = declared.axis_denotations;
    const Tensor* given = declared.any_shape ? feed.find(name) : nullptr;
    while (given != nullptr && spec.shape.size() < given->ndim())
      spec.shape.push_back(fmt::format("{}.{}", name, spec.shape.size()));
    arrangement.key += static_cast<char>('A' + spec.shape.size());
    ++arrangement.counts.back();
  };
  for (const Spec& input : import_->inputs()) {
    arrangement.counts.push_back(0);
    arrangement.key += ',';
    if (!input.is_sequence && (!input.is_optional || feed.find(input.name) != nullptr))
      add(input, input.name);
    while (input.is_sequence &&
           feed.find(onnx::item_name(input.name, arrangement.counts.back())) != nullptr)
      add(input, onnx::item_name(input.name, arrangement.counts.back()));
  }
  arrangement.key += ';';
  return arrangement;
}

Forms::Form Forms::find(const Arrangement& inputs, const std::string& key,
                        std::span<const Tensor> answers) {
  {
    const std::lock_guard lock(mutex_);
    if (const auto found = forms_.find(key); found != forms_.end()) return found->second;
  }
  std::string question;
  const auto record = [&](const std::vector<Tensor>& tensors) -> NamedTensors {
    try {
      return import_->record(inputs.grouped(import_->inputs(), tensors), answers);
    } catch (const onnx::Question& asked) {
      question = asked.reason;
      return {{"answer", asked.value}};
    }
  };
  const Model model = compile(TensorFunction(record), inputs.tensors, options_);
  // The question and the model proper would each draw their own.
  if (!question.empty() && draws(model.state().origin().graph))
    fail(ErrorKind::unsupported, "{} must not depend on random numbers", question);

  const std::lock_guard lock(mutex_);
  const auto is_plain = [](const auto& entry) { return entry.second.question.empty(); };
  if (forms_.size() >= most_forms) forms_.clear();
  if (question.empty() && std::ranges::count_if(forms_, is_plain) >= most_plain_models)
    std::erase_if(forms_, is_plain);
  return forms_.emplace(key, Form{model, question}).first->second;
}

Forms::Form Forms::first() {
  const Arrangement inputs = arrange({});
  return find(inputs, inputs.key, {});
}

Model Forms::resolve(const NamedTensors& feed) {
  const Arrangement inputs = arrange(feed);
  std::string key = inputs.key;
  for (std::vector<Tensor> answers;;) {
    const Form form = find(inputs, key, answers);
    if (form.question.empty()) return form.model;
    const Tensor& answer = answers.emplace_back(form.model.run(feed)[0].to_device(Device::cpu));
    key.append(to_string(answer.shape())).append(bytes_of(answer.array()));
  }
}

NamedTensors Forms::inline_into_recording(const NamedTensors& feed) const {
  const Arrangement inputs = arrange(feed);
  std::vector<const Tensor*> ordered;
  order_by_name("input", inputs.tensors, feed, ordered);
  bind_inputs(inputs.tensors, ordered);
  std::vector<Tensor> tensors;
  for (const Tensor* tensor : ordered) tensors.push_back(detached(*tensor));
  try {
    NamedTensors results;
    for (const auto& [name, result] :
         import_->record(inputs.grouped(import_->inputs(), tensors), {}))
      results.add(name, detached(result));
    return results;
  } catch (const onnx::Question& asked) {
    fail(ErrorKind::unsupported,
         "the model cannot be called inside compile, where it does not know {}. Pass constants, or "
         "fixed sizes, for what that depends on",
         asked.reason);
  }
}

std::string Forms::depends_on() {
  const std::string question = are_plain(import_->inputs()) ? first().question : "";
  return question.empty() ? "the ranks and the counts of its tensors" : question;
}

std::vector<Model> Forms::known() {
  const std::lock_guard lock(mutex_);
  std::vector<Model> models;
  for (const auto& [key, form] : forms_) {
    if (form.question.empty()) models.push_back(form.model);
  }
  return models;
}

}  // namespace plait

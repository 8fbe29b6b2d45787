// A loaded model whose graph depends on more than its inputs' sizes: on their ranks, on the length
// of a sequence, or on values such as axes. Each form that runs is recorded once, as a plain model.
//
// A question is itself a model, which gives the value that was asked for. So a run follows the
// questions until it comes to a model that has all its answers.
#pragma once

#include "base/fork_safe_mutex.h"
#include "onnx/import.h"

namespace plait {

class Forms {
 public:
  struct Form {
    Model model;
    /// Empty unless the model is a question.
    std::string question;
  };

  Forms(std::shared_ptr<const onnx::Import> import, const ModelOptions& options);

  /// For inputs that are all plain tensors: the form before any answer.
  Form first();
  /// The plain model for this feed, which it takes as it is.
  Model resolve(const NamedTensors& feed);
  /// Records the model's ops into the current recording, where no question can be answered.
  NamedTensors inline_into_recording(const NamedTensors& feed) const;

  /// Such as `the axes of Squeeze node "a"`.
  std::string depends_on();
  /// The plain models so far.
  std::vector<Model> known();

 private:
  struct Arrangement;
  Arrangement arrange(const NamedTensors& feed) const;
  Form find(const Arrangement& inputs, const std::string& key, std::span<const Tensor> answers);

  std::shared_ptr<const onnx::Import> import_;
  ModelOptions options_;
  ForkSafeMutex mutex_;
  std::map<std::string, Form> forms_;
};

/// Whether each is one tensor, which is always there and has a known rank.
bool are_plain(const std::vector<Spec>& specs);

}  // namespace plait

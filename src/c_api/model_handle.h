// What a plait_model is.
#pragma once

#include <plait/c_api.h>
#include <plait/model.h>

#include <deque>

struct plait_model {
  /// Refuses a model whose inputs or outputs cannot cross DLPack.
  explicit plait_model(plait::Model loaded);

  /// A Spec in C's terms, with what its pointers lead to.
  struct Description {
    explicit Description(const plait::Spec& source);
    Description(const Description&) = delete;
    Description& operator=(const Description&) = delete;
    ~Description() = default;

    std::vector<int64_t> shape;
    std::vector<std::string> size_texts;
    std::vector<const char*> size_names;
    plait_spec spec{};
  };

  plait::Model model;
  std::deque<Description> inputs;
  std::deque<Description> outputs;
};

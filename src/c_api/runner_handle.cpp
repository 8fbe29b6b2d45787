// What a plait_runner is.
#include "c_api/boundary.h"
#include "c_api/model_handle.h"
#include "c_api/tensor_lists.h"

struct plait_runner {
  plait::Runner runner;
};

namespace plait::c_api {
namespace {

RunnerOptions runner_options_of(const plait_runner_options& given) {
  RunnerOptions options;
  for (size_t i = 0; i < given.state_count; ++i) {
    const char* input =
        required("state_inputs[i]", required("state_inputs", given.state_inputs)[i]);
    const char* output =
        required("state_outputs[i]", required("state_outputs", given.state_outputs)[i]);
    options.state.emplace_back(input, output);
    if (given.initial != nullptr && given.initial[i] != nullptr)
      options.initial.add(input, borrow_dlpack(*given.initial[i], Access::read).copy());
  }
  if (given.seed != nullptr) options.seed = *given.seed;
  return options;
}

template <class Handle>
auto& runner_in(Handle* handle) {
  return required("runner", handle)->runner;
}

NamedTensors feed_for(const Runner& runner, const DLTensor* const* inputs, size_t count) {
  return borrow_list(runner.model().inputs(), inputs, count, Access::read);
}

}  // namespace
}  // namespace plait::c_api

namespace c_api = plait::c_api;

plait_status plait_runner_create(const plait_model* model, const plait_runner_options* options,
                                 plait_runner** runner) {
  return c_api::guarded([&] {
    *c_api::required("runner", runner) = nullptr;
    const plait::Model& own = c_api::required("model", model)->model;
    *runner = new plait_runner{own.runner(c_api::runner_options_of(c_api::read_options(options)))};
  });
}

void plait_runner_free(plait_runner* runner) { delete runner; }

plait_status plait_runner_run(plait_runner* runner, const DLTensor* const* inputs,
                              size_t input_count, DLManagedTensorVersioned** outputs,
                              size_t output_count) {
  return c_api::guarded([&] {
    const c_api::OutputList list(outputs, output_count);
    plait::Runner& own = c_api::runner_in(runner);
    list.require_places_for(own.model());
    list.fill(own.model(), own.run(c_api::feed_for(own, inputs, input_count)));
  });
}

plait_status plait_runner_start(plait_runner* runner, const DLTensor* const* inputs,
                                size_t input_count, int32_t borrow) {
  return c_api::guarded([&] {
    plait::Runner& own = c_api::runner_in(runner);
    own.start(c_api::feed_for(own, inputs, input_count),
              borrow != 0 ? plait::Feed::borrow : plait::Feed::copy);
  });
}

plait_status plait_runner_step(plait_runner* runner, double budget_ms, int32_t* more) {
  return c_api::guarded([&] {
    *c_api::required("more", more) = 0;
    *more = c_api::runner_in(runner).step(budget_ms) ? 1 : 0;
  });
}

plait_status plait_runner_outputs(const plait_runner* runner, DLManagedTensorVersioned** outputs,
                                  size_t output_count) {
  return c_api::guarded([&] {
    const c_api::OutputList list(outputs, output_count);
    const plait::Runner& own = c_api::runner_in(runner);
    list.require_places_for(own.model());
    list.fill(own.model(), own.outputs());
  });
}

plait_status plait_runner_cancel(plait_runner* runner) {
  return c_api::guarded([&] { c_api::runner_in(runner).cancel(); });
}

plait_status plait_runner_reset(plait_runner* runner) {
  return c_api::guarded([&] { c_api::runner_in(runner).reset(); });
}

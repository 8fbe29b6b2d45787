#include <plait/model.h>

#include "base/random_source.h"

namespace plait {

Runner Model::runner(const RunnerOptions& options) const { return {*this, options}; }

Runner::Runner(Model model, const RunnerOptions& options)
    : model_(std::move(model)), options_(options) {
  reset();
}

NamedTensors Runner::run(const NamedTensors& feed) {
  const detail::RandomSource::Override seeded(random_.get());
  return model_.run(feed);
}

void Runner::reset() {
  if (options_.seed) random_ = std::make_shared<detail::RandomSource>(*options_.seed);
}

}  // namespace plait

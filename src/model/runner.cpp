#include <cmath>

#include "base/fail.h"
#include "base/random_source.h"
#include "model/call.h"
#include "model/carried.h"
#include "model/signature.h"
#include "tensor/recording.h"

namespace plait {

class Runner::Stream {
 public:
  Stream(Model model, const RunnerOptions& options)
      : model_(std::move(model)), seed_(options.seed), carried_(model_, options) {
    reset();
  }

  void reset() {
    phase_ = Phase::idle;
    carried_.reset();
    if (seed_) random_ = std::make_unique<detail::RandomSource>(*seed_);
  }

  void start(const NamedTensors& feed, Feed inputs, bool in_steps) {
    if (Recording::current() != nullptr)
      fail(ErrorKind::unsupported, "a Runner cannot run inside compile; call the model");
    phase_ = Phase::idle;
    cancelled_ = false;
    const ThreadLimit limit(model_.state().options.threads);
    feed_ = {};
    // The memory of results that the caller has let go can then serve again.
    outputs_ = {};
    for (const auto& [name, input] : feed)
      feed_.add(name, inputs == Feed::copy && input.defined()
                          ? Tensor(dense_copy(input.elements("start")))
                          : input);
    home_ = Device::cpu;
    for (const auto& [name, input] : feed) home_ = input.device().is_cpu() ? home_ : input.device();
    carried_.complete(feed_);
    const Model form = plain_model(model_, feed_);
    order_by_name("input", form.inputs(), feed_, memory_.tensors);
    const Bindings sizes = bind_inputs(form.inputs(), memory_.tensors);
    results_device(form.state(), memory_.tensors);
    memory_.inputs.clear();
    for (const Tensor* input : memory_.tensors) memory_.inputs.push_back(&input->elements("run"));
    // The last run's plan may belong to a form that is about to go.
    memory_.frame.clear();
    executable_ = &carried_.prepare(form, sizes, memory_.inputs);
    executable_->start(memory_.frame, memory_.inputs, sizes);
    if (in_steps) executable_->get_ready(memory_.frame, memory_.workspace);
    phase_ = Phase::running;
  }

  bool work_until(compiler::Clock::time_point deadline) {
    if (phase_ == Phase::done) return false;
    if (std::exchange(phase_, Phase::idle) == Phase::idle)
      fail(ErrorKind::value, "step: no run has been started");
    const ThreadLimit limit(model_.state().options.threads);
    const detail::RandomSource::Override seeded(random_.get());
    compiler::Pace pace{deadline, &cancelled_};
    if (!executable_->resume(memory_.frame, memory_.workspace, {}, &pace)) {
      if (cancelled_) fail(ErrorKind::cancelled, "the run was cancelled");
      phase_ = Phase::running;
      return true;
    }
    outputs_ = carried_.finish(memory_.frame.outputs, home_);
    memory_.frame.clear();
    phase_ = Phase::done;
    return false;
  }

  const NamedTensors& outputs() const {
    if (phase_ != Phase::done) fail(ErrorKind::value, "there are no outputs until a run has ended");
    return outputs_;
  }
  void cancel() { cancelled_ = true; }
  const Model& model() const { return model_; }

 private:
  enum class Phase : std::uint8_t { idle, running, done };

  Model model_;
  std::optional<std::uint64_t> seed_;
  std::unique_ptr<detail::RandomSource> random_;
  CarriedState carried_;
  Phase phase_ = Phase::idle;
  std::atomic<bool> cancelled_ = false;
  NamedTensors feed_;
  Device home_;  ///< of the results
  RunMemory memory_;
  const compiler::Executable* executable_ = nullptr;
  NamedTensors outputs_;
};

Runner Model::runner(const RunnerOptions& options) const { return {*this, options}; }

Runner::Runner(Model model, const RunnerOptions& options)
    : stream_(std::make_unique<Stream>(std::move(model), options)) {}
Runner::Runner(Runner&& other) noexcept = default;
Runner& Runner::operator=(Runner&& other) noexcept = default;
Runner::~Runner() = default;

NamedTensors Runner::run(const NamedTensors& feed) {
  stream_->start(feed, Feed::borrow, false);
  stream_->work_until(compiler::Clock::time_point::max());
  return stream_->outputs();
}

void Runner::start(const NamedTensors& feed, Feed inputs) { stream_->start(feed, inputs, true); }

bool Runner::step(double budget_ms) {
  if (std::isnan(budget_ms)) fail(ErrorKind::value, "step: the budget is not a number");
  constexpr double longest_ms = 1e12;
  const std::chrono::duration<double, std::milli> budget(std::clamp(budget_ms, 0.0, longest_ms));
  return stream_->work_until(compiler::Clock::now() +
                             std::chrono::duration_cast<compiler::Clock::duration>(budget));
}

const NamedTensors& Runner::outputs() const { return stream_->outputs(); }
void Runner::cancel() { stream_->cancel(); }
void Runner::reset() { stream_->reset(); }
const Model& Runner::model() const { return stream_->model(); }

}  // namespace plait

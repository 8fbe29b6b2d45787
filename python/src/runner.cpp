// Runner, and its options.
#include "runner.h"

#include "feeds.h"
#include "function.h"

namespace plait::python {
namespace {

using namespace nb::literals;

/// Two Python threads in one Runner get an error, where C++ would have a race.
struct GuardedRunner {
  Runner runner;
  bool is_busy = false;

  Runner& get() {
    if (is_busy) throw Error(ErrorKind::value, "the Runner is in use by another thread");
    return runner;
  }
  template <class Work>
  auto work(Work call) {
    get();
    is_busy = true;
    const std::unique_ptr<bool, void (*)(bool*)> end(&is_busy, [](bool* flag) { *flag = false; });
    return unlocked(call);
  }
};

}  // namespace

nb::object make_runner(const Model& model, nb::handle state, nb::handle initial, nb::handle seed) {
  RunnerOptions options;
  if (!state.is_none() && !PyDict_Check(state.ptr()))
    fail_argument("a dict from the name of an input to that of an output", state);
  for (const auto [input, output] : state.is_none() ? nb::dict() : nb::borrow<nb::dict>(state))
    options.state.emplace_back(from_python<std::string>(input), from_python<std::string>(output));
  if (!initial.is_none()) options.initial = from_python<NamedTensors>(initial);
  if (!seed.is_none()) options.seed = from_python<Scalar>(seed).as<std::uint64_t>();
  return nb::cast(GuardedRunner{model.runner(options)});
}

void bind_runner(nb::module_& module) {
  nb::class_<GuardedRunner>(module, "Runner",
                            "One stream of runs of a model, for one thread at a time.")
      .def(
          "run",
          [](GuardedRunner& self, nb::handle feed) {
            const Model& model = self.runner.model();
            const NamedTensors inputs = to_feed(model, feed);
            return from_outputs(model, self.work([&] { return self.runner.run(inputs); }));
          },
          "feed"_a, "Runs on a dict of inputs, and gives a dict of outputs.")
      .def(
          "start",
          [](GuardedRunner& self, nb::handle feed, bool borrow) {
            const NamedTensors inputs = to_feed(self.runner.model(), feed);
            self.work([&] { self.runner.start(inputs, borrow ? Feed::borrow : Feed::copy); });
          },
          "feed"_a, nb::kw_only(), "borrow"_a = false,
          "Begins a run in steps. Borrowed inputs must not change until it ends.")
      .def(
          "step",
          [](GuardedRunner& self, double budget_ms) {
            return self.work([&] { return self.runner.step(budget_ms); });
          },
          "budget_ms"_a, "Works for about this long, and says whether there is more to do.")
      .def_prop_ro(
          "outputs",
          [](GuardedRunner& self) {
            return from_outputs(self.runner.model(), self.get().outputs());
          },
          "dict[str, Any]: those of the run that has just ended.")
      .def(
          "cancel", [](GuardedRunner& self) { self.runner.cancel(); },
          "Makes the run that is under way raise CancelledError. Any thread may call this.")
      .def(
          "reset", [](GuardedRunner& self) { self.get().reset(); },
          "Goes back to before the first run.");
}

}  // namespace plait::python

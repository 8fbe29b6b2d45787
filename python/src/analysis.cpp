// Looking into a model. Each struct comes as the named tuple of its name in plait._results.
#include "feeds.h"
#include "function.h"

namespace plait::python {
namespace {

template <class... Fields>
nb::object record(const char* name, const Fields&... fields) {
  return nb::module_::import_("plait._results").attr(name)(fields...);
}

template <class Item, class Convert>
nb::list listed(const std::vector<Item>& items, Convert convert) {
  nb::list list;
  for (const Item& item : items) list.append(convert(item));
  return list;
}

nb::dict counts(const std::map<std::string, std::int64_t>& numbers) {
  nb::dict dict;
  for (const auto& [name, number] : numbers) dict[to_python(name)] = number;
  return dict;
}

nb::object difference(const Difference& value) {
  return record("Difference", to_python(value.value), to_python(value.layer), value.error);
}

}  // namespace

PLAIT_ANNOTATION(ModelSummary, "ModelSummary", "ModelSummary")
PLAIT_ANNOTATION(std::vector<MissedFusion>, "Any", "list[MissedFusion]")
PLAIT_ANNOTATION(Profile, "Profile", "Profile")
PLAIT_ANNOTATION(Verdict, "Verdict", "Verdict")

template <>
nb::object result_to_python(const ModelSummary& result) {
  return record("ModelSummary", to_python(result.producer), counts(result.opsets),
                spec_list(result.inputs), spec_list(result.outputs), counts(result.ops),
                listed(result.unsupported, [](const std::string& op) { return to_python(op); }),
                result.weight_count, result.weight_bytes);
}

template <>
nb::object result_to_python(const std::vector<MissedFusion>& result) {
  return listed(result, [](const MissedFusion& missed) {
    return record("MissedFusion", to_python(missed.producer), to_python(missed.consumer),
                  to_python(missed.reason));
  });
}

template <>
nb::object result_to_python(const Profile& result) {
  const auto kernel = [](const KernelRun& run) {
    return record("KernelRun", run.layer, to_python(run.op), to_python(run.value),
                  to_python(run.kernel), run.start_ms, run.duration_ms);
  };
  return record("Profile", listed(result.kernels, kernel), result.arena_bytes);
}

template <>
nb::object result_to_python(const Verdict& result) {
  return record("Verdict", listed(result.values, difference),
                result.first ? difference(*result.first) : nb::none());
}

void bind_analysis(const Scope& scope) {
  scope.def("summarize_model(path)", summarize_model);
  scope.def("missed_fusions(model)", missed_fusions);
  scope.def("profile(model, feed)", [](const Model& model, nb::handle feed) {
    const NamedTensors inputs = to_feed(model, feed);
    return unlocked([&] { return profile(model, inputs); });
  });
  scope.def("verify(model, feed, expected=None, *, tolerance=1e-4)",
            [](const Model& model, nb::handle feed, const std::optional<NamedTensors>& expected,
               double tolerance) {
              const NamedTensors inputs = to_feed(model, feed);
              return unlocked([&] {
                return verify(model, inputs, expected.value_or(NamedTensors()), tolerance);
              });
            });
}

}  // namespace plait::python

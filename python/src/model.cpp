// Spec, Model, load_model and compile.
#include "function.h"

namespace plait::python {
namespace {

using namespace nb::literals;

/// Lets other Python threads go on meanwhile.
template <class Work>
auto unlocked(Work work) {
  const nb::gil_scoped_release release;
  return work();
}

nb::list spec_list(const std::vector<Spec>& specs) {
  nb::list list;
  for (const Spec& spec : specs) list.append(nb::cast(spec, nb::rv_policy::copy));
  return list;
}

/// Named sizes as their text, so that a shape can be compared and printed anywhere.
nb::tuple spec_shape(const Spec& spec) {
  nb::list sizes;
  for (const Size size : spec.shape)
    sizes.append(size.is_number() ? to_python(size) : to_python(to_string(size)));
  return nb::tuple(sizes);
}

Model::NamedSizes named_sizes(nb::handle sizes, const nb::kwargs& more) {
  Model::NamedSizes values;
  if (!sizes.is_none() && !PyDict_Check(sizes.ptr()))
    fail_argument("a dict of sizes by name", sizes);
  for (const nb::dict& dict :
       {sizes.is_none() ? nb::dict() : nb::borrow<nb::dict>(sizes), nb::dict(more)}) {
    for (const auto [name, value] : dict)
      values.emplace_back(from_python<std::string>(name), from_python<std::int64_t>(value));
  }
  return values;
}

nb::object run(const Model& model, nb::handle feed, nb::handle out) {
  const auto inputs = from_python<NamedTensors>(feed);
  if (out.is_none()) return to_python(unlocked([&] { return model.run(inputs); }));
  NamedTensors outputs;
  for (const auto& entry : from_python<NamedTensors>(out))
    outputs.add(entry.first, to_target(out[to_python(entry.first)]));
  unlocked([&] { model.run(inputs, outputs); });
  return to_python(outputs);
}

nb::object call(const Model& model, const nb::args& by_position, const nb::kwargs& by_name) {
  const auto inputs = from_python<std::vector<Tensor>>(by_position);
  if (by_name.empty() || inputs.size() > model.inputs().size())
    return unpacked(unlocked([&] { return model(inputs); }));
  auto feed = from_python<NamedTensors>(by_name);
  for (size_t i = 0; i < inputs.size(); ++i) feed.add(model.inputs()[i].name, inputs[i]);
  return unpacked(unlocked([&] { return model.run(feed); }));
}

Model load(nb::handle source, bool optimize, int threads) {
  const ModelOptions options{optimize, threads};
  if (PyObject_CheckBuffer(source.ptr()) == 0) {
    const auto path = from_python<std::filesystem::path>(source);
    return unlocked([&] { return load_model(path, options); });
  }
  const Tensor bytes = to_tensor(source);
  return unlocked(
      [&] { return load_model(std::as_bytes(bytes.span<const std::uint8_t>()), options); });
}

Model compile_function(nb::handle function, const nb::args& specs, nb::handle outputs,
                       bool optimize, int threads) {
  std::vector<Spec> inputs;
  for (const nb::handle spec : specs) {
    if (!nb::isinstance<Spec>(spec)) fail_argument("a Spec for each input", spec);
    inputs.push_back(nb::cast<Spec>(spec));
  }
  ModelOptions options{optimize, threads};
  if (!outputs.is_none()) options.outputs = list_from_python<std::vector<std::string>>(outputs);
  return compile(to_function(function), inputs, options);
}

}  // namespace

void bind_model(nb::module_& module) {
  nb::class_<Runner>(module, "Runner", "One stream of runs of a model, for one thread at a time.")
      .def(
          "run",
          [](Runner& runner, nb::handle feed) {
            const auto inputs = from_python<NamedTensors>(feed);
            return to_python(unlocked([&] { return runner.run(inputs); }));
          },
          "feed"_a, "Runs on a dict of inputs, and gives a dict of outputs.")
      .def("reset", &Runner::reset, "Goes back to before the first run.");

  nb::class_<Spec>(module, "Spec",
                   "The type and shape of a model's input or output. A size may be a name.")
      .def(
          "__init__",
          [](Spec* self, nb::handle dtype, nb::handle shape, nb::handle name) {
            new (self) Spec{from_python<DType>(dtype), from_python<Shape>(shape),
                            name.is_none() ? "" : from_python<std::string>(name)};
          },
          "dtype"_a, "shape"_a, "name"_a = nb::none())
      .def_prop_ro(
          "dtype", [](const Spec& spec) { return to_python(spec.dtype); },
          "DType: the element type.")
      .def_prop_ro("shape", spec_shape, "tuple[int | str, ...]: each size, or its name.")
      .def_prop_ro(
          "name", [](const Spec& spec) { return to_python(spec.name); },
          "str: its name in the model.")
      .def("__repr__", [](const Spec& spec) { return to_python("Spec(" + to_string(spec) + ")"); });

  nb::class_<Model>(module, "Model",
                    "An immutable model, which any number of threads may run at once.")
      .def_prop_ro(
          "inputs", [](const Model& model) { return spec_list(model.inputs()); },
          "list[Spec]: what it takes.")
      .def_prop_ro(
          "outputs", [](const Model& model) { return spec_list(model.outputs()); },
          "list[Spec]: what it gives.")
      .def("run", run, "feed"_a, "out"_a = nb::none(),
           "Runs on a dict of inputs, and gives a dict of outputs. With `out`, it writes them "
           "there.")
      .def(
          "runner",
          [](const Model& model, nb::handle seed) {
            return model.runner(
                {seed.is_none() ? std::nullopt
                                : std::optional(from_python<Scalar>(seed).as<std::uint64_t>())});
          },
          nb::kw_only(), "seed"_a = nb::none(),
          "A stream of runs. A seed makes its random numbers repeatable.")
      .def("__call__", call, "Runs on inputs in order, and gives one tensor or a tuple of them.")
      .def(
          "prepare",
          [](const Model& model, nb::handle sizes, const nb::kwargs& more) {
            const Model::NamedSizes values = named_sizes(sizes, more);
            unlocked([&] { model.prepare(values); });
          },
          "sizes"_a = nb::none(), "named_sizes"_a,
          "Does now what the first run at these sizes would do.")
      .def(
          "explain",
          [](const Model& model, nb::handle sizes, const nb::kwargs& more) {
            const Model::NamedSizes values = named_sizes(sizes, more);
            return to_python(unlocked([&] { return model.explain(values); }));
          },
          "sizes"_a = nb::none(), "named_sizes"_a, "The plan as text.");

  module.def("load_model", load, "source"_a, nb::kw_only(), "optimize"_a = true, "threads"_a = 0,
             "Reads an ONNX model from a path or from bytes.");
  module.def("compile", compile_function, "fn"_a, "specs"_a, "outputs"_a = nb::none(),
             "optimize"_a = true, "threads"_a = 0,
             "Calls `fn` once on recorded tensors, and makes a model of the ops that it used.");
}

}  // namespace plait::python

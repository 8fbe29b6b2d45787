// Spec, Model, load_model and compile.
#include "feeds.h"
#include "function.h"
#include "runner.h"

namespace plait::python {
namespace {

using namespace nb::literals;

/// Named sizes as their text, so that a shape can be compared and printed anywhere.
nb::object spec_shape(const Spec& spec) {
  if (spec.any_shape) return nb::none();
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
  const NamedTensors inputs = to_feed(model, feed);
  if (out.is_none()) return from_outputs(model, unlocked([&] { return model.run(inputs); }));
  NamedTensors outputs;
  for (const auto& entry : from_python<NamedTensors>(out))
    outputs.add(entry.first, to_target(out[to_python(entry.first)]));
  unlocked([&] { model.run(inputs, outputs); });
  return to_python(outputs);
}

nb::object call(const Model& model, const nb::args& by_position, const nb::kwargs& by_name) {
  if (by_position.size() <= model.inputs().size() &&
      !(are_tensors(model.inputs()) && are_tensors(model.outputs()))) {
    nb::dict feed;
    for (size_t i = 0; i < by_position.size(); ++i)
      feed[to_python(model.inputs()[i].name)] = by_position[i];
    feed.update(by_name);
    const nb::tuple results(run(model, feed, nb::none()).attr("values")());
    return results.size() == 1 ? nb::object(results[0]) : nb::object(results);
  }
  const auto inputs = from_python<std::vector<Tensor>>(by_position);
  if (by_name.empty() || inputs.size() > model.inputs().size())
    return unpacked(unlocked([&] { return model(inputs); }));
  auto feed = from_python<NamedTensors>(by_name);
  for (size_t i = 0; i < inputs.size(); ++i) feed.add(model.inputs()[i].name, inputs[i]);
  return unpacked(unlocked([&] { return model.run(feed); }));
}

std::vector<std::string> names_in(nb::handle names) {
  using Names = std::vector<std::string>;
  return names.is_none() ? Names() : list_from_python<Names>(names);
}

Precision precision_named(nb::handle name) {
  return static_cast<Precision>(choose(name, {"float32", "bfloat16"}));
}

Model load(nb::handle source, bool optimize, int threads, nb::handle inputs, nb::handle outputs,
           nb::handle device, nb::handle precision) {
  const ModelOptions options{optimize,
                             threads,
                             names_in(outputs),
                             names_in(inputs),
                             from_python<Device>(device),
                             precision_named(precision)};
  if (PyObject_CheckBuffer(source.ptr()) == 0) {
    const auto path = from_python<std::filesystem::path>(source);
    return unlocked([&] { return load_model(path, options); });
  }
  const Tensor bytes = to_tensor(source);
  return unlocked(
      [&] { return load_model(std::as_bytes(bytes.span<const std::uint8_t>()), options); });
}

Model compile_function(nb::handle function, const nb::args& specs, nb::handle outputs,
                       bool optimize, int threads, nb::handle device, nb::handle precision) {
  std::vector<Spec> inputs;
  for (const nb::handle spec : specs) {
    if (!nb::isinstance<Spec>(spec)) fail_argument("a Spec for each input", spec);
    inputs.push_back(nb::cast<Spec>(spec));
  }
  return compile(to_function(function), inputs,
                 {optimize,
                  threads,
                  names_in(outputs),
                  {},
                  from_python<Device>(device),
                  precision_named(precision)});
}

}  // namespace

void bind_model(nb::module_& module) {
  bind_runner(module);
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
      .def_prop_ro("shape", spec_shape,
                   "tuple[int | str, ...]: each size, or its name. It is None where a file does "
                   "not give the rank.")
      .def_ro("is_sequence", &Spec::is_sequence, "bool: whether it is a list of tensors.")
      .def_ro("is_optional", &Spec::is_optional, "bool: whether it may be None.")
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
      .def("runner", make_runner, nb::kw_only(), "state"_a = nb::none(), "initial"_a = nb::none(),
           "seed"_a = nb::none(),
           "A stream of runs. `state` maps an input to the output that feeds it on the next run, "
           "and "
           "`initial` gives it a first value. A seed makes the random numbers repeatable.")
      .def(
          "save",
          [](const Model& model, nb::handle path) {
            const auto file = from_python<std::filesystem::path>(path);
            unlocked([&] { model.save(file); });
          },
          "path"_a, "Writes a standard ONNX file.")
      .def_prop_ro(
          "values",
          [](const Model& model) {
            nb::list list;
            for (const std::string& name : model.values()) list.append(to_python(name));
            return list;
          },
          "list[str]: the names of a loaded model's inner values.")
      .def(
          "cut",
          [](const Model& model, nb::handle inputs, nb::handle outputs) {
            const ModelOptions ends{.outputs = names_in(outputs), .inputs = names_in(inputs)};
            return unlocked([&] { return model.cut(ends.inputs, ends.outputs); });
          },
          nb::kw_only(), "inputs"_a = nb::none(), "outputs"_a = nb::none(),
          "The part of a loaded model that gives the values `outputs` from the values `inputs`.")
      .def(
          "fix",
          [](const Model& model, nb::handle sizes, nb::handle inputs, const nb::kwargs& more) {
            const Model::NamedSizes values = named_sizes(sizes, more);
            const auto constants =
                inputs.is_none() ? NamedTensors() : from_python<NamedTensors>(inputs);
            return unlocked([&] { return model.fix(values, constants); });
          },
          "sizes"_a = nb::none(), "inputs"_a = nb::none(), "named_sizes"_a,
          "The model with numbers for these named sizes, and constants for a dict of inputs.")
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
             "inputs"_a = nb::none(), "outputs"_a = nb::none(), "device"_a = "cpu",
             "precision"_a = "float32",
             "Reads an ONNX model from a path or from bytes. `inputs` and `outputs` are as for "
             "`Model.cut`.");
  module.def("compile", compile_function, "fn"_a, "specs"_a, "outputs"_a = nb::none(),
             "optimize"_a = true, "threads"_a = 0, "device"_a = "cpu", "precision"_a = "float32",
             "Calls `fn` once on recorded tensors, and makes a model of the ops that it used.");
}

}  // namespace plait::python

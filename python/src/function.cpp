#include "function.h"

#include <structmember.h>

#include <algorithm>
#include <cstring>

namespace plait::python {
namespace {

constexpr size_t most_parameters = 16;
/// The parameters that take a label of the first argument's for an axis.
constexpr std::string_view axis_names[] = {"axis", "axes", "axis1", "axis2"};

/// A signature as Python's own compiler reads it. That takes a while, so it waits for the first
/// use.
struct Parameters {
  Parameters(const char* signature, const Target& target, const char* doc) {
    const nb::dict names;
    nb::module_::import_("builtins").attr("exec")(nb::str("def {}: pass").format(signature), names);
    prototype = names[nb::str(signature, std::strcspn(signature, "("))];
    if (doc != nullptr) prototype.attr("__doc__") = doc;
    const nb::object code = prototype.attr("__code__");
    const nb::object variables = code.attr("co_varnames");
    positional = nb::cast<size_t>(code.attr("co_argcount"));
    positional_only = nb::cast<size_t>(code.attr("co_posonlyargcount"));
    has_tuple = (nb::cast<int>(code.attr("co_flags")) & CO_VARARGS) != 0;
    for (const nb::handle name : variables) keys.push_back(name.ptr());
    if (has_tuple) std::rotate(keys.begin() + positional, keys.end() - 1, keys.end());

    const nb::object by_position = prototype.attr("__defaults__");
    const nb::object by_name = prototype.attr("__kwdefaults__");
    const size_t required = positional - (by_position.is_none() ? 0 : nb::len(by_position));
    const size_t own = target.annotations.size() - 1;
    const nb::dict annotations = prototype.attr("__annotations__");
    for (size_t i = 0; i < keys.size(); ++i) {
      PyObject* const given =
          i >= positional ? (by_name.is_none() ? nullptr : PyDict_GetItem(by_name.ptr(), keys[i]))
          : i >= required ? PyTuple_GET_ITEM(by_position.ptr(), i - required)
                          : nullptr;
      defaults[i] = given;
      const bool is_out = nb::handle(keys[i]).equal(nb::str("out"));
      if (is_out) out = i;
      if (given == Py_None && nb::handle(keys[i]).equal(nb::str("copy"))) copy = i;
      if (i >= own && !is_out) device = i;
      const bool is_axis = std::ranges::count(axis_names, from_python<std::string>(keys[i])) > 0;
      if (is_axis) axes.push_back(i);
      const std::string type =
          has_tuple && i == positional                                   ? "Any"
          : is_axis && std::string_view(target.annotations[i]) == "int"  ? "int | str"
          : is_axis && std::string_view(target.annotations[i]) == "Axes" ? "LabelledAxes"
          : i < own                                                      ? target.annotations[i]
          : is_out                                                       ? "TensorLike"
                                                                         : "str";
      annotations[keys[i]] = to_python(given == Py_None && type != "Any" ? type + " | None" : type);
    }
    annotations["return"] = target.annotations.back();
    writes_out = out && *out >= own;
  }

  nb::object prototype;
  std::vector<PyObject*> keys;  ///< the names, in the order written
  std::array<PyObject*, most_parameters> defaults = {};
  std::vector<size_t> axes;
  size_t positional = 0;
  size_t positional_only = 0;
  bool has_tuple = false;
  std::optional<size_t> device;
  std::optional<size_t> copy;  ///< one for which False forbids a copy
  std::optional<size_t> out;
  bool writes_out = false;
};

/// These live as long as the process.
struct Function {
  PyObject base;
  vectorcallfunc call;
  PyObject* attributes;
  const char* signature;
  const char* doc;
  Target target;
  const Parameters* parsed;

  const Parameters& parameters() {
    if (parsed == nullptr) parsed = new Parameters(signature, target, doc);
    return *parsed;
  }
};

/// Fills in the arguments in the order of the parameters. False if the call does not fit them.
bool match(const Parameters& parameters, std::span<PyObject* const> positional, PyObject* names,
           PyObject** arguments, nb::object& tuple) {
  const size_t placed = std::min(positional.size(), parameters.positional);
  std::copy_n(positional.begin(), placed, arguments);
  if (parameters.has_tuple) {
    nb::list rest;
    for (const nb::handle value : positional.subspan(placed)) rest.append(value);
    arguments[parameters.positional] = (tuple = nb::tuple(rest)).ptr();
  } else if (placed < positional.size()) {
    return false;
  }
  const std::vector<PyObject*>& keys = parameters.keys;
  for (Py_ssize_t i = 0; names != nullptr && i < PyTuple_GET_SIZE(names); ++i) {
    PyObject* const name = PyTuple_GET_ITEM(names, i);
    auto key = std::ranges::find(keys, name);
    if (key == keys.end())
      key = std::ranges::find_if(keys,
                                 [&](PyObject* own) { return PyUnicode_Compare(own, name) == 0; });
    const auto index = static_cast<size_t>(key - keys.begin());
    if (key == keys.end() || index < std::max(placed, parameters.positional_only) ||
        (parameters.has_tuple && index == parameters.positional))
      return false;
    arguments[index] = positional.data()[positional.size() + i];
  }
  return std::find(arguments, arguments + keys.size(), nullptr) == arguments + keys.size();
}

nb::object numbered_axes(const Tensor& x, nb::handle axes) {
  if (PyUnicode_Check(axes.ptr())) return to_python(x.axis(from_python<std::string>(axes)));
  if (!PyTuple_Check(axes.ptr()) && !PyList_Check(axes.ptr())) return nb::borrow(axes);
  nb::list numbers;
  for (const nb::handle axis : axes) numbers.append(numbered_axes(x, axis));
  return nb::tuple(numbers);
}

PyObject* call_function(PyObject* self, PyObject* const* given, size_t flagged_count,
                        PyObject* names) {
  return guarded([&]() -> nb::object {
    auto& function = *reinterpret_cast<Function*>(self);
    const Parameters& parameters = function.parameters();
    std::array<PyObject*, most_parameters> arguments = parameters.defaults;
    nb::object tuple;
    if (!match(parameters, {given, static_cast<size_t>(PyVectorcall_NARGS(flagged_count))}, names,
               arguments.data(), tuple)) {
      // The empty prototype raises Python's usual error for this call.
      Py_XDECREF(PyObject_Vectorcall(parameters.prototype.ptr(), given, flagged_count, names));
      throw nb::python_error();
    }
    std::vector<nb::object> numbers;
    for (const size_t i : parameters.axes) {
      const Tensor* const x = tensor_in(arguments[0]);
      if (x != nullptr && (x->has_labels() || PyUnicode_Check(arguments[i])))
        arguments[i] = numbers.emplace_back(numbered_axes(*x, arguments[i])).ptr();
    }
    nb::object result = function.target.invoke(function.target.function, arguments.data());
    if (parameters.device && arguments[*parameters.device] != Py_None) {
      const auto device = from_python<Device>(arguments[*parameters.device]);
      if (tensor_in(result)->device() != device) {
        if (parameters.copy && arguments[*parameters.copy] == Py_False)
          throw Error(ErrorKind::value,
                      "a tensor on another device would be a copy, but copy is False");
        result = to_python(tensor_in(result)->to_device(device));
      }
    }
    if (!parameters.out || arguments[*parameters.out] == Py_None) return result;
    const nb::handle out = arguments[*parameters.out];
    if (parameters.writes_out) detail::write_result("out", to_target(out), *tensor_in(result));
    return nb::borrow(out);
  });
}

PyObject* bind_to_instance(PyObject* self, PyObject* instance, PyObject* /*type*/) {
  return instance == nullptr ? Py_NewRef(self) : PyMethod_New(self, instance);
}

PyObject* docstring(PyObject* self, void* /*closure*/) {
  return guarded([&]() -> nb::object {
    if (const char* own = reinterpret_cast<Function*>(self)->doc) return nb::str(own);
    const nb::handle function = self;
    return nb::module_::import_("plait._docstrings")
        .attr("find")(function.attr("__module__"), function.attr("__qualname__"));
  });
}

PyTypeObject* function_type() {
  static PyMemberDef members[] = {
      {"__vectorcalloffset__", T_PYSSIZET, offsetof(Function, call), READONLY, nullptr},
      {"__dictoffset__", T_PYSSIZET, offsetof(Function, attributes), READONLY, nullptr},
      {}};
  static PyGetSetDef properties[] = {
      {"__wrapped__",
       [](PyObject* self, void*) {
         return guarded([&] { return reinterpret_cast<Function*>(self)->parameters().prototype; });
       },
       nullptr, nullptr, nullptr},
      {"__doc__", docstring, nullptr, nullptr, nullptr},
      {}};
  static PyMethodDef methods[] = {
      {"__reduce__",
       [](PyObject* self, PyObject*) { return PyObject_GetAttrString(self, "__qualname__"); },
       METH_NOARGS, nullptr},
      {}};
  const reprfunc represent = [](PyObject* self) {
    return PyUnicode_FromFormat("<function %s>", reinterpret_cast<Function*>(self)->signature);
  };
  static PyType_Slot slots[] = {{Py_tp_members, members},
                                {Py_tp_getset, properties},
                                {Py_tp_methods, methods},
                                {Py_tp_call, reinterpret_cast<void*>(PyVectorcall_Call)},
                                {Py_tp_repr, reinterpret_cast<void*>(represent)},
                                {Py_tp_descr_get, reinterpret_cast<void*>(bind_to_instance)},
                                {}};
  static PyType_Spec spec = {"plait.Function", sizeof(Function), 0,
                             Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_VECTORCALL |
                                 Py_TPFLAGS_METHOD_DESCRIPTOR | Py_TPFLAGS_IMMUTABLETYPE |
                                 Py_TPFLAGS_DISALLOW_INSTANTIATION,
                             slots};
  static PyObject* const type = PyType_FromSpec(&spec);
  if (type == nullptr) throw nb::python_error();
  return reinterpret_cast<PyTypeObject*>(type);
}

}  // namespace

void Scope::add(const char* signature, const Target& target, const char* doc) const {
  const nb::object object = nb::steal(PyType_GenericAlloc(function_type(), 0));
  if (!object) throw nb::python_error();
  auto& function = *reinterpret_cast<Function*>(object.inc_ref().ptr());
  function.call = call_function;
  function.signature = signature;
  function.doc = doc;
  function.target = target;
  const nb::str name(signature, std::strcspn(signature, "("));
  const bool is_method = PyType_Check(object_.ptr());
  object.attr("__name__") = name;
  object.attr("__qualname__") =
      is_method ? nb::str("{}.{}").format(object_.attr("__name__"), name) : name;
  object.attr("__module__") = is_method ? "plait" : path_.c_str();
  object_.attr(name) = object;
}

Scope Scope::submodule(const char* name, const char* doc) const {
  const std::string path = path_ + "." + name;
  const nb::handle module = PyImport_AddModule(path.c_str());
  if (!module) throw nb::python_error();
  module.attr("__doc__") = doc;
  object_.attr(name) = module;
  return {module, path};
}

}  // namespace plait::python

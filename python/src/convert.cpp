#include "convert.h"

#include <algorithm>

#include "exchange.h"

namespace plait::python {
namespace {

nb::object checked(PyObject* result) {
  if (result == nullptr) throw nb::python_error();
  return nb::steal(result);
}

nb::module_ numpy() { return nb::module_::import_("numpy"); }

template <class Enum>
Enum choose(nb::handle value, const char* expected,
            std::initializer_list<std::pair<std::string_view, Enum>> options) {
  const auto name = from_python<std::string>(value);
  for (const auto& [known, option] : options) {
    if (name == known) return option;
  }
  throw Error(ErrorKind::value,
              "expected " + std::string(expected) + ", but got " + nb::repr(value).c_str());
}

}  // namespace

void fail_argument(const char* expected, nb::handle got) {
  throw Error(ErrorKind::type,
              "expected " + std::string(expected) + ", but got " + nb::inst_name(got).c_str());
}

bool is_scalar(nb::handle value) {
  return PyFloat_Check(value.ptr()) || PyLong_Check(value.ptr()) || nb::isinstance<Size>(value);
}

bool is_list(nb::handle value) {
  if (PyTuple_Check(value.ptr()) || PyList_Check(value.ptr())) return true;
  if (is_scalar(value) || PyUnicode_Check(value.ptr())) return false;
  return PyRange_Check(value.ptr()) ||
         (nb::hasattr(value, "ndim") && nb::cast<int>(value.attr("ndim")) > 0);
}

bool is_array(nb::handle value) {
  return nb::isinstance<Tensor>(value) || PyObject_CheckBuffer(value.ptr()) != 0 ||
         nb::hasattr(value, "__dlpack__");
}

Tensor to_tensor(nb::handle value, std::optional<DType> dtype) {
  if (nb::isinstance<Tensor>(value)) return nb::cast<const Tensor&>(value);
  if (PyObject_CheckBuffer(value.ptr()) != 0) return tensor_from_buffer(value);
  if (is_scalar(value)) return asarray(from_python<Scalar>(value), dtype);
  if (nb::hasattr(value, "__dlpack__")) return tensor_from_dlpack(value);
  if (nb::hasattr(value, "__array__") || nb::hasattr(value, "__array_interface__")) {
    return tensor_from_buffer(numpy().attr("asarray")(value));
  }
  if (!is_list(value)) fail_argument("a tensor, an array, a list or a number", value);
  // NumPy checks that each integer fits its type.
  const nb::object type = dtype && is_integer(*dtype) ? to_python(to_string(*dtype)) : nb::none();
  const Tensor tensor = tensor_from_buffer(numpy().attr("asarray")(value, type));
  return astype(tensor, dtype.value_or(tensor.dtype() == float64 ? float32 : tensor.dtype()));
}

template <>
bool from_python<bool>(nb::handle value) {
  return nb::cast<bool>(nb::bool_(value));
}

template <>
std::int64_t from_python<std::int64_t>(nb::handle value) {
  if (PyIndex_Check(value.ptr()) == 0) fail_argument("an integer", value);
  // What overflows is clamped, and so is out of range wherever it is used.
  const Py_ssize_t number = PyNumber_AsSsize_t(value.ptr(), nullptr);
  if (number == -1 && PyErr_Occurred() != nullptr) throw nb::python_error();
  return number;
}

template <>
int from_python<int>(nb::handle value) {
  return static_cast<int>(
      std::clamp<std::int64_t>(from_python<std::int64_t>(value), INT32_MIN, INT32_MAX));
}

template <>
double from_python<double>(nb::handle value) {
  if (PyNumber_Check(value.ptr()) == 0) fail_argument("a number", value);
  return PyFloat_AS_DOUBLE(checked(PyNumber_Float(value.ptr())).ptr());
}

template <>
std::string from_python<std::string>(nb::handle value) {
  if (!PyUnicode_Check(value.ptr())) fail_argument("a string", value);
  const nb::object bytes =
      checked(PyUnicode_AsEncodedString(value.ptr(), "utf-8", "surrogateescape"));
  return {PyBytes_AS_STRING(bytes.ptr()), static_cast<size_t>(PyBytes_GET_SIZE(bytes.ptr()))};
}

template <>
std::filesystem::path from_python<std::filesystem::path>(nb::handle value) {
  PyObject* bytes = nullptr;
  if (PyUnicode_FSConverter(value.ptr(), static_cast<void*>(&bytes)) == 0) throw nb::python_error();
  return PyBytes_AS_STRING(nb::steal(bytes).ptr());
}

template <>
Size from_python<Size>(nb::handle value) {
  if (nb::isinstance<Size>(value)) return nb::cast<Size>(value);
  if (PyUnicode_Check(value.ptr())) return from_python<std::string>(value);
  if (nb::isinstance<Tensor>(value)) return to_sizes(reshape(to_tensor(value), {}))[0];
  return from_python<std::int64_t>(value);
}

template <>
Shape from_python<Shape>(nb::handle value) {
  return list_from_python<Shape>(value);
}

template <>
Ints from_python<Ints>(nb::handle value) {
  return list_from_python<Ints>(value);
}

template <>
Axes from_python<Axes>(nb::handle value) {
  return value.is_none() ? Axes() : Axes(from_python<Ints>(value));
}

template <>
DType from_python<DType>(nb::handle value) {
  if (nb::isinstance<DTypeObject>(value)) return nb::cast<DTypeObject>(value).dtype;
  if (value.is(nb::handle(reinterpret_cast<PyObject*>(&PyFloat_Type)))) return float32;
  if (value.is_none()) fail_argument("an element type", value);
  return dtype_from_name(from_python<std::string>(
      PyUnicode_Check(value.ptr()) ? nb::borrow(value)
                                   : nb::object(numpy().attr("dtype")(value).attr("name"))));
}

template <>
Scalar from_python<Scalar>(nb::handle value) {
  PyObject* const object = value.ptr();
  if (PyFloat_Check(object)) return PyFloat_AS_DOUBLE(object);
  if (PyBool_Check(object)) return object == Py_True;
  if (nb::isinstance<Size>(value)) return nb::cast<Size>(value);
  if (!PyLong_Check(object)) return to_tensor(value).item();
  int overflow = 0;
  const std::int64_t number = PyLong_AsLongLongAndOverflow(object, &overflow);
  if (overflow == 0) return number;
  const std::uint64_t large = PyLong_AsUnsignedLongLong(object);
  if (PyErr_Occurred() == nullptr) return large;
  PyErr_Clear();
  throw Error(ErrorKind::value, "an integer must fit in 64 bits");
}

template <>
Tensor from_python<Tensor>(nb::handle value) {
  return value.is_none() ? Tensor() : to_tensor(value);
}

template <>
std::vector<Tensor> from_python<std::vector<Tensor>>(nb::handle value) {
  if (!is_list(value)) fail_argument("a sequence of tensors", value);
  return list_from_python<std::vector<Tensor>>(value);
}

template <>
NamedTensors from_python<NamedTensors>(nb::handle value) {
  NamedTensors tensors;
  if (PyDict_Check(value.ptr())) {
    for (const auto [name, tensor] : nb::borrow<nb::dict>(value))
      tensors.add(from_python<std::string>(name), to_tensor(tensor));
    return tensors;
  }
  if (!nb::hasattr(value, "keys")) fail_argument("a dict of tensors by name", value);
  for (const nb::handle name : value.attr("keys")())
    tensors.add(from_python<std::string>(name), to_tensor(value[name]));
  return tensors;
}

template <>
PadMode from_python<PadMode>(nb::handle value) {
  using enum PadMode;
  return choose<PadMode>(value, "a mode of constant, edge (replicate), reflect or wrap (circular)",
                         {{"constant", constant},
                          {"edge", edge},
                          {"replicate", edge},
                          {"reflect", reflect},
                          {"wrap", wrap},
                          {"circular", wrap}});
}

template <>
nn::PerAxis from_python<nn::PerAxis>(nb::handle value) {
  return value.is_none() ? Ints() : from_python<Ints>(value);
}

template <>
nn::Padding from_python<nn::Padding>(nb::handle value) {
  if (!PyUnicode_Check(value.ptr())) return from_python<Ints>(value);
  return choose<nn::Padding>(value, "a padding of same or valid",
                             {{"same", nn::Padding::same()}, {"valid", 0}});
}

template <>
nn::Approximate from_python<nn::Approximate>(nb::handle value) {
  return choose<nn::Approximate>(
      value, "none or tanh", {{"none", nn::Approximate::none}, {"tanh", nn::Approximate::tanh}});
}

template <>
nn::Mode from_python<nn::Mode>(nb::handle value) {
  using enum nn::Mode;
  return choose<nn::Mode>(
      value, "a mode of nearest, nearest-exact, linear, bilinear, trilinear or bicubic",
      {{"nearest", nearest},
       {"nearest-exact", nearest_exact},
       {"linear", linear},
       {"bilinear", bilinear},
       {"trilinear", trilinear},
       {"bicubic", bicubic}});
}

nb::object to_python(Tensor tensor) { return nb::cast(std::move(tensor), nb::rv_policy::move); }

nb::object to_python(Size size) {
  return size.is_number() ? nb::object(nb::int_(std::int64_t{size}))
                          : nb::cast(size, nb::rv_policy::copy);
}

nb::object to_python(const Shape& shape) {
  nb::list sizes;
  for (const Size size : shape) sizes.append(to_python(size));
  return nb::tuple(sizes);
}

nb::object to_python(const Scalar& value) {
  if (value.dtype() == bool_) return nb::bool_(value.as<bool>());
  if (value.dtype() == float64) return nb::float_(value.as<double>());
  return value.dtype() == uint64 ? nb::int_(value.as<std::uint64_t>())
                                 : nb::int_(value.as<std::int64_t>());
}

nb::object to_python(const std::string& text) {
  // A name from a file need not be valid UTF-8, and must still find its way back.
  return checked(PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "surrogateescape"));
}

nb::object to_python(const std::vector<Tensor>& tensors) {
  nb::list list;
  for (const Tensor& tensor : tensors) list.append(to_python(tensor));
  return nb::tuple(list);
}

nb::object to_python(const NamedTensors& tensors) {
  nb::dict dict;
  for (const auto& [name, tensor] : tensors) dict[to_python(name)] = to_python(tensor);
  return dict;
}

nb::object unpacked(const NamedTensors& tensors) {
  return tensors.size() == 1 ? to_python(tensors[0]) : to_python(tensors.tensors());
}

TensorFunction to_function(nb::handle callable) {
  if (PyCallable_Check(callable.ptr()) == 0) fail_argument("a function", callable);
  return [callable](const std::vector<Tensor>& inputs) {
    const nb::object result = callable(*to_python(inputs));
    if (result.is_none()) return NamedTensors();
    if (PyDict_Check(result.ptr())) return from_python<NamedTensors>(result);
    const bool several = PyTuple_Check(result.ptr()) || PyList_Check(result.ptr());
    return detail::to_named_tensors(several ? from_python<std::vector<Tensor>>(result)
                                            : std::vector{to_tensor(result)});
  };
}

}  // namespace plait::python

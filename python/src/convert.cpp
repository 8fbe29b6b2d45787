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

/// The first thing in nested lists that is no list.
nb::object first_leaf(nb::handle value) {
  nb::object leaf = nb::borrow(value);
  for (size_t depth = 0;
       depth <= max_rank && (PyList_Check(leaf.ptr()) || PyTuple_Check(leaf.ptr())) &&
       nb::len(leaf) > 0;
       ++depth)
    leaf = leaf[0];
  return leaf;
}

bool holds_recorded(nb::handle value, size_t depth = 0) {
  if (const Tensor* tensor = tensor_in(value)) return tensor->is_recorded();
  if (depth > max_rank || !(PyList_Check(value.ptr()) || PyTuple_Check(value.ptr())))
    return nb::isinstance<Size>(value);
  // Long lists are data, and looking through them would take as long as reading them.
  return nb::len(value) <= 2 * max_rank &&
         std::any_of(value.begin(), value.end(),
                     [&](nb::handle item) { return holds_recorded(item, depth + 1); });
}

/// Floats stay 64-bit if `is_wide`. NumPy reads the numbers, and checks that integers fit.
Tensor from_list(nb::handle value, std::optional<DType> dtype, bool is_wide) {
  const nb::object leaf = first_leaf(value);
  if (tensor_in(leaf) != nullptr || holds_recorded(value)) {
    std::vector<Tensor> rows;
    for (const nb::handle row : value) rows.push_back(to_tensor(row, dtype));
    return stack(rows);
  }
  if (PyUnicode_Check(leaf.ptr())) return tensor_from_strings(value);
  const bool is_plain = !is_array(leaf);
  nb::object type = nb::none();
  if (dtype && is_plain && !PyComplex_Check(leaf.ptr()) &&
      (is_floating(*dtype) || (is_integer(*dtype) && !PyFloat_Check(leaf.ptr())))) {
    type = to_python(to_string(is_floating(*dtype) ? float64 : *dtype));
  }
  nb::object array;
  try {
    array = numpy().attr("asarray")(value, type);
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_Exception) || error.matches(PyExc_MemoryError)) throw;
    throw Error(error.matches(PyExc_TypeError) ? ErrorKind::type : ErrorKind::value,
                "asarray: " + from_python<std::string>(nb::str(error.value())));
  }
  const Tensor tensor = tensor_from_buffer(array);
  const DType own = tensor.dtype();
  const bool narrows = !is_wide && (is_plain || PyFloat_CheckExact(leaf.ptr()));
  return astype(tensor, dtype.value_or(narrows && own == float64      ? float32
                                       : narrows && own == complex128 ? complex64
                                                                      : own));
}

}  // namespace

void fail_argument(const char* expected, nb::handle got) {
  throw Error(ErrorKind::type,
              "expected " + std::string(expected) + ", but got " + nb::inst_name(got).c_str());
}

bool is_other_scalar(nb::handle value) {
  PyObject* const object = value.ptr();
  return PyLong_Check(object) || PyFloat_Check(object) || PyComplex_Check(object) ||
         nb::isinstance<Size>(value);
}

bool is_list(nb::handle value) {
  if (PyTuple_Check(value.ptr()) || PyList_Check(value.ptr())) return true;
  if (const Tensor* tensor = tensor_in(value)) return tensor->ndim() > 0;
  if (is_scalar(value) || PyUnicode_Check(value.ptr())) return false;
  return PyRange_Check(value.ptr()) ||
         (nb::hasattr(value, "ndim") && nb::cast<int>(value.attr("ndim")) > 0);
}

bool is_array(nb::handle value) {
  return tensor_in(value) != nullptr || PyObject_CheckBuffer(value.ptr()) != 0 ||
         (!is_scalar(value) && nb::hasattr(value, "__dlpack__"));
}

Tensor to_tensor(nb::handle value, std::optional<DType> dtype) {
  if (const Tensor* tensor = tensor_in(value)) return *tensor;
  if (PyUnicode_Check(value.ptr())) return asarray(from_python<std::string>(value));
  if (PyObject_CheckBuffer(value.ptr()) != 0) return tensor_from_buffer(value);
  if (PyLong_Check(value.ptr()) && dtype && (is_floating(*dtype) || is_complex(*dtype)))
    return asarray(from_python<double>(value), dtype);
  if (is_scalar(value)) return asarray(from_python<Scalar>(value), dtype);
  if (PyList_Check(value.ptr()) || PyTuple_Check(value.ptr()) || PyRange_Check(value.ptr()))
    return from_list(value, dtype, false);
  if (nb::hasattr(value, "__dlpack__")) return tensor_from_dlpack(value);
  if (!nb::hasattr(value, "__array__") && !nb::hasattr(value, "__array_interface__"))
    fail_argument("a tensor, an array, a list or a number", value);
  return tensor_from_buffer(numpy().attr("asarray")(value));
}

Tensor to_tensor_among(nb::handle value, Siblings siblings) {
  if (!PyList_Check(value.ptr()) && !PyTuple_Check(value.ptr())) return to_tensor(value);
  return from_list(value, {}, std::ranges::any_of(siblings, [](nb::handle sibling) {
                     const DType dtype = is_array(sibling) ? to_tensor(sibling).dtype() : float32;
                     return dtype == float64 || dtype == complex128;
                   }));
}

Tensor to_target(nb::handle value) {
  Tensor tensor = to_tensor(value);
  // Whatever had to be converted would take the result, and leave the caller's object as it was.
  if (tensor_in(value) == nullptr &&
      (!is_array(value) ||
       (tensor.size() > 0 && tensor.raw_data() != to_tensor(value).raw_data()))) {
    fail_argument("for out a tensor, or an aligned array of numbers in this machine's byte order",
                  value);
  }
  return tensor;
}

size_t choose(nb::handle value, std::initializer_list<std::string_view> options) {
  const auto* found = std::ranges::find(options, from_python<std::string>(value));
  if (found != options.end()) return static_cast<size_t>(found - options.begin());
  std::string message = "expected one of";
  for (const std::string_view option : options) message.append(" '").append(option).append("',");
  throw Error(ErrorKind::value, message + " but got " + nb::repr(value).c_str());
}

template <>
bool from_python<bool>(nb::handle value) {
  const int truth = PyObject_IsTrue(value.ptr());
  if (truth < 0) throw nb::python_error();
  return truth != 0;
}

template <>
std::int64_t from_python<std::int64_t>(nb::handle value) {
  if (int overflow = 0; PyLong_CheckExact(value.ptr())) {
    const std::int64_t number = PyLong_AsLongLongAndOverflow(value.ptr(), &overflow);
    if (overflow == 0) return number;
  }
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
  if (PyLong_Check(value.ptr())) return from_python<std::int64_t>(value);
  if (nb::isinstance<Size>(value)) return nb::cast<Size>(value);
  if (PyUnicode_Check(value.ptr())) return from_python<std::string>(value);
  if (tensor_in(value) != nullptr) return to_sizes(reshape(to_tensor(value), {}))[0];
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
Device from_python<Device>(nb::handle value) {
  return device_from_name(from_python<std::string>(value));
}

template <>
DType from_python<DType>(nb::handle value) {
  if (nb::isinstance<DTypeObject>(value)) return nb::cast<DTypeObject>(value).dtype;
  if (value.is(nb::handle(reinterpret_cast<PyObject*>(&PyFloat_Type)))) return float32;
  if (value.is(nb::handle(reinterpret_cast<PyObject*>(&PyComplex_Type)))) return complex64;
  if (value.is(nb::handle(reinterpret_cast<PyObject*>(&PyUnicode_Type)))) return string;
  if (value.is_none() || is_scalar(value)) fail_argument("an element type", value);
  return dtype_from_name(from_python<std::string>(
      PyUnicode_Check(value.ptr()) ? nb::borrow(value)
                                   : nb::object(numpy().attr("dtype")(value).attr("name"))));
}

template <>
Scalar from_python<Scalar>(nb::handle value) {
  PyObject* const object = value.ptr();
  if (PyFloat_Check(object)) return PyFloat_AS_DOUBLE(object);
  if (PyBool_Check(object)) return object == Py_True;
  if (!PyLong_Check(object)) {
    if (PyComplex_Check(object))
      return std::complex(PyComplex_RealAsDouble(object), PyComplex_ImagAsDouble(object));
    return nb::isinstance<Size>(value) ? nb::cast<Size>(value) : to_tensor(value).item();
  }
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

/// None is the empty string.
template <>
std::vector<std::string> from_python<std::vector<std::string>>(nb::handle value) {
  if (!is_list(value)) fail_argument("a list of strings", value);
  std::vector<std::string> texts;
  for (const nb::handle text : value)
    texts.push_back(text.is_none() ? "" : from_python<std::string>(text));
  return texts;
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
Sizes from_python<Sizes>(nb::handle value) {
  return is_list(value) ? Sizes(from_python<Shape>(value)) : Sizes(from_python<Size>(value));
}

template <>
Order from_python<Order>(nb::handle value) {
  return static_cast<Order>(choose(value, {"C", "F"}));
}

template <>
PadMode from_python<PadMode>(nb::handle value) {
  using enum PadMode;
  return std::array{constant, edge, reflect, wrap, edge, wrap}[choose(
      value, {"constant", "edge", "reflect", "wrap", "replicate", "circular"})];
}

nb::object named_result(const char* name, std::initializer_list<Tensor> fields) {
  static const nb::handle results = nb::module_::import_("plait._results").release();
  const nb::object type = results.attr(name);
  auto* const tuple_type = reinterpret_cast<PyTypeObject*>(type.ptr());
  nb::object result = checked(tuple_type->tp_alloc(tuple_type, std::ssize(fields)));
  for (Py_ssize_t i = 0; i < std::ssize(fields); ++i)
    PyTuple_SET_ITEM(result.ptr(), i, to_python(fields.begin()[i]).release().ptr());
  return result;
}

nb::object to_python(Size size) {
  return size.is_number() ? nb::object(nb::int_(std::int64_t{size}))
                          : nb::cast(size, nb::rv_policy::copy);
}

nb::object to_python(const Shape& shape) {
  nb::object sizes = checked(PyTuple_New(std::ssize(shape)));
  for (Py_ssize_t i = 0; i < std::ssize(shape); ++i)
    PyTuple_SET_ITEM(sizes.ptr(), i, to_python(shape[i]).release().ptr());
  return sizes;
}

nb::object to_python(const Scalar& value) {
  if (value.dtype() == bool_) return nb::bool_(value.as<bool>());
  if (value.dtype() == float64) return nb::float_(value.as<double>());
  if (value.dtype() == complex128) {
    const auto number = value.as<std::complex<double>>();
    return checked(PyComplex_FromDoubles(number.real(), number.imag()));
  }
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

NamedTensors from_returned(nb::handle result) {
  if (result.is_none()) return {};
  if (PyDict_Check(result.ptr())) return from_python<NamedTensors>(result);
  const bool several = PyTuple_Check(result.ptr()) || PyList_Check(result.ptr());
  return detail::to_named_tensors(several ? from_python<std::vector<Tensor>>(result)
                                          : std::vector{to_tensor(result)});
}

TensorFunction to_function(nb::handle callable) {
  if (PyCallable_Check(callable.ptr()) == 0) fail_argument("a function", callable);
  return [callable](const std::vector<Tensor>& inputs) {
    return from_returned(callable(*to_python(inputs)));
  };
}

}  // namespace plait::python

// The Tensor class: its properties, methods and operators.
#include "exchange.h"
#include "function.h"
#include "indexing.h"

namespace plait::python {
namespace {

using Binary = Tensor (*)(const Operand&, const Operand&, Out);

Tensor matrix_product(const Operand& x1, const Operand& x2, Out out) {
  if (x1.tensor() == nullptr || x2.tensor() == nullptr)
    throw Error(ErrorKind::value, "matmul: expected tensors, but got a number");
  Tensor product = matmul(*x1.tensor(), *x2.tensor());
  if (out.tensor != nullptr) detail::write_result("matmul", *out.tensor, product);
  return product;
}

bool is_operand(nb::handle value) {
  return tensor_in(value) != nullptr || is_scalar(value) || PyUnicode_Check(value.ptr()) ||
         is_array(value) || is_list(value);
}

PyObject* operate(Binary op, PyObject* left, PyObject* right, bool in_place) {
  return guarded([&]() -> nb::object {
    if (!is_operand(left) || !is_operand(right)) return nb::borrow(Py_NotImplemented);
    const std::array both = {left, right};
    const auto call = [&] {
      return op(Argument<Operand>(left, both).get(), Argument<Operand>(right, both).get(),
                in_place ? Out(*tensor_in(left)) : Out());
    };
    if (!in_place) return tensor_object(call);
    call();
    return nb::borrow(left);
  });
}

template <Binary op, bool in_place>
PyObject* binary_slot(PyObject* left, PyObject* right) {
  return operate(op, left, right, in_place);
}

template <bool in_place>
PyObject* power_slot(PyObject* left, PyObject* right, PyObject* modulus) {
  return modulus == Py_None ? operate(pow, left, right, in_place) : Py_NewRef(Py_NotImplemented);
}

PyObject* compare_slot(PyObject* left, PyObject* right, int relation) {
  static_assert(Py_LT == 0 && Py_GE == 5);
  constexpr Binary ops[] = {less, less_equal, equal, not_equal, greater, greater_equal};
  return operate(ops[relation], left, right, false);
}

template <Tensor (*op)(const Tensor&, Out)>
PyObject* unary_slot(PyObject* self) {
  return guarded([&] { return tensor_object([&] { return op(*tensor_in(self), {}); }); });
}

bool is_beyond_numpy(DType dtype) { return dtype == bfloat16 || is_storage(dtype); }

nb::object item_of(const Tensor& x) {
  return x.dtype() == string ? to_python(x.item<std::string>()) : to_python(x.item());
}

nb::object to_list(const Tensor& x) {
  if (x.ndim() == 0) return item_of(x);
  if (x.is_quantized()) return to_list(dequantize(x));
  if (x.layout() != LayoutKind::ragged) x.elements("tolist");
  if (!x.device().is_cpu()) return to_list(x.to_device(Device::cpu));
  // NumPy's loop is much quicker than a view for each element.
  if (x.is_dense() && x.dtype() != string && !is_beyond_numpy(x.dtype()) && x.size() > 16)
    return to_python(x).attr("numpy")().attr("tolist")();
  nb::list rows;
  for (std::int64_t i = 0; i < x.shape(0); ++i) rows.append(to_list(x(i)));
  return rows;
}

nb::object to_numpy(const Tensor& x, nb::handle dtype, std::optional<bool> copies) {
  if (!x.is_dense()) x.elements("numpy");
  if (x.is_quantized() && copies != false) return to_numpy(dequantize(x), dtype, {});
  const nb::object as_array = nb::module_::import_("numpy").attr("asarray");
  const bool is_text = x.dtype() == string;
  nb::object shared;
  if (is_text) {
    shared = as_array(to_list(x), "str").attr("reshape")(to_python(x.shape()));
  } else if (is_beyond_numpy(x.dtype())) {
    const nb::object type = nb::module_::import_("ml_dtypes").attr(to_string(x.dtype()).c_str());
    shared = to_numpy(bitcast(x, x.dtype() == bfloat16 ? uint16 : uint8), nb::none(), {})
                 .attr("view")(type);
  } else {
    shared = as_array(nb::module_::import_("builtins").attr("memoryview")(to_python(x)));
  }
  nb::object array = as_array(shared, dtype);
  if (copies == false && (is_text || !array.is(shared)))
    throw Error(ErrorKind::value, "the array would be a copy, but copy is False");
  return copies == true && array.is(shared) ? array.attr("copy")() : array;
}

std::int64_t length(const Tensor& x) {
  if (x.ndim() == 0) throw Error(ErrorKind::type, "a tensor of no axes has no length");
  return x.shape(0);
}

nb::object labels_of(const Tensor& x) {
  nb::list labels;
  for (const std::string& label : x.labels())
    labels.append(label.empty() ? nb::none() : to_python(label));
  return nb::tuple(labels);
}

/// A part that some layouts lack. For those it is no attribute, so that `hasattr` can ask.
template <auto get>
nb::object part_of(const Tensor& x) {
  try {
    return to_python(get(x));
  } catch (const Error& error) {
    PyErr_SetString(PyExc_AttributeError, error.what());
    throw nb::python_error();
  }
}

std::vector<Tensor> coordinates_of(const Tensor& x) {
  std::vector<Tensor> all = {x.indices(0)};
  while (all.size() < x.ndim()) all.push_back(x.indices(std::ssize(all)));
  return all;
}

nb::object reduce_for_pickle(const Tensor& x) {
  const nb::module_ plait = nb::module_::import_("plait");
  const auto call = [](nb::handle function, const auto&... arguments) {
    return nb::make_tuple(function, nb::make_tuple(to_python(arguments)...));
  };
  if (x.is_quantized()) {
    const CodeBlocks blocks = blocks_of(x);
    return call(plait.attr("from_codes"), x.values(), x.scales(), x.zero_points(), blocks.axis,
                blocks.block);
  }
  if (x.has_labels())
    return call(plait.attr("with_labels"), with_labels(x, std::vector<std::string>(x.ndim())),
                labels_of(x));
  if (!x.device().is_cpu())
    return call(plait.attr("to_device"), x.to_device(Device::cpu), x.device());
  if (x.layout() == LayoutKind::ragged)
    return call(plait.attr("ragged").attr("from_offsets"), x.values(), x.offsets());
  if (!x.is_dense()) {
    const nb::object make = plait.attr("sparse").attr(to_string(x.layout()).c_str());
    if (x.layout() == LayoutKind::coo) return call(make, x.indices(), x.values(), x.shape());
    return call(make, x.offsets(), x.indices(), x.values(), x.shape());
  }
  // NumPy has no bfloat16, and its strings lose trailing nulls.
  const nb::object elements =
      x.dtype() == string && x.size() > 0
          ? to_list(x)
          : to_numpy(astype(x, is_beyond_numpy(x.dtype()) ? float32 : x.dtype()), nb::none(), true);
  return call(plait.attr("asarray"), elements, x.dtype());
}

std::string represent(const Tensor& x) {
  if (x.is_recorded() || !x.is_dense()) return to_string(x);
  std::string text = "Tensor(";
  for (const char letter : to_string(x))
    text += letter == '\n' ? std::string("\n       ") : std::string(1, letter);
  if (x.size() == 0 && x.ndim() > 1) text += ", shape=" + to_string(x.shape());
  text += ", dtype=" + to_string(x.dtype());
  if (x.is_quantized()) text += ", codes=" + to_string(x.values().dtype());
  if (x.has_labels()) text += std::string(", labels=") + nb::repr(labels_of(x)).c_str();
  return text + (x.device().is_cpu() ? ")" : ", device='" + to_string(x.device()) + "')");
}

template <auto get>
PyGetSetDef property(const char* name, const char* doc, setter set = nullptr) {
  return {name,
          [](PyObject* self, void*) {
            return guarded([&] { return to_python(get(*tensor_in(self))); });
          },
          set, doc, nullptr};
}

/// `x.values *= 2` assigns the view that it has just written.
int write_values(PyObject* self, PyObject* value, void* /*closure*/) {
  const nb::object view = nb::steal(guarded([&] { return to_python(tensor_in(self)->values()); }));
  return view ? set_item(view.ptr(), Py_Ellipsis, value) : -1;
}

Tensor transposed(const Tensor& x) {
  if (x.ndim() != 2)
    throw Error(ErrorKind::value, "T: expected two axes, but the shape is " + to_string(x.shape()) +
                                      "; use mT or permute_dims");
  return matrix_transpose(x);
}

template <class Function>
PyType_Slot slot(int id, Function* function) {
  return {id, reinterpret_cast<void*>(function)};
}

nb::object make_tensor_type() {
  static PyGetSetDef properties[] = {
      property<[](const Tensor& x) { return x.dtype(); }>("dtype", "DType: the element type."),
      property<[](const Tensor& x) { return x.shape(); }>(
          "shape", "tuple[int, ...]: the size of each axis."),
      property<[](const Tensor& x) { return static_cast<int>(x.ndim()); }>(
          "ndim", "int: the number of axes."),
      property<[](const Tensor& x) { return x.size(); }>("size", "int: the number of elements."),
      property<[](const Tensor& x) { return Shape(x.strides()); }>(
          "strides", "tuple[int, ...]: the steps between elements, in elements."),
      property<[](const Tensor& x) { return x.storage(); }>(
          "storage", "Tensor: all the memory that this is a view of, as a vector."),
      property<[](const Tensor& x) { return x.storage_offset(); }>(
          "storage_offset", "int: how many elements into its storage it starts."),
      property<[](const Tensor& x) { return x.device(); }>("device",
                                                           "str: where the elements live."),
      property<[](const Tensor& x) { return x.is_read_only(); }>(
          "read_only", "bool: whether a write is an error."),
      property<labels_of>("labels", "tuple[str | None, ...]: the label of each axis."),
      property<[](const Tensor& x) { return to_string(x.layout()); }>(
          "layout", "str: 'dense', 'coo', 'csr', 'csc' or 'ragged'."),
      property<[](const Tensor& x) { return x.values(); }>(
          "values",
          "Tensor: what a sparse or ragged tensor stores, or a quantised one's codes; else itself.",
          write_values),
      property<[](const Tensor& x) { return x.is_quantized(); }>(
          "is_quantized", "bool: whether it keeps its elements as codes."),
      property<part_of<[](const Tensor& x) { return x.scales(); }>>(
          "scales", "Tensor: a quantised tensor's scales."),
      property<part_of<[](const Tensor& x) { return x.zero_points(); }>>(
          "zero_points", "Tensor: the codes that stand for 0, as float32."),
      property<part_of<[](const Tensor& x) { return x.nnz(); }>>(
          "nnz", "int: how many values a sparse tensor stores."),
      property<part_of<[](const Tensor& x) { return x.indices(); }>>(
          "indices", "Tensor: their columns in CSR, their rows in CSC, and [ndim, nnz] in COO."),
      property<part_of<coordinates_of>>(
          "coords", "tuple[Tensor, ...]: their positions, as a vector for each axis."),
      property<part_of<[](const Tensor& x) { return x.offsets(); }>>(
          "offsets",
          "Tensor: where each row's values start, or in CSC each column's; and their end."),
      property<part_of<[](const Tensor& x) { return x.offsets(); }>>(
          "indptr", "Tensor: the offsets, by SciPy's name."),
      property<transposed>("T", "Tensor: a view of a matrix with its axes exchanged."),
      property<matrix_transpose>("mT", "Tensor: a view with the last two axes exchanged."),
      property<real>("real", "Tensor: a view of the real parts."),
      property<imag>("imag", "Tensor: a view of the imaginary parts."),
      {}};
#define PLAIT_SLOTS(name, op) \
  slot(Py_nb_##name, binary_slot<op, false>), slot(Py_nb_inplace_##name, binary_slot<op, true>)
  static PyType_Slot slots[] = {
      {Py_tp_doc,
       const_cast<char*>("An n-dimensional array. Make one with asarray, from_dlpack or an op.")},
      {Py_tp_getset, properties},
      slot(Py_tp_dealloc, drop_tensor_object),
      slot(Py_bf_getbuffer, get_buffer),
      slot(Py_bf_releasebuffer, release_buffer),
      slot(Py_mp_subscript, get_item),
      slot(Py_mp_ass_subscript, set_item),
      slot(Py_tp_richcompare, compare_slot),
      slot(Py_nb_negative, unary_slot<negative>),
      slot(Py_nb_positive, unary_slot<positive>),
      slot(Py_nb_absolute, unary_slot<abs>),
      slot(Py_nb_invert, unary_slot<bitwise_invert>),
      slot(Py_nb_power, power_slot<false>),
      slot(Py_nb_inplace_power, power_slot<true>),
      PLAIT_SLOTS(add, add),
      PLAIT_SLOTS(subtract, subtract),
      PLAIT_SLOTS(multiply, multiply),
      PLAIT_SLOTS(true_divide, divide),
      PLAIT_SLOTS(floor_divide, floor_divide),
      PLAIT_SLOTS(remainder, remainder),
      PLAIT_SLOTS(matrix_multiply, matrix_product),
      PLAIT_SLOTS(and, bitwise_and),
      PLAIT_SLOTS(or, bitwise_or),
      PLAIT_SLOTS(xor, bitwise_xor),
      PLAIT_SLOTS(lshift, bitwise_left_shift),
      PLAIT_SLOTS(rshift, bitwise_right_shift),
      {}};
  static PyType_Spec spec = {"plait.Tensor", sizeof(TensorObject), 0,
                             Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION, slots};
  nb::object type = nb::steal(PyType_FromSpec(&spec));
  if (!type) throw nb::python_error();
  tensor_type = reinterpret_cast<PyTypeObject*>(type.inc_ref().ptr());
  return type;
}

void bind_protocols(const Scope& type) {
  type.def("__len__(self, /)", length);
  type.def("__iter__(self, /)", [](const Tensor& x) {
    const nb::module_ builtins = nb::module_::import_("builtins");
    return builtins.attr("map")(to_python(x).attr("__getitem__"),
                                builtins.attr("range")(length(x)));
  });
  type.def("__contains__(self, value, /)",
           [](const Tensor& x, const Operand& value) { return any(x == value).item<bool>(); });
  type.def("__bool__(self, /)", [](const Tensor& x) { return x.item<bool>(); });
  type.def("__int__(self, /)", [](const Tensor& x) -> nb::object {
    return nb::module_::import_("builtins").attr("int")(to_python(x.item()));
  });
  type.def("__float__(self, /)",
           [](const Tensor& x) { return to_python(Scalar(x.item<double>())); });
  type.def("__complex__(self, /)",
           [](const Tensor& x) { return Scalar(x.item<std::complex<double>>()); });
  type.def("__index__(self, /)", [](const Tensor& x) {
    if (!is_integer(x.dtype()) || x.ndim() != 0)
      throw Error(ErrorKind::type, "only an integer tensor of no axes is an index");
    return item_of(x);
  });
  type.def("__str__(self, /)", [](const Tensor& x) { return to_string(x); });
  type.def("__repr__(self, /)", represent);
  type.def("__format__(self, format, /)", [](const Tensor& x, nb::handle format) -> nb::object {
    return (nb::len(format) == 0 ? to_python(to_string(x)) : item_of(x)).attr("__format__")(format);
  });
  type.def("__reduce__(self, /)", reduce_for_pickle);
  type.def("__array__(self, /, dtype=None, copy=None)", to_numpy);
  type.def("__dlpack__(self, /, *, stream=None, max_version=None, dl_device=None, copy=None)",
           to_capsule);
  type.def("__arrow_c_array__(self, /, requested_schema=None)", to_arrow_capsules);
  type.def("__dlpack_device__(self, /)", dlpack_device);
  type.def("__array_namespace__(self, /, *, api_version=None)",
           [](const Tensor&, nb::handle version) -> nb::object {
             if (!version.is_none())
               choose(version, {"2021.12", "2022.12", "2023.12", "2024.12", "2025.12"});
             return nb::module_::import_("plait");
           });
  // So that `array * tensor` comes here, and can be recorded.
  type.object().attr("__array_priority__") = 1000;
}

}  // namespace

void bind_tensor(const Scope& scope) {
  const nb::object object = make_tensor_type();
  scope.object().attr("Tensor") = object;
  const Scope type(object, "plait");
  bind_protocols(type);
#define PLAIT_METHOD(name, ...) object.attr(#name) = scope.object().attr(#name);
  PLAIT_METHODS(PLAIT_METHOD)
  for (const char* name : {"to_dense", "to_layout"}) object.attr(name) = scope.object().attr(name);
  object.attr("to_scipy") = scope.object().attr("sparse").attr("to_scipy");
  object.attr("to_padded") = scope.object().attr("ragged").attr("to_padded");
  type.def(
      "axis(self, label, /)",
      [](const Tensor& x, const std::string& label) { return x.axis(label); },
      "The number of the axis that has this label.");
  type.def(
      "reshape(self, /, *shape)",
      [](const Tensor& x, nb::handle shape) {
        return reshape(x, from_python<Shape>(nb::len(shape) == 1 ? nb::handle(shape[0]) : shape));
      },
      "`plait.reshape`, which also takes the sizes one by one.");
  type.def(
      "is_contiguous(self, /, order='C')",
      [](const Tensor& x, Order order) { return x.is_contiguous(order); },
      "Whether the elements lie in this order with no gaps.");
  type.def("item(self, /)", item_of, "The only element, as a Python value.");
  type.def("tolist(self, /)", to_list, "The elements, as nested lists.");
  type.def(
      "numpy(self, /)", [](const Tensor& x) { return to_numpy(x, nb::none(), {}); },
      "The same memory as a NumPy array. Strings are copied.");
  for (const char* signature : {"fill(self, value, /)", "copy_from(self, source, /)"}) {
    type.def(
        signature, [](const Tensor& x, const Operand& source) { x.copy_from(source); },
        "Writes it, cast and broadcast, over the elements. The two may overlap.");
  }
  type.def(
      "to_device(self, device, /, *, stream=None)",
      [](const Tensor& x, Device device, nb::handle stream) {
        if (!stream.is_none())
          throw Error(ErrorKind::value,
                      "to_device: each device has one queue, so stream must be None");
        return to_device(x, device);
      },
      "The tensor on this device.");
}

}  // namespace plait::python

#include "exchange.h"

#include <dlpack/dlpack.h>

#include <algorithm>
#include <cstring>

namespace plait::python {
namespace {

/// The struct module's codes, in the order of DType. bfloat16, string and the rest have none.
constexpr std::array<const char*, all_dtypes.size() + storage_dtypes.size()> formats = {
    "?",
    "b",
    "h",
    "i",
    sizeof(long) == 8 ? "l" : "q",
    "B",
    "H",
    "I",
    sizeof(long) == 8 ? "L" : "Q",
    "e",
    nullptr,
    "f",
    "d",
    "Zf",
    "Zd",
    nullptr};

std::optional<DType> native_type(const Py_buffer& view) {
  std::string_view format = view.format != nullptr ? view.format : "B";
  if (format.find_first_of("@=<") == 0) format.remove_prefix(1);
  const auto among = [&](std::string_view codes) {
    return format.size() == 1 && codes.contains(format[0]);
  };
  for (const DType dtype : all_dtypes) {
    const char* own = formats[static_cast<size_t>(dtype)];
    if (itemsize(dtype) != view.itemsize || own == nullptr) continue;
    if (is_integer(dtype) ? among(is_unsigned(dtype) ? "BHILQN" : "bhilqn") : format == own)
      return dtype;
  }
  return {};
}

/// The last handle may go on any thread, or after Python has.
template <class Work>
void with_python(Work work) {
  if (Py_IsInitialized() == 0) return;
  const PyGILState_STATE state = PyGILState_Ensure();
  work();
  PyGILState_Release(state);
}

template <class Managed>
constexpr const char* capsule_name =
    std::is_same_v<Managed, DLManagedTensor> ? "dltensor" : "dltensor_versioned";

template <class Managed>
nb::object make_capsule(Managed* managed) {
  return nb::steal(PyCapsule_New(managed, capsule_name<Managed>, [](PyObject* capsule) {
    // A consumer renames the capsule when it takes the tensor over.
    if (PyCapsule_IsValid(capsule, capsule_name<Managed>) == 0) return;
    auto* unused = static_cast<Managed*>(PyCapsule_GetPointer(capsule, capsule_name<Managed>));
    unused->deleter(unused);
  }));
}

template <class Managed>
Tensor consume_capsule(nb::handle capsule, const char* used_name) {
  auto* managed = static_cast<Managed*>(PyCapsule_GetPointer(capsule.ptr(), capsule_name<Managed>));
  if (managed == nullptr || PyCapsule_SetName(capsule.ptr(), used_name) != 0)
    throw nb::python_error();
  return from_dlpack(managed);
}

Tensor consume_either(nb::handle capsule) {
  // Consuming it checks the whole name.
  const char* const name =
      PyCapsule_CheckExact(capsule.ptr()) ? PyCapsule_GetName(capsule.ptr()) : nullptr;
  if (name != nullptr && std::strlen(name) == std::strlen(capsule_name<DLManagedTensor>))
    return consume_capsule<DLManagedTensor>(capsule, "used_dltensor");
  return consume_capsule<DLManagedTensorVersioned>(capsule, "used_dltensor_versioned");
}

/// Whether it is a NumPy array of one of the kinds that hold strings.
bool holds_strings(nb::handle value) {
  const nb::object kind = nb::getattr(nb::getattr(value, "dtype", nb::none()), "kind", nb::str());
  return from_python<std::string>(kind).find_first_of("UTO") == 0;
}

/// The type of a NumPy array that has one of those of the package ml_dtypes.
std::optional<DType> extension_type(nb::handle value) {
  const nb::object type = nb::getattr(nb::getattr(value, "dtype", nb::none()), "type", nb::none());
  if (!nb::getattr(type, "__module__", nb::none()).equal(nb::str("ml_dtypes"))) return {};
  return from_python<DType>(type);
}

/// Calls `__dlpack__` with names that are made once, which takes a third of the time.
nb::object ask_for_capsule(nb::handle value, bool is_cuda, bool forbids_copy) {
  static PyObject* const method = PyUnicode_InternFromString("__dlpack__");
  static PyObject* const version =
      Py_BuildValue("(ii)", DLPACK_MAJOR_VERSION, DLPACK_MINOR_VERSION);
  constexpr auto name = PyUnicode_InternFromString;
  static PyObject* const keywords[] = {
      Py_BuildValue("(N)", name("max_version")),
      Py_BuildValue("(NN)", name("max_version"), name("copy")),
      Py_BuildValue("(NNN)", name("max_version"), name("copy"), name("stream"))};
  static PyObject* const stream = PyLong_FromLong(1);
  PyObject* const arguments[] = {value.ptr(), version, forbids_copy ? Py_False : Py_None, stream};
  if (PyObject* capsule = PyObject_VectorcallMethod(method, arguments, 1,
                                                    keywords[is_cuda        ? 2
                                                             : forbids_copy ? 1
                                                                            : 0]))
    return nb::steal(capsule);
  nb::python_error error;
  if (!nb::hasattr(value, method)) fail_argument("an object with __dlpack__", value);
  // The protocol's way to meet a producer that is older than these arguments.
  if (!error.matches(PyExc_TypeError)) throw std::move(error);
  return is_cuda ? value.attr(method)(nb::arg("stream") = 1) : value.attr(method)();
}

struct BufferShape {
  std::array<Py_ssize_t, max_rank> sizes;
  std::array<Py_ssize_t, max_rank> strides;
};

}  // namespace

Tensor tensor_from_strings(nb::handle value) {
  const nb::object objects = nb::module_::import_("numpy").attr("asarray")(value, "object");
  std::vector<std::string> texts;
  for (const nb::handle text : objects.attr("flat"))
    texts.push_back(from_python<std::string>(text));
  return reshape(asarray(texts), from_python<Shape>(objects.attr("shape")));
}

Tensor tensor_from_buffer(nb::handle value) {
  auto view = std::make_unique<Py_buffer>();
  if (PyObject_GetBuffer(value.ptr(), view.get(), PyBUF_RECORDS_RO) != 0) {
    PyErr_Clear();
    if (holds_strings(value)) return tensor_from_strings(value);
    if (const std::optional<DType> dtype = extension_type(value))
      return bitcast(tensor_from_buffer(value.attr("view")(*dtype == bfloat16 ? "u2" : "u1")),
                     *dtype);
    fail_argument("an array of bools, numbers or strings", value);
  }
  const std::optional<DType> dtype = native_type(*view);
  Borrowed memory{view->buf, dtype.value_or(uint8), Shape(view->shape, view->shape + view->ndim)};
  memory.read_only = view->readonly != 0;
  const Py_ssize_t width = std::max<Py_ssize_t>(view->itemsize, 1);
  bool usable =
      dtype &&
      reinterpret_cast<std::uintptr_t>(view->buf) % (is_complex(*dtype) ? width / 2 : width) == 0;
  for (int axis = 0; axis < view->ndim && view->strides != nullptr; ++axis) {
    usable = usable && view->strides[axis] % width == 0;
    memory.strides.push_back(view->strides[axis] / width);
  }
  if (usable) {
    memory.release = [held = view.release()] {
      with_python([&] { PyBuffer_Release(held); });
      delete held;
    };
    return wrap(std::move(memory));
  }
  PyBuffer_Release(view.get());
  const nb::object array = nb::module_::import_("numpy").attr("asarray")(value);
  if (holds_strings(array)) return tensor_from_strings(array);
  const nb::object name = array.attr("dtype").attr("name");
  from_python<DType>(name);
  return tensor_from_buffer(array.attr("astype")(name, nb::arg("order") = "C"));
}

Tensor tensor_from_dlpack(nb::handle value, std::optional<bool> copy) {
  const bool is_capsule = PyCapsule_CheckExact(value.ptr()) != 0;
  Tensor tensor =
      consume_either(is_capsule ? nb::borrow(value) : ask_for_capsule(value, false, copy == false));
  // Asking for the device first would double the time on the CPU. CUDA's memory must be made ready
  // for the legacy default stream, which is the standard's default but not PyTorch's.
  if (!tensor.device().is_cpu() && !is_capsule)
    tensor = consume_either(ask_for_capsule(value, true, copy == false));
  if (copy == true) tensor = tensor.copy();
  return tensor;
}

int get_buffer(PyObject* self, Py_buffer* view, int flags) noexcept {
  const auto refuse = [&](const char* why) {
    PyErr_SetString(PyExc_BufferError, why);
    view->obj = nullptr;
    return -1;
  };
  const auto asks = [&](int wanted) { return (flags & wanted) == wanted; };
  if (!tensor_in(self)->is_dense())
    return refuse("the tensor is sparse or ragged: use its values, to_dense or to_padded");
  if (tensor_in(self)->is_quantized()) {
    if (asks(PyBUF_WRITABLE)) return refuse("the tensor is read-only");
    // The buffer then owns the floats, and they go with it.
    const nb::object floats = nb::steal(
        guarded([&] { return tensor_object([&] { return dequantize(*tensor_in(self)); }); }));
    view->obj = nullptr;
    if (!floats.is_valid() || get_buffer(floats.ptr(), view, flags) != 0) return -1;
    view->readonly = 1;
    return 0;
  }
  const detail::Array& array = tensor_in(self)->array();
  const char* format = formats[static_cast<size_t>(array.dtype)];
  if (!array.storage) return refuse("a recorded tensor has no elements until its model runs");
  if (!array.device.is_cpu()) return refuse("the tensor is on a GPU: use to_device('cpu') first");
  if (array.dtype == string)
    return refuse("the buffer protocol has no strings: use tolist or numpy");
  if (format == nullptr)
    return refuse("the buffer protocol has no bfloat16: use DLPack, or astype");
  if (array.read_only && asks(PyBUF_WRITABLE)) return refuse("the tensor is read-only");
  auto* shape = new (std::nothrow) BufferShape;
  if (shape == nullptr) return refuse("out of memory");
  const Py_ssize_t width = itemsize(array.dtype);
  Py_ssize_t length = width;
  for (size_t axis = 0; axis < array.rank(); ++axis) {
    length *= shape->sizes[axis] = array.shape[axis];
    shape->strides[axis] = array.strides[axis] * width;
  }
  *view = {array.data,
           nullptr,
           length,
           width,
           array.read_only ? 1 : 0,
           static_cast<int>(array.rank()),
           asks(PyBUF_FORMAT) ? const_cast<char*>(format) : nullptr,
           shape->sizes.data(),
           shape->strides.data(),
           nullptr,
           shape};
  const char order = asks(PyBUF_F_CONTIGUOUS)                           ? 'F'
                     : asks(PyBUF_ANY_CONTIGUOUS)                       ? 'A'
                     : asks(PyBUF_C_CONTIGUOUS) || !asks(PyBUF_STRIDES) ? 'C'
                                                                        : '\0';
  if (order != '\0' && PyBuffer_IsContiguous(view, order) == 0) {
    delete shape;
    return refuse("the tensor is not contiguous");
  }
  if (!asks(PyBUF_STRIDES)) view->strides = nullptr;
  if (!asks(PyBUF_ND)) {
    view->shape = nullptr;
    view->ndim = 1;
  }
  view->obj = Py_NewRef(self);
  return 0;
}

void release_buffer(PyObject* /*self*/, Py_buffer* view) noexcept {
  delete static_cast<BufferShape*>(view->internal);
}

Shape dlpack_device(const Tensor& x) {
  constexpr int codes[] = {kDLCPU, kDLCUDA, kDLOpenCL};
  return {codes[static_cast<size_t>(x.device().kind)], x.device().index};
}

nb::object to_capsule(const Tensor& x, nb::handle stream, nb::handle max_version,
                      nb::handle dl_device, std::optional<bool> copy) {
  if (x.is_quantized()) return to_capsule(dequantize(x), stream, max_version, dl_device, copy);
  const bool moves = !dl_device.is_none() && from_python<Shape>(dl_device) != dlpack_device(x);
  if (moves && (from_python<Ints>(dl_device) != Ints{kDLCPU, 0} || copy == false))
    throw nb::buffer_error("__dlpack__: a tensor can leave its device only as a copy on the CPU");
  const Device device = moves ? Device::cpu : x.device();
  if (device.kind == Device::Kind::opencl)
    throw nb::buffer_error("__dlpack__: OpenCL's memory cannot be shared: use to_device('cpu')");
  if (!stream.is_none() && device.is_cpu())
    throw Error(ErrorKind::value, "__dlpack__: a tensor on the CPU takes no stream");
  const bool versioned = !max_version.is_none() && from_python<int>(max_version[0]) >= 1;
  // Some consumers end the process on a negative stride, so they get one only by asking for no
  // copy.
  const bool reversed =
      std::ranges::any_of(x.strides(), [](std::int64_t stride) { return stride < 0; });
  const bool hides_read_only = x.is_read_only() && !versioned;
  if (copy == false && hides_read_only)
    throw nb::buffer_error("__dlpack__: a read-only tensor needs DLPack 1.0, or a copy");
  const bool copies = copy.value_or(moves || reversed || hides_read_only);
  const Tensor exported = moves ? x.to_device(device) : copies ? x.copy() : x;
  // -1 asks for no order, and the legacy default stream, 1, is Plait's own.
  const std::int64_t handle = stream.is_none() ? 1 : from_python<std::int64_t>(stream);
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the protocol passes a stream as an integer
  void* const other = handle > 1 ? reinterpret_cast<void*>(handle) : nullptr;
  if (!versioned) return make_capsule(to_legacy_dlpack(exported, other));
  DLManagedTensorVersioned* managed = to_dlpack(exported, other);
  if (copies) managed->flags |= DLPACK_FLAG_BITMASK_IS_COPIED;
  return make_capsule(managed);
}

}  // namespace plait::python

// Python values as the arguments of Plait's functions, and results as Python values.
#pragma once

#include "tensor_object.h"

namespace plait::python {

/// Python's view of a DType. There is one object for each.
struct DTypeObject {
  DType dtype;
};

/// Whether it has a type and a shape of its own: a Tensor, a buffer, or anything with DLPack.
bool is_array(nb::handle value);
bool is_other_scalar(nb::handle value);
inline bool is_scalar(nb::handle value) {
  return PyFloat_CheckExact(value.ptr()) || (tensor_in(value) == nullptr && is_other_scalar(value));
}
[[noreturn]] void fail_argument(const char* expected, nb::handle got);

/// Arrays are shared, not copied. Lists and numbers become `dtype`, or the default for their kind.
Tensor to_tensor(nb::handle value, std::optional<DType> dtype = {});

template <class T>
T from_python(nb::handle value);

template <>
inline nb::handle from_python<nb::handle>(nb::handle value) {
  return value;
}

// None is no tensor, and one number stands for a list of one.
#define PLAIT_CONVERTIBLE(T) \
  template <>                \
  T from_python<T>(nb::handle value);
PLAIT_CONVERTIBLE(bool)
PLAIT_CONVERTIBLE(int)
PLAIT_CONVERTIBLE(std::int64_t)
PLAIT_CONVERTIBLE(double)
PLAIT_CONVERTIBLE(std::string)
PLAIT_CONVERTIBLE(std::filesystem::path)
PLAIT_CONVERTIBLE(Size)
PLAIT_CONVERTIBLE(Shape)
PLAIT_CONVERTIBLE(Ints)
PLAIT_CONVERTIBLE(Axes)
PLAIT_CONVERTIBLE(DType)
PLAIT_CONVERTIBLE(Device)
PLAIT_CONVERTIBLE(Scalar)
PLAIT_CONVERTIBLE(Tensor)
PLAIT_CONVERTIBLE(std::vector<Tensor>)
PLAIT_CONVERTIBLE(std::vector<std::string>)
PLAIT_CONVERTIBLE(NamedTensors)
PLAIT_CONVERTIBLE(Sizes)
PLAIT_CONVERTIBLE(Order)
PLAIT_CONVERTIBLE(PadMode)
#undef PLAIT_CONVERTIBLE

bool is_list(nb::handle value);

template <class List>
List list_from_python(nb::handle value) {
  using Item = typename List::value_type;
  if (!is_list(value)) return {from_python<Item>(value)};
  List list;
  if (PyTuple_Check(value.ptr())) {
    if constexpr (requires { list.reserve(0); }) list.reserve(PyTuple_GET_SIZE(value.ptr()));
    for (const nb::handle item : nb::borrow<nb::tuple>(value))
      list.push_back(from_python<Item>(item));
    return list;
  }
  for (const nb::handle item : value) list.push_back(from_python<Item>(item));
  return list;
}

/// All the arguments of a call.
using Siblings = std::span<PyObject* const>;

/// `to_tensor`, but a list of floats keeps its precision beside a float64 or complex128 tensor.
Tensor to_tensor_among(nb::handle value, Siblings siblings);

/// Holds a converted argument for the length of a call.
template <class T>
class Argument {
 public:
  explicit Argument(nb::handle value, Siblings /*siblings*/ = {}) : value_(from_python<T>(value)) {}
  const T& get() const { return value_; }

 private:
  T value_;
};

template <class T>
class Argument<std::optional<T>> {
 public:
  explicit Argument(nb::handle value, Siblings siblings = {}) {
    if (!value.is_none()) inner_.emplace(value, siblings);
  }
  std::optional<T> get() const { return inner_ ? std::optional<T>(inner_->get()) : std::nullopt; }

 private:
  std::optional<Argument<T>> inner_;
};

template <>
class Argument<Tensor> {
 public:
  Argument() = default;
  explicit Argument(nb::handle value, Siblings siblings = {}) : tensor_(tensor_in(value)) {
    if (tensor_ == nullptr) {
      made_ =
          std::make_unique<Tensor>(value.is_none() ? Tensor() : to_tensor_among(value, siblings));
      tensor_ = made_.get();
    }
  }
  const Tensor& get() const { return *tensor_; }

 private:
  const Tensor* tensor_ = nullptr;
  std::unique_ptr<Tensor> made_;
};

template <>
class Argument<Operand> {
 public:
  explicit Argument(nb::handle value, Siblings siblings = {})
      : operand_(is_scalar(value) ? Operand(from_python<Scalar>(value))
                                  : Operand((tensor_ = Argument<Tensor>(value, siblings)).get())) {}
  const Operand& get() const { return operand_; }

 private:
  Argument<Tensor> tensor_;
  Operand operand_;
};

/// A tensor over the object's own memory. What would have to be copied is refused.
Tensor to_target(nb::handle value);

template <>
class Argument<Out> {
 public:
  explicit Argument(nb::handle value, Siblings /*siblings*/ = {}) {
    out_.tensor = tensor_in(value);
    if (out_.tensor == nullptr && !value.is_none())
      out_.tensor = (made_ = std::make_unique<Tensor>(to_target(value))).get();
  }
  Out get() const { return out_; }

 private:
  Out out_;
  std::unique_ptr<Tensor> made_;
};

inline nb::object to_python(const Tensor& tensor) { return to_python(Tensor(tensor)); }
nb::object to_python(DType dtype);
nb::object to_python(Size size);
nb::object to_python(const Shape& shape);
nb::object to_python(const Scalar& value);
nb::object to_python(const std::string& text);
nb::object to_python(const std::vector<Tensor>& tensors);
/// A dict.
nb::object to_python(const NamedTensors& tensors);
inline nb::object to_python(nb::object value) { return value; }
inline nb::object to_python(Device device) { return to_python(to_string(device)); }
inline nb::object to_python(bool value) { return nb::bool_(value); }
inline nb::object to_python(int value) { return nb::int_(value); }
inline nb::object to_python(std::int64_t value) { return nb::int_(value); }

/// One tensor by itself, and any other number as a tuple.
nb::object unpacked(const NamedTensors& tensors);

/// What a Python function returns: a tensor, a sequence, a dict or None.
NamedTensors from_returned(nb::handle result);
/// A Python callable as a function over tensors.
TensorFunction to_function(nb::handle callable);

/// One of the named tuples of plait._results.
nb::object named_result(const char* name, std::initializer_list<Tensor> fields);

/// The option that a string names. `options` are in the order of the enumeration.
size_t choose(nb::handle value, std::initializer_list<std::string_view> options);

}  // namespace plait::python

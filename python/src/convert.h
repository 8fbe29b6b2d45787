// Python values as the arguments of Plait's functions, and results as Python values.
#pragma once

#include <nanobind/nanobind.h>
#include <plait/plait.h>

namespace plait::python {

namespace nb = nanobind;

/// Python's view of a DType. There is one object for each.
struct DTypeObject {
  DType dtype;
};

/// Whether it has a type and a shape of its own: a Tensor, a buffer, or anything with DLPack.
bool is_array(nb::handle value);
bool is_scalar(nb::handle value);
[[noreturn]] void fail_argument(const char* expected, nb::handle got);

/// Arrays are shared, not copied. Lists and numbers become `dtype`, or the default for their kind.
Tensor to_tensor(nb::handle value, std::optional<DType> dtype = {});

template <class T>
T from_python(nb::handle value);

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
PLAIT_CONVERTIBLE(Scalar)
PLAIT_CONVERTIBLE(Tensor)
PLAIT_CONVERTIBLE(std::vector<Tensor>)
PLAIT_CONVERTIBLE(NamedTensors)
PLAIT_CONVERTIBLE(PadMode)
PLAIT_CONVERTIBLE(nn::PerAxis)
PLAIT_CONVERTIBLE(nn::Padding)
PLAIT_CONVERTIBLE(nn::Approximate)
PLAIT_CONVERTIBLE(nn::Mode)
#undef PLAIT_CONVERTIBLE

bool is_list(nb::handle value);

template <class List>
List list_from_python(nb::handle value) {
  using Item = typename List::value_type;
  if (!is_list(value)) return {from_python<Item>(value)};
  List list;
  for (const nb::handle item : value) list.push_back(from_python<Item>(item));
  return list;
}

/// Holds a converted argument for the length of a call.
template <class T>
class Argument {
 public:
  explicit Argument(nb::handle value) : value_(from_python<T>(value)) {}
  const T& get() const { return value_; }

 private:
  T value_;
};

template <>
class Argument<nb::handle> {
 public:
  explicit Argument(nb::handle value) : value_(value) {}
  nb::handle get() const { return value_; }

 private:
  nb::handle value_;
};

template <class T>
class Argument<std::optional<T>> {
 public:
  explicit Argument(nb::handle value) {
    if (!value.is_none()) inner_.emplace(value);
  }
  std::optional<T> get() const { return inner_ ? std::optional<T>(inner_->get()) : std::nullopt; }

 private:
  std::optional<Argument<T>> inner_;
};

template <>
class Argument<Tensor> {
 public:
  explicit Argument(nb::handle value)
      : tensor_(nb::isinstance<Tensor>(value) && nb::inst_ready(value)
                    ? nb::inst_ptr<Tensor>(value)
                    : &made_.emplace(from_python<Tensor>(value))) {}
  Argument(const Argument&) = delete;
  Argument& operator=(const Argument&) = delete;
  ~Argument() = default;
  const Tensor& get() const { return *tensor_; }

 private:
  std::optional<Tensor> made_;
  const Tensor* tensor_;
};

template <>
class Argument<Operand> {
 public:
  explicit Argument(nb::handle value)
      : operand_(is_scalar(value) ? Operand(from_python<Scalar>(value))
                                  : Operand(tensor_.emplace(value).get())) {}
  const Operand& get() const { return operand_; }

 private:
  std::optional<Argument<Tensor>> tensor_;
  Operand operand_;
};

nb::object to_python(Tensor tensor);
nb::object to_python(DType dtype);
nb::object to_python(Size size);
nb::object to_python(const Shape& shape);
nb::object to_python(const Scalar& value);
nb::object to_python(const std::string& text);
nb::object to_python(const std::vector<Tensor>& tensors);
/// A dict.
nb::object to_python(const NamedTensors& tensors);
inline nb::object to_python(nb::object value) { return value; }
inline nb::object to_python(bool value) { return nb::bool_(value); }
inline nb::object to_python(int value) { return nb::int_(value); }

/// One tensor by itself, and any other number as a tuple.
nb::object unpacked(const NamedTensors& tensors);

/// A Python callable as a function over tensors. It may return a tensor, a sequence, a dict or
/// None.
TensorFunction to_function(nb::handle callable);

template <class T>
using Handle = nb::handle;

/// A function of Plait as one over Python objects.
template <class Result, class... Parameters>
auto wrapped(Result (*function)(Parameters...)) {
  return [function](Handle<Parameters>... values) -> nb::object {
    if constexpr (std::is_void_v<Result>) {
      function(Argument<std::remove_cvref_t<Parameters>>(values).get()...);
      return nb::none();
    } else {
      return to_python(function(Argument<std::remove_cvref_t<Parameters>>(values).get()...));
    }
  };
}

// One for each file of bindings.
void bind_types(nb::module_& module);
nb::class_<Tensor> bind_tensor(nb::module_& module);
void bind_ops(nb::module_& module, nb::class_<Tensor>& tensor);
void bind_nn(nb::module_& module);
void bind_model(nb::module_& module);
void bind_files(nb::module_& module);

}  // namespace plait::python

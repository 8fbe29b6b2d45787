// Binding a C++ function under a Python signature.
//
// The signature is Python's own text, such as "sum(x, /, axis=None)", so that `help` and `inspect`
// show it and a wrong call gets Python's usual error. Its parameters go to the C++ function in the
// order written, a `*tuple` as one. It may end with two that the C++ function lacks: `device`,
// which is checked, and `out`, to which the result is written.
#pragma once

#include "convert.h"

namespace plait::python {

/// The annotation of a parameter. The types that it names are in plait._typing.
template <class T>
inline constexpr const char* parameter_type = "Any";
template <class T>
inline constexpr const char* result_annotation = parameter_type<T>;
template <class T>
inline constexpr const char* parameter_type<std::optional<T>> = parameter_type<T>;

#define PLAIT_ANNOTATION(Type, as_parameter, as_result)             \
  template <>                                                       \
  inline constexpr const char* parameter_type<Type> = as_parameter; \
  template <>                                                       \
  inline constexpr const char* result_annotation<Type> = as_result;
PLAIT_ANNOTATION(void, "None", "None")
PLAIT_ANNOTATION(bool, "bool", "bool")
PLAIT_ANNOTATION(int, "int", "int")
PLAIT_ANNOTATION(std::int64_t, "int", "int")
PLAIT_ANNOTATION(double, "float", "float")
PLAIT_ANNOTATION(std::string, "str", "str")
PLAIT_ANNOTATION(std::filesystem::path, "PathLike", "str")
PLAIT_ANNOTATION(Tensor, "TensorLike", "Tensor")
PLAIT_ANNOTATION(Operand, "TensorLike", "Tensor")
PLAIT_ANNOTATION(Out, "TensorLike", "Tensor")
PLAIT_ANNOTATION(std::vector<Tensor>, "Sequence[TensorLike]", "tuple[Tensor, ...]")
PLAIT_ANNOTATION(std::vector<std::string>, "Sequence[str | None]", "tuple[str | None, ...]")
PLAIT_ANNOTATION(Scalar, "complex | Size", "complex")
PLAIT_ANNOTATION(Size, "SizeLike", "int")
PLAIT_ANNOTATION(Shape, "ShapeLike", "tuple[int, ...]")
PLAIT_ANNOTATION(Sizes, "ShapeLike", "tuple[int, ...]")
PLAIT_ANNOTATION(Ints, "Axes", "tuple[int, ...]")
PLAIT_ANNOTATION(Axes, "Axes", "tuple[int, ...]")
PLAIT_ANNOTATION(Device, "str", "str")
PLAIT_ANNOTATION(DType, "DTypeLike", "DType")
PLAIT_ANNOTATION(Order, "Literal['C', 'F']", "str")
PLAIT_ANNOTATION(PadMode, "str", "str")

/// An enumeration whose values Python names by these strings, in order. Use it in this namespace.
#define PLAIT_CHOICES(Enum, ...)                             \
  PLAIT_ANNOTATION(Enum, "Literal[" #__VA_ARGS__ "]", "str") \
  template <>                                                \
  inline Enum from_python<Enum>(nb::handle value) {          \
    return static_cast<Enum>(choose(value, {__VA_ARGS__}));  \
  }

/// A struct of tensors that Python gets as the named tuple of that name in plait._results.
#define PLAIT_RESULT(Struct, Name, ...)                              \
  PLAIT_ANNOTATION(Struct, #Name, #Name)                             \
  template <>                                                        \
  inline nb::object result_to_python<Struct>(const Struct& result) { \
    const auto& [__VA_ARGS__] = result;                              \
    return named_result(#Name, {__VA_ARGS__});                       \
  }

template <class T>
nb::object result_to_python(const T& result) {
  return to_python(result);
}

/// A C++ function of any type.
struct Target {
  void (*function)();
  nb::object (*invoke)(void (*function)(), PyObject* const* arguments);
  /// Of each parameter, and then of the result.
  std::span<const char* const> annotations;
};

template <class Result, class... Parameters>
struct Invoker {
  static nb::object invoke(void (*function)(), PyObject* const* arguments) {
    return [&]<size_t... I>(std::index_sequence<I...>) -> nb::object {
      [[maybe_unused]] const Siblings all(arguments, sizeof...(I));
      const auto call = [&] {
        return reinterpret_cast<Result (*)(Parameters...)>(function)(
            Argument<std::remove_cvref_t<Parameters>>(all[I], all).get()...);
      };
      if constexpr (std::is_void_v<Result>) {
        return call(), nb::none();
      } else if constexpr (std::is_same_v<Result, Tensor>) {
        return tensor_object(call);
      } else {
        return result_to_python(call());
      }
    }(std::index_sequence_for<Parameters...>());
  }

  static constexpr std::array annotations = {parameter_type<std::remove_cvref_t<Parameters>>...,
                                             result_annotation<Result>};
};

/// A module or a class, to which functions are added.
class Scope {
 public:
  /// `path` is such as "plait.nn".
  Scope(nb::handle object, std::string path) : object_(object), path_(std::move(path)) {}

  /// `doc` is for a function that has no comment in a public header.
  template <class Result, class... Parameters>
  void def(const char* signature, Result (*function)(Parameters...),
           const char* doc = nullptr) const {
    using Call = Invoker<Result, Parameters...>;
    add(signature, {reinterpret_cast<void (*)()>(function), Call::invoke, Call::annotations}, doc);
  }
  /// For a lambda that captures nothing.
  template <class Lambda>
    requires std::is_class_v<Lambda>
  void def(const char* signature, Lambda lambda, const char* doc = nullptr) const {
    def(signature, +lambda, doc);
  }

  Scope submodule(const char* name, const char* doc) const;
  nb::handle object() const { return object_; }

 private:
  void add(const char* signature, const Target& target, const char* doc) const;

  nb::handle object_;
  std::string path_;
};

// One for each file of bindings.
void bind_types(nb::module_& module);
void bind_devices(const Scope& scope);
void bind_model(nb::module_& module);
void bind_tensor(const Scope& scope);
void bind_analysis(const Scope& scope);
void bind_callbacks(const Scope& scope);
void bind_control(const Scope& scope);
void bind_creation(const Scope& scope);
void bind_custom_ops(const Scope& scope);
void bind_elementwise(const Scope& scope);
void bind_fft(const Scope& scope);
void bind_files(const Scope& scope);
void bind_indexing(const Scope& scope);
void bind_inspection(const Scope& scope);
void bind_layouts(const Scope& scope);
void bind_linalg(const Scope& scope);
void bind_manipulation(const Scope& scope);
void bind_nn(const Scope& scope);
void bind_products(const Scope& scope);
void bind_quantization(const Scope& scope);
void bind_random(const Scope& scope);
void bind_reductions(const Scope& scope);

}  // namespace plait::python

// Models whose inputs and outputs are Typed tensors.
#pragma once

#include <plait/detail/callable.h>
#include <plait/model.h>
#include <plait/typed/tensor.h>

namespace plait {
namespace detail {

/// A function's result: one Typed tensor, or a tuple, a pair or an array of them.
template <class Result>
struct Results {
  static constexpr bool are_typed = false;
  static std::vector<const Form*> forms() { return {}; }
};
template <TypedTensor Result>
struct Results<Result> {
  static constexpr bool are_typed = true;
  static std::vector<const Form*> forms() { return {&Result::form}; }
  static Result from(const Tensor& output) {
    require_form(output, Result::form);
    return {Unchecked(), [&] { return output; }};
  }
};
template <class Result, class Positions>
struct ListedResults : Results<void> {};
template <class Result, std::size_t... I>
  requires(TypedTensor<std::tuple_element_t<I, Result>> && ...)
struct ListedResults<Result, std::index_sequence<I...>> {
  static constexpr bool are_typed = true;
  static std::vector<const Form*> forms() { return {&std::tuple_element_t<I, Result>::form...}; }
  static Result from(const NamedTensors& outputs) {
    return {Results<std::tuple_element_t<I, Result>>::from(outputs[I])...};
  }
};
template <class Result>
  requires requires { std::tuple_size<Result>::value; }
struct Results<Result>
    : ListedResults<Result, std::make_index_sequence<std::tuple_size_v<Result>>> {};

template <class Parameters>
inline constexpr bool are_typed = false;
template <TypedTensor First, TypedTensor... Others>
inline constexpr bool are_typed<std::tuple<First, Others...>> = true;

}  // namespace detail

template <class Signature>
class TypedModel;

/// A Model that is called as a function with this signature, such as `TypedModel<Scores(Images)>`.
/// Several outputs are a tuple.
template <class Result, class... Parameters>
class TypedModel<Result(Parameters...)> : public Model {
  static_assert(detail::Results<Result>::are_typed &&
                    (TypedTensor<std::decay_t<Parameters>> && ...),
                "a TypedModel takes Typed tensors, and gives one or a tuple of them");

 public:
  /// Checks the model's element types, sizes and denotations against the signature.
  explicit TypedModel(Model model) : Model(std::move(model)) {
    detail::require_signature(
        *this, {{&std::decay_t<Parameters>::form...}, detail::Results<Result>::forms()});
  }

  /// From one that differs only in how it takes its parameters.
  TypedModel(const TypedModel<Result(std::decay_t<Parameters>...)>& other)
    requires(std::is_reference_v<Parameters> || ...)
      : Model(other) {}

  // NOLINTNEXTLINE(bugprone-derived-method-shadowing-base-method): so that no call goes unchecked
  Result operator()(const std::decay_t<Parameters>&... inputs) const {
    return detail::Results<Result>::from(Model::operator()(inputs.tensor()...));
  }
};

/// `compile` for a function whose parameters are Typed tensors, and so needs no Spec. It gives a
/// TypedModel if the results are Typed too.
template <class Function>
  requires detail::are_typed<detail::Parameters<Function>>
auto compile(Function function, const ModelOptions& options) {
  return [&]<class... Inputs>(std::type_identity<std::tuple<Inputs...>>) {
    using Result = std::decay_t<std::invoke_result_t<Function&, Inputs...>>;
    const auto untyped = [&](const auto&... tensors) { return function(Inputs(tensors)...); };
    Model model = detail::compile(detail::to_tensor_function<sizeof...(Inputs)>(untyped),
                                  {{&Inputs::form...}, detail::Results<Result>::forms()}, options);
    return std::conditional_t<detail::Results<Result>::are_typed, TypedModel<Result(Inputs...)>,
                              Model>(std::move(model));
  }(std::type_identity<detail::Parameters<Function>>());
}

template <class Function>
  requires detail::are_typed<detail::Parameters<Function>>
auto compile(Function function) {
  return compile(std::move(function), ModelOptions());
}

}  // namespace plait

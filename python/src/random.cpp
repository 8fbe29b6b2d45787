// plait.random
#include "callbacks.h"
#include "function.h"

namespace plait::python {

using random::Generator;
PLAIT_ANNOTATION(Generator, "Generator", "Generator")

template <>
Generator from_python<Generator>(nb::handle value) {
  if (value.is_none()) return {};
  if (!nb::isinstance<Generator>(value)) fail_argument("a plait.random.Generator", value);
  return nb::cast<Generator>(value);
}

namespace {

using OptionalType = std::optional<DType>;

/// The function with its options as two more parameters.
template <class... Parameters>
struct WithOptions {
  template <auto function>
  static Tensor call(const Parameters&... parameters, OptionalType dtype,
                     const Generator& generator) {
    return function(parameters..., {dtype, generator});
  }
};

Tensor fill(const Shape& shape, nb::handle function, OptionalType dtype,
            const Generator& generator) {
  const nb::object source = nb::cast(generator, nb::rv_policy::copy);
  nb::list values;
  for (std::int64_t left = empty(shape, bool_).size(); left > 0; --left)
    values.append(function(source));
  return collected(values, shape, dtype);
}

}  // namespace

void bind_random(const Scope& parent) {
  using namespace nb::literals;
  const Scope scope = parent.submodule("random", "Random numbers from a counter-based generator.");
  nb::class_<Generator>(scope.object(), "Generator",
                        "A source of random tensors. With no seed, it is the process's own.")
      .def(
          "__init__",
          [](Generator* self, nb::handle seed) {
            new (self) Generator(seed.is_none()
                                     ? Generator()
                                     : Generator(from_python<Scalar>(seed).as<std::uint64_t>()));
          },
          "seed"_a = nb::none())
      .def(
          "random",
          [](const Generator& self) { return static_cast<double>(self() >> 11) * 0x1p-53; },
          "One float from 0 up to 1.");
  using Floats = WithOptions<Shape, Operand, Operand>;
  scope.def("uniform(shape, low=0.0, high=1.0, *, dtype=None, generator=None)",
            Floats::call<random::uniform>);
  scope.def("normal(shape, mean=0.0, std=1.0, *, dtype=None, generator=None)",
            Floats::call<random::normal>);
  scope.def("integers(shape, low, high, *, dtype=None, generator=None)",
            WithOptions<Shape, Scalar, Scalar>::call<random::integers>);
  scope.def("bernoulli(p, shape=None, *, dtype=None, generator=None)",
            WithOptions<Operand, std::optional<Shape>>::call<random::bernoulli>);
  scope.def("multinomial(p, count, *, dtype=None, generator=None)",
            WithOptions<Tensor, Size>::call<random::multinomial>);
  scope.def("fill(shape, function, *, dtype=None, generator=None)", fill);
}

}  // namespace plait::python

// Random numbers, from the counter-based generator Philox. A seed gives the same numbers on any
// number of threads. Inside `compile` they are fresh on each run.
#pragma once

#include <plait/callbacks.h>

namespace plait::detail {
class RandomSource;
}

namespace plait::random {

/// A source of random tensors. Copies share it, and any number of threads may use it. It is also a
/// source of bits for the distributions of <random>.
class Generator {
 public:
  /// The process's own, seeded by the system.
  Generator();
  explicit Generator(std::uint64_t seed);

  using result_type = std::uint64_t;
  static constexpr result_type min() { return 0; }
  static constexpr result_type max() { return UINT64_MAX; }
  result_type operator()() const;

  const std::shared_ptr<detail::RandomSource>& source() const { return source_; }

 private:
  std::shared_ptr<detail::RandomSource> source_;
};

struct Options {
  std::optional<DType> dtype = {};
  Generator generator = {};
};

/// Floats from `low` up to but not including `high`.
Tensor uniform(const Shape& shape, const Operand& low = 0, const Operand& high = 1,
               const Options& options = {});
/// Floats from a normal distribution.
Tensor normal(const Shape& shape, const Operand& mean = 0, const Operand& std = 1,
              const Options& options = {});
/// Integers from `low` up to but not including `high`.
Tensor integers(const Shape& shape, const Scalar& low, const Scalar& high,
                const Options& options = {});
/// Bools that are true with probability `p`. The shape is by default that of `p`.
Tensor bernoulli(const Operand& p, const std::optional<Shape>& shape = {},
                 const Options& options = {});
/// For each row of weights, `count` indices drawn with replacement. A row must have a positive,
/// finite sum, and no negative weight.
Tensor multinomial(const Tensor& p, Size count, const Options& options = {});

/// A tensor of `function(generator)`, called once for each element in row-major order.
template <class Function>
Tensor fill(const Shape& shape, Function function, const Options& options = {}) {
  Generator generator = options.generator;
  const Tensor result =
      fromfunction([&](const Ints& /*index*/) { return function(generator); }, shape);
  return result.astype(options.dtype.value_or(result.dtype()));
}

}  // namespace plait::random

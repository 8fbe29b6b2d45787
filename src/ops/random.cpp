// Each distribution is a tile program over the bits at each element's position in a new stream.
#include <plait/operators.h>
#include <plait/random.h>

#include <numbers>

#include "base/fail.h"
#include "ops/operands.h"

namespace plait::random {
namespace {

using ir::Expr;

/// Inputs 0 and 1 are the key and the stream, and 2 and 3 the distribution's parameters.
struct Bits {
  /// The `word`-th of `words` for each element.
  Expr operator()(int word = 0, int words = 1) const {
    Expr position = cast(builder.position(0), uint64);
    if (words > 1) position = position * words + word;
    return compute(Opcode::random_bits, builder.load(0, uint64), builder.load(1, uint64), position);
  }

  ir::Builder& builder;
};

/// From 0 up to 1, in steps that the type holds exactly.
Expr fraction(Expr bits, DType dtype) {
  return dtype == float64 ? cast(cast(bits >> 11, int64), dtype) * 0x1p-53
                          : cast(cast(bits >> 40, int32), dtype) * 0x1p-24;
}

/// The upper half of a product of 64-bit integers.
Expr high_product(Expr a, Expr b) {
  const Expr low_half = a.like(UINT32_MAX);
  const Expr middle = (a >> 32) * (b & low_half) + ((a & low_half) * (b & low_half) >> 32);
  return (a >> 32) * (b >> 32) + (middle >> 32) +
         (((a & low_half) * (b >> 32) + (middle & low_half)) >> 32);
}

/// `body(bits, first, second, dtype)` must capture nothing.
template <class Body>
Tensor sample(const char* op, const Shape& shape, const Tensor& first, const Tensor& second,
              DType dtype, const Options& options, Body body) {
  detail::require_valid(op, shape);
  const size_t key = 2 * static_cast<size_t>(dtype) + (first.dtype() == float64 ? 1 : 0);
  const auto& program = cached_program<2 * dtype_count>(key, [&](ir::Builder& builder) {
    return builder.finish(op, cast(body(Bits{builder}, builder.load(2, first.dtype()),
                                        builder.load(3, second.dtype()), dtype),
                                   dtype));
  });
  const auto flat = [&](const Tensor& parameter) {
    detail::require_broadcasts_to(
        parameter.shape(), shape,
        {op, "parameters that broadcast to the shape", &parameter.shape(), &shape});
    return parameter.ndim() == 0 ? parameter : flatten(broadcast_to(parameter, shape));
  };
  std::array<Tensor, 4> inputs = {Tensor(), Tensor(), flat(first), flat(second)};
  const Tensor stream = apply(ir::Draw{options.generator.source()}, {});
  inputs[0] = stream(0);
  inputs[1] = stream(1);
  return reshape(apply(ir::Tile{program, {element_count(shape)}}, pointers_to(inputs)), shape);
}

bool is_below(const Scalar& a, const Scalar& b) {
  return a.dtype() != b.dtype() ? b.dtype() == uint64 : a.as<int64_t>() < b.as<int64_t>();
}

DType float_type(const char* op, const Options& options) {
  require_kind(op, options.dtype.value_or(float32), floats);
  return options.dtype.value_or(float32);
}

}  // namespace

Generator::Generator() : source_(detail::RandomSource::shared()) {}
Generator::Generator(std::uint64_t seed) : source_(std::make_shared<detail::RandomSource>(seed)) {}

Generator::result_type Generator::operator()() const {
  const auto [key, stream] = source_->draw();
  std::array<std::uint64_t, 4> words = {0, key, stream, 0};
  std::array<kernels::Block, 4> blocks{};
  for (size_t i = 0; i < words.size(); ++i)
    blocks[i].data = reinterpret_cast<std::byte*>(&words[i]);
  kernels::elementwise_kernel(Opcode::random_bits, uint64)(blocks.data(), 1, 1);
  return words[0];
}

Tensor uniform(const Shape& shape, const Operand& low, const Operand& high,
               const Options& options) {
  const DType dtype = float_type("uniform", options);
  const auto body = [](Bits bits, Expr from, Expr to, DType own) {
    const DType wide = kernels::register_type(own);
    const Expr share = fraction(bits(), wide);
    const Expr value = cast(cast(from, wide) * (1 - share) + cast(to, wide) * share, own);
    // Rounding may carry a value to the bound that is left out.
    const Expr last = compute(Opcode::nextafter, to, from);
    return minimum(maximum(value, minimum(from, last)), maximum(from, last));
  };
  return sample("uniform", shape, as_tensor("uniform", low, dtype),
                as_tensor("uniform", high, dtype), dtype, options, body);
}

Tensor normal(const Shape& shape, const Operand& mean, const Operand& std, const Options& options) {
  const DType dtype = float_type("normal", options);
  // The method of Box and Muller. One word has bits enough for both of a float's fractions.
  const auto body = [](Bits bits, Expr centre, Expr spread, DType /*own*/) {
    const bool is_double = centre.dtype() == float64;
    const Expr radius = is_double ? 1 - fraction(bits(0, 2), float64)
                                  : (cast(cast(bits() >> 24, int64), float32) + 1) * 0x1p-40;
    const Expr turn = is_double
                          ? fraction(bits(1, 2), float64)
                          : cast(cast(bits() & bits().like(0xffffff), int32), float32) * 0x1p-24;
    return sqrt(-2 * log(radius)) * cos(turn * (2 * std::numbers::pi)) * spread + centre;
  };
  const DType wide = kernels::register_type(dtype);
  return sample("normal", shape, as_tensor("normal", mean, wide), as_tensor("normal", std, wide),
                dtype, options, body);
}

Tensor integers(const Shape& shape, const Scalar& low, const Scalar& high, const Options& options) {
  const char* op = "integers";
  const DType dtype = options.dtype.value_or(int64);
  for (const DType own : {dtype, low.dtype(), high.dtype()}) require_kind(op, own, Kinds::integers);
  const auto bits_of = [](const Scalar& bound) { return astype(asarray(bound), uint64); };
  const Tensor first = bits_of(low);
  const Tensor count = bits_of(high) - first;
  if (count.is_recorded()) {
    detail::require_at_least(high.size() - 1, low.size(), {op, "a low bound below the high one"});
  } else if (const auto last = high.dtype() == uint64 ? Scalar(high.as<std::uint64_t>() - 1)
                                                      : Scalar(high.size() - 1);
             !is_below(low, high) || !holds_exactly(dtype, low) || !holds_exactly(dtype, last)) {
    fail(ErrorKind::value,
         "integers: expected a low bound below the high one, both within {}, but got {} and {}",
         dtype, to_string(asarray(low)), to_string(asarray(high)));
  }
  // The bits are a fraction, by which the count is multiplied. With 32 to spare, no bias can be
  // seen.
  if (!count.is_recorded() && count.item<std::uint64_t>() <= UINT32_MAX) {
    return sample(
        op, shape, first, count, dtype, options, [](Bits bits, Expr from, Expr range, DType) {
          return from +
                 (((bits() >> 32) * range + ((bits() & range.like(UINT32_MAX)) * range >> 32)) >>
                  32);
        });
  }
  return sample(op, shape, first, count, dtype, options,
                [](Bits bits, Expr from, Expr range, DType) {
                  const Expr rest = bits(0, 2) * range;
                  return from + high_product(bits(0, 2), range) +
                         cast(rest + high_product(bits(1, 2), range) < rest, uint64);
                });
}

Tensor bernoulli(const Operand& p, const std::optional<Shape>& shape, const Options& options) {
  const DType dtype = options.dtype.value_or(bool_);
  require_kind("bernoulli", dtype, arithmetic);
  const Tensor chance = as_tensor("bernoulli", p, float64);
  return sample(
      "bernoulli", shape.value_or(chance.shape()), chance, chance, dtype, options,
      [](Bits bits, Expr limit, Expr, DType) { return fraction(bits(), float64) < limit; });
}

Tensor multinomial(const Tensor& p, Size count, const Options& options) {
  const char* op = "multinomial";
  require_rank(op, "p", p, 1);
  require_kind(op, p.dtype(), truths_and_reals);
  require_kind(op, options.dtype.value_or(int64), Kinds::integers);
  const detail::Why why{op, "rows with a positive, finite sum and no negative weight", &p.shape()};
  detail::require_at_least(p.shape(-1), 1, why);
  Shape shape = p.shape().part(0, p.ndim() - 1);
  const Tensor edges =
      cumulative_sum(reshape(p, {element_count(shape), p.shape(-1)}), 1, {.dtype = float64});
  const Tensor totals = edges(slice(), slice(-1));
  detail::require_equal(to_sizes(all(p >= 0) & all((totals > 0) & isfinite(totals)))[0], 1, why);
  const Tensor points = uniform({edges.shape(0), count}, 0, totals, {float64, options.generator});
  shape.push_back(count);
  return astype(reshape(apply(ir::Search{true}, {&edges, &points}), shape),
                options.dtype.value_or(int64));
}

}  // namespace plait::random

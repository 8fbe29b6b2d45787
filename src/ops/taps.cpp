#include "ops/taps.h"

#include <plait/control.h>
#include <plait/creation.h>
#include <plait/operators.h>

namespace plait {
namespace {

using ir::Expr;

constexpr size_t most_taps_at_once = 4;

/// `inputs` are the source, the sums so far, and then the positions and the weights of each tap.
Tensor add_taps(const std::vector<Tensor>& inputs, const Shape& shape) {
  const DType dtype = inputs[0].dtype();
  const size_t key = inputs.size() - 4 + (dtype == float64 ? 1 : 0);
  const ir::ProgramRef& program =
      cached_program<2 * most_taps_at_once>(key, [&](ir::Builder& builder) {
        Expr total = builder.load(1, dtype);
        for (int input = 2; input < std::ssize(inputs); input += 2) {
          const Expr weight = builder.load(input + 1, dtype);
          const Expr term = builder.gather(0, dtype, builder.load(input, int64)) * weight;
          total = where(equal(weight, 0), total, total + term);
        }
        return builder.finish("blend", total);
      });
  return apply(ir::Tile{program, shape}, pointers_to(inputs));
}

}  // namespace

Taps Taps::from(const ir::ProgramRef& program, std::initializer_list<const Tensor*> inputs) {
  Shape domain;
  for (const Tensor* input : inputs)
    domain = detail::broadcast_shape(program->name.c_str(), domain, input->shape());
  const std::vector<Tensor> results = apply_all(ir::Tile{program, domain}, inputs);
  return {results[0], results[1]};
}

Taps Taps::expanded(const Axes& axes) const {
  return {expand_dims(positions, axes), expand_dims(weights, axes)};
}

Taps Taps::crossed(const Taps& next, Size size) const {
  const Taps slow = expanded(1);
  return {flatten(slow.positions * size + next.positions, 0, 1),
          flatten(slow.weights * next.weights, 0, 1)};
}

Expr linear_weight(Expr distance) { return maximum(1 - abs(distance), 0); }

Expr cubic_weight(Expr distance, double a) {
  const Expr x = minimum(abs(distance), 2);
  return where(x <= 1, ((a + 2) * x - (a + 3)) * x * x + 1, a * (((x - 5) * x + 8) * x - 4));
}

Tensor blend(const Tensor& source, const Taps& taps) {
  const Shape shape = detail::broadcast_shape("blend", source.shape().part(0, source.ndim() - 1),
                                              taps.weights.shape().part(1, taps.weights.ndim()));
  const Size count = taps.weights.shape(0);
  if (!count.is_number() || count == 0) {
    const auto step = [&](const std::vector<Tensor>& given) {
      return NamedTensors{{"", add_taps({source, given[0], given[1], given[2]}, shape)}};
    };
    return scan(step, {beside(source, zeros(shape, source.dtype()))},
                {taps.positions, taps.weights})[0];
  }
  Tensor total = asarray(0, source.dtype());
  for (int64_t tap = 0; tap < count;) {
    std::vector<Tensor> inputs = {source, total};
    for (size_t i = 0; i < most_taps_at_once && tap < count; ++i, ++tap) {
      inputs.insert(inputs.end(), {select(taps.positions, 0, tap), select(taps.weights, 0, tap)});
    }
    total = add_taps(inputs, shape);
  }
  return total;
}

Tensor blend_along(const Tensor& x, size_t axis, const Taps& taps) {
  // A tap moves whole rows at once, so the axis must not be the last.
  if (axis > 0 && axis + 1 == x.ndim()) {
    Shape shape = x.shape();
    shape.back() = taps.weights.shape(1);
    const Tensor columns = ascontiguousarray(matrix_transpose(flatten(x, 0, -2)));
    return reshape(ascontiguousarray(matrix_transpose(blend_along(columns, 0, taps))), shape);
  }
  return blend(expand_dims(moveaxis(x, axis, -1), axis),
               taps.expanded(row_major_order(x.ndim() - axis + 1).part(2, x.ndim() - axis + 1)));
}

}  // namespace plait

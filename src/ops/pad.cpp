#include <plait/creation.h>
#include <plait/indexing.h>
#include <plait/nn.h>
#include <plait/operators.h>

#include <algorithm>

#include "base/fail.h"
#include "ops/compose.h"
#include "tensor/recording.h"

namespace plait {
namespace {

/// Where there is nothing to fuse with, plain copies are quicker than a program.
Tensor framed(const Tensor& x, const std::vector<PadWidth>& widths, const Shape& shape,
              const Tensor& value) {
  Tensor result = empty(shape, x.dtype());
  Tensor inside = result;
  for (size_t axis = 0; axis < x.ndim(); ++axis) {
    const auto [before, after] = widths[axis];
    const auto part = [&](Size first, Size count) {
      return apply_view(ir::Narrow{axis, {first, count}}, inside);
    };
    if (before > 0) copy_elements(value.array(), part(0, before).array());
    if (after > 0) copy_elements(value.array(), part(shape[axis] - after, after).array());
    inside = part(before, x.shape()[axis]);
  }
  copy_elements(x.array(), inside.array());
  return result;
}

/// A map takes a table as long as its axis, so the borders of a long axis are made from its two
/// ends alone. Undefined where that would not help.
Tensor padded_from_ends(const Tensor& x, const std::vector<PadWidth>& widths, PadMode mode) {
  constexpr int64_t shortest_axis = 4096;
  const auto is_used = [](const PadWidth& width) { return width.before != 0 || width.after != 0; };
  if (std::ranges::count_if(widths, is_used) != 1) return {};
  const int64_t axis = std::ranges::find_if(widths, is_used) - widths.begin();
  const auto [before, after] = widths[axis];
  const Size size = x.shape(axis);
  const Size reach = larger(before, after) + 1;
  if (before < 0 || after < 0 || size < shortest_axis || reach > size / 4) return {};
  const Tensor ends =
      pad(concat({narrow(x, axis, 0, reach), narrow(x, axis, size - reach, reach)}, axis), widths,
          mode);
  return concat({narrow(ends, axis, 0, before), x, narrow(ends, axis, before + 2 * reach, after)},
                axis);
}

}  // namespace

Tensor pad(const Tensor& x, const std::vector<PadWidth>& pad_width, PadMode mode,
           const Operand& constant_values) {
  require_defined("pad", x);
  if (pad_width.size() != x.ndim()) {
    fail(ErrorKind::value, "pad: expected one pair of widths for each axis of {}, but got {}",
         x.shape(), pad_width.size());
  }
  ir::Tile tile;
  tile.domain = detail::padded_shape(x.shape(), pad_width);

  // A constant border reads the edge like any other, and then a mask for each axis replaces it.
  ir::Builder builder;
  ir::Expr value = builder.load(0, x.dtype());
  std::vector<Tensor> inputs = {x};
  if (mode == PadMode::constant) {
    inputs.push_back(reshape(as_tensor("pad", constant_values, x.dtype()), {}));
    if (x.size().is(0)) return copy(broadcast_to(beside(x, inputs[1]), tile.domain));
    const auto grows = [](const PadWidth& width) { return width.before >= 0 && width.after >= 0; };
    if (Recording::current() == nullptr && x.device().is_cpu() &&
        std::ranges::all_of(pad_width, grows))
      return framed(x, pad_width, tile.domain, inputs[1]);
  } else if (Recording::current() == nullptr && x.device().is_cpu()) {
    if (Tensor result = padded_from_ends(x, pad_width, mode); result.defined()) return result;
  }
  for (size_t axis = 0; axis < x.ndim(); ++axis) {
    const auto [before, after] = pad_width[axis];
    const Size size = x.shape()[axis];
    if (before.is(0) && after.is(0)) continue;
    tile.maps.push_back({0, axis, size, tile.domain[axis], ir::AxisMap::Pad{before, mode}});
    if (mode != PadMode::constant) {
      detail::require_at_least(size, smaller(larger(before, after), 1),
                               {"pad", "no empty axis among those that it extends", &x.shape()});
      continue;
    }
    const Tensor source = beside(x, arange(-before, size + after));
    const ir::Expr inside = builder.load(static_cast<int>(inputs.size()), bool_);
    inputs.push_back(along_axis((source >= 0) & (source < size), x.ndim() - axis - 1));
    value = where(inside, value, builder.load(1, x.dtype()));
  }
  // A program that is built once has its schedules remembered.
  const auto plain = [&](ir::Builder& own) { return own.finish("pad", own.load(0, x.dtype())); };
  tile.program =
      mode == PadMode::constant ? builder.finish("pad", value) : cached_program(x.dtype(), plain);
  return apply(tile, pointers_to(inputs));
}

Tensor nn::pad(const Tensor& input, const Shape& pad, PadMode mode, const Scalar& value) {
  detail::require(
      pad.size() % 2 == 0 && pad.size() <= 2 * input.ndim(),
      {"pad", "a pair of widths for each of the input's last axes", &pad, &input.shape()});
  std::vector<PadWidth> widths(input.ndim());
  Tensor x = input;
  for (size_t i = 0; 2 * i < pad.size(); ++i) {
    const size_t axis = input.ndim() - 1 - i;
    // What a negative width removes is not there to be wrapped.
    const auto cut = [&](Size width) {
      return mode == PadMode::wrap ? larger(-width, 0) : Size(0);
    };
    const Size front = cut(pad[2 * i]);
    const Size back = cut(pad[2 * i + 1]);
    if (!front.is(0) || !back.is(0))
      x = narrow(x, static_cast<int64_t>(axis), front, x.shape()[axis] - front - back);
    widths[axis] = {pad[2 * i] + front, pad[2 * i + 1] + back};
  }
  return plait::pad(x, widths, mode, value);
}

}  // namespace plait

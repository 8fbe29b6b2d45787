// Views of a quantised tensor, as views of its codes and its scales.
#include "tensor/quantized.h"

namespace plait {
namespace {

/// The axis of `to` that holds just what this axis of `from` does.
std::optional<size_t> axis_after_reshape(const Shape& from, size_t axis, const Shape& to) {
  for (size_t other = 0; other < to.size(); ++other) {
    if (same(to[other], from[axis]) &&
        same(element_count(to.part(0, other)), element_count(from.part(0, axis))))
      return other;
  }
  return {};
}

/// For what broadcasts to `shape`. No tensor, if it cannot follow.
Tensor view_of_parameter(const ir::Op& view, const Tensor& parameter, const Shape& shape) {
  if (parameter.ndim() == 0) return parameter;
  if (std::holds_alternative<ir::Permute>(view)) return apply(view, {&parameter});
  if (const auto* narrow = std::get_if<ir::Narrow>(&view))
    return parameter.shape()[narrow->axis].is(1) ? parameter : apply(view, {&parameter});
  const auto* reshape = std::get_if<ir::Reshape>(&view);
  if (reshape == nullptr) return {};
  Shape own(reshape->shape.size(), 1);
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (parameter.shape()[axis].is(1)) continue;
    const std::optional<size_t> kept = axis_after_reshape(shape, axis, reshape->shape);
    if (!kept) return {};
    own[*kept] = shape[axis];
  }
  return apply_view(ir::Reshape{own}, parameter);
}

/// The tensor of this shape whose parts are `change` of these.
template <class Change>
Tensor with_coded_parts(Quantized parts, size_t axis, const Shape& shape, const Change& change) {
  for (Tensor* part : {&parts.codes, &parts.scales, &parts.zeros}) {
    if (part->ndim() > 0) *part = change(*part, part == &parts.codes);
  }
  parts.axis = axis;
  return parts.is_recorded() ? Tensor() : make_quantized(parts, shape);
}

Tensor coded_view(const ir::Permute& view, const Tensor& x) {
  const auto axis = static_cast<int64_t>(parts_of(x).axis);
  Ints order;
  for (const int64_t old : view.order) {
    if (old != axis) order.push_back(old > axis ? old - 1 : old);
  }
  order.push_back(std::ssize(order));
  return with_coded_parts(parts_of(x), std::ranges::find(view.order, axis) - view.order.begin(),
                          ir::view_shape(view, x.shape()), [&](const Tensor& part, bool) {
                            return apply_view(ir::Permute{order}, part);
                          });
}

Tensor coded_view(const ir::Narrow& view, const Tensor& x) {
  const Quantized& parts = parts_of(x);
  const Shape shape = ir::view_shape(view, x.shape());
  if (view.axis != parts.axis) {
    const ir::Narrow own{view.axis - (view.axis > parts.axis ? 1 : 0), view.stretch};
    return with_coded_parts(parts, parts.axis, shape,
                            [&](const Tensor& part, bool) { return apply_view(own, part); });
  }
  const auto [first, count, step] = view.stretch;
  const auto [bits, block] = *parts.coding;
  if (step != 1 || !first.is_number() || !count.is_number() || count == 0 || first % block != 0)
    return {};
  return with_coded_parts(parts, parts.axis, shape, [&](const Tensor& part, bool is_codes) {
    const int64_t each = is_codes ? block * bits / 8 : 1;
    return apply_view(
        ir::Narrow{part.ndim() - 1, {first / block * each, ceil_div(count, block) * each}}, part);
  });
}

Tensor coded_view(const ir::Reshape& view, const Tensor& x) {
  const std::optional<size_t> axis = axis_after_reshape(x.shape(), parts_of(x).axis, view.shape);
  if (!axis) return {};
  return with_coded_parts(parts_of(x), *axis, view.shape, [&](const Tensor& part, bool) {
    Shape shape = view.shape;
    shape.erase(*axis);
    shape.push_back(part.shape().back());
    return apply_view(ir::Reshape{shape}, part);
  });
}

template <class Other>
Tensor coded_view(const Other& /*view*/, const Tensor& /*x*/) {
  return {};
}

}  // namespace

Tensor quantized_view(const ir::Op& view, const Tensor& x) {
  const Quantized& parts = parts_of(x);
  if (x.size().is(0) || std::holds_alternative<ir::Reinterpret>(view)) return {};
  if (parts.coding) return std::visit([&](const auto& own) { return coded_view(own, x); }, view);
  Quantized viewed{{},
                   view_of_parameter(view, parts.scales, x.shape()),
                   view_of_parameter(view, parts.zeros, x.shape())};
  if (!viewed.scales.defined() || !viewed.zeros.defined()) return {};
  viewed.codes = apply(view, {&parts.codes});
  const Tensor result = make_quantized(viewed, viewed.codes.shape());
  return viewed.is_recorded() && !parts.is_recorded() ? dequantized(result) : result;
}

}  // namespace plait

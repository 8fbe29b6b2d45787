#include "tensor/quantized.h"

#include <mutex>

#include "base/fork_safe_mutex.h"
#include "ir/builder.h"
#include "ir/quantization.h"
#include "tensor/extras.h"
#include "tensor/recording.h"

namespace plait {
namespace {

struct QuantizedExtras : detail::Extras {
  Quantized parts;
  mutable Array elements;  ///< null until someone needs their address
};

/// From parts whose last axis is the coded one to the tensor's order.
Tensor in_own_order(const Tensor& part, size_t axis) {
  if (axis + 1 >= part.ndim()) return part;
  Ints order = row_major_order(part.ndim() - 1);
  order.insert(axis, std::ssize(order));
  return apply_view(ir::Permute{order}, part);
}

template <class Apply>
Tensor dequantized_by(const Tensor& x, const Apply& apply_node) {
  if (!x.is_quantized()) return x;
  const auto& [codes, scales, zeros, coding, axis] = parts_of(x);
  const std::array inputs = {&codes, &scales, &zeros};
  if (!coding)
    return apply_node(ir::Tile{ir::dequantize_program(codes.dtype()), x.shape()}, inputs);
  return in_own_order(apply_node(ir::Decode{*coding, x.shape()[axis]}, inputs), axis);
}

Tensor read_only(const Tensor& part) {
  Array array = part.array();
  array.read_only = true;
  return Tensor(std::move(array));
}

Tensor public_part(const char* name, const Tensor& x, Tensor Quantized::* member) {
  if (!x.is_quantized()) fail(ErrorKind::value, "{}: expected a quantised tensor", name);
  const Quantized& parts = parts_of(x);
  return read_only(parts.coding ? in_own_order(parts.*member, parts.axis) : parts.*member);
}

}  // namespace

Tensor make_quantized(Quantized parts, const Shape& shape) {
  for (Tensor* parameter : {&parts.scales, &parts.zeros}) {
    if (parts.coding) break;
    Shape own;
    if (!parameter->size().is(1)) {
      own.resize(shape.size() - parameter->ndim(), 1);
      own.append(parameter->shape());
    }
    if (own.size() != parameter->ndim()) *parameter = apply_view(ir::Reshape{own}, *parameter);
  }
  auto extras = std::make_shared<QuantizedExtras>();
  extras->parts = std::move(parts);
  Tensor x(Array{{float32, shape, {}}, {}, nullptr, Device::cpu, true});
  x.set_extras(std::move(extras), LayoutKind::dense, true);
  return x;
}

const Quantized& parts_of(const Tensor& x) {
  return static_cast<const QuantizedExtras&>(*x.extras()).parts;
}

Tensor as_quantized(const ir::Op& op, Inputs inputs) {
  if (ir::is_dequantize(op) && same(inputs[0]->shape(), std::get<ir::Tile>(op).domain))
    return make_quantized({*inputs[0], *inputs[1], *inputs[2]}, inputs[0]->shape());
  const auto* decode = std::get_if<ir::Decode>(std::get_if<ir::Routine>(&op));
  if (decode == nullptr) return {};
  Shape shape = inputs[0]->shape();
  shape.back() = decode->count;
  return make_quantized({*inputs[0], *inputs[1], *inputs[2], decode->coding, shape.size() - 1},
                        shape);
}

Tensor dequantized(const Tensor& x) { return dequantized_by(x, apply); }

Tensor recorded_dequantized(const Tensor& x) {
  return dequantized_by(x, [](const ir::Op& op, Inputs inputs) {
    const std::array<const Layout*, 1> codes = {&inputs[0]->array()};
    return Recording::current()->add_node(op, inputs, ir::result_types(op, codes))[0];
  });
}

const Array& lasting_elements(const Tensor& x) {
  static auto& mutex = *new ForkSafeMutex;
  Array& elements = static_cast<const QuantizedExtras&>(*x.extras()).elements;
  if (const std::lock_guard lock(mutex); elements.storage) return elements;
  Array made = frozen(dequantized(x).elements("dequantize"));
  const std::lock_guard lock(mutex);
  if (!elements.storage) elements = std::move(made);
  return elements;
}

Tensor unpacked_codes(const Tensor& x) {
  const auto& [codes, scales, zeros, coding, axis] = parts_of(x);
  if (!coding) return read_only(codes);
  Array ones = allocate(float32, {});
  Array none = allocate(float32, {});
  write_element(float32, ones.data, 1);
  write_element(float32, none.data, 0);
  const Tensor wide = dequantized(make_quantized(
      {codes, apply_view(ir::Broadcast{scales.shape()}, Tensor(ones)), Tensor(none), coding, axis},
      x.shape()));
  const Tensor bytes =
      apply(ir::Tile{ir::cast_program(float32, codes.dtype()), x.shape()}, {&wide});
  return coding->bits == 4 ? apply_view(ir::Reinterpret{uint4}, bytes) : read_only(bytes);
}

Tensor Tensor::scales() const { return public_part("scales", *this, &Quantized::scales); }
Tensor Tensor::zero_points() const { return public_part("zero_points", *this, &Quantized::zeros); }

}  // namespace plait

// Casts, and the ways between floats and codes.
#include <plait/quantize.h>

#include <bit>
#include <cmath>

#include "base/storage_types.h"
#include "onnx/node.h"
#include "ops/quantize.h"

namespace plait::onnx {
namespace {

/// To a type that has only powers of two.
Tensor to_power_of_two(Node& node, const Tensor& x, bool saturates) {
  const size_t mode = node.choice("round_mode", {"up", "down", "nearest"});
  const Tensor size = maximum(abs(astype(x, float64)), 0x1p-127);
  constexpr int64_t fraction = int64_t{1} << 52;
  const int64_t carry = mode == 0 ? fraction - 1 : mode == 1 ? 0 : fraction / 2;
  const Tensor code = ((bitcast(size, int64) + carry) >> 52) - (1023 - 127);
  return bitcast(astype(where(isfinite(size), minimum(code, saturates ? 254 : 255), 255), uint8),
                 float8_e8m0fnu);
}

Tensor cast_to(Node& node, const Tensor& x, DType dtype) {
  const bool saturates = node.flag("saturate", true);
  node.ignore("round_mode");
  if (!is_storage(dtype) || x.dtype() == dtype) return astype(x, dtype);
  if (dtype == float8_e8m0fnu) return to_power_of_two(node, x, saturates);
  // ONNX leaves a float that is out of range undefined. Its reference gives 0.
  if (is_stored_integer(dtype) && is_floating(x.dtype()))
    return astype(where(astype(astype(x, dtype), x.dtype()) == trunc(x), x, 0), dtype);
  if (is_stored_integer(dtype))
    return bitcast(astype(astype(x, int64) & ((1 << stored_bits(dtype)) - 1), uint8), dtype);
  const float largest = largest_stored(dtype);
  return astype(saturates ? clip(astype(x, float32), -largest, largest) : x, dtype);
}

/// A scale or a zero point, ready to broadcast against `x`.
Tensor spread_parameter(Node& node, const Tensor& parameter, const Tensor& x) {
  const int64_t axis = node.integer("axis", 1);
  const int64_t block = node.integer("block_size", 0);
  if (block > 0 && x.shape(axis).is_number() && x.shape(axis) <= block) return parameter;
  if (block > 0) return take(parameter, floor_divide(arange(x.shape(axis)), block), axis);
  if (parameter.size().is(1)) return reshape(parameter, {});
  Shape shape(x.ndim(), 1);
  shape[detail::normalize_axis("quantize", x.ndim() == 1 ? 0 : axis, x.ndim())] = parameter.size();
  return reshape(parameter, shape);
}

bool is_byte(DType dtype) { return dtype == int8 || dtype == uint8; }

/// Rounds to even, adds the zero point and saturates.
Tensor to_integers(const Tensor& scaled, const Tensor& zero_point, DType dtype) {
  const Tensor whole = round(widened(scaled));
  return astype(zero_point.defined() ? whole + astype(zero_point, whole.dtype()) : whole, dtype);
}

Tensor quantize_linear(Node& node) {
  const DType dtype = node.type("output_dtype", node.has_input(2) ? node[2].dtype() : uint8);
  const DType precision =
      node.type("precision", is_floating(node[1].dtype()) ? node[1].dtype() : float32);
  const Tensor x = astype(node[0], precision);
  const Tensor scale = spread_parameter(node, astype(node[1], precision), x);
  const Tensor zero =
      node.has_input(2) ? spread_parameter(node, astype(node[2], float32), x) : Tensor();
  node.ignore("saturate");
  if (precision == float32 && is_byte(dtype))
    return to_codes(x, scale, zero.defined() ? zero : asarray(0.0F), dtype);
  const Tensor scaled = x / scale;
  if (is_integer(dtype) || is_stored_integer(dtype)) return to_integers(scaled, zero, dtype);
  // Adding a zero point of 0 would turn -0 into 0.
  return cast_to(node,
                 zero.defined() && stored_bits(dtype) == 8 ? where(zero == 0, scaled, scaled + zero)
                 : zero.defined()                          ? scaled + zero
                                                           : scaled,
                 dtype);
}

Tensor dequantize_linear(Node& node) {
  const DType dtype = node.type("output_dtype", node[1].dtype());
  const Tensor& codes = node[0];
  const Tensor scale = astype(node[1], float32);
  const Tensor zero = node.has_input(2) ? astype(node[2], float32) : asarray(0.0F);
  const int64_t block = node.integer("block_size", 0);
  if (is_block_size(block) && !codes.is_recorded() && !scale.is_recorded() && !zero.is_recorded() &&
      (is_byte(codes.dtype()) || codes.dtype() == int4 || codes.dtype() == uint4))
    return astype(from_codes(codes, scale, zero, {node.integer("axis", 1), block}), dtype);
  const Tensor scales = spread_parameter(node, scale, codes);
  const Tensor zeros = node.has_input(2) ? spread_parameter(node, zero, codes) : zero;
  if (is_byte(codes.dtype())) return astype(from_plain_codes(codes, scales, zeros), dtype);
  const Tensor x = astype(codes, float32);
  return astype((node.has_input(2) ? x - zeros : x) * scales, dtype);
}

Results dynamic_quantize(Node& node) {
  require_kind("quantize", node[0].dtype(), floats);
  const Tensor low = minimum(min(node[0]), 0);
  const Tensor range = maximum(max(node[0]), 0) - low;
  const Tensor scale = where(range == 0, 1, range / 255);
  const Tensor zero = to_integers(-low / scale, {}, uint8);
  return std::vector{
      to_codes(astype(node[0], float32), astype(scale, float32), astype(zero, float32), uint8),
      scale, zero};
}

/// How Pack and Unpack lay codes out.
struct Packing {
  explicit Packing(Node& node)
      : axis(node.integer("axis", -1)),
        radix(node.has("bits") ? int64_t{1} << std::clamp<int64_t>(node.integer("bits"), 0, 9)
                               : node.integer("radix")),
        group(node.has("bits") ? 1 : node.integer("group_size")) {
    detail::require(radix >= 2 && radix <= 256 && group >= 1 && group < 64,
                    {"pack", "a radix from 2 to 256, and a group of codes"});
    Size limit = 1;
    for (int64_t i = 0; i < group; ++i) limit *= radix;
    width = static_cast<int64_t>(std::bit_width(static_cast<std::uint64_t>(int64_t{limit} - 1)));
  }

  int64_t axis;
  int64_t radix;
  int64_t group;
  int64_t width = 0;
};

/// Each number along the last axis as `count` digits, the lowest first.
Tensor to_digits(const Tensor& x, int64_t radix, int64_t count) {
  return flatten(floor_divide(expand_dims(x, -1), pow(radix, arange(count))) % radix, -2);
}

Tensor from_digits(const Tensor& digits, int64_t radix, int64_t count) {
  Shape shape = digits.shape();
  const Size numbers = (shape.back() + count - 1) / count;
  const Tensor padded = nn::pad(digits, {0, numbers * count - shape.back()});
  shape.back() = numbers;
  shape.push_back(count);
  return sum(reshape(padded, shape) * pow(radix, arange(count)), -1);
}

Tensor pack_op(Node& node) {
  const auto [axis, radix, group, width] = Packing(node);
  const DType word = node.type("output_type", uint8);
  const Tensor groups = from_digits(astype(swapaxes(node[0], axis, -1), int64), radix, group);
  return astype(swapaxes(from_digits(to_digits(groups, 2, width), 2, 8 * itemsize(word)), axis, -1),
                word);
}

Tensor unpack_op(Node& node) {
  const auto [axis, radix, group, width] = Packing(node);
  const Tensor bits =
      to_digits(astype(swapaxes(node[0], axis, -1), int64), 2, 8 * itemsize(node[0].dtype()));
  const Tensor codes = to_digits(from_digits(bits, 2, width), radix, group);
  return astype(swapaxes(narrow(codes, -1, 0, larger(node.size(1), 0)), axis, -1), uint8);
}

}  // namespace

void add_quantization_ops(OpTable& table) {
  table["Cast"] = [](Node& node) { return cast_to(node, node[0], node.type("to")); };
  table["CastLike"] = [](Node& node) { return cast_to(node, node[0], node[1].dtype()); };
  table["BitCast"] = [](Node& node) { return bitcast(node[0], node.type("to")); };
  table["QuantizeLinear"] = quantize_linear;
  table["DequantizeLinear"] = dequantize_linear;
  table["DynamicQuantizeLinear"] = dynamic_quantize;
  table["Pack"] = pack_op;
  table["Unpack"] = unpack_op;
}

}  // namespace plait::onnx

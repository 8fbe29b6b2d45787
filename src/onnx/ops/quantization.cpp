// Casts, quantisation, and arithmetic on quantised tensors.
#include <bit>
#include <cmath>

#include "base/storage_types.h"
#include "onnx/node.h"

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
  if (block > 0) return take(parameter, floor_divide(arange(x.shape(axis)), block), axis);
  if (parameter.size().is(1)) return reshape(parameter, {});
  Shape shape(x.ndim(), 1);
  shape[detail::normalize_axis("quantize", x.ndim() == 1 ? 0 : axis, x.ndim())] = parameter.size();
  return reshape(parameter, shape);
}

/// Rounds to even, adds the zero point and saturates.
Tensor to_integers(const Tensor& scaled, const Tensor& zero_point, DType dtype) {
  const Tensor whole = round(widened(scaled));
  return astype(zero_point.defined() ? whole + astype(zero_point, whole.dtype()) : whole, dtype);
}

Tensor quantize_linear(Node& node) {
  const DType dtype = node.type("output_dtype", node.has_input(2) ? node[2].dtype() : uint8);
  const DType precision =
      node.type("precision", is_floating(node[1].dtype()) ? node[1].dtype() : float32);
  const Tensor scaled =
      astype(node[0], precision) / spread_parameter(node, astype(node[1], precision), node[0]);
  const Tensor zero =
      node.has_input(2) ? spread_parameter(node, astype(node[2], float32), node[0]) : Tensor();
  node.ignore("saturate");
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
  Tensor x = astype(node[0], float32);
  if (node.has_input(2)) x = x - spread_parameter(node, astype(node[2], float32), x);
  return astype(x * spread_parameter(node, astype(node[1], float32), x), dtype);
}

Results dynamic_quantize(Node& node) {
  const Tensor low = minimum(min(node[0]), 0);
  const Tensor range = maximum(max(node[0]), 0) - low;
  const Tensor scale = where(range == 0, 1, range / 255);
  const Tensor zero = to_integers(-low / scale, {}, uint8);
  return std::vector{to_integers(node[0] / scale, zero, uint8), scale, zero};
}

/// A vector has an entry for each position along the axis that has `trailing` more after it.
Tensor per_slice(const Tensor& parameter, size_t trailing) {
  if (parameter.ndim() != 1) return parameter;
  Shape shape(trailing + 1, 1);
  shape[0] = parameter.size();
  return parameter.size().is(1) ? reshape(parameter, {}) : reshape(parameter, shape);
}

/// In float64, which holds every sum of such products exactly.
Tensor centred(const Tensor& x, const Tensor& zero_point, size_t trailing) {
  const Tensor wide = astype(x, float64);
  return zero_point.defined() ? wide - per_slice(astype(zero_point, float64), trailing) : wide;
}

Tensor integer_product(Node& node, size_t a_zero, size_t b, size_t b_zero) {
  return matmul(centred(node[0], node.optional(a_zero), 1),
                centred(node[b], node.optional(b_zero), 0));
}

Tensor integer_conv(Node& node, size_t x_zero, size_t w, size_t w_zero, const Tensor& bias) {
  const Window window = read_window(node, node[w]);
  return nn::conv(centred(node[0], node.optional(x_zero), 0),
                  centred(node[w], node.optional(w_zero), node[w].ndim() - 1),
                  bias.defined() ? astype(bias, float64) : bias, window, node.integer("group", 1));
}

Tensor requantized(Node& node, const Tensor& sums, const Tensor& scales) {
  return to_integers(sums * (scales / widened(node[6])), node[7], node[7].dtype());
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
  table["MatMulInteger"] = [](Node& node) {
    return astype(astype(integer_product(node, 2, 1, 3), int64), int32);
  };
  table["ConvInteger"] = [](Node& node) {
    return astype(astype(integer_conv(node, 2, 1, 3, {}), int64), int32);
  };
  table["QLinearMatMul"] = [](Node& node) {
    return requantized(node, integer_product(node, 2, 3, 5),
                       per_slice(widened(node[1]), 1) * widened(node[4]));
  };
  table["QLinearConv"] = [](Node& node) {
    const Tensor sums = integer_conv(node, 2, 3, 5, node.optional(8));
    return requantized(node, sums, node[1] * per_slice(node[4], sums.ndim() - 2));
  };
  table["Pack"] = pack_op;
  table["Unpack"] = unpack_op;
}

}  // namespace plait::onnx

// Products and convolutions of codes.
#include "onnx/node.h"
#include "ops/quantize.h"

namespace plait::onnx {
namespace {

/// A vector has an entry for each position along the axis that has `trailing` more after it.
Tensor per_slice(const Tensor& parameter, size_t trailing) {
  if (parameter.size().is(1)) return reshape(parameter, {});
  if (parameter.ndim() != 1) return parameter;
  Shape shape(trailing + 1, 1);
  shape[0] = parameter.size();
  return reshape(parameter, shape);
}

Codes codes_at(Node& node, size_t values, size_t zeros, size_t trailing) {
  return {node[values], node.has_input(zeros) ? per_slice(astype(node[zeros], float32), trailing)
                                              : asarray(0.0F)};
}

bool are_bytes(const Codes& x) { return x.values.dtype() == int8 || x.values.dtype() == uint8; }

Tensor product_sums(Node& node, size_t a_zero, size_t b_index, size_t b_zero) {
  const Codes a = codes_at(node, 0, a_zero, 1);
  const Codes b = codes_at(node, b_index, b_zero, 0);
  if (are_bytes(a) && are_bytes(b) && a.values.ndim() > 1 && b.values.ndim() > 1)
    return integer_matmul(a, b);
  // For vectors and 8-bit floats. float64 holds every such sum exactly.
  return matmul(astype(a.values, float64) - a.zeros, astype(b.values, float64) - b.zeros);
}

Tensor conv_sums(Node& node, size_t x_zero, size_t w_index, size_t w_zero) {
  const Window window = read_window(node, node[w_index]);
  const Codes x = codes_at(node, 0, x_zero, 0);
  const Codes w = codes_at(node, w_index, w_zero, node[w_index].ndim() - 1);
  if (!are_bytes(x) || !are_bytes(w))
    fail(ErrorKind::type, "expected int8 or uint8, but got {} and {}", x.values.dtype(),
         w.values.dtype());
  return integer_conv(x, w, window, node.integer("group", 1));
}

Tensor requantized(Node& node, const Tensor& sums, const Tensor& scales) {
  const Tensor scaled = astype(sums, float32) * (scales / per_slice(widened(node[6]), 1));
  return astype(round(scaled) + per_slice(astype(node[7], float32), 1), node[7].dtype());
}

Tensor qlinear_conv(Node& node) {
  Tensor sums = conv_sums(node, 2, 3, 5);
  const size_t trailing = sums.ndim() - 2;
  if (node.has_input(8)) sums = sums + per_slice(astype(node[8], sums.dtype()), trailing);
  return requantized(node, sums, per_slice(node[1], 0) * per_slice(node[4], trailing));
}

/// Fields of `bits` bits along the last axis, the lowest first.
Tensor unpacked_fields(const Tensor& bytes, int64_t bits) {
  return flatten((expand_dims(bytes, -1) >> astype(arange(0, 8, bits), uint8)) & ((1 << bits) - 1),
                 -2);
}

Tensor matmul_nbits(Node& node) {
  const int64_t depth = node.integer("K");
  const int64_t columns = node.integer("N");
  int64_t bits = node.integer("bits", 4);
  const int64_t block = node.integer("block_size");
  node.ignore("accuracy_level");  // it allows less precision, and never asks for it
  if ((bits != 2 && bits != 4 && bits != 8) || !is_block_size(block) || depth < 1 ||
      depth > INT32_MAX || columns < 1) {
    fail(ErrorKind::value,
         "expected 2, 4 or 8 bits in blocks of 16 or a higher power of two, and K and N from 1 up, "
         "but got {}, {}, {} and {}",
         bits, block, depth, columns);
  }
  if (node.has_input(4)) fail(ErrorKind::unsupported, "g_idx is not supported");
  const int64_t blocks = ceil_div(depth, block);
  Quantized parts{reshape(node[1], {columns, -1}),
                  reshape(astype(node[2], float32), {columns, blocks}),
                  asarray(static_cast<float>(1 << (bits - 1)))};
  if (node.has_input(3)) {
    const Tensor zeros = reshape(node[3], {columns, -1});
    parts.zeros =
        astype(zeros.dtype() == uint8 ? narrow(unpacked_fields(zeros, bits), 1, 0, blocks) : zeros,
               float32);
  }
  if (bits == 2) parts.codes = unpacked_fields(parts.codes, std::exchange(bits, 8));
  parts.coding = {static_cast<int>(bits), block};
  parts.axis = 1;
  const Tensor weights = checked_quantized("MatMulNBits", parts, {columns, depth});
  const Tensor bias = node.has_input(5) ? astype(node[5], float32) : Tensor();
  return astype(nn::linear(astype(node[0], float32),
                           parts.is_recorded() ? dequantized(weights) : weights, bias),
                node[0].dtype());
}

Tensor as_int32(const Tensor& sums) {
  return astype(sums.dtype() == float64 ? astype(sums, int64) : sums, int32);
}

}  // namespace

void add_integer_product_ops(OpTable& table) {
  table["MatMulInteger"] = [](Node& node) { return as_int32(product_sums(node, 2, 1, 3)); };
  table["ConvInteger"] = [](Node& node) { return as_int32(conv_sums(node, 2, 1, 3)); };
  table["QLinearMatMul"] = [](Node& node) {
    return requantized(node, product_sums(node, 2, 3, 5),
                       per_slice(widened(node[1]), 1) * per_slice(widened(node[4]), 0));
  };
  table["QLinearConv"] = qlinear_conv;
  table["com.microsoft.MatMulNBits"] = matmul_nbits;
}

}  // namespace plait::onnx

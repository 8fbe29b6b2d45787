// Codes, as QuantizeLinear and DequantizeLinear.
#include <plait/creation.h>
#include <plait/operators.h>

#include "ir/quantization.h"
#include "onnx/export/nodes.h"
#include "onnx/tensors.h"
#include "shape/symbols.h"
#include "tensor/quantized.h"

namespace plait::onnx::writing {
namespace {

/// The zero points in the type of the codes and the shape of the scales. No term, if all are 0.
Term zero_points(Writer& writer, const Input& zeros, DType dtype, const Shape& spread,
                 const Shape& shape) {
  if (!zeros.constant.defined())
    return reshaped(expanded(plain_cast(zeros.term(), dtype), spread), shape);
  const Tensor own = astype(zeros.constant, dtype);
  if (is_static(shape)) return writer.constant(copy(reshape(broadcast_to(own, spread), shape)));
  return any(zeros.constant).item<bool>() ? reshaped(expanded(writer.constant(own), spread), shape)
                                          : Term();
}

bool are_codes(const Input& zeros, DType dtype) {
  return zeros.constant.defined() &&
         all(astype(astype(zeros.constant, dtype), float32) == zeros.constant).item<bool>();
}

Term linear_node(const char* op, Terms terms, DType result, With with) {
  if (terms[2].name.empty()) {
    terms.pop_back();
    if (result != float32) with.integer("output_dtype", code_of(result));
  }
  return terms[0].writer->node(op, terms, result, with);
}

/// Codes of 4 bits that the graph computes, as uint8.
Term unpacked(const Input& bytes) {
  Shape shape = bytes.shape;
  shape.push_back(1);
  const Term pairs = reshaped(bytes.term(), shape);
  const Term low = call("BitwiseAnd", {pairs, pairs.like(15)});
  const Term high = call("BitShift", {pairs, pairs.like(4)}, With().text("direction", "RIGHT"));
  shape = bytes.shape;
  shape.back() *= 2;
  return reshaped(joined({low, high}, -1), shape);
}

}  // namespace

std::optional<Term> write_linear_codes(Writer& writer, const ir::Tile& tile, NodeInputs inputs) {
  const bool quantizes = ir::is_quantize(tile);
  if (!(quantizes || ir::is_dequantize(tile)) || !same(inputs[0].shape, tile.domain)) return {};
  const DType result = tile.program->code[tile.program->outputs[0].value].dtype;
  const DType dtype = quantizes ? result : inputs[0].dtype;
  const size_t rank = tile.domain.size();
  const Shape spread = detail::broadcast_shape("save", inputs[1].shape, Shape(rank, 1));
  if (!same(detail::broadcast_shape("save", spread, inputs[2].shape), spread)) return {};

  With with;
  Shape shape;
  for (size_t axis = 0; axis < rank; ++axis) {
    if (spread[axis].is(1)) continue;
    if (shape.empty()) with.integer("axis", static_cast<int64_t>(axis));
    shape.push_back(spread[axis]);
  }
  if (shape.size() > 1) {
    // A scale for each row is one for a block of the row's length.
    if (!same(spread.part(0, rank - 1), tile.domain.part(0, rank - 1)) || !spread.back().is(1) ||
        !tile.domain.back().is_number())
      return {};
    with = With().integer("axis", std::ssize(spread) - 1).integer("block_size", tile.domain.back());
    shape = spread;
  }
  const Term scales = inputs[1].constant.defined()
                          ? writer.constant(reshape(inputs[1].constant, shape))
                          : reshaped(inputs[1].term(), shape);
  return linear_node(
      quantizes ? "QuantizeLinear" : "DequantizeLinear",
      {inputs[0].term(), scales, zero_points(writer, inputs[2], dtype, spread, shape)}, result,
      with);
}

Term write_decode(Writer& writer, const ir::Decode& op, NodeInputs inputs) {
  const bool has_nibbles = op.coding.bits == 4;
  const Shape& blocks = inputs[1].shape;
  Term codes;
  if (inputs[0].constant.defined()) {
    const Tensor scales = broadcast_to(asarray(1.0F), blocks);
    const Tensor zero = asarray(0.0F);
    codes =
        writer.constant(as_quantized(op, std::array{&inputs[0].constant, &scales, &zero}).values());
  } else {
    codes = call("Slice", {has_nibbles ? unpacked(inputs[0]) : inputs[0].term(), writer.sizes({0}),
                           writer.sizes({op.count}), writer.sizes({-1})});
  }
  const With with =
      With().integer("axis", std::ssize(blocks) - 1).integer("block_size", op.coding.block);
  if (are_codes(inputs[2], codes.dtype)) {
    return linear_node(
        "DequantizeLinear",
        {codes, inputs[1].term(), zero_points(writer, inputs[2], codes.dtype, blocks, blocks)},
        float32, with);
  }
  // Such zero points may be fractions.
  Shape shape = blocks;
  shape.back() = op.count;
  const Term ones = expanded(writer.constant(asarray(1, uint8)), shape);
  return writer.node("DequantizeLinear", {codes, inputs[1].term()}, float32, with) -
         writer.node("DequantizeLinear", {ones, inputs[1].term() * inputs[2].term()}, float32,
                     with);
}

}  // namespace plait::onnx::writing

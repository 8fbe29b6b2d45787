// The primitives as ONNX nodes.
#pragma once

#include "ir/op.h"
#include "onnx/export/writer.h"

namespace plait::onnx::writing {

/// An input of a node. A constant is written only once it is asked for.
struct Input : ir::TensorType {
  Term term() const { return constant.defined() ? written.writer->constant(constant) : written; }

  Term written;
  Tensor constant = {};
};
using NodeInputs = std::span<const Input>;

[[noreturn]] void refuse(std::string_view what);

/// As Plait casts: from a float to an integer it saturates.
Term converted(const Term& x, DType dtype);
/// For real operands.
Term computed(Opcode opcode, Terms operands);
/// Over axes that stay, with a size of 1.
Term folded(Opcode opcode, const Term& x, const Ints& axes);
/// Numbers that order as the strings of these tensors do.
Terms text_ranks(const Terms& texts);

/// The real or the imaginary parts, and the two as one.
Term part_of(const Term& z, int64_t which);
Term from_parts(const Term& real, const Term& imag);

Terms write_tile(Writer& writer, const ir::Tile& tile, NodeInputs inputs);
/// Nothing, unless the tile quantises or dequantises in a way that ONNX has an op for.
std::optional<Term> write_linear_codes(Writer& writer, const ir::Tile& tile, NodeInputs inputs);
Term write_decode(Writer& writer, const ir::Decode& op, NodeInputs inputs);
Term write_conv(const ir::Conv& conv, NodeInputs inputs);
Term write_pool(const ir::Pool& pool, const Input& input, const Shape& result);
Term write_routine(Writer& writer, const ir::Routine& routine, NodeInputs inputs);

}  // namespace plait::onnx::writing

#include "ir/quantization.h"

#include "ir/builder.h"

namespace plait::ir {
namespace {

ProgramRef make_quantize(DType codes) {
  Builder builder;
  const Expr x = builder.load(0, float32);
  const Expr whole = round(x / builder.load(1, float32));
  return everlasting(builder.finish("quantize", cast(whole + builder.load(2, float32), codes)));
}

ProgramRef make_dequantize(DType codes) {
  Builder builder;
  const Expr whole = cast(builder.load(0, codes), float32);
  const Expr centred = whole - builder.load(2, float32);
  return everlasting(builder.finish("dequantize", centred * builder.load(1, float32)));
}

bool has_program(const Op& op, const ProgramRef& (*program)(DType)) {
  const auto* tile = std::get_if<Tile>(&op);
  return tile != nullptr && (tile->program == program(int8) || tile->program == program(uint8));
}

}  // namespace

const ProgramRef& quantize_program(DType codes) {
  static const std::array programs = {make_quantize(int8), make_quantize(uint8)};
  return programs[codes == uint8 ? 1 : 0];
}

const ProgramRef& dequantize_program(DType codes) {
  static const std::array programs = {make_dequantize(int8), make_dequantize(uint8)};
  return programs[codes == uint8 ? 1 : 0];
}

const ProgramRef& scale_program() {
  static const ProgramRef program = [] {
    Builder builder;
    const Expr scale = reduce(Opcode::maximum, abs(builder.load(0, float32))) / 127;
    return everlasting(builder.finish(
        "find_scale", {{minimum(maximum(scale, least_scale), greatest_scale), true}}));
  }();
  return program;
}

bool is_quantize(const Op& op) { return has_program(op, quantize_program); }
bool is_dequantize(const Op& op) { return has_program(op, dequantize_program); }

}  // namespace plait::ir

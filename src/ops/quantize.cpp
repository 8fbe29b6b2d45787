// Making quantised tensors.
#include "ops/quantize.h"

#include <plait/creation.h>
#include <plait/nn.h>
#include <plait/operators.h>
#include <plait/quantize.h>

#include <bit>
#include <cfloat>

#include "base/fail.h"
#include "base/storage_types.h"
#include "ir/quantization.h"
#include "ops/compose.h"
#include "tensor/extras.h"

namespace plait {
namespace {

Tensor own_copy(const Tensor& x) { return Tensor(frozen(dense_copy(x.elements("from_codes")))); }
/// For what an op has just made.
Tensor settled(const Tensor& x) { return x.is_recorded() ? x : Tensor(frozen(x.array())); }

/// The last axis as [blocks, block], with zeros to fill the last block.
Tensor in_blocks(const Tensor& x, int64_t block) {
  Shape shape = x.shape();
  const int64_t blocks = ceil_div(shape.back(), block);
  const Tensor whole =
      shape.back() % block == 0 ? x : nn::pad(x, {0, blocks * block - shape.back()});
  shape.back() = blocks;
  shape.push_back(block);
  return reshape(whole, shape);
}

Tensor packed_nibbles(const Tensor& codes) {
  return codes(ellipsis, slice(0, {}, 2)) | (codes(ellipsis, slice(1, {}, 2)) << 4);
}

/// Codes run from -8 to 7, so the scale's sign puts the larger extreme on the longer side.
Tensor quantize_blocks(const Tensor& x, size_t axis, int64_t block) {
  const Tensor blocks = in_blocks(moveaxis(x, axis, -1), block);
  const Tensor above = max(blocks, -1, true);
  const Tensor below = -min(blocks, -1, true);
  const Tensor step =
      clip(maximum(maximum(above, below) / 8, minimum(above, below) / 7.5), FLT_MIN, FLT_MAX / 8);
  const Tensor scales = where(above > below, -step, step);
  const Tensor zero = settled(asarray(8.0F));
  const Tensor codes = minimum(to_codes(blocks, scales, zero, uint8), 15);
  return make_quantized({settled(packed_nibbles(flatten(codes, -2))), settled(squeeze(scales, -1)),
                         zero, kernels::Coding{4, block}, axis},
                        x.shape());
}

void require_block(const char* op, int64_t block) {
  if (!is_block_size(block))
    fail(ErrorKind::value,
         "{}: expected a block of 16, 32, 64 or another power of two up to 65536, but got {}", op,
         block);
}

}  // namespace

bool is_block_size(int64_t block) {
  return block >= 16 && block <= 1 << 16 && std::has_single_bit(static_cast<std::uint64_t>(block));
}

Tensor to_codes(const Tensor& x, const Tensor& scales, const Tensor& zeros, DType dtype) {
  return apply_program("quantize", ir::quantize_program(dtype), {&x, &scales, &zeros});
}

Tensor from_plain_codes(const Tensor& codes, const Tensor& scales, const Tensor& zeros) {
  const Tensor x = checked_quantized("dequantize", {codes, scales, zeros}, codes.shape());
  return parts_of(x).is_recorded() ? dequantized(x) : x;
}

Tensor quantize_over(const Tensor& x, const Ints& shared) {
  const ir::AxisMask reduced = detail::axis_mask("quantize", shared, x.ndim());
  const Tensor scales = settled(apply_program("quantize", ir::scale_program(), {&x}, reduced));
  const Tensor zero = settled(asarray(0.0F));
  return from_plain_codes(settled(to_codes(x, scales, zero, int8)), scales, zero);
}

Tensor checked_quantized(const char* op, const Quantized& parts, const Shape& shape) {
  const auto& [codes, scales, zeros, coding, axis] = parts;
  const bool has_nibbles = coding && coding->bits == 4;
  if ((codes.dtype() != uint8 && (has_nibbles || codes.dtype() != int8)) ||
      scales.dtype() != float32 || zeros.dtype() != float32) {
    fail(ErrorKind::type,
         "{}: expected codes of int8 or uint8 and the rest of float32, but got {}, {} and {}", op,
         codes.dtype(), scales.dtype(), zeros.dtype());
  }
  Shape bytes = shape;
  if (coding) {
    require_block(op, coding->block);
    detail::require((has_nibbles || coding->bits == 8) && axis < shape.size(),
                    {op, "blocks of 4 or 8 bits along an axis", &shape});
    Shape blocks = shape;
    blocks.erase(axis);
    blocks.push_back((shape[axis] + coding->block - 1) / coding->block);
    bytes = blocks;
    bytes.back() *= coding->block * coding->bits / 8;
    detail::require_equal(scales.shape(), blocks,
                          {op, "a scale for each block", &scales.shape(), &blocks});
    if (zeros.ndim() > 0)
      detail::require_equal(zeros.shape(), blocks,
                            {op, "a zero point for each block", &zeros.shape(), &blocks});
  } else {
    for (const Tensor* part : {&scales, &zeros}) {
      detail::require_broadcasts_to(
          part->shape(), shape,
          {op, "scales and zero points that broadcast to the codes", &part->shape(), &shape});
    }
  }
  if (!coding && !zeros.is_recorded() &&
      !all(astype(astype(zeros, codes.dtype()), float32) == zeros).item<bool>())
    fail(ErrorKind::value, "{}: expected zero points that {} holds", op, codes.dtype());
  detail::require_equal(codes.shape(), bytes,
                        {op, "codes that fill the shape", &codes.shape(), &bytes});
  return make_quantized(parts, shape);
}

Tensor take_of_codes(const Tensor& x, const Tensor& indices, size_t axis) {
  Quantized parts = parts_of(x);
  if (parts.coding && parts.axis == axis) return {};
  const bool is_after_blocks = parts.coding && axis > parts.axis;
  const auto own = static_cast<int64_t>(is_after_blocks ? axis - 1 : axis);
  parts.codes = take(parts.codes, indices, own);
  for (Tensor* part : {&parts.scales, &parts.zeros}) {
    if (part->ndim() == 0) continue;
    const bool varies = parts.coding || !part->shape(own).is(1);
    *part = take(*part, varies ? indices : zeros(Shape(indices.ndim(), 1), int64), own);
  }
  if (parts.coding && !is_after_blocks) parts.axis = parts.axis + indices.ndim() - 1;
  return dequantized(make_quantized(parts, detail::taken(x.shape(), indices.shape(), axis)));
}

Tensor quantize(const Tensor& x, DType dtype, const QuantizeTensorOptions& options) {
  const char* op = "quantize";
  require_defined(op, x);
  require_kind(op, x.dtype(), floats);
  require_on_cpu(op, x);
  if (dtype != int8 && dtype != int4)
    fail(ErrorKind::value, "{}: expected int8 or int4, but got {}", op, dtype);
  if (!x.is_dense()) x.elements(op);
  if (dtype == int4 && x.is_recorded())
    fail(ErrorKind::unsupported, "{}: a recorded tensor can only become int8", op);
  const Tensor wide = labelled(astype(dequantized(x), float32), {});
  if (!wide.is_recorded() && !all(isfinite(wide)).item<bool>())
    fail(ErrorKind::value,
         "{}: expected numbers that are finite in float32, but got NaN or infinity", op);
  if (dtype == int4) {
    require_block(op, options.block);
    return quantize_blocks(wide, detail::normalize_axis(op, options.axis.value_or(-1), x.ndim()),
                           options.block);
  }
  Ints shared = row_major_order(x.ndim());
  if (options.axis) shared.erase(detail::normalize_axis(op, *options.axis, x.ndim()));
  return quantize_over(wide, shared);
}

Tensor dequantize(const Tensor& x) {
  require_defined("dequantize", x);
  return dequantized(x);
}

CodeBlocks blocks_of(const Tensor& x) {
  if (!x.is_quantized() || !parts_of(x).coding) return {};
  return {static_cast<int64_t>(parts_of(x).axis), parts_of(x).coding->block};
}

Tensor from_codes(const Tensor& codes, const Tensor& scales, const Tensor& zero_points,
                  const CodeBlocks& blocks) {
  const char* op = "from_codes";
  Quantized parts{codes, scales, zero_points.defined() ? zero_points : asarray(0.0F)};
  for (const Tensor* part : {&parts.codes, &parts.scales, &parts.zeros}) {
    part->elements(op);
    require_on_cpu(op, *part);
  }
  parts.scales = astype(parts.scales, float32);
  parts.zeros = astype(parts.zeros, float32);
  if (blocks.block != 0) {
    require_block(op, blocks.block);
    const bool has_nibbles = codes.dtype() == int4 || codes.dtype() == uint4;
    const int offset = codes.dtype() == int4 ? 8 : 0;
    parts.coding = {has_nibbles ? 4 : 8, blocks.block};
    parts.axis = detail::normalize_axis(op, blocks.axis, codes.ndim());
    if (has_nibbles) parts.codes = astype(astype(codes, int8) + offset, uint8);
    parts.zeros = parts.zeros + offset;
    for (Tensor* part : {&parts.codes, &parts.scales, &parts.zeros}) {
      if (part->ndim() == codes.ndim()) *part = moveaxis(*part, parts.axis, -1);
    }
    parts.codes = flatten(in_blocks(parts.codes, blocks.block), -2);
    if (has_nibbles) parts.codes = packed_nibbles(parts.codes);
  }
  for (Tensor* part : {&parts.codes, &parts.scales, &parts.zeros}) *part = own_copy(*part);
  return checked_quantized(op, parts, codes.shape());
}

}  // namespace plait

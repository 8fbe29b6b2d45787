#include "backend/cpu/strips.h"

namespace plait::cpu {
namespace {

/// For a region that is these lines, `stride` elements apart.
Strips::Use use_by_lines(const Region& region, int64_t lines, int64_t stride) {
  const auto [begin, end] = byte_range(region);
  const int64_t pitch = stride * itemsize(region.dtype);
  const int64_t extent = end - (lines - 1) * pitch;
  if (begin < 0 || extent <= 0 || extent > pitch) return {};
  return {pitch, extent};
}

}  // namespace

Strips::Strips(int64_t rows, int64_t input_stride, int64_t result_stride, Regions operands,
               const Region& result)
    : window{.input = rows, .output = rows} {
  add_uses(input_stride, result_stride, operands, result);
}

Strips::Strips(const WindowGeometry& geometry, size_t axis, Regions operands, const Region& result)
    : images(geometry.batch), window(geometry.axes[axis]) {
  int64_t input_stride = pixel_stride_of(operands[0]);
  int64_t result_stride = pixel_stride_of(result);
  for (const WindowAxis& faster : std::span(geometry.axes).subspan(axis + 1)) {
    input_stride *= faster.input;
    result_stride *= faster.output;
  }
  add_uses(input_stride, result_stride, operands, result);
}

void Strips::add_uses(int64_t input_stride, int64_t result_stride, Regions operands,
                      const Region& result) {
  uses.reserve(operands.size());
  uses.push_back(use_by_lines(operands[0], images * window.input, input_stride));
  uses[0].has_window = true;
  for (const Region& operand : operands.subspan(1)) {
    const bool is_like_result =
        same(operand.shape, result.shape) && operand.strides == result.strides;
    uses.push_back(is_like_result ? use_by_lines(operand, lines(), result_stride) : Use());
    uses.back().is_written =
        is_like_result && operand.buffer == result.buffer && operand.offset == result.offset;
  }
}

int64_t Strips::cut_after(int64_t line) const {
  const int64_t within = line % window.output;
  return line - within + std::min(round_up(within, grain), window.output);
}

Span Strips::bytes_of(size_t operand, Span run) const {
  const Use& use = uses[operand];
  if (use.has_window) {
    const auto input_line = [&](int64_t line, int64_t further) {
      return line / window.output * window.input +
             std::clamp<int64_t>(window.origin(line % window.output) + further, 0, window.input);
    };
    run = {input_line(run.first, 0), input_line(run.end - 1, window.reach())};
  }
  const int64_t first = run.first * use.pitch;
  return {first, run.size() > 0 ? (run.end - 1) * use.pitch + use.extent : first};
}

Span Strips::lines_of(size_t operand, Span bytes) const {
  const Use& use = uses[operand];
  const auto starting_before = [&](int64_t byte) {
    return std::min(ceil_div(std::max<int64_t>(byte, 0), use.pitch), lines());
  };
  return {starting_before(bytes.first - use.extent + 1), starting_before(bytes.end)};
}

}  // namespace plait::cpu

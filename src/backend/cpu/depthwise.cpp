#include "backend/cpu/depthwise.h"

#include "backend/cpu/strips.h"

namespace plait::cpu {
namespace {

/// With a dilation, the pixels that lie that far apart make a line with none.
kernels::DepthwiseLine every_nth(kernels::DepthwiseLine line, int64_t dilation, int64_t first) {
  const auto thin = [&](auto*& data, int64_t& stride, int64_t start) {
    if (data != nullptr) data += start * stride * int64_t{sizeof(float)};
    stride *= dilation;
  };
  const int64_t padding = ceil_div(std::max<int64_t>(line.padding - first, 0), dilation);
  const int64_t first_input = first - line.padding + padding * dilation;
  thin(line.input.data, line.input.stride, first_input);
  thin(line.ends.residual.data, line.ends.residual.stride, first);
  thin(line.ends.result, line.ends.result_stride, first);
  line.input_pixels = ceil_div(std::max<int64_t>(line.input_pixels - first_input, 0), dilation);
  line.padding = padding;
  line.pixels = ceil_div(line.pixels - first, dilation);
  return line;
}

class DepthwiseKernel final : public StripKernel {
 public:
  explicit DepthwiseKernel(DepthwiseLines lines)
      : lines_(std::move(lines)), shares_(lines_.geometry.lines(), line_nanoseconds()) {
    lines_.prepare(lines_.geometry.channels);
    tasks_ = shares_.tasks;
    scratch_bytes_ = lines_.epilogue.scratch_bytes();
  }

  void offer_strips(Regions operands, const Region& output) {
    strips_.emplace(lines_.geometry, 1, operands, output).nanoseconds =
        static_cast<double>(shares_.items) * line_nanoseconds();
  }

  void run(int64_t task, std::byte* const* operands, std::byte* scratch) const override {
    run_strip({{shares_.first(task), shares_.end(task)}}, operands, scratch);
  }

  void run_strip(const Strip& strip, std::byte* const* operands,
                 std::byte* scratch) const override {
    const WindowGeometry& geometry = lines_.geometry;
    for (int64_t line = strip.lines.first; line < strip.lines.end; ++line) {
      const auto [image, z, y] = geometry.line(line);
      lines_.run(operands, scratch,
                 {operands[0] + image * geometry.image_stride * sizeof(float), geometry.channels},
                 0, image, {y, y + 1}, {0, geometry.channels});
    }
  }

  std::string describe() const override { return "depthwise lines"; }

 private:
  double line_nanoseconds() const {
    return static_cast<double>(lines_.geometry.axes[2].output * lines_.geometry.channels) *
           lines_.nanoseconds();
  }

  DepthwiseLines lines_;
  Shares shares_;
};

}  // namespace

kernels::DepthwiseKernel line_kernel(const WindowGeometry& geometry, DType dtype, int64_t group) {
  const auto& [z, y, x] = geometry.axes;
  if (dtype != float32 || z.size != 1 || z.input != 1 || z.output != 1 || z.pad_before != 0 ||
      (x.dilation != 1 && x.stride != 1) ||
      std::max(x.pad_before, x.pad_after) > (x.size - 1) * x.dilation ||
      geometry.channels < kernels::product_kernels(dtype).lanes)
    return nullptr;
  return kernels::depthwise_kernel(x.size, x.stride, x.output / x.dilation, group);
}

DepthwiseLines::DepthwiseLines(Schedule& schedule, const ir::Conv& op,
                               const WindowGeometry& geometry, Regions inputs, const Region& output,
                               std::vector<Region>& operands)
    : geometry(geometry),
      epilogue(schedule, op, inputs.subspan(1), output, channels_last_order(output.rank()),
               operands),
      group_(inputs[0].shape[1]),
      kernel_(line_kernel(geometry, float32, group_)),
      weights_(operands.size()) {
  operands.push_back(weights_by_tap(schedule, inputs[0]));
}

void DepthwiseLines::run(std::byte* const* operands, std::byte* scratch, kernels::Rows input,
                         int64_t first_input_line, int64_t image, Span lines, Span channels) const {
  const auto& [z_axis, y_axis, x_axis] = geometry.axes;
  const int64_t line_stride = x_axis.input * input.stride;
  const auto first_pixel = [&](int64_t y) { return (image * y_axis.output + y) * x_axis.output; };
  for (int64_t y = lines.first; y < lines.end; ++y) {
    const auto [first, last] = y_axis.taps_inside(y);
    const int64_t line = y_axis.origin(y) + first * y_axis.dilation - first_input_line;
    const int64_t weight = first * x_axis.size * geometry.channels + channels.first;
    const int64_t offset = first_pixel(y) * geometry.channels + channels.first;
    const kernels::DepthwiseLine whole{
        .input = {input.data + line * line_stride * int64_t{sizeof(float)}, input.stride},
        .input_pixels = x_axis.input,
        .padding = x_axis.pad_before,
        .lines = last - first,
        .line_stride = line_stride * y_axis.dilation,
        .weights = {operands[weights_] + weight * sizeof(float), geometry.channels},
        .pixels = x_axis.output,
        .channels = channels.size(),
        .group = group_,
        .member_stride = geometry.taps() * geometry.channels,
        .ends = epilogue.is_staged()
                    ? epilogue.staged_ends(operands, scratch, 0, channels.first)
                    : epilogue.ends(operands, offset, channels.first, geometry.channels)};
    for (int64_t x = 0; x < x_axis.dilation; ++x)
      kernel_(x_axis.dilation == 1 ? whole : every_nth(whole, x_axis.dilation, x));
    if (epilogue.is_staged()) {
      epilogue.finish_staged(operands, scratch, {first_pixel(y), first_pixel(y + 1)}, channels,
                             offset, geometry.channels);
    }
  }
  if (epilogue.is_staged()) return;
  epilogue.finish(operands, scratch, first_pixel(lines.first), first_pixel(lines.end),
                  channels.first, channels.end);
}

bool lower_by_lines(Schedule& schedule, const ir::Conv& op, Regions inputs, const Region& output) {
  const WindowGeometry geometry(op.window, inputs[0].shape, output.shape);
  if (line_kernel(geometry, inputs[0].dtype, inputs[1].shape[1]) == nullptr ||
      output.shape[1] != geometry.channels ||
      !is_dense_in_order(output, channels_last_order(output.rank())))
    return false;
  std::vector<Region> operands = {inputs[0]};
  DepthwiseLines lines(schedule, op, geometry, inputs.subspan(1), output, operands);
  auto kernel = std::make_shared<DepthwiseKernel>(std::move(lines));
  if (schedule.optimizes) kernel->offer_strips(operands, output);
  schedule.add(std::move(kernel), operands);
  return true;
}

}  // namespace plait::cpu

// Depthwise convolution a line at a time, alone or fused with the convolution that feeds it. Alone,
// it may also have groups of a few channels.
//
// In a fused pair the wide tensor between the two never exists. A task has some lines and some
// channels, and computes their inputs into its scratch, a few lines ahead of where it reads them.
#include <cstring>

#include "backend/cpu/product.h"
#include "base/fail.h"
#include "base/memory.h"
#include "base/thread_pool.h"

namespace plait::cpu {
namespace {

kernels::DepthwiseKernel line_kernel(const WindowGeometry& geometry, DType dtype,
                                     int64_t group = 1) {
  const auto& [z, y, x] = geometry.axes;
  if (dtype != float32 || z.size != 1 || z.input != 1 || z.output != 1 || z.pad_before != 0 ||
      (x.dilation != 1 && x.stride != 1) ||
      std::max(x.pad_before, x.pad_after) > (x.size - 1) * x.dilation ||
      geometry.channels < kernels::product_kernels(dtype).lanes)
    return nullptr;
  return kernels::depthwise_kernel(x.size, x.stride, x.output / x.dilation, group);
}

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

class DepthwiseLines {
 public:
  /// `inputs` are the node's from the weights on.
  DepthwiseLines(Schedule& schedule, const ir::Conv& op, const WindowGeometry& geometry,
                 Regions inputs, const Region& output, std::vector<Region>& operands)
      : geometry(geometry),
        epilogue(schedule, op, inputs.subspan(1), output, channels_last_order(output.rank()),
                 operands),
        group_(inputs[0].shape[1]),
        kernel_(line_kernel(geometry, float32, group_)),
        weights_(operands.size()) {
    operands.push_back(weights_by_tap(schedule, inputs[0]));
  }

  /// Computes some lines of one image. `input` starts at the first channel of `first_input_line`.
  void run(std::byte* const* operands, std::byte* scratch, kernels::Rows input,
           int64_t first_input_line, int64_t image, Span lines, Span channels) const {
    const auto& [z_axis, y_axis, x_axis] = geometry.axes;
    const int64_t line_stride = x_axis.input * input.stride;
    const auto first_pixel = [&](int64_t y) { return (image * y_axis.output + y) * x_axis.output; };
    for (int64_t y = lines.first; y < lines.end; ++y) {
      const auto [first, last] = y_axis.taps_inside(y);
      const int64_t line = y_axis.origin(y) + first * y_axis.dilation - first_input_line;
      const int64_t weight = first * x_axis.size * geometry.channels + channels.first;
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
          .ends = epilogue.ends(operands, first_pixel(y) * geometry.channels + channels.first,
                                channels.first, geometry.channels)};
      if (x_axis.dilation == 1) {
        kernel_(whole);
        continue;
      }
      for (int64_t x = 0; x < x_axis.dilation; ++x) kernel_(every_nth(whole, x_axis.dilation, x));
    }
    epilogue.finish(operands, scratch, first_pixel(lines.first), first_pixel(lines.end),
                    channels.first, channels.end);
  }

  /// A rough cost for each element of the result.
  double nanoseconds() const {
    return 0.02 * static_cast<double>(geometry.taps() * group_) + epilogue.nanoseconds();
  }

  WindowGeometry geometry;
  Epilogue epilogue;

 private:
  int64_t group_;
  kernels::DepthwiseKernel kernel_;
  size_t weights_;
};

/// Its operands are the first convolution's, and then the second's.
class PairKernel final : public Kernel {
 public:
  /// The operands at the positions `between` stand for the first's result, whose pixels are
  /// `pixel_stride` apart. The last block of channels also takes any partial panel.
  PairKernel(TiledProduct first, DepthwiseLines second, int64_t blocks, int64_t pixel_stride,
             std::vector<size_t> between, size_t first_operands)
      : first_(std::move(first)),
        second_(std::move(second)),
        blocks_(blocks),
        pixel_stride_(pixel_stride),
        between_(std::move(between)),
        first_operands_(first_operands) {
    divide_lines();
    first_.prepare(pixel_stride / first_.panels().width);
    second_.epilogue.prepare(pixel_stride);
    held_bytes_ = round_up(input_lines(lines_at_once_) * line_bytes() +
                               static_cast<int64_t>(first_operands * sizeof(std::byte*)),
                           vector_alignment);
    scratch_bytes_ = static_cast<size_t>(held_bytes_) +
                     std::max(first_.scratch_bytes(), second_.epilogue.scratch_bytes());
  }

  void run(int64_t task, std::byte* const* operands, std::byte* scratch) const override {
    const auto& [z_axis, y_axis, x_axis] = second_.geometry.axes;
    const int64_t block = task % blocks_;
    const int64_t strip = task / blocks_ % strips_;
    const int64_t image = task / blocks_ / strips_;
    const Panels& all = first_.panels();
    const int64_t whole = second_.geometry.channels / all.width;
    const Span panels{whole * block / blocks_,
                      block + 1 == blocks_ ? all.count : whole * (block + 1) / blocks_};
    const Span channels{panels.first * all.width,
                        std::min(panels.end * all.width, second_.geometry.channels)};
    auto** const own = reinterpret_cast<std::byte**>(scratch + held_bytes_) - first_operands_;
    std::copy_n(operands, first_operands_, own);

    const int64_t end = y_axis.output * (strip + 1) / strips_;
    Span held{0, 0};
    for (int64_t y = y_axis.output * strip / strips_; y < end; y += lines_at_once_) {
      const Span lines{y, std::min(y + lines_at_once_, end)};
      const auto inside = [&](int64_t line) { return std::clamp<int64_t>(line, 0, y_axis.input); };
      const Span wanted{inside(y_axis.origin(y)),
                        inside(y_axis.origin(y) + input_lines(lines.size()))};
      const int64_t kept = std::max<int64_t>(held.end - wanted.first, 0);
      if (kept > 0) {
        std::memmove(scratch, scratch + (wanted.first - held.first) * line_bytes(),
                     static_cast<size_t>(kept * line_bytes()));
      }
      held = wanted;
      const int64_t top = image * y_axis.input + held.first;
      for (const size_t operand : between_)
        own[operand] = scratch - (top * line_bytes() + channels.first * int64_t{sizeof(float)});
      first_.run(own, scratch + held_bytes_, {},
                 {(top + kept) * x_axis.input, (top + held.size()) * x_axis.input}, panels);
      second_.run(operands, scratch + held_bytes_, {scratch, pixel_stride_}, held.first, image,
                  lines, channels);
    }
  }

  std::string describe() const override {
    const Product& product = first_.product();
    return fmt::format("product {}x{}x{} into a window of {} taps, {} lines at a time",
                       product.rows, product.depth, product.columns, second_.geometry.taps(),
                       lines_at_once_);
  }

 private:
  int64_t line_bytes() const {
    return second_.geometry.axes[2].input * pixel_stride_ * int64_t{sizeof(float)};
  }
  int64_t input_lines(int64_t lines) const {
    const WindowAxis& y = second_.geometry.axes[1];
    return (lines - 1) * y.stride + (y.size - 1) * y.dilation + 1;
  }

  /// Each strip computes its first lines again, so there are no more than the threads need.
  void divide_lines() {
    constexpr double longest_task = 200'000;
    constexpr int64_t cached_bytes = 1 << 17;
    const WindowGeometry& geometry = second_.geometry;
    const int64_t lines = geometry.axes[1].output;
    const double time = static_cast<double>(geometry.channels) *
                        (static_cast<double>(first_.product().rows) * first_.nanoseconds() +
                         static_cast<double>(geometry.pixels()) * second_.nanoseconds());
    const int64_t threads = std::min<int64_t>(available_threads(), task_count(time));
    const int64_t each = geometry.batch * blocks_;
    const auto wanted = std::max(static_cast<int64_t>(time / longest_task), threads);
    strips_ = std::min(ceil_div(wanted, each), lines);
    while (strips_ < lines / 4 && each * strips_ < 4 * threads && each * strips_ % threads != 0)
      ++strips_;
    tasks_ = each * strips_;

    const int64_t longest = ceil_div(lines, strips_);
    const int64_t fitting =
        (cached_bytes / line_bytes() - input_lines(1)) / geometry.axes[1].stride + 1;
    lines_at_once_ = ceil_div(longest, ceil_div(longest, std::max<int64_t>(fitting, 2)));
  }

  TiledProduct first_;
  DepthwiseLines second_;
  int64_t blocks_;
  int64_t pixel_stride_;
  std::vector<size_t> between_;
  size_t first_operands_;
  int64_t strips_ = 1;
  int64_t lines_at_once_ = 1;
  int64_t held_bytes_ = 0;
};

}  // namespace

bool lower_by_lines(Schedule& schedule, const ir::Conv& op, Regions inputs, const Region& output) {
  const WindowGeometry geometry(op.window, inputs[0].shape, output.shape);
  if (line_kernel(geometry, inputs[0].dtype, inputs[1].shape[1]) == nullptr ||
      output.shape[1] != geometry.channels ||
      !is_dense_in_order(output, channels_last_order(output.rank())))
    return false;
  std::vector<Region> operands = {inputs[0]};
  DepthwiseLines lines(schedule, op, geometry, inputs.subspan(1), output, operands);
  lines.epilogue.prepare(geometry.channels);
  const Shares shares(
      geometry.lines(),
      static_cast<double>(geometry.axes[2].output * geometry.channels) * lines.nanoseconds());
  const auto scratch_bytes = static_cast<int64_t>(lines.epilogue.scratch_bytes());
  auto task = [shares, lines = std::move(lines)](int64_t index, std::byte* const* data,
                                                 std::byte* scratch) {
    const WindowGeometry& own = lines.geometry;
    for (int64_t line = shares.first(index); line < shares.end(index); ++line) {
      const auto [image, z, y] = own.line(line);
      lines.run(data, scratch, {data[0] + image * own.image_stride * sizeof(float), own.channels},
                0, image, {y, y + 1}, {0, own.channels});
    }
  };
  schedule.add(make_kernel("depthwise lines", shares.tasks, scratch_bytes, std::move(task)),
               operands);
  return true;
}

bool lower_by_lines(Schedule& schedule, const ir::ConvPair& op, Regions inputs,
                    const Region& output) {
  const Shape shape = op.between(inputs[0].shape, inputs[1].shape);
  const WindowGeometry geometry(op.second.window, shape, output.shape);
  if (line_kernel(geometry, output.dtype) == nullptr || geometry.axes[2].input < 2 ||
      geometry.axes[1].input == 0)
    return false;

  constexpr int64_t block_channels = 64;
  const Panels panels(float32, geometry.channels);
  const int64_t whole = geometry.channels / panels.width;
  int64_t blocks = std::max<int64_t>(geometry.channels / block_channels, 1);
  if (blocks > 1 && blocks < whole) blocks += blocks % 2;
  // Blocks of one panel and of two would give the threads unequal shares.
  if (2 * blocks > whole && whole > 0) blocks = whole;
  const int64_t pixel_stride = (ceil_div(whole, blocks) + panels.count - whole) * panels.width;
  // Only its strides count: each task puts its own memory in its place.
  Region between = schedule.temporary(dense_layout(float32, {0}));
  Shape narrow = shape;
  narrow[1] = pixel_stride;
  between.strides = dense_layout(float32, narrow, channels_last_order(shape.size())).strides;
  between.shape = shape;

  std::vector<Region> operands;
  TiledProduct first =
      conv_product(schedule, op.first, inputs.first(op.first_inputs), between, operands);
  std::vector<size_t> places;
  for (size_t i = 0; i < operands.size(); ++i) {
    if (operands[i].buffer == between.buffer) places.push_back(i);
  }
  const size_t first_operands = operands.size();
  DepthwiseLines second(schedule, op.second, geometry, inputs.subspan(op.first_inputs), output,
                        operands);
  schedule.add(std::make_shared<PairKernel>(std::move(first), std::move(second), blocks,
                                            pixel_stride, std::move(places), first_operands),
               operands);
  return true;
}

}  // namespace plait::cpu

// Depthwise convolution and pooling. A line of pixels is cut into runs whose windows have the same
// taps inside the input, so the inner loop never sees the padding.
#include "backend/cpu/epilogue.h"
#include "backend/cpu/strips.h"
#include "base/fail.h"
#include "base/memory.h"

namespace plait::cpu {
namespace {

using kernels::WindowFold;
using kernels::WindowRun;

/// One channel would fill only one lane. The stride must fit a lane's index.
bool runs_along_pixels(const WindowGeometry& geometry) {
  return geometry.channels == 1 && geometry.axes[2].stride < (1 << 20);
}

/// Its operands are the input, then the weights if there are any, then the epilogue's.
class SlidingKernel final : public StripKernel {
 public:
  /// The geometry's channels include any gap between the input's pixels.
  SlidingKernel(const Schedule& schedule, WindowFold fold, const Region& output,
                bool counts_padding, const WindowGeometry& geometry, Epilogue epilogue,
                Regions operands)
      : kernel_(kernels::window_kernel(fold, output.dtype, runs_along_pixels(geometry))),
        channels_(output.shape[1]),
        result_stride_(pixel_stride_of(output)),
        counts_padding_(counts_padding),
        geometry_(geometry),
        epilogue_(std::move(epilogue)) {
    const WindowAxis& x = geometry.axes[2];
    for (int64_t position = 0; position < x.output; ++position) {
      const Run run{position, 1, x.taps_inside(position), counted_taps(x, position)};
      if (!runs_.empty() && runs_.back().taps == run.taps && runs_.back().counted == run.counted) {
        ++runs_.back().pixels;
      } else {
        runs_.push_back(run);
      }
      // Once a window is whole, so is each one up to the far edge.
      if (run.taps == WindowAxis::Taps{0, x.size}) {
        const int64_t room = x.input - 1 - (x.size - 1) * x.dilation - x.origin(position);
        const int64_t more = std::min(room / x.stride, x.output - 1 - position);
        runs_.back().pixels += more;
        position += more;
      }
    }
    const auto outputs = static_cast<double>(geometry.pixels() * channels_);
    const double time =
        outputs * (0.02 * static_cast<double>(geometry.taps()) + epilogue_.nanoseconds());
    lines_per_task_ = ceil_div(geometry.lines(), task_count(time));
    tasks_ = ceil_div(geometry.lines(), lines_per_task_);
    epilogue_.prepare(channels_);
    int64_t most_taps = 1;
    for (const WindowAxis& axis : geometry.axes) most_taps *= std::min(axis.size, axis.input);
    taps_bytes_ = round_up(most_taps * int64_t{sizeof(WindowRun::Tap)}, vector_alignment);
    scratch_bytes_ = static_cast<size_t>(taps_bytes_) + epilogue_.scratch_bytes();
    if (schedule.optimizes && geometry.is_flat())
      strips_.emplace(geometry, 1, operands, output).nanoseconds = time;
  }

  void run(int64_t task, std::byte* const* operands, std::byte* scratch) const override {
    const int64_t end = std::min(geometry_.lines(), (task + 1) * lines_per_task_);
    run_strip({{task * lines_per_task_, end}}, operands, scratch);
  }

  void run_strip(const Strip& strip, std::byte* const* operands,
                 std::byte* scratch) const override {
    const int64_t width = geometry_.axes[2].output;
    for (int64_t line = strip.lines.first; line < strip.lines.end; ++line) {
      run_line(line, operands, reinterpret_cast<WindowRun::Tap*>(scratch));
      epilogue_.finish(operands, scratch + taps_bytes_, line * width, (line + 1) * width, 0,
                       channels_);
    }
  }

  std::string describe() const override {
    return fmt::format("window of {} taps, channels last", geometry_.taps());
  }

 private:
  struct Run {
    int64_t first;
    int64_t pixels;
    WindowAxis::Taps taps;
    int64_t counted;
  };

  /// What an average divides by. The overhang of ceil mode never counts.
  int64_t counted_taps(const WindowAxis& axis, int64_t position) const {
    const auto [first, last] =
        counts_padding_ ? axis.taps_within(position, -axis.pad_before, axis.input + axis.pad_after)
                        : axis.taps_inside(position);
    return last - first;
  }

  void run_line(int64_t index, std::byte* const* operands, WindowRun::Tap* taps) const {
    const auto& [z_axis, y_axis, x_axis] = geometry_.axes;
    const WindowGeometry::Line line = geometry_.line(index);
    const WindowAxis::Taps z_taps = z_axis.taps_inside(line.z);
    const WindowAxis::Taps y_taps = y_axis.taps_inside(line.y);
    const int64_t counted = counted_taps(z_axis, line.z) * counted_taps(y_axis, line.y);
    for (const Run& run : runs_) {
      const int64_t origin = geometry_.origin(line, run.first);
      WindowRun::Tap* tap = taps;
      for (int64_t z = z_taps.first; z < z_taps.last; ++z) {
        for (int64_t y = y_taps.first; y < y_taps.last; ++y) {
          for (int64_t x = run.taps.first; x < run.taps.last; ++x) {
            *tap++ = {origin + geometry_.tap_offset(z, y, x),
                      ((z * y_axis.size + y) * x_axis.size + x) * channels_};
          }
        }
      }
      const int64_t offset = (index * x_axis.output + run.first) * result_stride_;
      kernel_({.input = {operands[0], x_axis.stride * geometry_.channels},
               .weights = operands[1],
               .taps = taps,
               .tap_count = tap - taps,
               .pixels = run.pixels,
               .channels = channels_,
               .divisor = static_cast<double>(counted * run.counted),
               .ends = epilogue_.ends(operands, offset, 0, result_stride_)});
    }
  }

  kernels::WindowKernel kernel_;
  int64_t channels_;
  int64_t result_stride_;
  bool counts_padding_;
  WindowGeometry geometry_;
  Epilogue epilogue_;
  std::vector<Run> runs_;
  int64_t lines_per_task_ = 1;
  int64_t taps_bytes_ = 0;
};

}  // namespace

Region weights_by_tap(Schedule& schedule, const Region& weights) {
  Ints order = row_major_order(weights.rank());
  std::rotate(order.begin(), order.begin() + 1, order.end());
  return schedule.reorder(weights.view(ir::Permute{order}));
}

void lower_depthwise(Schedule& schedule, const ir::Conv& op, Regions inputs, const Region& output) {
  if (lower_by_lines(schedule, op, inputs, output)) return;
  const WindowGeometry geometry(op.window, inputs[0].shape, output.shape);
  if (op.epilogue &&
      (inputs[0].dtype != float32 || !op.is_plain() || runs_along_pixels(geometry))) {
    return lower_apart(schedule, op, inputs, output);
  }
  std::vector<Region> operands = {inputs[0], weights_by_tap(schedule, inputs[1])};
  Epilogue epilogue(schedule, op, inputs.subspan(2), output, channels_last_order(output.rank()),
                    operands);
  schedule.add(std::make_shared<SlidingKernel>(schedule, WindowFold::weighted_sum, output, false,
                                               geometry, std::move(epilogue), operands),
               operands);
}

void lower_pool(Schedule& schedule, const ir::Pool& op, const Region& input, const Region& output) {
  using Kind = ir::Pool::Kind;
  std::vector<Region> operands = {input};
  Epilogue store(schedule, {}, {}, output, channels_last_order(output.rank()), operands);
  const WindowFold fold = op.kind == Kind::maximum ? WindowFold::maximum : WindowFold::average;
  Shape with_gaps = input.shape;
  with_gaps[1] = pixel_stride_of(input);
  const WindowGeometry geometry(op.window, with_gaps, output.shape);
  schedule.add(
      std::make_shared<SlidingKernel>(schedule, fold, output, op.kind == Kind::average_with_padding,
                                      geometry, std::move(store), operands),
      operands);
}

}  // namespace plait::cpu

// A depthwise convolution fused with the convolution that feeds it.
//
// The wide tensor between the two never exists. A task has some lines and some channels, and
// computes their inputs into its scratch, a few lines ahead of where it reads them.
#include <cstring>

#include "backend/cpu/depthwise.h"
#include "backend/cpu/product.h"
#include "base/fail.h"
#include "base/memory.h"
#include "base/thread_pool.h"

namespace plait::cpu {
namespace {

/// Its operands are the first convolution's, and then the second's.
class PairKernel final : public StripKernel {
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
    second_.prepare(pixel_stride);
    held_bytes_ = round_up(input_lines(lines_at_once_) * line_bytes() +
                               static_cast<int64_t>(first_operands * sizeof(std::byte*)),
                           vector_alignment);
    scratch_bytes_ = static_cast<size_t>(held_bytes_) +
                     std::max(first_.scratch_bytes(), second_.epilogue.scratch_bytes());
  }

  /// `lead` is the first convolution's.
  void offer_strips(const WindowGeometry& lead, Regions operands, const Region& output) {
    // A strip carries lines for every block of channels, and many would not stay in cache.
    if (!lead.is_flat() || blocks_ > 2) return;
    // One window stands for the two.
    WindowGeometry both = second_.geometry;
    const WindowAxis& first = lead.axes[1];
    const WindowAxis& second = second_.geometry.axes[1];
    both.axes[1] = {.input = first.input,
                    .output = second.output,
                    .size = (second.reach() - 1) * first.stride + first.reach(),
                    .stride = first.stride * second.stride,
                    .pad_before = second.pad_before * first.stride + first.pad_before};
    both.axes[2].input = lead.axes[2].input;
    strips_.emplace(both, 1, operands, output);
    std::fill_n(strips_->uses.begin() + 1, first_operands_ - 1, Strips::Use());
    strips_->weight_bytes = byte_count(float32, operands[1].shape);
    strips_->carried_bytes = blocks_ * (vector_alignment + held_bytes_);
    strips_->fetching_steps = first_.fetching_steps();
    strips_->nanoseconds = nanoseconds();
    strips_->starting_nanoseconds =
        static_cast<double>(std::max<int64_t>(second.reach() - second.stride, 0) *
                            lead.axes[2].output * both.channels) *
        first_.nanoseconds();
  }

  void run(int64_t task, std::byte* const* operands, std::byte* scratch) const override {
    const int64_t lines = second_.geometry.axes[1].output;
    const int64_t share = task / blocks_ % shares_;
    Span held{0, 0};
    run_block(task % blocks_, task / blocks_ / shares_,
              {lines * share / shares_, lines * (share + 1) / shares_}, held, scratch, operands,
              scratch + held_bytes_, nullptr);
  }

  void run_strip(const Strip& strip, std::byte* const* operands,
                 std::byte* scratch) const override {
    const int64_t height = second_.geometry.axes[1].output;
    for (int64_t line = strip.lines.first; line < strip.lines.end;) {
      const int64_t y = line % height;
      const int64_t count = std::min(height - y, strip.lines.end - line);
      for (int64_t block = 0; block < blocks_; ++block) {
        std::byte* const carried = strip.carried + block * (vector_alignment + held_bytes_);
        Span& held = *reinterpret_cast<Span*>(carried);
        if (y == 0 || !strip.continues) held = {0, 0};
        run_block(block, line / height, {y, y + count}, held, carried + vector_alignment, operands,
                  scratch, strip.ahead);
      }
      line += count;
    }
  }

  std::string describe() const override {
    return fmt::format("{} into a window of {} taps, {} lines at a time",
                       describe_sizes(first_.product()), second_.geometry.taps(), lines_at_once_);
  }

 private:
  /// Computes some lines of one image. `memory` has the lines `held` of the first's result.
  void run_block(int64_t block, int64_t image, Span all_lines, Span& held, std::byte* memory,
                 std::byte* const* operands, std::byte* scratch, Lookahead* ahead) const {
    const auto& [z_axis, y_axis, x_axis] = second_.geometry.axes;
    const Panels& all = first_.panels();
    const int64_t whole = second_.geometry.channels / all.width;
    const Span panels{whole * block / blocks_,
                      block + 1 == blocks_ ? all.count : whole * (block + 1) / blocks_};
    const Span channels{panels.first * all.width,
                        std::min(panels.end * all.width, second_.geometry.channels)};
    auto** const own = reinterpret_cast<std::byte**>(memory + held_bytes_) - first_operands_;
    std::copy_n(operands, first_operands_, own);

    for (int64_t y = all_lines.first; y < all_lines.end; y += lines_at_once_) {
      const Span lines{y, std::min(y + lines_at_once_, all_lines.end)};
      const auto inside = [&](int64_t line) { return std::clamp<int64_t>(line, 0, y_axis.input); };
      const Span wanted{inside(y_axis.origin(y)),
                        inside(y_axis.origin(y) + input_lines(lines.size()))};
      const int64_t kept = std::max<int64_t>(held.end - wanted.first, 0);
      if (kept > 0) {
        std::memmove(memory, memory + (wanted.first - held.first) * line_bytes(),
                     static_cast<size_t>(kept * line_bytes()));
      }
      held = wanted;
      const int64_t top = image * y_axis.input + held.first;
      for (const size_t operand : between_)
        own[operand] = memory - (top * line_bytes() + channels.first * int64_t{sizeof(float)});
      first_.run(own, scratch, {},
                 {(top + kept) * x_axis.input, (top + held.size()) * x_axis.input}, panels, ahead);
      second_.run(operands, scratch, {memory, pixel_stride_}, held.first, image, lines, channels);
    }
  }

  double nanoseconds() const {
    return static_cast<double>(second_.geometry.channels) *
           (static_cast<double>(first_.product().rows) * first_.nanoseconds() +
            static_cast<double>(second_.geometry.pixels()) * second_.nanoseconds());
  }
  int64_t line_bytes() const {
    return second_.geometry.axes[2].input * pixel_stride_ * int64_t{sizeof(float)};
  }
  int64_t input_lines(int64_t lines) const {
    const WindowAxis& y = second_.geometry.axes[1];
    return (lines - 1) * y.stride + y.reach();
  }

  /// Each share computes its first lines again, so there are no more than the threads need.
  void divide_lines() {
    constexpr double longest_task = 200'000;
    constexpr int64_t cached_bytes = 1 << 17;
    const WindowGeometry& geometry = second_.geometry;
    const int64_t lines = geometry.axes[1].output;
    const double time = nanoseconds();
    const int64_t threads = std::min<int64_t>(available_threads(), task_count(time));
    const int64_t each = geometry.batch * blocks_;
    const auto wanted = std::max(static_cast<int64_t>(time / longest_task), threads);
    shares_ = std::min(ceil_div(wanted, each), lines);
    while (shares_ < lines / 4 && each * shares_ < 4 * threads && each * shares_ % threads != 0)
      ++shares_;
    tasks_ = each * shares_;

    const int64_t longest = ceil_div(lines, shares_);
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
  int64_t shares_ = 1;
  int64_t lines_at_once_ = 1;
  int64_t held_bytes_ = 0;
};

}  // namespace

bool lower_by_lines(Schedule& schedule, const ir::ConvPair& op, Regions inputs,
                    const Region& output) {
  const Shape shape = op.between(inputs[0].shape, inputs[1].shape);
  const WindowGeometry geometry(op.second.window, shape, output.shape);
  if (line_kernel(geometry, float32) == nullptr || geometry.axes[2].input < 2 ||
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
  auto kernel = std::make_shared<PairKernel>(std::move(first), std::move(second), blocks,
                                             pixel_stride, std::move(places), first_operands);
  kernel->offer_strips({op.first.window, inputs[0].shape, shape}, operands, output);
  schedule.add(std::move(kernel), operands);
  return true;
}

}  // namespace plait::cpu

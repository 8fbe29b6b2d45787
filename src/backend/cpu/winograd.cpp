// A convolution of 3 by 3 taps by Winograd's method: a product in each of 36 planes, whose rows are
// patches of 4 by 4 results.
//
// Transformed weights are four times as large. A narrow layer keeps them, and each task takes its
// patches through all three steps in cache. A wide layer would wait for memory, so it keeps plain
// weights and transforms a few at a time, in the first-level cache. Its tasks then divide the
// weights, and share an input that was transformed beforehand. Both give the same bits.
#include "backend/cpu/winograd_patches.h"
#include "base/fail.h"
#include "base/memory.h"
#include "base/thread_pool.h"

namespace plait::cpu {
namespace {

using kernels::patch_side;
using kernels::plane_count;
using kernels::plane_side;
using kernels::product_rows;

float* as_floats(std::byte* data) { return reinterpret_cast<float*>(data); }

/// Transforms some rows of the group that starts at `first_patch`, and whose own memory is `to`.
void transform_patches(const Patches& patches, const float* input, const float* zeros,
                       int64_t first_patch, int64_t first_row, int64_t end_row, float* to) {
  const auto transform = kernels::winograd_kernels().transform_input;
  PatchCursor at(patches, first_patch + first_row);
  for (int64_t row = first_row; row < end_row; ++row, at.advance(patches)) {
    const auto pixels = at.pixels(patches.geometry, input, zeros);
    for (int64_t block = 0; block < patches.depth_blocks; ++block) {
      const int64_t first = block * patches.block_depth;
      transform(pixels.data(), first, first + patches.depth_of(block),
                {to + block * plane_count * patches.plane_size() + row * patches.block_depth,
                 patches.plane_size()});
    }
  }
}

/// Its operands are the input; the plain weights; the transformed input of a wide layer, or the
/// transformed weights of a narrow one; and then the epilogue's.
class WinogradKernel final : public StripKernel {
 public:
  static constexpr int64_t most_wide_groups = 11;
  static constexpr int64_t most_narrow_groups = 4;

  WinogradKernel(const Patches& patches, int64_t result_stride, Epilogue epilogue)
      : patches_(patches),
        result_stride_(result_stride),
        epilogue_(std::move(epilogue)),
        zeros_(static_cast<size_t>(patches.geometry.channels)),
        weights_stay_cached_(patches.geometry.channels * patches.outputs <= int64_t{32} * 64),
        panel_tasks_(patches.is_wide ? patches.panels.count : 1) {
    const int64_t groups = patches.groups.count;
    const int64_t most_groups = patches.is_wide ? most_wide_groups : most_narrow_groups;
    group_tasks_ = ceil_div(groups, most_groups);
    // Few tasks must come out even among the threads.
    const int64_t threads = available_threads();
    while (group_tasks_ < groups && group_tasks_ * panel_tasks_ < 8 * threads &&
           group_tasks_ * panel_tasks_ % threads != 0)
      ++group_tasks_;
    tasks_ = group_tasks_ * panel_tasks_;

    const int64_t width = patches.panels.width;
    epilogue_.prepare(patches.is_wide ? width : patches.outputs);
    sums_size_ = most_groups * plane_count * product_rows * width;
    const int64_t staged = patches.is_wide ? plane_side * patches.block_depth * width
                                           : most_groups * patches.group_size();
    scratch_bytes_ = std::max(static_cast<size_t>(sums_size_ + staged) * sizeof(float),
                              epilogue_.scratch_bytes());
  }

  void offer_strips(Regions operands, const Region& output) {
    if (patches_.is_wide) return;
    strips_.emplace(patches_.geometry, 1, operands, output).grain = patch_side;
    strips_->weight_bytes = byte_count(float32, operands[2].shape);
    strips_->nanoseconds = patches_.cycles(1) / 4;
  }

  void run(int64_t task, std::byte* const* operands, std::byte* scratch) const override {
    const RowTiles& groups = patches_.groups;
    const int64_t share = task / panel_tasks_;
    const int64_t panel = task % panel_tasks_;
    run_groups({operands, groups, 0, groups.count * share / group_tasks_,
                groups.count * (share + 1) / group_tasks_},
               {panel, patches_.is_wide ? panel + 1 : patches_.panels.count}, scratch);
  }

  void run_strip(const Strip& strip, std::byte* const* operands,
                 std::byte* scratch) const override {
    const int64_t first = patches_.first_at(strip.lines.first);
    const RowTiles groups(patches_.first_at(strip.lines.end) - first);
    const int64_t turns = ceil_div(groups.count, most_narrow_groups);
    for (int64_t turn = 0; turn < turns; ++turn) {
      run_groups(
          {operands, groups, first, groups.count * turn / turns, groups.count * (turn + 1) / turns},
          {0, patches_.panels.count}, scratch);
    }
  }

  std::string describe() const override {
    return fmt::format("Winograd product {}x{}x{} {} times, {} weights", patches_.count,
                       patches_.geometry.channels, patches_.outputs, plane_count,
                       patches_.is_wide ? "plain" : "transformed");
  }

 private:
  struct Task {
    int64_t first_patch_of(int64_t group) const { return first_patch + groups.first_row(group); }

    std::byte* const* operands;
    RowTiles groups;  ///< of the patches from `first_patch` on
    int64_t first_patch;
    int64_t first_group;
    int64_t end_group;
    float* sums = nullptr;    ///< of one panel: [groups][planes][the group's rows][width]
    float* staged = nullptr;  ///< whichever operand the task transforms
    const float* input = nullptr;
  };

  void run_groups(Task task, Span panels, std::byte* scratch) const {
    task.sums = as_floats(scratch);
    task.staged = task.sums + sums_size_;
    if (patches_.is_wide) {
      task.input = as_floats(task.operands[2]) + task.first_group * patches_.group_size();
    } else {
      task.input = task.staged;
      for (int64_t group = task.first_group; group < task.end_group; ++group) {
        transform_patches(patches_, as_floats(task.operands[0]), zeros_.data(),
                          task.first_patch_of(group), 0, task.groups.rows(group),
                          task.staged + (group - task.first_group) * patches_.group_size());
      }
    }
    for (int64_t panel = panels.first; panel < panels.end; ++panel) {
      for (int64_t block = 0; block < patches_.depth_blocks; ++block) multiply(task, panel, block);
      store(task, panel);
    }
    finish(task, scratch, panels.first * patches_.panels.width,
           std::min(panels.end * patches_.panels.width, patches_.outputs));
  }

  float* sums_of(const Task& task, int64_t group) const {
    return task.sums +
           (group - task.first_group) * plane_count * product_rows * patches_.panels.width;
  }
  int64_t columns_of(int64_t panel) const {
    return std::min(patches_.panels.width, patches_.outputs - panel * patches_.panels.width);
  }

  /// One block of the depth, in every plane.
  void multiply(const Task& task, int64_t panel, int64_t block) const {
    const int64_t width = patches_.panels.width;
    const int64_t depth = patches_.depth_of(block);
    const int64_t vectors = ceil_div(columns_of(panel), patches_.lanes);
    const int64_t per_channel = (patches_.is_wide ? 9 : plane_count) * width;
    const float* const weights =
        as_floats(task.operands[patches_.is_wide ? 1 : 2]) +
        (panel * patches_.geometry.channels + block * patches_.block_depth) * per_channel;
    const int64_t groups = task.end_group - task.first_group;

    std::array<const std::byte*, product_rows> rows;
    kernels::ProductTile tile{.a = rows.data(),
                              .segments = 1,
                              .length = depth,
                              .b = {nullptr, width},
                              .columns = vectors * patches_.lanes,
                              .repeats = plane_side,
                              .a_step = patches_.plane_size(),
                              .b_step = depth * width,
                              .ends = {}};
    // The weights that come next follow in memory.
    tile.prefetch = reinterpret_cast<const std::byte*>(
        weights + (patches_.is_wide ? depth * per_channel : plane_side * tile.b_step));
    // A wide layer's transform and its products share the fetching by their times, in cycles.
    const int64_t transforming = patches_.weight_cycles();
    const int64_t bytes = per_channel * int64_t{sizeof(float)};
    const int64_t multiplying =
        20 * (task.first_patch_of(task.end_group) - task.first_patch_of(task.first_group));
    const int64_t transform_steps = plane_side * width / patches_.lanes;
    const int64_t transform_step =
        patches_.is_wide ? bytes * transforming / (transforming + multiplying) / transform_steps
                         : 0;
    tile.prefetch_step = ceil_div(bytes - transform_step * transform_steps, plane_count * groups);
    for (int plane = 0; plane < plane_count; plane += plane_side) {
      if (patches_.is_wide) {
        transforms_.transform_weights(weights, depth, width, plane / plane_side,
                                      {task.staged, tile.b_step}, {tile.prefetch, transform_step});
        tile.prefetch += transform_step * transform_steps / plane_side * depth;
      }
      tile.b.data = reinterpret_cast<const std::byte*>(
          patches_.is_wide ? task.staged : weights + plane * tile.b_step);
      for (int64_t group = task.first_group; group < task.end_group; ++group) {
        const int64_t height = task.groups.rows(group);
        const float* const input = task.input + (group - task.first_group) * patches_.group_size() +
                                   (block * plane_count + plane) * patches_.plane_size();
        for (int row = 0; row < product_rows; ++row)
          rows[row] = reinterpret_cast<const std::byte*>(input + row * patches_.block_depth);
        tile.ends.result =
            reinterpret_cast<std::byte*>(sums_of(task, group) + plane * height * width);
        tile.ends.result_stride = width;
        tile.ends.start = {block > 0 ? tile.ends.result : nullptr, width};
        if (weights_stay_cached_) prefetch_pixels(task, group, panel, plane / plane_side, tile);
        products_.kernels[height - 1][vectors - 1](tile);
        tile.prefetch += tile.prefetch_step * depth * plane_side;
      }
    }
  }

  /// The transforms are too quick to hide memory's delay. So each of a group's first products
  /// fetches one line, of the next task's input or of this one's result.
  void prefetch_pixels(const Task& task, int64_t group, int64_t panel, int64_t plane_row,
                       kernels::ProductTile& tile) const {
    const WindowGeometry& geometry = patches_.geometry;
    const int64_t turn = panel * plane_side + plane_row;
    tile.prefetch_step = 0;
    if (turn >= 2 * int64_t{patch_side}) return;
    const bool is_input = turn < patch_side;
    const int64_t ahead = is_input ? task.end_group - task.first_group : 0;
    const PatchCursor at(patches_, task.first_patch_of(group + ahead));
    const int64_t channels = is_input ? geometry.channels : result_stride_;
    if (is_input) {
      // The first two lines were read for the patches above.
      tile.prefetch = task.operands[0] + geometry.origin({at.image, 0, at.y + 2 + turn}, at.x + 2) *
                                             int64_t{sizeof(float)};
    } else {
      const int64_t line = at.image * geometry.axes[1].output + at.y + turn - patch_side;
      const int64_t pixel = line * geometry.axes[2].output + at.x;
      tile.prefetch = epilogue_.ends(task.operands, pixel * channels, 0, channels).result;
    }
    tile.prefetch_step = ceil_div(channels * product_rows * patch_side * int64_t{sizeof(float)},
                                  tile.length * tile.repeats);
  }

  void store(const Task& task, int64_t panel) const {
    const int64_t width = patches_.panels.width;
    const int64_t height = patches_.geometry.axes[1].output;
    const int64_t line = patches_.geometry.axes[2].output;
    PatchCursor at(patches_, task.first_patch_of(task.first_group));
    for (int64_t group = task.first_group; group < task.end_group; ++group) {
      const int64_t rows = task.groups.rows(group);
      for (int64_t row = 0; row < rows; ++row, at.advance(patches_)) {
        const int64_t pixel = (at.image * height + at.y) * line + at.x;
        const kernels::TileEnds ends = epilogue_.ends(
            task.operands, pixel * result_stride_ + panel * width, panel * width, result_stride_);
        const int64_t down = std::min<int64_t>(patch_side, height - at.y);
        const int64_t across = std::min<int64_t>(patch_side, line - at.x);
        if (!transforms_.transform_sums({sums_of(task, group) + row * width, rows * width},
                                        columns_of(panel), down, across, line, ends)) {
          for (int64_t y = 0; y < down; ++y) sum_directly(task, panel, at, y, across);
        }
      }
    }
  }

  /// One line of a patch, tap by tap.
  void sum_directly(const Task& task, int64_t panel, const PatchCursor& at, int64_t y,
                    int64_t count) const {
    const WindowGeometry& geometry = patches_.geometry;
    const int64_t width = patches_.panels.width;
    const auto pixels = at.pixels(geometry, as_floats(task.operands[0]), zeros_.data());
    const int64_t pixel =
        (at.image * geometry.axes[1].output + at.y + y) * geometry.axes[2].output + at.x;
    const kernels::TileEnds last = epilogue_.ends(
        task.operands, pixel * result_stride_ + panel * width, panel * width, result_stride_);
    const float* const weights =
        as_floats(task.operands[1]) + panel * geometry.channels * 9 * width;
    for (int tap = 0; tap < 9; ++tap) {
      std::array<const std::byte*, product_rows> rows = {};
      for (int64_t x = 0; x < count; ++x)
        rows[x] =
            reinterpret_cast<const std::byte*>(pixels[(y + tap / 3) * plane_side + x + tap % 3]);
      products_.kernels[count - 1][ceil_div(columns_of(panel), patches_.lanes) - 1](
          {.a = rows.data(),
           .segments = 1,
           .length = geometry.channels,
           .b = {reinterpret_cast<const std::byte*>(weights + tap * width), 9 * width},
           .columns = columns_of(panel),
           .prefetch = rows[0],
           .ends = last.for_part(tap == 0, tap == 8)});
    }
  }

  /// The rest of the epilogue, over each line of each run of patches that lie side by side.
  void finish(const Task& task, std::byte* scratch, int64_t channel, int64_t channel_end) const {
    const int64_t height = patches_.geometry.axes[1].output;
    const int64_t line = patches_.geometry.axes[2].output;
    const int64_t end = task.first_patch_of(task.end_group);
    for (int64_t patch = task.first_patch_of(task.first_group); patch < end;) {
      const PatchCursor at(patches_, patch);
      const int64_t run = std::min(end - patch, patches_.across - at.x / patch_side);
      for (int64_t y = at.y; y < std::min(at.y + patch_side, height); ++y) {
        const int64_t start = (at.image * height + y) * line;
        epilogue_.finish(task.operands, scratch, start + at.x,
                         start + std::min(at.x + run * patch_side, line), channel, channel_end);
      }
      patch += run;
    }
  }

  Patches patches_;
  int64_t result_stride_;
  Epilogue epilogue_;
  const kernels::ProductKernels& products_ = kernels::product_kernels(float32);
  const kernels::WinogradKernels& transforms_ = kernels::winograd_kernels();
  std::vector<float> zeros_;
  bool weights_stay_cached_;
  int64_t panel_tasks_;
  int64_t group_tasks_ = 1;
  int64_t sums_size_ = 0;
};

Region transformed_input(Schedule& schedule, const Patches& patches, const Region& input) {
  const Region result =
      schedule.temporary(dense_layout(float32, {patches.groups.count, patches.group_size()}));
  const Shares shares(patches.groups.count * product_rows,
                      static_cast<double>(40 * ceil_div(patches.geometry.channels, patches.lanes)));
  const auto task = [=, zeros = std::vector<float>(static_cast<size_t>(patches.geometry.channels))](
                        int64_t index, std::byte* const* operands, std::byte*) {
    for (int64_t group = shares.first(index) / product_rows;
         group * product_rows < shares.end(index); ++group) {
      const int64_t first = group * product_rows;
      transform_patches(patches, as_floats(operands[0]), zeros.data(),
                        patches.groups.first_row(group),
                        std::max<int64_t>(shares.first(index) - first, 0),
                        std::min(shares.end(index) - first, patches.groups.rows(group)),
                        as_floats(operands[1]) + group * patches.group_size());
    }
  };
  schedule.add(make_kernel("Winograd transform", shares.tasks, 0, task), std::array{input, result});
  return result;
}

/// From the packed panels, for each panel and each block [planes][depth][width].
Region transformed_weights(Schedule& schedule, const Patches& patches, const Region& panels) {
  const int64_t width = patches.panels.width;
  const int64_t channels = patches.geometry.channels;
  const auto task = [=](int64_t panel, std::byte* const* operands, std::byte*) {
    for (int64_t block = 0; block < patches.depth_blocks; ++block) {
      const int64_t first = (panel * channels + block * patches.block_depth) * width;
      const int64_t depth = patches.depth_of(block);
      for (int row = 0; row < plane_side; ++row) {
        kernels::winograd_kernels().transform_weights(
            as_floats(operands[0]) + first * 9, depth, width, row,
            {as_floats(operands[1]) + first * plane_count + depth * width * row * plane_side,
             depth * width},
            {operands[0], 0});
      }
    }
  };
  return schedule.pack(panels, {patches.panels.count, channels * plane_count, width},
                       [&](Schedule& into, const Region& from, const Region& to) {
                         into.add(make_kernel("Winograd transform", patches.panels.count, 0, task),
                                  std::array{from, to});
                       });
}

bool is_three_by_three(const WindowGeometry& geometry) {
  const auto is_plain = [](const WindowAxis& axis, int64_t size) {
    return axis.size == size && axis.stride == 1 && axis.dilation == 1;
  };
  const auto& [z, y, x] = geometry.axes;
  return is_plain(z, 1) && z.input == 1 && z.output == 1 && is_plain(y, 3) && is_plain(x, 3);
}

}  // namespace

bool lower_as_winograd(Schedule& schedule, const ir::Conv& op, Regions inputs,
                       const Region& output) {
  const WindowGeometry geometry(op.window, inputs[0].shape, output.shape);
  if (output.dtype != float32 || op.groups != 1 || geometry.channels == 0 ||
      !is_three_by_three(geometry))
    return false;
  const Patches patches(geometry, output.shape[1]);
  const double direct_cycles = 4.5 * static_cast<double>(geometry.pixels() * geometry.channels) *
                               static_cast<double>(ceil_div(patches.outputs, patches.lanes));
  // Direct sums lose fewer digits, so they win a near tie.
  if (patches.cycles(WinogradKernel::most_wide_groups * product_rows) > 0.85 * direct_cycles)
    return false;

  Ints order = row_major_order(inputs[1].rank());
  std::rotate(order.begin(), order.begin() + 1, order.end());
  const Region panels = pack_panels(schedule, inputs[1].view(ir::Permute{order}), 0);
  std::vector<Region> operands = {inputs[0], panels,
                                  patches.is_wide ? transformed_input(schedule, patches, inputs[0])
                                                  : transformed_weights(schedule, patches, panels)};
  Epilogue epilogue(schedule, op, inputs.subspan(2), output, channels_last_order(output.rank()),
                    operands);
  auto kernel =
      std::make_shared<WinogradKernel>(patches, pixel_stride_of(output), std::move(epilogue));
  kernel->offer_strips(operands, output);
  schedule.add(std::move(kernel), operands);
  return true;
}

}  // namespace plait::cpu

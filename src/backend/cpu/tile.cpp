// Dividing a tile program into tasks.
#include <algorithm>

#include "backend/cpu/strips.h"
#include "backend/cpu/tile_interpreter.h"
#include "base/fail.h"

namespace plait::cpu {
namespace {

std::string describe_tiles(const TilePlan& plan) {
  return fmt::format("tiles of {}x{}", plan.space.rows().tile, plan.space.columns().tile);
}

/// Of the axes that are kept, the one along which the operand takes the longest steps.
size_t slowest_axis(const TileSpace& space, size_t operand) {
  const auto pace = [&](const TileSpace::Axis& axis) {
    return axis.reduced || axis.size == 1 ? -1 : axis.strides[operand];
  };
  return static_cast<size_t>(std::ranges::max_element(space.axes, {}, pace) - space.axes.begin());
}

/// What each position along `axis` touches of an operand that is read as it lies.
Strips::Use use_along(const TileSpace& space, size_t axis, size_t operand, DType dtype) {
  Strips::Use use{space.axes[axis].strides[operand], itemsize(dtype)};
  for (const TileSpace::Axis& other : space.axes) {
    if (other.strides[operand] < 0) return {};
    if (&other != &space.axes[axis]) use.extent += (other.size - 1) * other.strides[operand];
  }
  return use.extent <= use.pitch ? use : Strips::Use();
}

/// Each task does whole blocks.
class TileKernel final : public StripKernel {
 public:
  explicit TileKernel(TilePlan plan)
      : plan_(std::move(plan)),
        blocks_(plan_.space.tile_count(false)),
        chunks_(plan_.space.tile_count(true)) {
    blocks_per_task_ = ceil_div(blocks_, task_count(nanoseconds()));
    tasks_ = ceil_div(blocks_, blocks_per_task_);
    scratch_bytes_ = plan_.scratch_bytes();
  }

  /// A line is a position along the slowest axis of the first input or of the result, whichever is
  /// longer.
  void offer_strips(const ir::Tile& tile, Regions operands, size_t inputs) {
    const TileSpace& space = plan_.space;
    axis_ = std::max(slowest_axis(space, inputs), slowest_axis(space, 0),
                     [&](size_t a, size_t b) { return space.axes[a].size < space.axes[b].size; });
    if (space.axes[axis_].reduced || space.reduced_count == 0) return;
    Strips& strips = strips_.emplace();
    strips.window.output = space.axes[axis_].size;
    strips.nanoseconds = nanoseconds();
    for (size_t i = 0; i < operands.size(); ++i) {
      const auto input = static_cast<int>(i);
      const bool is_indirect = tile.program->gathers_from(input) ||
                               std::ranges::count(tile.maps, input, &ir::AxisMap::input) > 0;
      strips.uses.push_back(is_indirect ? Strips::Use()
                                        : use_along(space, axis_, i, operands[i].dtype));
      strips.uses.back().is_written = i >= inputs;
    }
  }

  void run(int64_t task, std::byte* const* operands, std::byte* scratch) const override {
    TileInterpreter interpreter(plan_, operands, scratch);
    const int64_t end = std::min(blocks_, (task + 1) * blocks_per_task_);
    const int64_t first = task * blocks_per_task_;
    for (int64_t block = first; block < end; ++block) {
      block == first ? interpreter.enter_block(block) : interpreter.next_block();
      run_block(interpreter);
    }
  }

  void run_strip(const Strip& strip, std::byte* const* operands,
                 std::byte* scratch) const override {
    TileInterpreter interpreter(plan_, operands, scratch);
    interpreter.enter_part(axis_, strip.lines);
    do {
      run_block(interpreter);
    } while (interpreter.next_in_part(axis_, strip.lines));
  }

  std::string describe() const override { return describe_tiles(plan_); }

 private:
  double nanoseconds() const {
    return plan_.code.nanoseconds * static_cast<double>(blocks_ * chunks_);
  }

  void run_block(TileInterpreter& interpreter) const {
    if (chunks_ == 1) return interpreter.run_block();
    const TileCode& code = plan_.code;
    for (size_t pass = 0; pass < code.passes.size(); ++pass) {
      interpreter.run(code.passes[pass].once);
      interpreter.run_chunks(pass, 0, chunks_);
    }
    interpreter.run(code.reduced_stores);
  }

  TilePlan plan_;
  size_t axis_ = 0;  ///< that counts the lines
  int64_t blocks_;
  int64_t chunks_;
  int64_t blocks_per_task_ = 1;
};

/// One pass of a reduction with too few blocks to occupy the threads. Each task does a share of a
/// block's chunks, and leaves its partial results in the last operand.
class SharedPassKernel final : public Kernel {
 public:
  SharedPassKernel(std::shared_ptr<const TilePlan> plan, size_t pass, int64_t shares)
      : plan_(std::move(plan)),
        pass_(pass),
        shares_(shares),
        tasks_per_block_(plan_->code.passes[pass].each_tile.empty() ? 1 : shares) {
    tasks_ = plan_->space.tile_count(false) * tasks_per_block_;
    scratch_bytes_ = plan_->scratch_bytes();
  }

  void run(int64_t task, std::byte* const* operands, std::byte* scratch) const override {
    const TileCode& code = plan_->code;
    const int64_t block = task / tasks_per_block_;
    const int64_t share = task % tasks_per_block_;
    std::byte* const partials =
        operands[plan_->operand_count] + block * shares_ * code.partial_bytes;
    TileInterpreter interpreter(*plan_, operands, scratch);
    interpreter.enter_block(block);
    for (size_t earlier = 0; earlier < pass_; ++earlier) {
      interpreter.run(code.passes[earlier].once);
      interpreter.merge_folds(earlier, partials, shares_, code.partial_bytes);
    }
    const int64_t chunks = plan_->space.tile_count(true);
    interpreter.run(code.passes[pass_].once);
    interpreter.run_chunks(pass_, chunks * share / shares_, chunks * (share + 1) / shares_);
    interpreter.save_folds(pass_, partials + share * code.partial_bytes);
    if (pass_ + 1 == code.passes.size() && share == 0) interpreter.run(code.reduced_stores);
  }

  std::string describe() const override {
    return fmt::format("pass {} over {}", pass_ + 1, describe_tiles(*plan_));
  }

 private:
  std::shared_ptr<const TilePlan> plan_;
  size_t pass_;
  int64_t shares_;
  int64_t tasks_per_block_;
};

/// This sets the order of summation, so it depends on sizes alone and never on the thread count.
int64_t shares_per_block(const TileSpace& space) {
  constexpr int64_t enough_tasks = 64;
  constexpr int64_t fewest_elements = 1 << 15;
  const int64_t kept = (space.columns().reduced ? space.rows() : space.columns()).tile;
  return std::min({enough_tasks / space.tile_count(false), space.tile_count(true),
                   space.reduced_count * kept / fewest_elements});
}

}  // namespace

void lower_tile(Schedule& schedule, const ir::Tile& tile, Regions inputs, Regions outputs) {
  std::vector<Region> operands;
  operands.reserve(inputs.size() + outputs.size() + 1);
  operands.insert(operands.end(), inputs.begin(), inputs.end());
  operands.insert(operands.end(), outputs.begin(), outputs.end());
  TilePlan plan(tile, inputs, outputs);
  const int64_t shares = shares_per_block(plan.space);
  if (shares <= 1) {
    auto kernel = std::make_shared<TileKernel>(std::move(plan));
    if (schedule.optimizes && kernel->tasks() > 1)
      kernel->offer_strips(tile, operands, inputs.size());
    return schedule.add(std::move(kernel), operands);
  }

  const Shape partials = {plan.space.tile_count(false), shares, plan.code.partial_bytes};
  operands.push_back(schedule.temporary(dense_layout(uint8, partials)));
  const auto shared = std::make_shared<const TilePlan>(std::move(plan));
  for (size_t pass = 0; pass < shared->code.passes.size(); ++pass) {
    schedule.add(std::make_shared<SharedPassKernel>(shared, pass, shares), operands);
  }
}

}  // namespace plait::cpu

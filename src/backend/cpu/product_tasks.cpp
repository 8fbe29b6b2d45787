// Dividing a tiled product into tasks.
#include "backend/cpu/product.h"
#include "base/fail.h"

namespace plait::cpu {
namespace {

class ProductKernel final : public StripKernel {
 public:
  explicit ProductKernel(TiledProduct tiled) : tiled_(std::move(tiled)), tiles_(product_.rows) {
    divide_into_tasks();
    tiled_.prepare(panels_per_task_);
    scratch_bytes_ = tiled_.scratch_bytes();
  }

  void offer_strips(Regions operands) {
    const auto shares_rows = [](const Product::Batch& batch) {
      return batch.size == 1 || batch.rows == 0;
    };
    if (product_.b_strides || !std::ranges::all_of(product_.batches, shares_rows)) return;
    if (const std::optional<WindowGeometry>& window = product_.window) {
      const auto is_long = [](const WindowAxis& axis) {
        return axis.input != 1 || axis.output != 1;
      };
      const auto slowest = std::find_if(window->axes.begin(), window->axes.end() - 1, is_long);
      strips_.emplace(*window, slowest - window->axes.begin(), operands, operands[2]);
    } else {
      strips_.emplace(product_.rows, product_.a_stride, product_.result_stride, operands,
                      operands[2]);
    }
    strips_->weight_bytes = byte_count(product_.dtype, operands[1].shape);
    strips_->fetching_steps = batches_ * tiled_.fetching_steps();
    strips_->nanoseconds = nanoseconds();
  }

  void run_strip(const Strip& strip, std::byte* const* operands,
                 std::byte* scratch) const override {
    const int64_t line = product_.rows / strips_->lines();
    for (int64_t batch = 0; batch < batches_; ++batch) {
      tiled_.run(operands, scratch, locate(batch),
                 {strip.lines.first * line, strip.lines.end * line}, {0, panels_.count},
                 strip.ahead);
    }
  }

  void run(int64_t task, std::byte* const* operands, std::byte* scratch) const override {
    const int64_t within = task % (row_blocks_ * panel_blocks_);
    const int64_t row_block = panels_first_ ? within % row_blocks_ : within / panel_blocks_;
    const int64_t panel_block = panels_first_ ? within / row_blocks_ : within % panel_blocks_;
    const Span rows{tiles_.first_row(tiles_.count * row_block / row_blocks_),
                    tiles_.first_row(tiles_.count * (row_block + 1) / row_blocks_)};
    const Span panels{panel_block * panels_per_task_,
                      std::min((panel_block + 1) * panels_per_task_, panels_.count)};
    const int64_t first_batch = task / (row_blocks_ * panel_blocks_) * batches_per_task_;
    for (int64_t batch = first_batch; batch < std::min(first_batch + batches_per_task_, batches_);
         ++batch)
      tiled_.run(operands, scratch, locate(batch), rows, panels);
  }

  std::string describe() const override {
    return fmt::format(
        "{}{}{}{}", describe_sizes(product_),
        batches_ * product_.groups > 1 ? fmt::format(" {} times", batches_ * product_.groups) : "",
        product_.b_strides ? "" : ", packed", product_.live_rows ? ", live rows only" : "");
  }

 private:
  /// With few rows, the time goes to reading B.
  double nanoseconds() const {
    const int64_t rows = batches_ * std::max<int64_t>(product_.rows, 8);
    return static_cast<double>(rows * panels_.count * panels_.width) * tiled_.nanoseconds();
  }

  void divide_into_tasks() {
    for (const Product::Batch& batch : product_.batches) batches_ *= batch.size;
    const int64_t wanted = task_count(nanoseconds());
    batches_per_task_ = ceil_div(batches_, wanted);
    const int64_t per_batch = ceil_div(wanted, batches_);

    // Threads take runs of tasks, so the larger operand is the one that they divide.
    const int64_t a_depth = tiled_.row_elements();
    panels_first_ = product_.columns * product_.depth > product_.rows * a_depth;
    // A panel that is packed for each task needs many rows to pay for that.
    const int64_t fewest_tiles = product_.b_strides ? 32 : 8;
    const int64_t most_row_blocks = std::max<int64_t>(tiles_.count / fewest_tiles, 1);
    row_blocks_ =
        std::min(panels_first_ ? ceil_div(per_batch, panels_.count) : per_batch, most_row_blocks);
    panels_per_task_ = std::max<int64_t>(panels_.count / ceil_div(per_batch, row_blocks_), 1);
    if (product_.rows <= kernels::most_rows_across && !product_.b_strides)
      panels_per_task_ = std::min(round_up(panels_per_task_, 4), panels_.count);
    panel_blocks_ = ceil_div(panels_.count, panels_per_task_);
    // A task's rows are read once for each panel, and its results once more by the epilogue.
    constexpr int64_t cached_bytes = 1 << 18;
    const int64_t row_bytes =
        (std::min(a_depth, tiled_.depth_step()) + panels_per_task_ * panels_.width) *
        itemsize(product_.dtype);
    row_blocks_ = std::max(
        row_blocks_, std::min(ceil_div(product_.rows * row_bytes, cached_bytes), most_row_blocks));
    if (row_blocks_ * panel_blocks_ < std::min<int64_t>(per_batch, 4)) {
      row_blocks_ =
          std::min(tiles_.count, ceil_div(std::min<int64_t>(per_batch, 4), panel_blocks_));
    }
    tasks_ = ceil_div(batches_, batches_per_task_) * row_blocks_ * panel_blocks_;
  }

  Product::Batch locate(int64_t index) const {
    Product::Batch at;
    for (auto axis = product_.batches.rbegin(); index > 0; ++axis) {
      const int64_t position = index % axis->size;
      index /= axis->size;
      at.a += position * axis->a;
      at.b += position * axis->b;
      at.result += position * axis->result;
      at.rows += position * axis->rows;
      at.channels += position * axis->channels;
    }
    return at;
  }

  TiledProduct tiled_;
  const Product& product_ = tiled_.product();
  const Panels& panels_ = tiled_.panels();
  RowTiles tiles_;
  int64_t batches_ = 1;
  int64_t batches_per_task_ = 1;
  int64_t row_blocks_ = 1;
  int64_t panel_blocks_ = 1;
  int64_t panels_per_task_ = 1;
  bool panels_first_ = false;
};

}  // namespace

void schedule_product(Schedule& schedule, TiledProduct product, Regions operands) {
  auto kernel = std::make_shared<ProductKernel>(std::move(product));
  if (schedule.optimizes) kernel->offer_strips(operands);
  schedule.add(std::move(kernel), operands);
}

}  // namespace plait::cpu

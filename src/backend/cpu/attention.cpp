// Attention, a few queries at a time, so that the scores never leave the cache.
//
// A task has some queries of one head, or several whole heads. It first packs the head's live keys
// and values, unless it has too few queries to repay that.
#include <cstring>

#include "backend/cpu/product.h"
#include "base/fail.h"
#include "base/memory.h"
#include "base/thread_pool.h"

namespace plait::cpu {
namespace {

/// A matrix of float32, with strides in bytes.
using Matrix = kernels::Block;
constexpr int64_t float_bytes = sizeof(float);

Matrix from_element(Matrix matrix, int64_t row, int64_t column) {
  matrix.data += row * matrix.row_stride + column * matrix.column_stride;
  return matrix;
}

Matrix dense_matrix(std::byte* data, int64_t columns) {
  return {data, columns * float_bytes, float_bytes};
}

/// The right side of a product, as panels that lie `panel_stride` bytes apart.
struct PanelledMatrix {
  Matrix first;
  int64_t panel_stride;
  int64_t width;
};

class AttentionKernel final : public Kernel {
 public:
  /// The operands, all with the result's leading axes. The flags' vectors follow them.
  enum Operand : std::uint8_t { queries, keys, values, result, mask, operand_count };

  AttentionKernel(const ir::Attention& op, Regions operands)
      : op_(op),
        heads_(operands[result].shape.part(0, operands[result].rank() - 2)),
        head_count_(element_count(heads_)),
        queries_(operands[queries].shape[heads_.size()]),
        depth_(operands[queries].shape.back()),
        keys_(operands[keys].shape.back()),
        columns_(operands[result].shape.back()),
        key_width_(Panels(float32, std::max<int64_t>(keys_, 1)).width),
        value_width_(Panels(float32, columns_).width) {
    for (size_t i = 0; i < strides_.size(); ++i) strides_[i] = operands[i].strides;
    divide_into_tasks();
    constexpr int64_t cached_scores = 1 << 15;
    const int64_t padded_keys = round_up(std::max<int64_t>(keys_, 1), key_width_);
    block_rows_ = std::clamp<int64_t>(cached_scores / padded_keys / kernels::product_rows, 2, 8) *
                  kernels::product_rows;
    packed_keys_bytes_ = padded_keys * depth_ * float_bytes;
    packed_values_bytes_ = keys_ * round_up(columns_, value_width_) * float_bytes;
    scores_bytes_ = std::min(block_rows_, queries_) * padded_keys * float_bytes;
    scratch_bytes_ =
        static_cast<size_t>(packed_keys_bytes_ + packed_values_bytes_ + 2 * scores_bytes_);
  }

  void run(int64_t task, std::byte* const* operands, std::byte* scratch) const override {
    const int64_t share = task % shares_;
    const RowTiles tiles(queries_);
    const Span rows{tiles.first_row(tiles.count * share / shares_),
                    tiles.first_row(tiles.count * (share + 1) / shares_)};
    const int64_t first = task / shares_ * heads_per_task_;
    for (int64_t index = first; index < std::min(first + heads_per_task_, head_count_); ++index) {
      Head head = locate(index, operands);
      bool is_packed = false;
      for_each_live_run(head.live_queries, rows, 0, [&](Span run) {
        if (!std::exchange(is_packed, true)) pack(head, scratch);
        const int64_t step = ceil_div(run.size(), ceil_div(run.size(), block_rows_));
        const int64_t whole_tiles = round_up(step, kernels::product_rows);
        for (int64_t row = run.first; row < run.end; row += whole_tiles)
          attend(head, {row, std::min(row + whole_tiles, run.end)}, scratch);
      });
    }
  }

  std::string describe() const override {
    return fmt::format("{} queries on {} keys, {} times{}{}", queries_, keys_, head_count_,
                       op_.has_live_queries ? ", live queries only" : "",
                       op_.has_live_keys ? ", live keys only" : "");
  }

 private:
  struct Head {
    std::array<Matrix, operand_count> matrices;
    const std::byte* live_queries = nullptr;
    const std::byte* live_keys = nullptr;
    // What `pack` finds.
    int64_t key_count = 0;
    std::optional<int64_t> only_run = {};  ///< the first live key, if they lie together
    std::optional<PanelledMatrix> key_panels = {};
    PanelledMatrix value_panels = {};
  };

  void divide_into_tasks() {
    // Each task packs the keys again, so it needs many queries.
    constexpr int64_t fewest_queries = 64;
    constexpr double longest_task = 400'000;
    const double time =
        static_cast<double>((queries_ + 8) * (keys_ + 8) * (depth_ + columns_ + 32)) / 100;
    const int64_t wanted = task_count(time * static_cast<double>(head_count_));
    heads_per_task_ = std::max<int64_t>(head_count_ / wanted, 1);
    const auto for_steps = static_cast<int64_t>(time / longest_task) + 1;
    const int64_t for_threads =
        ceil_div(std::min<int64_t>(wanted, 3 * int64_t{available_threads()}), head_count_);
    shares_ =
        std::min(std::max(for_steps, for_threads), std::max<int64_t>(queries_ / fewest_queries, 1));
    tasks_ = ceil_div(head_count_, heads_per_task_) * shares_;
  }

  Head locate(int64_t index, std::byte* const* operands) const {
    const size_t rank = heads_.size();
    Head head;
    for (size_t i = 0; i < strides_.size(); ++i) {
      head.matrices[i] = {operands[i], strides_[i][rank] * float_bytes,
                          strides_[i][rank + 1] * float_bytes};
    }
    int64_t position = 0;
    for (size_t axis = rank; axis-- > 0; index /= int64_t{heads_[axis]}) {
      position = index % int64_t{heads_[axis]};
      for (size_t i = 0; i < strides_.size(); ++i)
        head.matrices[i].data += position * strides_[i][axis] * float_bytes;
    }
    operands += operand_count;
    if (op_.has_live_queries) head.live_queries = *operands++ + position * queries_;
    if (op_.has_live_keys) head.live_keys = *operands + position * keys_;
    return head;
  }

  /// Calls `visit` with each run of live keys, and the count of those before it.
  template <class Visit>
  void for_each_key_run(const Head& head, const Visit& visit) const {
    int64_t before = 0;
    for_each_live_run(head.live_keys, {0, keys_}, 0, [&](Span run) {
      visit(run, before);
      before += run.size();
    });
  }

  void copy(Matrix to, Matrix from, int64_t rows, int64_t columns) const {
    const Matrix blocks[] = {to, from};
    if (rows > 0 && columns > 0) copy_(blocks, rows, columns);
  }

  void pack(Head& head, std::byte* scratch) const {
    for_each_key_run(head, [&](Span run, int64_t before) {
      head.key_count = before + run.size();
      head.only_run = before == 0 ? std::optional(run.first) : std::nullopt;
    });
    const Matrix& own_keys = head.matrices[keys];
    if (queries_ > 2 || !head.only_run || own_keys.row_stride != float_bytes)
      head.key_panels = pack_keys(head, scratch);
    const Matrix& own_values = head.matrices[values];
    const bool in_place = queries_ <= 4 * int64_t{kernels::product_rows} && head.only_run &&
                          own_values.column_stride == float_bytes &&
                          columns_ % products_.lanes == 0;
    head.value_panels = {in_place ? from_element(own_values, *head.only_run, 0)
                                  : gather_values(head, scratch + packed_keys_bytes_),
                         value_width_ * float_bytes, value_width_};
  }

  // Stale bits in a panel's spare lanes might be denormals, which are slow.
  PanelledMatrix pack_keys(const Head& head, std::byte* to) const {
    const int64_t panel_bytes = depth_ * key_width_ * float_bytes;
    if (head.key_count % products_.lanes != 0)
      std::memset(to + head.key_count / key_width_ * panel_bytes, 0,
                  static_cast<size_t>(panel_bytes));
    for_each_key_run(head, [&](Span run, int64_t place) {
      for (int64_t count = 0; run.size() > 0; run.first += count, place += count) {
        count = std::min(run.size(), key_width_ - place % key_width_);
        const Matrix panel = dense_matrix(to + place / key_width_ * panel_bytes, key_width_);
        copy(from_element(panel, 0, place % key_width_),
             from_element(head.matrices[keys], 0, run.first), depth_, count);
      }
    });
    return {dense_matrix(to, key_width_), panel_bytes, key_width_};
  }

  Matrix gather_values(const Head& head, std::byte* to) const {
    const Matrix gathered = dense_matrix(to, round_up(columns_, products_.lanes));
    if (columns_ % products_.lanes != 0)
      std::memset(to, 0, static_cast<size_t>(head.key_count * gathered.row_stride));
    for_each_key_run(head, [&](Span run, int64_t place) {
      copy(from_element(gathered, place, 0), from_element(head.matrices[values], run.first, 0),
           run.size(), columns_);
    });
    return gathered;
  }

  void multiply(Matrix to, Matrix a, const PanelledMatrix& b, int64_t rows, int64_t depth,
                int64_t columns) const {
    const RowTiles tiles(rows);
    std::array<const std::byte*, kernels::product_rows> pointers;
    kernels::ProductTile tile{.a = pointers.data(),
                              .segments = 1,
                              .length = depth,
                              .b = {b.first.data, b.first.row_stride / float_bytes},
                              .prefetch = b.first.data,
                              .ends = {}};
    tile.ends.result_stride = to.row_stride / float_bytes;
    for (int64_t column = 0; column < columns; column += b.width, tile.b.data += b.panel_stride) {
      tile.columns = std::min(b.width, columns - column);
      const int64_t vectors = ceil_div(tile.columns, products_.lanes);
      for (int64_t index = 0; index < tiles.count; index += tile.repeats) {
        const int64_t row = tiles.first_row(index);
        const int64_t height = tiles.rows(index);
        for (int64_t r = 0; r < height; ++r) pointers[r] = from_element(a, row + r, 0).data;
        tile.repeats = tiles.alike(index);
        tile.a_step = height * a.row_stride / float_bytes;
        tile.ends.result = from_element(to, row, column).data;
        products_.kernels[height - 1][vectors - 1](tile);
      }
    }
  }

  /// The mask of these rows and the live keys, with adjacent columns.
  Matrix mask_of(const Head& head, Span rows, Matrix spare) const {
    const Matrix whole = from_element(head.matrices[mask], rows.first, 0);
    if (head.only_run && whole.column_stride == float_bytes)
      return from_element(whole, 0, *head.only_run);
    for_each_key_run(head, [&](Span run, int64_t place) {
      copy(from_element(spare, 0, place), from_element(whole, 0, run.first), rows.size(),
           run.size());
    });
    return spare;
  }

  void attend(const Head& head, Span rows, std::byte* scratch) const {
    const int64_t stride = round_up(head.key_count, products_.lanes);
    const Matrix scores = dense_matrix(scratch + packed_keys_bytes_ + packed_values_bytes_, stride);
    const Matrix own_queries = from_element(head.matrices[queries], rows.first, 0);
    if (head.key_panels) {
      multiply(scores, own_queries, *head.key_panels, rows.size(), depth_, stride);
    } else {
      const Matrix own_keys = from_element(head.matrices[keys], 0, *head.only_run);
      for (int64_t row = 0; row < rows.size(); ++row) {
        products_.dots({.matrix = {own_keys.data, own_keys.column_stride / float_bytes},
                        .rows = head.key_count,
                        .vector = from_element(own_queries, row, 0).data,
                        .length = depth_,
                        .start = {},
                        .result = from_element(scores, row, 0).data,
                        .result_stride = 1});
      }
    }
    const Matrix terms =
        op_.has_mask ? mask_of(head, rows, dense_matrix(scores.data + scores_bytes_, stride))
                     : Matrix{};
    softmax_({reinterpret_cast<float*>(scores.data), stride, rows.size(), head.key_count, op_.scale,
              reinterpret_cast<const float*>(terms.data), terms.row_stride / float_bytes,
              op_.empty_rows});
    multiply(from_element(head.matrices[result], rows.first, 0), scores, head.value_panels,
             rows.size(), head.key_count, columns_);
  }

  ir::Attention op_;
  const kernels::ProductKernels& products_ = kernels::product_kernels(float32);
  kernels::BlockKernel copy_ = kernels::move_kernels(float_bytes).copy;
  kernels::SoftmaxKernel softmax_ = kernels::softmax_kernel();
  Shape heads_;
  std::array<Ints, operand_count> strides_;
  int64_t head_count_;
  int64_t queries_;
  int64_t depth_;
  int64_t keys_;
  int64_t columns_;
  int64_t key_width_;
  int64_t value_width_;
  int64_t heads_per_task_ = 1;
  int64_t shares_ = 1;
  int64_t block_rows_ = 0;
  int64_t packed_keys_bytes_ = 0;
  int64_t packed_values_bytes_ = 0;
  int64_t scores_bytes_ = 0;
};

}  // namespace

void lower_attention(Schedule& schedule, const ir::Attention& op, Regions inputs,
                     const Region& output) {
  const size_t rank = output.rank();
  if (!has_adjacent_columns(output)) {
    const Region result = schedule.temporary(dense_layout(float32, output.shape));
    lower_attention(schedule, op, inputs, result);
    return schedule_copy(schedule, result, output);
  }
  const auto for_each_head = [&](const Region& region, Size rows, Size columns) {
    Shape shape = output.shape;
    shape[rank - 2] = rows;
    shape[rank - 1] = columns;
    return region.view(ir::Broadcast{shape});
  };
  const Region queries = has_adjacent_columns(inputs[0])
                             ? inputs[0]
                             : in_order(schedule, inputs[0], row_major_order(inputs[0].rank()));
  const Size rows = output.shape[rank - 2];
  const Size depth = queries.shape.back();
  const Size keys = inputs[1].shape.back();
  std::vector<Region> operands = {for_each_head(queries, rows, depth),
                                  for_each_head(inputs[1], depth, keys),
                                  for_each_head(inputs[2], keys, output.shape.back()), output,
                                  op.has_mask ? for_each_head(inputs[3], rows, keys) : output};
  for (const Region& flags : inputs.subspan(op.has_mask ? 4 : 3))
    operands.push_back(in_order(schedule, flags, {0}));
  schedule.add(std::make_shared<AttentionKernel>(op, operands), operands);
}

}  // namespace plait::cpu

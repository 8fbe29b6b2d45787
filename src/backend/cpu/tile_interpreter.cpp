#include "backend/cpu/tile_interpreter.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "base/fail.h"

namespace plait::cpu {
namespace {

using kernels::Block;
using Fold = TileCode::Fold;
using Place = TileCode::Place;
using Step = TileCode::Step;

/// The bases before the operands': the constants and the scratch.
constexpr int own_bases = 2;

/// A fold's stack has one level for each bit that is set in the count of what it has merged.
int64_t depth_after(int64_t count) { return std::popcount(static_cast<std::uint64_t>(count)); }

}  // namespace

TilePlan::TilePlan(const ir::Tile& tile, Regions inputs, Regions outputs, const FixedColumns* fixed)
    : program(tile.program),
      operand_count(inputs.size() + outputs.size()),
      space(tile, inputs, outputs, fixed),
      code(translate(tile, space, inputs)) {
  const bool is_one_sweep = code.sweeps() == 1 && code.mapped_loads.empty() && code.gathers.empty();
  if (is_one_sweep && space.lengthen_tiles()) code = translate(tile, space, inputs);
}

size_t TilePlan::scratch_bytes() const {
  return static_cast<size_t>(code.scratch_bytes) + (own_bases + operand_count) * sizeof(std::byte*);
}

TileInterpreter::TileInterpreter(const TilePlan& plan, std::byte* const* operands,
                                 std::byte* scratch)
    : plan_(plan),
      operands_(operands),
      scratch_(scratch),
      corner_(reinterpret_cast<int64_t*>(scratch)),
      bases_(reinterpret_cast<std::byte**>(scratch + plan.code.scratch_bytes) + own_bases),
      row_end_(plan.space.rows().size),
      column_end_(plan.space.columns().size) {
  bases_[Place::scratch] = scratch;
  bases_[Place::constants] =
      reinterpret_cast<std::byte*>(const_cast<int64_t*>(plan.code.constants.data()));
}

void TileInterpreter::set_corner(int64_t index, bool reduced) {
  for (size_t i = plan_.space.axes.size(); i-- > 0;) {
    const TileSpace::Axis& axis = plan_.space.axes[i];
    if (axis.reduced != reduced) continue;
    corner_[i] = 0;
    if (index == 0 || axis.tile == axis.size) continue;
    const int64_t tiles = axis.tiles();
    corner_[i] = index % tiles * axis.tile;
    index /= tiles;
  }
}

void TileInterpreter::advance_corner(bool reduced) {
  for (size_t i = plan_.space.axes.size(); i-- > 0;) {
    const TileSpace::Axis& axis = plan_.space.axes[i];
    if (axis.reduced != reduced) continue;
    corner_[i] += axis.tile;
    if (corner_[i] < axis.size) return;
    corner_[i] = 0;
  }
}

void TileInterpreter::locate() {
  const TileSpace& space = plan_.space;
  const size_t count = plan_.operand_count;
  const std::span<const TileSpace::Axis> axes = space.axes;
  const int64_t* const corner = corner_;
  for (size_t operand = 0; operand < count; ++operand) {
    std::byte* base = operands_[operand];
    for (size_t i = 0; i < axes.size(); ++i) base += corner[i] * axes[i].strides[operand];
    bases_[operand] = base;
  }
  rows_ = std::min(space.rows().tile, row_end_ - corner_[space.row_axis()]);
  columns_ = std::min(space.columns().tile, column_end_ - corner_[space.column_axis()]);
}

void TileInterpreter::enter_block(int64_t block) {
  set_corner(block, false);
  set_corner(0, true);
  locate();
}

void TileInterpreter::next_block() {
  advance_corner(false);
  if (plan_.space.reduced_count > 1) set_corner(0, true);
  locate();
}

void TileInterpreter::enter_part(size_t axis, Span part) {
  if (axis == plan_.space.row_axis()) row_end_ = part.end;
  if (axis == plan_.space.column_axis()) column_end_ = part.end;
  std::fill_n(corner_, plan_.space.axes.size(), 0);
  corner_[axis] = part.first;
  locate();
}

bool TileInterpreter::next_in_part(size_t axis, Span part) {
  set_corner(0, true);
  for (size_t i = plan_.space.axes.size(); i-- > 0;) {
    const TileSpace::Axis& own = plan_.space.axes[i];
    if (own.reduced) continue;
    const Span all = i == axis ? part : Span{0, own.size};
    corner_[i] += own.tile;
    if (corner_[i] < all.end) {
      locate();
      return true;
    }
    corner_[i] = all.first;
  }
  return false;
}

inline Block TileInterpreter::block_at(const Place& place) const {
  return {bases_[place.base] + place.offset, place.row_stride, place.column_stride};
}

inline void TileInterpreter::run_step(const Step& step) {
  std::array<Block, 1 + kernels::most_operands> blocks;
  for (int i = 0; i < step.place_count; ++i) blocks[i] = block_at(step.places[i]);
  const int64_t rows = step.by_rows ? rows_ : 1;
  const int64_t columns = step.by_columns ? columns_ : 1;
  const TileCode& code = plan_.code;
  switch (step.kind) {
    case Step::Kind::block:
      if (step.flat && (!step.by_columns || columns == plan_.space.columns().tile)) {
        return step.kernel(blocks.data(), 1, rows * columns);
      }
      return step.kernel(blocks.data(), rows, columns);
    case Step::Kind::fold:
      blocks[0].data = level(code.folds[step.detail], depth_after(chunks_done_));
      step.kernel(blocks.data(), rows, columns);
      return carry(code.folds[step.detail], chunks_done_ + 1);
    case Step::Kind::mapped:
      return code.mapped_loads[step.detail].run(blocks[0], blocks[1].data, corner_, rows, columns,
                                                scratch_ + code.mapped_scratch);
    case Step::Kind::gather: break;
  }
  const auto [move, count, stride] = code.gathers[step.detail];
  if (int64_t index = 0; !move->gather(blocks.data(), rows, columns, count, stride, index)) {
    fail(ErrorKind::index, "index {} is out of range for an axis of size {}", index, count);
  }
}

void TileInterpreter::run(const std::vector<Step>& steps) {
  for (const Step& step : steps) run_step(step);
}

void TileInterpreter::run_block() {
  constexpr int64_t line_bytes = 64;
  const std::vector<Step>& steps = plan_.code.passes[0].each_tile;
  if (plan_.code.streams.empty()) return run(steps);
  const auto count = static_cast<int>(steps.size());
  for (int i = 0; i < count; ++i) {
    for (const auto [base, bytes] : plan_.code.streams) {
      const auto next = reinterpret_cast<std::uintptr_t>(bases_[base]) + bytes;
      const int64_t share = static_cast<int>(bytes) / count;
      for (int64_t at = i * share; at < (i + 1) * share; at += line_bytes) {
        // NOLINTNEXTLINE(performance-no-int-to-ptr): it may lie beyond the operand
        __builtin_prefetch(reinterpret_cast<const void*>(next + at), 0, 2);
      }
    }
    run_step(steps[i]);
  }
}

void TileInterpreter::run_chunks(size_t pass, int64_t first, int64_t last) {
  const std::vector<Step>& steps = plan_.code.passes[pass].each_tile;
  for (chunks_done_ = 0; first + chunks_done_ < last && !steps.empty(); ++chunks_done_) {
    chunks_done_ == 0 ? set_corner(first, true) : advance_corner(true);
    locate();
    run(steps);
  }
  for (const Fold& fold : folds_of(pass)) merge_levels(fold, depth_after(chunks_done_), 1);
}

std::span<const Fold> TileInterpreter::folds_of(size_t pass) const {
  const TileCode& code = plan_.code;
  const size_t first = pass > 0 ? code.passes[pass - 1].folds_end : 0;
  return std::span(code.folds).subspan(first, code.passes[pass].folds_end - first);
}

std::byte* TileInterpreter::level(const Fold& fold, int64_t depth) const {
  return scratch_ + fold.offset + depth * fold.level_bytes;
}

void TileInterpreter::merge_levels(const Fold& fold, int64_t from, int64_t down_to) {
  const int64_t count = !fold.is_vector ? 1 : plan_.space.columns().reduced ? rows_ : columns_;
  for (int64_t depth = from; depth > down_to; --depth) {
    const Block lower{level(fold, depth - 2), 0, fold.width};
    const Block blocks[] = {lower, lower, {level(fold, depth - 1), 0, fold.width}};
    fold.merge(blocks, 1, count);
  }
}

/// Merges the levels that hold equal counts, now that the `pushed`-th partial is on top.
void TileInterpreter::carry(const Fold& fold, int64_t pushed) {
  merge_levels(fold, depth_after(pushed - 1) + 1, depth_after(pushed));
}

void TileInterpreter::save_folds(size_t pass, std::byte* partials) {
  for (const Fold& fold : folds_of(pass)) {
    std::memcpy(partials + fold.partial_offset, level(fold, 0),
                static_cast<size_t>(fold.level_bytes));
  }
}

void TileInterpreter::merge_folds(size_t pass, const std::byte* partials, int64_t count,
                                  int64_t stride) {
  for (const Fold& fold : folds_of(pass)) {
    for (int64_t i = 0; i < count; ++i) {
      std::memcpy(level(fold, depth_after(i)), partials + i * stride + fold.partial_offset,
                  static_cast<size_t>(fold.level_bytes));
      carry(fold, i + 1);
    }
    merge_levels(fold, depth_after(count), 1);
  }
}

void TileInterpreter::run_rectangle(int64_t row, int64_t row_end, int64_t column,
                                    int64_t column_end) {
  const TileSpace& space = plan_.space;
  for (int64_t rows = 0; row < row_end; row += rows) {
    int64_t rest = row;
    for (size_t i = space.row_axis(); i > 0; --i) {
      corner_[i] = rest % space.axes[i].size;
      rest /= space.axes[i].size;
    }
    corner_[0] = rest;
    for (int64_t first = column; first < column_end; first += columns_) {
      corner_[space.column_axis()] = first;
      locate();
      rows = rows_ = std::min(rows_, row_end - row);
      columns_ = std::min(columns_, column_end - first);
      run(plan_.code.passes[0].each_tile);
    }
  }
}

}  // namespace plait::cpu

#include "backend/cpu/tile_space.h"

#include <algorithm>
#include <cstdlib>

namespace plait::cpu {
namespace {

using Kind = ir::Instruction::Kind;

/// A tile's width is a multiple of this, so that only a row's last tile has a partial vector.
constexpr int64_t column_quantum = 64;
/// A row up to this long is reduced from one tile, so that later stages recompute nothing.
constexpr int64_t longest_whole_row = 4096;

/// Longer programs keep more tiles alive at once.
int64_t elements_per_tile(const ir::Program& program) {
  const auto work = std::ranges::count_if(program.code, [](const ir::Instruction& instruction) {
    return instruction.kind >= Kind::cast;
  });
  return work <= 2 ? 4096 : work <= 12 ? 2048 : 1024;
}

/// The longest length up to `limit` that cuts `size` into near-equal tiles.
int64_t even_tile(int64_t size, int64_t limit, int64_t quantum) {
  limit = std::max(limit / quantum, int64_t{1}) * quantum;
  return std::min(size, round_up(ceil_div(size, ceil_div(size, limit)), quantum));
}

}  // namespace

int64_t stride_in_domain(const ir::Tile& tile, int input, const Region& region, size_t axis) {
  const size_t rank = region.rank() - (tile.program->gathers_from(input) ? 1 : 0);
  if (axis + rank < tile.domain.size()) return 0;
  const size_t own = axis + rank - tile.domain.size();
  return region.shape[own] == 1 ? 0 : region.strides[own] * itemsize(region.dtype);
}

TileSpace::TileSpace(const ir::Tile& tile, Regions inputs, Regions outputs,
                     const FixedColumns* fixed) {
  collect_axes(tile, inputs, outputs);
  const Axis unit{.strides = Ints(inputs.size() + outputs.size(), 0)};
  const int64_t elements = elements_per_tile(*tile.program);
  if (fixed != nullptr) {
    axes = detail::permuted(axes, fixed->order);
    axes.erase(std::remove_if(axes.begin(), axes.end() - 1,
                              [](const Axis& axis) { return axis.size == 1; }),
               axes.end() - 1);
    merge_axes(true);
    if (axes.size() < 2) axes.insert(axes.begin(), unit);
    axes.back().tile = std::min({columns().size, fixed->tile_columns, elements});
    axes[row_axis()].tile = std::min(rows().size, elements / columns().tile);
    return;
  }

  if (reduced_count <= 1) {
    // There is nothing to fold, but a map on an axis of size 1 still says which element to read.
    std::erase_if(axes, [](const Axis& axis) { return axis.reduced && axis.size != 1; });
    for (Axis& axis : axes) axis.reduced = false;
  }
  std::erase_if(axes, [&](const Axis& axis) {
    return axis.size == 1 && std::ranges::none_of(tile.maps, [&](const ir::AxisMap& map) {
             return static_cast<int>(map.axis) == axis.pinned;
           });
  });
  // Follow the result's memory; but a reduction reads more than it writes, so follow its input's.
  size_t guide = inputs.size();
  int64_t most = 0;
  for (size_t input = 0; input < inputs.size() && reduced_count > 1; ++input) {
    int64_t count = 1;
    for (const Axis& axis : axes) count *= axis.strides[input] != 0 ? axis.size : 1;
    if (count > most) std::tie(most, guide) = std::pair(count, input);
  }
  sort_axes(guide);
  merge_axes(false);
  axes.insert(axes.begin(), axes.empty() ? 2 : 1, unit);
  const bool transposes = choose_rows(inputs.size());
  std::erase_if(
      axes, [&](const Axis& axis) { return axis.size == 1 && axis.pinned < 0 && &axis < &rows(); });
  follows_memory_ = !transposes && !rows().reduced;
  size_tiles(elements, transposes, tile.program->code.size() == 2);
}

void TileSpace::collect_axes(const ir::Tile& tile, Regions inputs, Regions outputs) {
  axes.reserve(tile.domain.size() + 2);
  for (size_t index = 0; index < tile.domain.size(); ++index) {
    Axis& axis = axes.emplace_back();
    axis.size = tile.domain[index];
    axis.reduced = detail::has_axis(tile.reduced, index);
    if (axis.reduced) reduced_count *= axis.size;
    for (size_t input = 0; input < inputs.size(); ++input) {
      axis.strides.push_back(stride_in_domain(tile, static_cast<int>(input), inputs[input], index));
    }
    for (const Region& output : outputs) {
      axis.strides.push_back(
          output.shape[index] == 1 ? 0 : output.strides[index] * itemsize(output.dtype));
    }
  }
  for (const ir::AxisMap& map : tile.maps) {
    axes[map.axis].pinned = static_cast<int>(map.axis);
    axes[map.axis].strides[map.input] = 0;
  }
  for (const ir::Instruction& instruction : tile.program->code) {
    if (instruction.kind == Kind::position) axes[instruction.input].pinned = instruction.input;
  }
}

void TileSpace::sort_axes(size_t guide) {
  const auto pace = [&](const Axis& axis) {
    return axis.strides[guide] == 0 ? INT64_MAX : std::abs(axis.strides[guide]);
  };
  for (auto next = axes.begin(); next != axes.end(); ++next) {  // stable, and with no heap
    std::rotate(std::ranges::upper_bound(axes.begin(), next, pace(*next), std::greater(), pace),
                next, next + 1);
  }
}

void TileSpace::merge_axes(bool keep_last) {
  for (size_t inner = axes.size() - (keep_last ? 1 : 0); inner-- > 1;) {
    const Axis& fast = axes[inner];
    Axis& slow = axes[inner - 1];
    const bool continues =
        std::ranges::equal(slow.strides, fast.strides,
                           [&](int64_t far, int64_t near) { return far == near * fast.size; });
    if (!continues || slow.reduced != fast.reduced || slow.pinned >= 0 || fast.pinned >= 0)
      continue;
    slow.size *= fast.size;
    slow.strides = fast.strides;
    axes.erase(axes.begin() + static_cast<std::ptrdiff_t>(inner));
  }
}

/// Moves the best axis for a tile's rows into place. Returns whether an input runs along it.
bool TileSpace::choose_rows(size_t inputs) {
  const auto move_to = [&](size_t from, size_t to) {
    for (; from < to; ++from) std::swap(axes[from], axes[from + 1]);
  };
  if (reduced_count > 1) {
    for (size_t axis = column_axis(); axis-- > 0;) {
      // A very short row would leave each tile almost empty.
      const bool both = axes[axis].reduced && columns().reduced;
      if (both && columns().size < 16 && axes[axis].size > columns().size)
        move_to(axis, column_axis());
    }
    size_t other = row_axis();
    while (axes[other].reduced == columns().reduced) --other;
    move_to(other, row_axis());
    return false;
  }
  constexpr int64_t cache_line = 64;
  for (size_t input = 0; input < inputs; ++input) {
    const auto pace = [&](size_t axis) { return std::abs(axes[axis].strides[input]); };
    size_t fastest = column_axis();
    for (size_t axis = 0; axis < column_axis(); ++axis) {
      if (pace(axis) != 0 && pace(axis) < pace(fastest)) fastest = axis;
    }
    const bool fills_a_tile = axes[fastest].size * columns().size >= 2 * column_quantum;
    if (fastest != column_axis() && pace(column_axis()) >= cache_line / 2 && fills_a_tile) {
      move_to(fastest, row_axis());
      return true;
    }
  }
  // Failing that, a tile of a few elements does better with the longest axis.
  if (rows().size * columns().size < column_quantum) {
    const auto longest = std::ranges::max_element(axes.begin(), axes.end() - 1, {}, &Axis::size);
    move_to(static_cast<size_t>(longest - axes.begin()), row_axis());
  }
  return false;
}

void TileSpace::size_tiles(int64_t elements, bool transposes, bool is_bare) {
  Axis& row = axes[row_axis()];
  Axis& column = axes.back();
  int64_t widest = elements;
  if (column.reduced) widest = longest_whole_row;
  if (row.reduced) widest = std::max(elements / row.size, 2 * column_quantum);
  if (row.reduced && is_bare && row.size >= 64 && column.size * row.size >= 1 << 20) {
    // With no registers to keep in the cache, longer rows make better use of the memory.
    widest = 8 * column_quantum * 2;
    elements = 8 * widest;
  }
  if (transposes) widest = std::max(elements / row.size, column_quantum);
  column.tile = even_tile(column.size, widest, column_quantum);
  row.tile = even_tile(row.size, elements / column.tile, transposes ? 16 : 1);
}

bool TileSpace::lengthen_tiles() {
  constexpr int64_t fewest_tiles = 32;
  const int64_t factor = std::min<int64_t>(tile_count(false) * tile_count(true) / fewest_tiles, 8);
  if (!follows_memory_ || factor < 2) return false;
  Axis& row = axes[row_axis()];
  Axis& column = axes.back();
  const int64_t elements = row.tile * column.tile * factor;
  column.tile = even_tile(column.size, elements, column_quantum);
  row.tile = even_tile(row.size, elements / column.tile, 1);
  return true;
}

int TileSpace::find(size_t domain_axis) const {
  const auto found = std::ranges::find(axes, static_cast<int>(domain_axis), &Axis::pinned);
  return found == axes.end() ? -1 : static_cast<int>(found - axes.begin());
}

int64_t TileSpace::tile_count(bool reduced) const {
  int64_t count = 1;
  for (const Axis& axis : axes) count *= axis.reduced == reduced ? axis.tiles() : 1;
  return count;
}

}  // namespace plait::cpu

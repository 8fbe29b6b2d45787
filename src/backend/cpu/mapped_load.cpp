#include "backend/cpu/mapped_load.h"

#include <algorithm>
#include <cstring>
#include <optional>

#include "base/fail.h"
#include "base/memory.h"

namespace plait::cpu {

using kernels::Block;

MappedLoad::MappedLoad(const ir::Tile& tile, const TileSpace& space, int input,
                       const Region& source, DType dtype)
    : source_dtype_(source.dtype),
      dtype_(dtype),
      row_axis_(space.row_axis()),
      row_stride_(space.rows().strides[input]),
      column_stride_(space.columns().strides[input]),
      tile_columns_(space.columns().tile),
      is_empty_(std::ranges::any_of(
          tile.maps, [&](const ir::AxisMap& map) { return map.input == input && map.from == 0; })),
      move_(&kernels::move_kernels(itemsize(source.dtype))),
      resample_(&kernels::resample_kernels(dtype)),
      longest_span_(tile_columns_) {
  std::optional<AxisTable> columns;
  for (size_t axis = 0; axis < space.axes.size(); ++axis) {
    std::optional<AxisTable> table;
    int64_t stride = 0;
    for (const ir::AxisMap& map : tile.maps) {
      if (map.input != input || static_cast<int>(map.axis) != space.axes[axis].pinned) continue;
      if (is_empty_) {
        axes_ |= detail::axis_bit(axis);
        continue;
      }
      interpolates_ = interpolates_ || map.interpolates();
      stride = stride_in_domain(tile, input, source, map.axis);
      // Along an axis that is broadcast, every position has the same element.
      if (stride != 0) table = table ? compose(*table, tabulate(map)) : tabulate(map);
    }
    if (!table) continue;
    axes_ |= detail::axis_bit(axis);
    if (axis == space.column_axis()) {
      columns = std::move(table);
      column_stride_ = stride;
    } else {
      row_taps_ *= table->taps;
      outer_.push_back({axis, stride, std::move(*table)});
    }
  }
  for (DType from = source_dtype_; from != dtype; from = casts_.back().second) {
    const DType to = kernels::next_cast(from, dtype);
    casts_.emplace_back(kernels::cast_kernel(from, to), to);
  }
  if (columns) interpolates_ ? prepare_sampled_columns(*columns) : prepare_moved_columns(*columns);
}

void MappedLoad::prepare_moved_columns(const AxisTable& table) {
  offsets_ = table.positions;
  for (int64_t& offset : offsets_) offset *= column_stride_;
  for (int64_t first = 0, end = 0; first < table.size; first = end) {
    end = std::min(first + 2, table.size);
    const int64_t step = offsets_[end - 1] - offsets_[first];
    while (end < table.size && offsets_[end] - offsets_[end - 1] == step) ++end;
    runs_.push_back({end, step});
  }
  if (std::ssize(runs_) * shortest_worthwhile_run > table.size) runs_ = {};
}

void MappedLoad::prepare_sampled_columns(const AxisTable& table) {
  if (std::ranges::max(table.positions) > INT32_MAX) {
    fail(ErrorKind::unsupported, "resize: an axis may have at most {} elements", INT32_MAX);
  }
  column_taps_ = table.taps;
  column_count_ = table.size;
  positions_.assign(table.positions.begin(), table.positions.end());
  weights_.resize(positions_.size() * static_cast<size_t>(itemsize(dtype_)));
  for (int64_t i = 0; i < std::ssize(positions_); ++i) {
    write_element(dtype_, &weights_[i * itemsize(dtype_)], table.taps > 1 ? table.weights[i] : 1.0);
  }
  for (int64_t first = 0; first < table.size; first += tile_columns_) {
    int64_t low = INT64_MAX;
    int64_t high = 0;
    for (int64_t tap = 0; tap < table.taps; ++tap) {
      const auto [least, most] = std::ranges::minmax(std::span(
          &table.positions[tap * table.size + first], std::min(tile_columns_, table.size - first)));
      low = std::min(low, least);
      high = std::max(high, most);
    }
    spans_.push_back({low, high - low + 1});
    longest_span_ = std::max(longest_span_, spans_.back().count);
  }
}

/// Room for a span in any type, and for the two vectors that sampling may read past it.
int64_t MappedLoad::line_bytes() const {
  return round_up(longest_span_ * 8, vector_alignment) + 2 * int64_t{vector_alignment};
}

size_t MappedLoad::scratch_bytes() const {
  const int64_t taps =
      round_up(row_taps_ * int64_t{sizeof(std::byte*) + sizeof(double)}, vector_alignment);
  return static_cast<size_t>(taps + (interpolates_ ? (row_taps_ + 2) * line_bytes() : 0));
}

void MappedLoad::run(const Block& result, std::byte* source, const int64_t* corner, int64_t rows,
                     int64_t columns, std::byte* scratch) const {
  if (is_empty_) {
    const auto bytes = static_cast<size_t>(columns * itemsize(dtype_));
    for (int64_t row = 0; row < rows; ++row)
      std::memset(result.data + row * result.row_stride, 0, bytes);
    return;
  }
  auto** const tap_rows = reinterpret_cast<std::byte**>(scratch);
  auto* const tap_weights = reinterpret_cast<double*>(tap_rows + row_taps_);
  scratch = align_up(reinterpret_cast<std::byte*>(tap_weights + row_taps_));
  const int64_t first = corner[row_axis_ + 1];
  for (int64_t row = 0; row < rows; ++row) {
    // Each mapped axis multiplies the source rows by its own taps.
    tap_rows[0] = source + row * row_stride_;
    tap_weights[0] = 1;
    int64_t taps = 1;
    for (const auto& [axis, stride, table] : outer_) {
      const int64_t position = corner[axis] + (axis == row_axis_ ? row : 0);
      for (int64_t tap = table.taps; tap-- > 0;) {
        const int64_t entry = tap * table.size + position;
        for (int64_t i = 0; i < taps; ++i) {
          tap_rows[tap * taps + i] = tap_rows[i] + table.positions[entry] * stride;
          if (table.taps > 1) tap_weights[tap * taps + i] = tap_weights[i] * table.weights[entry];
        }
      }
      taps *= table.taps;
    }
    std::byte* const to = result.data + row * result.row_stride;
    if (interpolates_) {
      blend_rows(to, tap_rows, tap_weights, first, columns, scratch);
    } else {
      move_row(to, tap_rows[0], first, columns);
    }
  }
}

void MappedLoad::move_row(std::byte* result, std::byte* row, int64_t first, int64_t columns) const {
  const int64_t width = itemsize(dtype_);
  const auto copy = [&](std::byte* from, int64_t step, int64_t count) {
    const Block blocks[] = {{result, 0, width}, {from, 0, step}};
    move_->copy(blocks, 1, count);
    result += count * width;
  };
  if (offsets_.empty()) return copy(row, column_stride_, columns);
  if (runs_.empty()) return move_->lookup(result, row, &offsets_[first], columns);
  const int64_t end = first + columns;
  for (auto run = std::ranges::upper_bound(runs_, first, {}, &Run::end); first < end; ++run) {
    const int64_t count = std::min(run->end, end) - first;
    if (count >= shortest_worthwhile_run) {
      copy(row + offsets_[first], run->step, count);
    } else {
      move_->lookup(result, row, &offsets_[first], count);
      result += count * width;
    }
    first = run->end;
  }
}

void MappedLoad::blend_rows(std::byte* result, std::byte** rows, const double* weights,
                            int64_t first, int64_t columns, std::byte* scratch) const {
  const bool samples = column_taps_ > 0;
  const Span span = samples ? spans_[first / tile_columns_] : Span{0, columns};
  const int64_t line = line_bytes();
  std::byte* const blended = scratch;
  const bool converts = !casts_.empty() || column_stride_ != itemsize(source_dtype_);
  for (int64_t tap = 0; tap < row_taps_; ++tap) {
    rows[tap] += span.first * column_stride_;
    if (converts)
      rows[tap] = converted(rows[tap], span.count, scratch + (tap + 2) * line, scratch + line);
  }
  resample_->blend(samples ? blended : result, rows, weights, row_taps_, span.count, samples);
  if (!samples) return;
  resample_->sample(result, blended, &positions_[first], static_cast<std::int32_t>(span.first),
                    &weights_[first * itemsize(dtype_)], column_taps_, column_count_, columns);
}

/// The row as adjacent elements of the loaded type: where it lies, or in `result`.
std::byte* MappedLoad::converted(std::byte* row, int64_t count, std::byte* result,
                                 std::byte* spare) const {
  Block from{row, 0, column_stride_};
  const bool strided = column_stride_ != itemsize(source_dtype_);
  // The steps alternate between the two buffers, and end in `result`.
  if ((casts_.size() + (strided ? 1 : 0)) % 2 == 0) std::swap(result, spare);
  const auto step = [&](kernels::BlockKernel kernel, DType dtype) {
    const Block blocks[] = {{result, 0, itemsize(dtype)}, from};
    kernel(blocks, 1, count);
    from = blocks[0];
    std::swap(result, spare);
  };
  if (strided) step(move_->copy, source_dtype_);
  for (const auto& [kernel, dtype] : casts_) step(kernel, dtype);
  return from.data;
}

}  // namespace plait::cpu

#include "backend/cpu/mapped_load.h"

#include <algorithm>
#include <cstring>
#include <optional>

#include "base/fail.h"
#include "base/memory.h"

namespace plait::cpu {

using kernels::Block;
using kernels::ResampleKernels;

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
  const int64_t lines = ResampleKernels::rows_at_once + 1 + row_taps_;
  return static_cast<size_t>(interpolates_ ? taps + lines * line_bytes() : 0);
}

void MappedLoad::run(const Block& result, std::byte* source, const int64_t* corner, int64_t rows,
                     int64_t columns, std::byte* scratch) const {
  if (is_empty_) {
    const auto bytes = static_cast<size_t>(columns * itemsize(dtype_));
    for (int64_t row = 0; row < rows; ++row)
      std::memset(result.data + row * result.row_stride, 0, bytes);
    return;
  }
  if (interpolates_) return blend_tile(result, source, corner, rows, columns, scratch);
  move_tile(result, source, corner, rows, columns);
}

/// Each mapped axis multiplies the source rows by its own taps.
[[gnu::always_inline]] inline void MappedLoad::find_taps(RowTaps taps, std::byte* source,
                                                         const int64_t* corner, int64_t row) const {
  taps.rows[0] = source + row * row_stride_;
  taps.weights[0] = 1;
  int64_t count = 1;
  for (const OuterAxis& outer : outer_) {
    const int64_t position = corner[outer.axis] + (outer.axis == row_axis_ ? row : 0);
    const int64_t own = outer.table.taps;
    const int64_t size = outer.table.size;
    const int64_t stride = outer.stride;
    const int64_t* const positions = outer.table.positions.data() + position;
    const double* const weights = outer.table.weights.data();
    for (int64_t i = 0; i < count; ++i) {
      std::byte* const start = taps.rows[i];
      const double weight = taps.weights[i];
      for (int64_t tap = 0; tap < own; ++tap) {
        taps.rows[tap * count + i] = start + positions[tap * size] * stride;
        if (own > 1) taps.weights[tap * count + i] = weight * weights[tap * size + position];
      }
    }
    count *= own;
  }
}

/// Rows whose sources are evenly spaced move together.
void MappedLoad::move_tile(const Block& result, std::byte* source, const int64_t* corner,
                           int64_t rows, int64_t columns) const {
  const int64_t* positions = nullptr;
  int64_t stride = row_stride_;
  for (const OuterAxis& outer : outer_) {
    const int64_t* const own = &outer.table.positions[corner[outer.axis]];
    if (outer.axis == row_axis_) {
      positions = own;
      stride = outer.stride;
    } else {
      source += *own * outer.stride;
    }
  }
  const auto offset = [&](int64_t row) {
    return (positions != nullptr ? positions[row] : row) * stride;
  };
  for (int64_t row = 0, end = 0; row < rows; row = end) {
    end = std::min(row + 2, rows);
    const int64_t step = offset(end - 1) - offset(row);
    while (end < rows && offset(end) - offset(end - 1) == step) ++end;
    move_rows({result.data + row * result.row_stride, result.row_stride, itemsize(dtype_)},
              {source + offset(row), step, column_stride_}, corner[row_axis_ + 1], end - row,
              columns);
  }
}

void MappedLoad::move_rows(Block result, Block source, int64_t first, int64_t rows,
                           int64_t columns) const {
  const auto lookup = [&](int64_t count) {
    move_->lookup(std::array{result, source}.data(), rows, count, &offsets_[first]);
  };
  if (offsets_.empty()) return move_->copy(std::array{result, source}.data(), rows, columns);
  if (runs_.empty()) return lookup(columns);
  const int64_t end = first + columns;
  for (auto run = std::ranges::upper_bound(runs_, first, {}, &Run::end); first < end; ++run) {
    const int64_t count = std::min(run->end, end) - first;
    if (count >= shortest_worthwhile_run) {
      const Block from{source.data + offsets_[first], source.row_stride, run->step};
      move_->copy(std::array{result, from}.data(), rows, count);
    } else {
      lookup(count);
    }
    result.data += count * result.column_stride;
    first = run->end;
  }
}

/// Blends a few rows into lines, and then samples those together.
void MappedLoad::blend_tile(const Block& result, std::byte* source, const int64_t* corner,
                            int64_t rows, int64_t columns, std::byte* scratch) const {
  constexpr int64_t most_lines = ResampleKernels::rows_at_once;
  auto** const tap_rows = reinterpret_cast<std::byte**>(scratch);
  const RowTaps taps{tap_rows, reinterpret_cast<double*>(tap_rows + row_taps_)};
  const Block lines{align_up(reinterpret_cast<std::byte*>(taps.weights + row_taps_)), line_bytes(),
                    itemsize(dtype_)};
  std::byte* const spare = lines.data + most_lines * lines.row_stride;
  const int64_t first = corner[row_axis_ + 1];
  const bool samples = column_taps_ > 0;
  const Span span = samples ? spans_[first / tile_columns_] : Span{0, columns};
  const bool converts = !casts_.empty() || column_stride_ != itemsize(source_dtype_);
  source += span.first * column_stride_;
  for (int64_t top = 0; top < rows; top += most_lines) {
    const int64_t count = std::min(most_lines, rows - top);
    const Block to{result.data + top * result.row_stride, result.row_stride, itemsize(dtype_)};
    const Block& blended = samples ? lines : to;
    for (int64_t row = 0; row < count; ++row) {
      find_taps(taps, source, corner, top + row);
      for (int64_t tap = 0; converts && tap < row_taps_; ++tap) {
        tap_rows[tap] =
            converted(tap_rows[tap], span.count, spare + (tap + 1) * lines.row_stride, spare);
      }
      resample_->blend(blended.data + row * blended.row_stride, tap_rows, taps.weights, row_taps_,
                       span.count, samples);
    }
    if (!samples) continue;
    resample_->sample(std::array{to, lines}.data(), count, columns, &positions_[first],
                      static_cast<std::int32_t>(span.first), &weights_[first * itemsize(dtype_)],
                      column_taps_, column_count_);
  }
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

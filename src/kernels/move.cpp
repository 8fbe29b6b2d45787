// Moving elements, which depends only on their width.
#include "kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/move.cpp"
#include <hwy/foreach_target.h>

#include <algorithm>

#include "kernels/block_loop-inl.h"

HWY_BEFORE_NAMESPACE();
namespace plait::kernels::HWY_NAMESPACE {
namespace {

constexpr Block transposed(Block block) {
  return {block.data, block.column_stride, block.row_stride};
}

template <int64_t width>
void lookup(const Block* blocks, int64_t rows, int64_t columns, const int64_t* offsets) {
  const Block to = blocks[0];
  const Block from = blocks[1];
  for (int64_t row = 0; row < rows; ++row) {
    std::byte* const result = to.data + row * to.row_stride;
    const std::byte* const source = from.data + row * from.row_stride;
    HWY_UNROLL(4)
    for (int64_t i = 0; i < columns; ++i)
      std::memcpy(result + i * width, source + offsets[i], width);
  }
}

template <class T>
struct Move {
  using D = hn::ScalableTag<T>;
  static constexpr auto width = static_cast<int64_t>(sizeof(T));
  static constexpr auto lanes = static_cast<int64_t>(hn::MaxLanes(D()));

  static HWY_INLINE void copy_adjacent(T* to, const T* from, int64_t count) {
    int64_t done = 0;
    for (; done + 4 * lanes <= count; done += 4 * lanes) {
      hn::Vec<D> parts[4];
      HWY_UNROLL(4)
      for (int i = 0; i < 4; ++i) parts[i] = hn::LoadU(D(), from + done + i * lanes);
      HWY_UNROLL(4)
      for (int i = 0; i < 4; ++i) hn::StoreU(parts[i], D(), to + done + i * lanes);
    }
    for (; done + lanes <= count; done += lanes)
      hn::StoreU(hn::LoadU(D(), from + done), D(), to + done);
    if (const auto rest = static_cast<size_t>(count - done); rest != 0) {
      store_first(hn::LoadN(D(), from + done, rest), D(), to + done, rest);
    }
  }

  static HWY_INLINE void fill(T* to, T value, int64_t count) {
    const auto copies = hn::Set(D(), value);
    int64_t done = 0;
    for (; done + lanes <= count; done += lanes) hn::StoreU(copies, D(), to + done);
    store_first(copies, D(), to + done, static_cast<size_t>(count - done));
  }

  /// Takes every `step`-th element, as far as whole vectors go, and returns how many. A load reads
  /// up to the next element that is wanted, so the last one is left to the caller.
  template <int step>
  static HWY_INLINE int64_t copy_interleaved(T* to, const T* from, int64_t count) {
    constexpr int64_t ahead = 2048 / width;
    int64_t done = 0;
    for (; done + lanes < count; done += lanes) {
      hn::Vec<D> v[4];
      // Between its tiles the memory would lie idle.
      __builtin_prefetch(from + done * step + ahead);
      if constexpr (step == 2) hn::LoadInterleaved2(D(), from + done * 2, v[0], v[1]);
      if constexpr (step == 3) hn::LoadInterleaved3(D(), from + done * 3, v[0], v[1], v[2]);
      if constexpr (step == 4) hn::LoadInterleaved4(D(), from + done * 4, v[0], v[1], v[2], v[3]);
      hn::StoreU(v[0], D(), to + done);
    }
    return done;
  }

  /// Goes as far as whole vectors do, and returns how far that is.
  static HWY_INLINE int64_t copy_reversed(T* to, const T* from, int64_t count) {
    int64_t done = 0;
    for (; done + lanes <= count; done += lanes)
      hn::StoreU(hn::Reverse(D(), hn::LoadU(D(), from - done - (lanes - 1))), D(), to + done);
    return done;
  }

  static HWY_INLINE void copy_row(T* to, int64_t to_step, const T* from, int64_t from_step,
                                  int64_t count) {
    int64_t done = 0;
    if (to_step == 1) {
      if (from_step == 1) return copy_adjacent(to, from, count);
      if (from_step == 0) return fill(to, *from, count);
      if (from_step == -1) done = copy_reversed(to, from, count);
      if (from_step == 2) done = copy_interleaved<2>(to, from, count);
      if (from_step == 3) done = copy_interleaved<3>(to, from, count);
      if (from_step == 4) done = copy_interleaved<4>(to, from, count);
    }
    to += done * to_step;
    from += done * from_step;
    HWY_UNROLL(4)
    for (; done < count; ++done, to += to_step, from += from_step) *to = *from;
  }

  /// For a few columns, which the loop over the rows holds unrolled.
  template <int columns>
  static HWY_INLINE void copy_narrow(Block to, Block from, int64_t rows) {
    for (; rows > 0; --rows, to.data += to.row_stride, from.data += from.row_stride) {
      HWY_UNROLL(4)
      for (int i = 0; i < columns; ++i) element<T>(to, 0, i) = element<T>(from, 0, i);
    }
  }

  /// Two columns whose rows are adjacent, into adjacent pairs.
  static void zip(Block to, Block from, int64_t rows) {
    for (; rows >= lanes; rows -= lanes, to.data += 2 * lanes * width, from.data += lanes * width) {
      hn::StoreInterleaved2(hn::LoadU(D(), &element<T>(from, 0, 0)),
                            hn::LoadU(D(), &element<T>(from, 0, 1)), D(), &element<T>(to, 0, 0));
    }
    copy_narrow<2>(to, from, rows);
  }

  /// For short rows that lie far apart, as in a panel of a matrix. The processor does not see them
  /// coming.
  static void copy_panel(Block to, Block from, int64_t rows, int64_t columns) {
    constexpr int64_t rows_ahead = 24;
    const int64_t last = columns * width - 1;
    const auto fetch = [&](int64_t row) HWY_ATTR {
      const std::byte* const start = from.data + row * from.row_stride;
      for (int64_t at = 0; at < last; at += 64) __builtin_prefetch(start + at, 0, 2);
      __builtin_prefetch(start + last, 0, 2);
    };
    for (int64_t row = 0; row < std::min(rows, rows_ahead); ++row) fetch(row);
    for (int64_t row = 0; row < rows; ++row) {
      if (row + rows_ahead < rows) fetch(row + rows_ahead);
      copy_adjacent(&element<T>(to, row, 0), &element<T>(from, row, 0), columns);
    }
  }

  static void copy_rows(Block to, Block from, int64_t rows, int64_t columns) {
    if (to.column_stride == width && from.column_stride == width && rows >= 32 &&
        columns * width <= 256 && std::abs(from.row_stride) >= 1024)
      return copy_panel(to, from, rows, columns);
    for (int64_t row = 0; row < rows; ++row) {
      copy_row(&element<T>(to, row, 0), to.column_stride / width, &element<T>(from, row, 0),
               from.column_stride / width, columns);
    }
  }

  /// Four rows from every fourth column, one column to each block of 128 bits.
  template <class Tag>
  static HWY_INLINE hn::Vec<Tag> load_blocks(Tag d, const Block& from, int64_t row,
                                             int64_t column) {
    constexpr auto count = static_cast<int64_t>(hn::MaxLanes(Tag()));
    if constexpr (count == 4) {
      return hn::LoadU(d, &element<T>(from, row, column));
    } else {
      const hn::Half<Tag> half;
      return hn::Combine(d, load_blocks(half, from, row, column + count / 2),
                         load_blocks(half, from, row, column));
    }
  }

  /// Four rows of the result, by a vector of columns.
  template <class Tag>
  static HWY_INLINE void transpose_strip(Tag d, const Block& to, const Block& from, int64_t row,
                                         int64_t column) {
    const hn::Repartition<std::uint64_t, Tag> pairs;
    const auto a = load_blocks(d, from, row, column);
    const auto b = load_blocks(d, from, row, column + 1);
    const auto c = load_blocks(d, from, row, column + 2);
    const auto e = load_blocks(d, from, row, column + 3);
    const auto ab_low = hn::BitCast(pairs, hn::InterleaveLower(d, a, b));
    const auto ce_low = hn::BitCast(pairs, hn::InterleaveLower(d, c, e));
    const auto ab_high = hn::BitCast(pairs, hn::InterleaveUpper(d, a, b));
    const auto ce_high = hn::BitCast(pairs, hn::InterleaveUpper(d, c, e));
    const auto store = [&](auto words, int64_t down) HWY_ATTR {
      hn::StoreU(hn::BitCast(d, words), d, &element<T>(to, row + down, column));
    };
    store(hn::InterleaveLower(pairs, ab_low, ce_low), 0);
    store(hn::InterleaveUpper(pairs, ab_low, ce_low), 1);
    store(hn::InterleaveLower(pairs, ab_high, ce_high), 2);
    store(hn::InterleaveUpper(pairs, ab_high, ce_high), 3);
  }

  /// For a result whose columns are adjacent and a source whose rows are.
  static void transpose(Block to, Block from, int64_t rows, int64_t columns) {
    const int64_t whole_rows = rows / 4 * 4;
    const int64_t whole_columns = columns / 4 * 4;
    // Few source lines are in use at once, since their addresses may all compete for one set.
    int64_t column = 0;
    for (; column + lanes <= columns; column += lanes) {
      for (int64_t row = 0; row < whole_rows; row += 4) transpose_strip(D(), to, from, row, column);
    }
    for (; column < whole_columns; column += 4) {
      for (int64_t row = 0; row < whole_rows; row += 4)
        transpose_strip(hn::FixedTag<T, 4>(), to, from, row, column);
    }
    const auto from_corner = [](Block block, int64_t row, int64_t column) {
      block.data += row * block.row_stride + column * block.column_stride;
      return block;
    };
    copy_rows(from_corner(to, whole_rows, 0), from_corner(from, whole_rows, 0), rows - whole_rows,
              columns);
    copy_rows(transposed(from_corner(to, 0, whole_columns)),
              transposed(from_corner(from, 0, whole_columns)), columns - whole_columns, whole_rows);
  }

  static void copy(const Block* blocks, int64_t rows, int64_t columns) {
    Block to = blocks[0];
    Block from = blocks[1];
    if (columns == 2 && to.column_stride == width && to.row_stride == 2 * width &&
        from.row_stride == width)
      return zip(to, from, rows);
    if (columns == 2 && rows > 1) return copy_narrow<2>(to, from, rows);
    if (columns == 3 && rows > 1 && rows < 4 * lanes) return copy_narrow<3>(to, from, rows);
    // The inner loop follows the result's memory, unless that would make it very short.
    const bool rows_are_adjacent = to.row_stride == width && to.column_stride != width;
    if (rows_are_adjacent ? rows >= std::min<int64_t>(columns, 4) : columns < 4 && rows > columns) {
      to = transposed(to);
      from = transposed(from);
      std::swap(rows, columns);
    }
    if constexpr (width == 4) {
      if (to.column_stride == width && from.row_stride == width && rows >= 4 &&
          std::abs(from.column_stride) > width) {
        return transpose(to, from, rows, columns);
      }
    } else if (from.row_stride == width && std::abs(from.column_stride) > 4 * width && rows >= 4) {
      // As in `transpose`, few source lines are in use at once.
      for (; columns >= 4; columns -= 4) {
        copy_narrow<4>(to, from, rows);
        to.data += 4 * to.column_stride;
        from.data += 4 * from.column_stride;
      }
      if (columns == 0) return;
    }
    copy_rows(to, from, rows, columns);
  }

  /// Goes as far as the indices are within range and not negative, and returns how far that is.
  static HWY_INLINE int64_t gather_plain(T* to, const T* from, int64_t step, const int64_t* indices,
                                         int64_t columns, int64_t count, int64_t stride) {
    int64_t done = 0;
    HWY_UNROLL(4)
    for (; done < columns; ++done, from += step) {
      if (static_cast<std::uint64_t>(indices[done]) >= static_cast<std::uint64_t>(count)) break;
      to[done] = from[indices[done] * stride];
    }
    return done;
  }

  static bool gather(const Block* blocks, int64_t rows, int64_t columns, int64_t count,
                     int64_t stride, int64_t& bad_index) {
    // One index for a whole row, as in an embedding, moves the row at once.
    const int64_t run = blocks[2].column_stride == 0 ? columns : 1;
    for (int64_t row = 0; row < rows; ++row) {
      int64_t column = 0;
      if (blocks[2].column_stride == sizeof(int64_t) && blocks[0].column_stride == width) {
        column = gather_plain(&element<T>(blocks[0], row, 0), &element<T>(blocks[1], row, 0),
                              blocks[1].column_stride / width, &element<int64_t>(blocks[2], row, 0),
                              columns, count, stride / width);
      }
      for (; column < columns; column += run) {
        const int64_t index = element<int64_t>(blocks[2], row, column);
        if (index < -count || index >= count) {
          bad_index = index;
          return false;
        }
        const T* from = &element<T>(blocks[1], row, column) +
                        (index < 0 ? index + count : index) * (stride / width);
        T* to = &element<T>(blocks[0], row, column);
        if (run == 1) {
          *to = *from;
        } else {
          copy_row(to, blocks[0].column_stride / width, from, blocks[1].column_stride / width, run);
        }
      }
    }
    return true;
  }

  static constexpr MoveKernels kernels = {copy, gather, lookup<width>};
};

/// No vector has lanes of 16 bytes, so such elements move as two halves.
struct MoveHalves {
  using Half = Move<std::uint64_t>;

  template <size_t Count>
  static std::array<Block, Count> second_halves(const Block* blocks) {
    std::array<Block, Count> moved;
    std::copy_n(blocks, Count, moved.begin());
    moved[0].data += Half::width;
    moved[1].data += Half::width;
    return moved;
  }

  static void copy(const Block* blocks, int64_t rows, int64_t columns) {
    if (blocks[0].column_stride == 16 && blocks[1].column_stride == 16) {
      return Half::copy_rows({blocks[0].data, blocks[0].row_stride, 8},
                             {blocks[1].data, blocks[1].row_stride, 8}, rows, 2 * columns);
    }
    Half::copy(blocks, rows, columns);
    Half::copy(second_halves<2>(blocks).data(), rows, columns);
  }

  static bool gather(const Block* blocks, int64_t rows, int64_t columns, int64_t count,
                     int64_t stride, int64_t& bad_index) {
    return Half::gather(blocks, rows, columns, count, stride, bad_index) &&
           Half::gather(second_halves<3>(blocks).data(), rows, columns, count, stride, bad_index);
  }

  static constexpr MoveKernels kernels = {copy, gather, lookup<16>};
};

const MoveKernels& find_move(int64_t width) {
  switch (width) {
    case 16: return MoveHalves::kernels;
    case 1: return Move<std::uint8_t>::kernels;
    case 2: return Move<std::uint16_t>::kernels;
    case 4: return Move<std::uint32_t>::kernels;
    default: return Move<std::uint64_t>::kernels;
  }
}

}  // namespace
}  // namespace plait::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace plait::kernels {

const MoveKernels& move_kernels(int64_t width) { return PLAIT_DISPATCH(find_move)(width); }

}  // namespace plait::kernels
#endif

// A group stages tiles of both operands in local memory, depth first, and fetches the next pair
// while it multiplies this one. Each thread keeps a block of sums in registers. They leave through
// local memory too, which adds up the slices and lets neighbouring threads store neighbours.
//
// The generator defines the tiling's numbers, `real`, `real4`, `load_a`, `load_b`, `finish` and
// `store`. An operand is DEEP if its quads lie along the depth, and is then turned as it is staged.
#include "backend/gpu/kernels/product.h"

namespace plait::gpu {

const char* const product_definitions = R"c(
#define EACH(i, count) _Pragma("unroll") for (int i = 0; i < (count); ++i)
#define LEAST(a, b) ((a) < (b) ? (a) : (b))
// The threads of a slice, and the part of them that is one warp.
#define DOWN (ROWS / THREAD_ROWS)
#define ACROSS (COLUMNS / THREAD_COLUMNS)
#define WARP_DOWN LEAST(DOWN, 8)
#define WARP_ACROSS LEAST(ACROSS, 32 / WARP_DOWN)
#define SLICE_DEPTH (DEPTH / SLICES)
// How many quads a thread takes of so many elements, and whether it has a given one.
#define SHARE(elements) (((elements) / 4 + THREADS - 1) / THREADS)
#define HAS(slot, elements) ((elements) / 4 % THREADS == 0 || (slot) < (elements) / 4)
#define DEEP_RUN LEAST(DEPTH / 4, 8)

INLINE u32 slot_across(u32 slot, u32 width, bool deep) {
  return deep ? slot / DEEP_RUN % width : slot % (width / 4) * 4;
}
INLINE u32 slot_depth(u32 slot, u32 width, bool deep) {
  return deep ? (slot % DEEP_RUN + slot / (DEEP_RUN * width) * DEEP_RUN) * 4 : slot / (width / 4);
}
// Threads that work at different depths would meet in one bank, so the quads of a line are shuffled.
INLINE u32 place(u32 depth, u32 across, u32 width, bool deep) {
  const u32 twist = deep || TENSOR_CORES ? ((depth & 12) << 1 | (depth & 16) >> 2) & (width - 1) : 0;
  return depth * width + (across ^ twist);
}
INLINE void stage(LOCAL real* tile, u32 slot, u32 width, bool deep, real4 values) {
  const u32 at = place(slot_depth(slot, width, deep), slot_across(slot, width, deep), width, deep);
  EACH(e, 4) values.e[e] = ROUNDED(values.e[e]);
  if (deep) {
    EACH(e, 4) tile[at + e * width] = values.e[e];
  } else {
    *(LOCAL real4*)(tile + at) = values;
  }
}
#define READ_A(depth, row) (*(LOCAL const real4*)(a_tile + place(depth, row, ROWS, A_DEEP)))
#define READ_B(depth, column) (*(LOCAL const real4*)(b_tile + place(depth, column, COLUMNS, B_DEEP)))

#if TENSOR_CORES
INLINE u32 pair(float low, float high) {
  u32 bits;
  asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(bits) : "f"(high), "f"(low));
  return bits;
}
#endif
)c";

const char* const product_body = R"c(
SHARED real4 staged[STAGED / 4];
const u32 thread = THREAD % THREADS;
const u32 slice = thread / (DOWN * ACROSS);
const u32 warp = thread / (WARP_DOWN * WARP_ACROSS);
#if TENSOR_CORES || WARP_DOWN == 1
const u32 lane_x = thread % WARP_ACROSS, lane_y = thread / WARP_ACROSS % WARP_DOWN;
#else
// Lanes go in squares, since local memory serves two neighbours at once if they read the same.
const u32 lane_x = thread / 2 % WARP_ACROSS;
const u32 lane_y = thread % 2 + thread / (2 * WARP_ACROSS) % (WARP_DOWN / 2) * 2;
#endif
const u32 warp_x = warp % (ACROSS / WARP_ACROSS);
const u32 warp_y = warp / (ACROSS / WARP_ACROSS) % (DOWN / WARP_DOWN);
// A thread's quads of rows, and of columns, are a warp's width apart.
const u32 own_row = warp_y * WARP_DOWN * THREAD_ROWS + lane_y * 4;
const u32 own_column = warp_x * WARP_ACROSS * THREAD_COLUMNS + lane_x * 4;

real sums[THREAD_ROWS][THREAD_COLUMNS];
EACH(i, THREAD_ROWS) EACH(j, THREAD_COLUMNS) sums[i][j] = 0;

#pragma unroll 1
for (index step = 0; step <= steps; ++step) {
  real4 next_a[SHARE(ROWS * DEPTH)], next_b[SHARE(COLUMNS * DEPTH)];
  if (step < steps) {
    const uindex depth = (split * steps + step) * DEPTH;
    EACH(q, SHARE(ROWS * DEPTH)) {
      const u32 slot = thread + q * THREADS;
      if (HAS(slot, ROWS * DEPTH))
        next_a[q] = load_a(ARGUMENTS, batch, first_row + slot_across(slot, ROWS, A_DEEP),
                           depth + slot_depth(slot, ROWS, A_DEEP));
    }
    EACH(q, SHARE(COLUMNS * DEPTH)) {
      const u32 slot = thread + q * THREADS;
      if (HAS(slot, COLUMNS * DEPTH))
        next_b[q] = load_b(ARGUMENTS, batch, first_column + slot_across(slot, COLUMNS, B_DEEP),
                           depth + slot_depth(slot, COLUMNS, B_DEEP));
    }
  }
  if (step > 0) {
    LOCAL const real* a_tile = (LOCAL real*)staged + (~step & 1) * ((ROWS + COLUMNS) * DEPTH);
    LOCAL const real* b_tile = a_tile + ROWS * DEPTH;
#if TENSOR_CORES
    // The instruction does not care which rows, columns and depths a lane is given, so it gets
    // those that leave the sums where the plain loop has them.
    EACH(k, SLICE_DEPTH / 16) {
      real4 a[4][2], b[4];
      EACH(d, 4) {
        const u32 depth = slice * SLICE_DEPTH + k * 16 + lane_x * 4 + d;
        EACH(i, 2) a[d][i] = READ_A(depth, own_row + i * 32);
        b[d] = READ_B(depth, warp_x * 32 + lane_y / 2 * 4 + lane_y % 2 * 16);
      }
      EACH(i, 4) EACH(j, 4) {
        asm("mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 "
            "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
            : "+f"(sums[i][j]), "+f"(sums[i][j + 4]), "+f"(sums[i + 4][j]), "+f"(sums[i + 4][j + 4])
            : "r"(pair(a[0][0].e[i], a[1][0].e[i])), "r"(pair(a[0][1].e[i], a[1][1].e[i])),
              "r"(pair(a[2][0].e[i], a[3][0].e[i])), "r"(pair(a[2][1].e[i], a[3][1].e[i])),
              "r"(pair(b[0].e[j], b[1].e[j])), "r"(pair(b[2].e[j], b[3].e[j])));
      }
    }
#else
    EACH(k, SLICE_DEPTH) {
      const u32 depth = slice * SLICE_DEPTH + k;
      real4 a[THREAD_ROWS / 4], b[THREAD_COLUMNS / 4];
      EACH(i, THREAD_ROWS / 4) a[i] = READ_A(depth, own_row + i * WARP_DOWN * 4);
      EACH(j, THREAD_COLUMNS / 4) b[j] = READ_B(depth, own_column + j * WARP_ACROSS * 4);
      EACH(i, THREAD_ROWS) EACH(j, THREAD_COLUMNS)
        sums[i][j] += a[i / 4].e[i % 4] * b[j / 4].e[j % 4];
    }
#endif
  }
  if (step < steps) {
    LOCAL real* a_tile = (LOCAL real*)staged + (step & 1) * ((ROWS + COLUMNS) * DEPTH);
    EACH(q, SHARE(ROWS * DEPTH)) {
      const u32 slot = thread + q * THREADS;
      if (HAS(slot, ROWS * DEPTH)) stage(a_tile, slot, ROWS, A_DEEP, next_a[q]);
    }
    EACH(q, SHARE(COLUMNS * DEPTH)) {
      const u32 slot = thread + q * THREADS;
      if (HAS(slot, COLUMNS * DEPTH)) stage(a_tile + ROWS * DEPTH, slot, COLUMNS, B_DEEP, next_b[q]);
    }
  }
  BARRIER;
}

// Each round takes four of every thread's rows.
#define ROUND (DOWN * 4 * COLUMNS)
#pragma unroll 1
for (u32 turn = 0; turn < THREAD_ROWS / 4; ++turn) {
  EACH(i, 4) EACH(j, THREAD_COLUMNS / 4) {
    real4 own;
    EACH(e, 4) own.e[e] = sums[i][j * 4 + e];
    const u32 line = (warp_y * WARP_DOWN + lane_y) * 4 + i;
    staged[(slice * ROUND + line * COLUMNS + own_column) / 4 + j * WARP_ACROSS] = own;
  }
  EACH(i, THREAD_ROWS - 4) EACH(j, THREAD_COLUMNS) sums[i][j] = sums[i + 4][j];
  BARRIER;
  // All the loads of a few quads come before their stores, so that they wait together.
#define TOGETHER LEAST(SHARE(ROUND), 4)
#define LINE(slot) ((slot) / (COLUMNS / 4))
#define ROW(slot) (first_row + LINE(slot) / (WARP_DOWN * 4) * (WARP_DOWN * THREAD_ROWS) + \
                   turn * WARP_DOWN * 4 + LINE(slot) % (WARP_DOWN * 4))
#define COLUMN(slot) (first_column + (slot) % (COLUMNS / 4) * 4)
#pragma unroll 1
  for (u32 first = 0; first < SHARE(ROUND); first += TOGETHER) {
    real4 results[TOGETHER];
    EACH(q, TOGETHER) {
      const u32 slot = thread + (first + q) * THREADS;
      if (HAS(slot, ROUND)) {
        real4 total = staged[slot];
        EACH(s, SLICES - 1) {
          const real4 part = staged[(s + 1) * (ROUND / 4) + slot];
          EACH(e, 4) total.e[e] += part.e[e];
        }
        results[q] = finish(ARGUMENTS, batch, ROW(slot), COLUMN(slot), total);
      }
    }
    EACH(q, TOGETHER) {
      const u32 slot = thread + (first + q) * THREADS;
      if (HAS(slot, ROUND)) store(ARGUMENTS, split, batch, ROW(slot), COLUMN(slot), results[q]);
    }
  }
#if THREAD_ROWS > 4
  BARRIER;
#endif
}
)c";

}  // namespace plait::gpu

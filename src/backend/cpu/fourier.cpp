// Fourier transforms of any length, from a kernel that takes one short signal in each lane.
#include "kernels/fourier.h"

#include <bit>
#include <cmath>

#include "backend/cpu/fourier_tables.h"
#include "backend/cpu/lower.h"
#include "ir/builder.h"

namespace plait::cpu {
namespace {

using Transform = ir::Fourier::Kind;
using kernels::SignalSteps;

/// Sets of signals that lie alike. In each, the kernel takes as many at a time as it has lanes.
struct Sweep {
  int64_t length;
  int64_t signals;
  SignalSteps from_steps;
  SignalSteps to_steps;
  int64_t sets = 1;
  int64_t from_set_step = 0;
  int64_t to_set_step = 0;
  /// Whether a set is one signal of `length * signals` points, and this its first of two steps.
  bool twiddles = false;
};

/// The same memory as a matrix, with a signal in each row.
Region as_rows(Region region, DType dtype, int64_t rows, int64_t length) {
  static_cast<Layout&>(region) = dense_layout(dtype, {rows, length});
  return region;
}

Region points(const Region& rows, int64_t first, int64_t count) {
  return rows.view(ir::Narrow{1, {first, count}});
}

/// The shortest length from `least` up that takes only the quickest passes.
int64_t quick_length(int64_t least) {
  int64_t best = INT64_MAX;
  for (const int64_t odd : {1, 3, 5, 9, 15, 25}) {
    const auto power = std::bit_ceil(static_cast<std::uint64_t>(ceil_div(least, odd)));
    best = std::min(best, odd * static_cast<int64_t>(power));
  }
  return best;
}

/// Schedules transforms of one type and direction. But for `sweep`, they take rows of adjacent
/// points, and `from` and `to` do not overlap.
class Transforms {
 public:
  Transforms(Schedule& schedule, DType dtype, int64_t sign)
      : schedule_(schedule),
        dtype_(dtype),
        sign_(sign),
        kernels_(kernels::fourier_kernels(dtype)) {}

  int64_t lanes() const { return kernels_.lanes; }

  void sweep(const Sweep& sweep, const Region& from, const Region& to, double scale) const {
    const int64_t length = sweep.length;
    const int64_t groups = ceil_div(sweep.signals, lanes());
    const Ints radices = *radices_of(length);
    const Array roots = recent_table({Table::roots, dtype_, length}, length,
                                     [&](int64_t k) { return root_of_unity(-k, length); });
    const Array order = places(length, radices);
    const Array by_lane = sweep.twiddles ? lane_factors(length, sweep.signals) : Array();
    const Array common = sweep.twiddles ? common_factors(length, sweep.signals) : Array();

    const Shares shares(sweep.sets * groups, 20 + 6 * static_cast<double>(length));
    const auto run = [=, own = kernels_, width = itemsize(dtype_)](
                         int64_t task, std::byte* const* operands, std::byte* scratch) {
      kernels::FourierGroup group{.from_steps = sweep.from_steps,
                                  .to_steps = sweep.to_steps,
                                  .length = length,
                                  .radices = radices,
                                  .roots = roots.data,
                                  .places = reinterpret_cast<const int64_t*>(order.data),
                                  .lane_factors = by_lane.data,
                                  .scale = scale};
      for (int64_t item = shares.first(task); item < shares.end(task); ++item) {
        const int64_t set = item / groups;
        const int64_t first = item % groups * own.lanes;
        group.from =
            operands[0] + (set * sweep.from_set_step + first * sweep.from_steps.signal) * width;
        group.to = operands[1] + (set * sweep.to_set_step + first * sweep.to_steps.signal) * width;
        group.signals = std::min(own.lanes, sweep.signals - first);
        if (sweep.twiddles) group.common_factors = common.data + item % groups * length * width;
        own.transform(group, scratch);
      }
    };
    schedule_.add(make_kernel("a signal in each lane", shares.tasks,
                              length * lanes() * itemsize(dtype_), run),
                  std::array{from, to});
  }

  void complex(const Region& from, const Region& to, double scale) const {
    const int64_t rows = from.shape[0];
    const int64_t length = from.shape[1];
    if (!radices_of(length)) return by_convolution(from, to, scale);
    const int64_t height = matrix_height(rows, length);
    if (height == 1)
      return sweep({length, rows, {1, from.strides[0]}, {1, to.strides[0]}}, from, to, scale);
    // Each signal as a matrix: transform its columns into rows, and then the new columns.
    const int64_t width = length / height;
    sweep({height, width, {width, 1}, {1, height}, rows, from.strides[0], to.strides[0], true},
          from, to, 1);
    sweep({width, height, {height, 1}, {height, 1}, rows, to.strides[0], to.strides[0]}, to, to,
          scale);
  }

  void from_real(const Region& from, const Region& to, double scale) const {
    const int64_t rows = from.shape[0];
    const int64_t length = from.shape[1];
    if (length % 2 == 0) {
      complex(as_rows(from, dtype_, rows, length / 2), points(to, 0, length / 2), scale);
      return combine_pairs(to, to, length / 2, false);
    }
    const Region signals = temporary(rows, length);
    const Region spectra = temporary(rows, length);
    schedule_copy(schedule_, from, signals);
    complex(signals, spectra, scale);
    schedule_copy(schedule_, points(spectra, 0, to.shape[1]), to);
  }

  void to_real(const Region& from, const Region& to, double scale) const {
    const int64_t rows = to.shape[0];
    const int64_t length = to.shape[1];
    if (length % 2 == 0) {
      const Region mixed = temporary(rows, length / 2);
      combine_pairs(from, mixed, length / 2, true);
      return complex(mixed, as_rows(to, dtype_, rows, length / 2), scale);
    }
    // The missing points would double the real parts that the others give.
    const Array weights = recent_table({Table::mirror_weights, dtype_, length}, from.shape[1],
                                       [](int64_t k) { return k == 0 ? 1.0 : 2.0; });
    const Region spectra = temporary(rows, length);
    Region signals = temporary(rows, length);
    multiply(from, weights, spectra);
    complex(spectra, signals, scale);
    signals.dtype = to.dtype;
    signals.strides = {2 * length, 2};
    schedule_copy(schedule_, signals, to);
  }

 private:
  Region temporary(int64_t rows, int64_t length) const {
    return schedule_.temporary(dense_layout(dtype_, {rows, length}));
  }

  /// The rows of the matrix as which a signal fills more lanes or fits the cache better, or 1.
  int64_t matrix_height(int64_t rows, int64_t length) const {
    constexpr int64_t longest_in_cache = 2048;
    // Costs count the points that the kernel reads, and what it takes to start.
    const auto cost = [&](int64_t points, int64_t signals) {
      return ceil_div(signals, lanes()) * (points + 8);
    };
    int64_t best = 1;
    int64_t least = length > longest_in_cache ? INT64_MAX : cost(length, rows) * 4 / 3 / rows;
    auto height = static_cast<int64_t>(std::sqrt(length));
    for (int tried = 0; height > 1 && tried < 3; --height) {
      if (length % height != 0) continue;
      ++tried;
      const int64_t own = cost(height, length / height) + cost(length / height, height);
      if (own < least) least = own, best = height;
    }
    return best;
  }

  /// Point k lies at its digits reversed. An inverse transform is a forward one read backwards.
  Array places(int64_t length, const Ints& radices) const {
    return recent_table({Table::places, int64, length, sign_}, [&] {
      Array table = allocate(int64, {length});
      for (int64_t k = 0; k < length; ++k) {
        int64_t digits = sign_ < 0 ? k : (length - k) % length;
        int64_t place = 0;
        for (const int64_t radix : radices) {
          place = place * radix + digits % radix;
          digits /= radix;
        }
        reinterpret_cast<int64_t*>(table.data)[k] = place;
      }
      return table;
    });
  }

  // Between the two steps, point k of column j turns by k * j. That is split into a part for j's
  // lane and one for its group, so that the tables are much smaller than the signal.
  Array lane_factors(int64_t height, int64_t width) const {
    return recent_table({Table::lane_factors, real_type(dtype_), height, sign_, width},
                        height * 2 * lanes(), [&](int64_t i) {
                          const int64_t turn = i / (2 * lanes()) * (i % lanes());
                          const auto root = root_of_unity(sign_ * turn, height * width);
                          return i / lanes() % 2 == 0 ? root.real() : root.imag();
                        });
  }
  Array common_factors(int64_t height, int64_t width) const {
    return recent_table({Table::common_factors, dtype_, height, sign_, width},
                        ceil_div(width, lanes()) * height, [&](int64_t i) {
                          return root_of_unity(sign_ * (i % height) * (i / height * lanes()),
                                               height * width);
                        });
  }

  void combine_pairs(const Region& from, const Region& to, int64_t half, bool mixes) const {
    const int64_t count = half / 2 + 1;
    const Array factors = recent_table(
        {Table::pair_factors, dtype_, half, sign_, mixes}, count,
        [&](int64_t k) { return root_of_unity(2 * sign_ * k + (mixes ? half : -half), 4 * half); });
    constexpr int64_t piece = 4096;
    const int64_t pieces = ceil_div(count, piece);
    const Shares shares(from.shape[0] * pieces,
                        5 + 0.5 * static_cast<double>(std::min(count, piece)));
    const auto run = [=, combine = kernels_.combine, from_step = from.strides[0] * itemsize(dtype_),
                      to_step = to.strides[0] * itemsize(dtype_)](
                         int64_t task, std::byte* const* operands, std::byte*) {
      for (int64_t item = shares.first(task); item < shares.end(task); ++item) {
        const int64_t row = item / pieces;
        const int64_t first = item % pieces * piece;
        combine({operands[0] + row * from_step, operands[1] + row * to_step, half, first,
                 std::min(first + piece, count), factors.data, mixes});
      }
    };
    schedule_.add(make_kernel("mirrored pairs", shares.tasks, 0, run), std::array{from, to});
  }

  /// Each row times the factors, followed by zeros if `to` is longer.
  void multiply(const Region& from, const Array& factors, const Region& to) const {
    ir::Builder builder;
    const auto product =
        builder.finish("multiply", builder.load(0, dtype_) * builder.load(1, dtype_));
    const int64_t count = from.shape[1];
    lower(schedule_, ir::Tile{product, from.shape}, std::array{from, schedule_.constant(factors)},
          std::array{points(to, 0, count)});
    const Region rest = points(to, count, to.shape[1] - count);
    const Array zero = allocate(dtype_, {});
    write_element(dtype_, zero.data, 0);
    schedule_copy(schedule_, schedule_.constant(zero), rest);
  }

  std::complex<double> chirp(int64_t k, int64_t length) const {
    const auto turn = static_cast<int64_t>(static_cast<__int128_t>(k) * k % (2 * length));
    return root_of_unity(sign_ * turn, 2 * length);
  }

  /// Always worked out in 64 bits.
  Array chirp_spectrum(int64_t length, int64_t padded) const {
    return recent_table({Table::chirp_spectrum, dtype_, length, sign_}, [&] {
      const Array filter = allocate(complex128, {1, padded});
      auto* const taps = reinterpret_cast<std::complex<double>*>(filter.data);
      std::fill_n(taps, padded, 0);
      for (int64_t k = 0; k < length; ++k)
        taps[k] = taps[(padded - k) % padded] = std::conj(chirp(k, length));
      Array table = allocate(dtype_, filter.shape);
      Schedule once;
      const Region from = once.external(filter);
      const Region to = once.external(table);
      const Region wide = once.temporary(filter);
      Transforms(once, complex128, -1).complex(from, wide, 1 / static_cast<double>(padded));
      schedule_copy(once, wide, to);
      once.run_now(std::array{filter.data, table.data});
      return table;
    });
  }

  /// Bluestein's algorithm: a transform is a convolution with a chirp, which may be padded.
  void by_convolution(const Region& from, const Region& to, double scale) const {
    const int64_t length = from.shape[1];
    const int64_t padded = quick_length(2 * length - 2);
    const Region first = temporary(from.shape[0], padded);
    const Region second = temporary(from.shape[0], padded);
    const Array factors = recent_table({Table::chirp, dtype_, length, sign_}, length,
                                       [&](int64_t k) { return chirp(k, length); });
    multiply(from, factors, first);
    Transforms(schedule_, dtype_, -1).complex(first, second, 1);
    multiply(second, chirp_spectrum(length, padded), first);
    Transforms(schedule_, dtype_, 1).complex(first, second, scale);
    multiply(points(second, 0, length), factors, to);
  }

  Schedule& schedule_;
  DType dtype_;
  int64_t sign_;
  kernels::FourierKernels kernels_;
};

}  // namespace

void lower_routine(Schedule& schedule, const ir::Fourier& op, Regions inputs, Regions outputs) {
  const Region& output = outputs[0];
  const Transforms transforms(schedule, complex_type(output.dtype), op.inverse ? 1 : -1);
  const int64_t length = op.count;
  const double scale = std::pow(length, -0.5 * static_cast<double>(op.root_divisions));
  const auto [outer, given, inner] = AroundAxis(inputs[0].shape, op.axis);
  if (op.kind == Transform::complex && 2 * inner > transforms.lanes() && inner > 1 &&
      radices_of(length)) {
    const SignalSteps steps{inner, 1};
    return transforms.sweep({length, inner, steps, steps, outer, length * inner, length * inner},
                            inputs[0], output, scale);
  }

  Ints order = row_major_order(output.rank());
  std::rotate(order.begin() + op.axis, order.begin() + op.axis + 1, order.end());
  const bool is_direct = is_dense_in_order(output, order);
  const Region result =
      is_direct ? output : schedule.temporary(dense_layout(output.dtype, output.shape, order));
  const Region from =
      as_rows(in_order(schedule, inputs[0], order), inputs[0].dtype, outer * inner, given);
  const Region to = as_rows(result, result.dtype, outer * inner, result.shape[op.axis]);
  switch (op.kind) {
    case Transform::complex: transforms.complex(from, to, scale); break;
    case Transform::from_real: transforms.from_real(from, to, scale); break;
    case Transform::to_real: transforms.to_real(from, to, scale); break;
  }
  if (!is_direct) schedule_copy(schedule, result, output);
}

}  // namespace plait::cpu

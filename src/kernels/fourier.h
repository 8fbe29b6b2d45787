// Fourier transforms of several signals at once, one in each lane of a vector.
#pragma once

#include <span>

#include "base/dtype.h"

namespace plait::kernels {

/// The largest prime that a pass takes. Its cost for each point grows with the prime.
inline constexpr int64_t largest_radix = 127;

/// In complex numbers, from one point to the next and from one signal to the next. One of them
/// is 1.
struct SignalSteps {
  int64_t point;
  int64_t signal;
};

/// Tables have the precision of the signals. `from` and `to` may be the same.
struct FourierGroup {
  const std::byte* from = nullptr;
  SignalSteps from_steps = {};
  std::byte* to = nullptr;
  SignalSteps to_steps = {};
  int64_t signals = 0;  ///< at most the lanes
  int64_t length = 0;
  /// The factors of the length: 2, 4, 8 and odd primes.
  std::span<const int64_t> radices;
  /// `exp(-2 pi i k / length)` for each k.
  const std::byte* roots = nullptr;
  /// Where the passes leave each point of the result.
  const int64_t* places = nullptr;
  /// Null, or two factors for each point of the result: a vector of real parts and one of imaginary
  /// parts, and a complex number for all the lanes.
  const std::byte* lane_factors = nullptr;
  const std::byte* common_factors = nullptr;
  double scale = 1;
};

/// A real signal, read as `half` complex points, has a spectrum in which points k and `half - k` of
/// its own are mixed. This unmixes them, or mixes them, for k from `first` to `end`, which is at
/// most `half / 2 + 1`. `from` and `to` may be the same.
struct MirroredPairs {
  const std::byte* from;
  std::byte* to;
  int64_t half;
  int64_t first;
  int64_t end;
  /// For each k, the factor on the pair's difference.
  const std::byte* factors;
  bool mixes;
};

struct FourierKernels {
  int64_t lanes;
  /// `scratch` has two vectors for each point.
  void (*transform)(const FourierGroup& group, std::byte* scratch);
  void (*combine)(const MirroredPairs& pairs);
};

/// For complex64 or complex128.
FourierKernels fourier_kernels(DType dtype);

}  // namespace plait::kernels

// Discrete Fourier transforms, in O(n log n) time for every length. Results are in 64 bits for
// float64 and complex128, and otherwise in 32.
#pragma once

#include <plait/tensor.h>

namespace plait::fft {

/// Which direction is divided by the number of points. "ortho" divides both by its root.
enum class Norm : std::uint8_t { backward, ortho, forward };

// Along one axis

/// The spectrum of a signal, which is first cut or padded with zeros to `n` points.
Tensor fft(const Tensor& x, std::optional<Size> n = {}, std::int64_t axis = -1,
           Norm norm = Norm::backward);
/// The inverse of `fft`.
Tensor ifft(const Tensor& x, std::optional<Size> n = {}, std::int64_t axis = -1,
            Norm norm = Norm::backward);
/// The first `n / 2 + 1` points of a real signal's spectrum. The others mirror them.
Tensor rfft(const Tensor& x, std::optional<Size> n = {}, std::int64_t axis = -1,
            Norm norm = Norm::backward);
/// The inverse of `rfft`: a real signal of `n` points, by default `2 * (m - 1)` for `m` given.
Tensor irfft(const Tensor& x, std::optional<Size> n = {}, std::int64_t axis = -1,
             Norm norm = Norm::backward);
/// The real spectrum of a Hermitian signal, from its first half. `n` is as for `irfft`.
Tensor hfft(const Tensor& x, std::optional<Size> n = {}, std::int64_t axis = -1,
            Norm norm = Norm::backward);
/// The inverse of `hfft`.
Tensor ihfft(const Tensor& x, std::optional<Size> n = {}, std::int64_t axis = -1,
             Norm norm = Norm::backward);

// Along several axes

/// `fft` along each of `axes`, with the lengths `s`, where -1 keeps an axis as it is. The default
/// axes are the last ones, as many as `s` has lengths, or else all.
Tensor fftn(const Tensor& x, const std::optional<Shape>& s = {}, const Axes& axes = {},
            Norm norm = Norm::backward);
/// The inverse of `fftn`.
Tensor ifftn(const Tensor& x, const std::optional<Shape>& s = {}, const Axes& axes = {},
             Norm norm = Norm::backward);
/// `rfft` along the last of `axes`, and `fft` along the others.
Tensor rfftn(const Tensor& x, const std::optional<Shape>& s = {}, const Axes& axes = {},
             Norm norm = Norm::backward);
/// The inverse of `rfftn`. `s` has the lengths of the result.
Tensor irfftn(const Tensor& x, const std::optional<Shape>& s = {}, const Axes& axes = {},
              Norm norm = Norm::backward);

// Frequencies

/// The frequency of each point of `fft`, for `n` samples that are `d` apart.
Tensor fftfreq(Size n, double d = 1, std::optional<DType> dtype = {});
/// The frequency of each point of `rfft`, for `n` samples that are `d` apart.
Tensor rfftfreq(Size n, double d = 1, std::optional<DType> dtype = {});
/// Rolls these axes, by default all, so that frequency zero is in the middle.
Tensor fftshift(const Tensor& x, const Axes& axes = {});
/// The inverse of `fftshift`.
Tensor ifftshift(const Tensor& x, const Axes& axes = {});

}  // namespace plait::fft

namespace plait {

// Spectra over time

struct StftOptions {
  /// From one frame to the next; by default `n_fft / 4`.
  std::optional<std::int64_t> hop_length = {};
  /// By default `n_fft`. A shorter window lies in the middle of its frame.
  std::optional<Size> win_length = {};
  /// By default, ones.
  Tensor window = {};
  /// Pad the signal by `n_fft / 2` at each end, so that frames are centred on their times.
  bool center = true;
  PadMode pad_mode = PadMode::reflect;
  /// Divide by the root of `n_fft`.
  bool normalized = false;
  /// Keep only `n_fft / 2 + 1` frequencies: the default for a real signal and window.
  std::optional<bool> onesided = {};
  /// Without it, the two parts lie along a new last axis.
  bool return_complex = true;
};

/// The short-time Fourier transform, as in PyTorch: [..., time] gives [..., frequencies, frames].
Tensor stft(const Tensor& input, Size n_fft, const StftOptions& options = {});

}  // namespace plait

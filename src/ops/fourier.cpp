#include <plait/creation.h>
#include <plait/fft.h>
#include <plait/operators.h>

#include "base/fail.h"
#include "ops/compose.h"

namespace plait::fft {
namespace {

using SignalKind = ir::Fourier::Kind;

/// Cut, or padded with zeros, to a length along an axis.
Tensor with_length(const Tensor& x, int64_t axis, Size length) {
  const Size size = x.shape(axis);
  if (same(size, length)) return x;
  const Size kept = smaller(size, length);
  if (same(kept, length)) return narrow(x, axis, 0, kept);
  Shape rest = x.shape();
  rest[axis] = length - kept;
  return concat({narrow(x, axis, 0, kept), broadcast_to(zeros({}, x.dtype()), rest)}, axis);
}

struct Transform {
  const char* op;
  SignalKind kind;
  bool inverse;

  Tensor along(const Tensor& x, std::optional<Size> n, int64_t axis, Norm norm) const {
    require_rank(op, "x", x, 1);
    require_kind(op, x.dtype(), kind == SignalKind::from_real ? truths_and_reals : arithmetic);
    const auto own = static_cast<int64_t>(detail::normalize_axis(op, axis, x.ndim()));
    const Size size = x.shape()[own];
    const Size count = n ? *n : kind == SignalKind::to_real ? 2 * (size - 1) : size;
    const Shape asked = {count};
    detail::require_at_least(count, 1, {op, "a length of at least 1", &asked, &x.shape()});
    const DType dtype = complex_type(x.dtype());
    const Tensor signal =
        with_length(astype(x, kind == SignalKind::from_real ? real_type(dtype) : dtype), own,
                    kind == SignalKind::to_real ? count / 2 + 1 : count);
    const int64_t divisions = norm == Norm::ortho ? 1 : inverse == (norm == Norm::backward) ? 2 : 0;
    return apply(ir::Fourier{kind, own, count, inverse, divisions}, {&signal});
  }

  /// The last of the axes is the one that may be real.
  Tensor over(const Tensor& x, const std::optional<Shape>& s, const Axes& given, Norm norm) const {
    require_defined(op, x);
    Ints axes = given.listed();
    if (given.is_all()) {
      for (auto axis = -static_cast<int64_t>(s ? s->size() : x.ndim()); axis < 0; ++axis)
        axes.push_back(axis);
    }
    if (s && s->size() != axes.size())
      fail(ErrorKind::value, "{}: expected a length for each of the axes {}, but got {}", op, axes,
           *s);
    if (axes.empty()) {
      detail::require(kind == SignalKind::complex, {op, "at least one axis"});
      require_kind(op, x.dtype(), arithmetic);
      return copy(astype(x, complex_type(x.dtype())));
    }
    Tensor result = x;
    for (size_t step = 0; step < axes.size(); ++step) {
      const size_t i = kind == SignalKind::to_real ? step : axes.size() - 1 - step;
      std::optional<Size> n;
      if (s)
        n = (*s)[i].is(-1) ? x.shape()[detail::normalize_axis(op, axes[i], x.ndim())] : (*s)[i];
      const Transform one{op, i + 1 == axes.size() ? kind : SignalKind::complex, inverse};
      result = one.along(result, n, axes[i], norm);
    }
    return result;
  }
};

/// `cycles` in `n` samples, as frequencies.
/// `count` of the frequencies of `n` samples. Those after the first `positive` are negative.
Tensor frequencies(const char* op, Size count, Size positive, Size n, double d, DType dtype) {
  require_kind(op, dtype, floats);
  const ir::ProgramRef& program = cached_program(dtype, [&](ir::Builder& builder) {
    const ir::Expr place = cast(builder.position(0), float64);
    const ir::Expr samples = builder.load(1, float64);
    const ir::Expr cycles = where(place < builder.load(0, float64), place, place - samples);
    return builder.finish("fftfreq", cast(cycles / (samples * builder.load(2, float64)), dtype));
  });
  const Tensor inputs[] = {asarray(positive, float64), asarray(n, float64), asarray(d, float64)};
  return apply(ir::Tile{program, {count}}, pointers_to(inputs));
}

void require_samples(const char* op, Size n) {
  const Shape asked = {n};
  detail::require_at_least(n, 1, {op, "at least one sample", &asked});
}

Tensor shifted(const char* op, const Tensor& x, const Axes& given, int64_t direction) {
  require_defined(op, x);
  const Ints axes = given.is_all() ? row_major_order(x.ndim()) : given.listed();
  Shape shifts;
  for (const int64_t axis : axes)
    shifts.push_back(x.shape()[detail::normalize_axis(op, axis, x.ndim())] / 2 * direction);
  return roll(x, shifts, axes);
}

}  // namespace

#define PLAIT_ALONG(name, kind, inverse)                                         \
  Tensor name(const Tensor& x, std::optional<Size> n, int64_t axis, Norm norm) { \
    return Transform{#name, SignalKind::kind, inverse}.along(x, n, axis, norm);  \
  }
PLAIT_ALONG(fft, complex, false)
PLAIT_ALONG(ifft, complex, true)
PLAIT_ALONG(rfft, from_real, false)
PLAIT_ALONG(irfft, to_real, true)
PLAIT_ALONG(hfft, to_real, false)
PLAIT_ALONG(ihfft, from_real, true)
#undef PLAIT_ALONG

#define PLAIT_OVER(name, kind, inverse)                                                      \
  Tensor name(const Tensor& x, const std::optional<Shape>& s, const Axes& axes, Norm norm) { \
    return Transform{#name, SignalKind::kind, inverse}.over(x, s, axes, norm);               \
  }
PLAIT_OVER(fftn, complex, false)
PLAIT_OVER(ifftn, complex, true)
PLAIT_OVER(rfftn, from_real, false)
PLAIT_OVER(irfftn, to_real, true)
#undef PLAIT_OVER

Tensor fftfreq(Size n, double d, std::optional<DType> dtype) {
  require_samples("fftfreq", n);
  return frequencies("fftfreq", n, (n + 1) / 2, n, d, dtype.value_or(float32));
}

Tensor rfftfreq(Size n, double d, std::optional<DType> dtype) {
  require_samples("rfftfreq", n);
  return frequencies("rfftfreq", n / 2 + 1, n / 2 + 1, n, d, dtype.value_or(float32));
}

Tensor fftshift(const Tensor& x, const Axes& axes) { return shifted("fftshift", x, axes, 1); }
Tensor ifftshift(const Tensor& x, const Axes& axes) { return shifted("ifftshift", x, axes, -1); }

}  // namespace plait::fft

namespace plait {

Tensor stft(const Tensor& input, Size n_fft, const StftOptions& options) {
  const char* op = "stft";
  require_rank(op, "input", input, 1);
  require_kind(op, input.dtype(), arithmetic);
  const Size width = options.win_length.value_or(n_fft);
  const Shape lengths = {width, n_fft};
  detail::require_at_least(smaller(width - 1, n_fft - width), 0,
                           {op, "a win_length from 1 up to n_fft", &lengths});
  const int64_t hop = options.hop_length ? *options.hop_length : int64_t{n_fft / 4};
  detail::require(hop > 0, {op, "a hop_length above zero"});

  Tensor signal = astype(input, kernels::register_type(floating(input.dtype())));
  if (options.center) {
    std::vector<PadWidth> widths(input.ndim());
    widths.back() = {n_fft / 2, n_fft / 2};
    signal = pad(input, widths, options.pad_mode);
  }
  detail::require_at_least(signal.shape(-1), n_fft,
                           {op, "a signal of at least n_fft points", &input.shape()});
  Tensor frames = unfold(signal, -1, n_fft, hop);
  if (options.window.defined() || !same(width, n_fft)) {
    const Tensor window = options.window.defined() ? options.window : beside(signal, ones({width}));
    require_kind(op, window.dtype(), arithmetic);
    detail::require_equal(window.shape(), {width},
                          {op, "a window of win_length points", &window.shape()});
    const Size before = (n_fft - width) / 2;
    frames =
        frames * (same(width, n_fft) ? window : pad(window, {{before, n_fft - width - before}}));
  }

  const bool is_real = !is_complex(frames.dtype());
  const bool onesided = options.onesided.value_or(is_real);
  detail::require(is_real || !onesided, {op, "a real signal and window for a onesided result"});
  const fft::Norm norm = options.normalized ? fft::Norm::ortho : fft::Norm::backward;
  const Tensor spectra = matrix_transpose((onesided ? fft::rfft : fft::fft)(frames, {}, -1, norm));
  return options.return_complex ? spectra : stack({real(spectra), imag(spectra)}, -1);
}

}  // namespace plait

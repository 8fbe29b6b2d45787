// plait.fft, and stft.
#include "function.h"

namespace plait::python {

PLAIT_CHOICES(fft::Norm, "backward", "ortho", "forward")

namespace {

Tensor stft_with(const Tensor& input, Size n_fft, std::optional<std::int64_t> hop_length,
                 std::optional<Size> win_length, const Tensor& window, bool center,
                 PadMode pad_mode, bool normalized, std::optional<bool> onesided,
                 bool return_complex) {
  return stft(
      input, n_fft,
      {hop_length, win_length, window, center, pad_mode, normalized, onesided, return_complex});
}

}  // namespace

void bind_fft(const Scope& parent) {
  parent.def(
      "stft(input, n_fft, hop_length=None, win_length=None, window=None, center=True, "
      "pad_mode='reflect', normalized=False, onesided=None, return_complex=True)",
      stft_with);

  const Scope scope = parent.submodule("fft", "Discrete Fourier transforms.");
#define PLAIT_ALONG(name) \
  scope.def(#name "(x, /, n=None, axis=-1, norm='backward', *, out=None)", fft::name)
  PLAIT_ALONG(fft);
  PLAIT_ALONG(ifft);
  PLAIT_ALONG(rfft);
  PLAIT_ALONG(irfft);
  PLAIT_ALONG(hfft);
  PLAIT_ALONG(ihfft);
#define PLAIT_OVER(name) \
  scope.def(#name "(x, /, s=None, axes=None, norm='backward', *, out=None)", fft::name)
  PLAIT_OVER(fftn);
  PLAIT_OVER(ifftn);
  PLAIT_OVER(rfftn);
  PLAIT_OVER(irfftn);
  scope.def("fftfreq(n, /, d=1.0, *, dtype=None, device=None)", fft::fftfreq);
  scope.def("rfftfreq(n, /, d=1.0, *, dtype=None, device=None)", fft::rfftfreq);
  scope.def("fftshift(x, /, axes=None)", fft::fftshift);
  scope.def("ifftshift(x, /, axes=None)", fft::ifftshift);
}

}  // namespace plait::python

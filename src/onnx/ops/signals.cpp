// Fourier transforms, windows and mel filters. Complex numbers lie along a last axis of two.
#include <plait/fft.h>

#include <cmath>
#include <numbers>

#include "onnx/node.h"

namespace plait::onnx {
namespace {

/// In float32, a bin that is nearly empty would hold only rounding, and might have no phase at all.
Tensor read_signal(Node& node) {
  const Tensor x = astype(node[0], float64);
  if (node.known(x.shape(-1), "count of parts") == 1) return squeeze(x, -1);
  detail::require_equal(x.shape(-1), 2, {"fft", "a last axis of one or two parts", &x.shape()});
  return complex(select(x, -1, 0), select(x, -1, 1));
}

Tensor as_parts(const Tensor& z, DType dtype) {
  return astype(is_complex(z.dtype()) ? stack({real(z), imag(z)}, -1) : expand_dims(z, -1), dtype);
}

Tensor dft(Node& node) {
  const int64_t given = node.opset() < 20   ? node.integer("axis", 1)
                        : node.has_input(2) ? node.known(node[2], "axis").item<int64_t>()
                                            : -2;
  const auto axis = static_cast<int64_t>(detail::normalize_axis("fft", given, node[0].ndim()));
  const bool inverse = node.flag("inverse");
  const auto transform =
      node.flag("onesided") ? (inverse ? fft::irfft : fft::rfft) : (inverse ? fft::ifft : fft::fft);
  const std::optional<Size> length =
      node.has_input(1) ? std::optional(larger(node.size(1), 0)) : std::nullopt;
  return as_parts(transform(read_signal(node), length, axis, fft::Norm::backward), node[0].dtype());
}

Tensor stft_op(Node& node) {
  const Tensor signal = node[0].ndim() == 2 ? astype(node[0], float64) : read_signal(node);
  const Tensor& window = node.optional(2);
  const Size length = node.has_input(3)  ? larger(node.size(3), 0)
                      : window.defined() ? window.size()
                                         : signal.shape(-1);
  const StftOptions options{.hop_length = node.known(node[1], "step").item<int64_t>(),
                            .window = window,
                            .center = false,
                            .onesided = node.flag("onesided", true)};
  return as_parts(matrix_transpose(stft(signal, length, options)), node[0].dtype());
}

/// a - b cos(t) + c cos(2 t)
Tensor cosine_window(Node& node, double a, double b, double c = 0) {
  const Size size = larger(node.size(0), 0);
  const DType dtype = node.type("output_datatype", float32);
  const Tensor turns = arange(size, float64) * (2 * std::numbers::pi) /
                       (node.flag("periodic", true) ? size : size - 1);
  return astype(a - b * cos(turns) + c * cos(2 * turns), dtype);
}

Tensor hamming_window(Node& node) {
  if (node.opset() < 29) return cosine_window(node, 25.0 / 46, 21.0 / 46);
  return cosine_window(node, node.real("alpha", 0.54F), node.real("beta", 0.46F));
}

Tensor mel_weights(Node& node) {
  const Size bands = larger(node.size(0), 0);
  const Size length = larger(node.size(1), 0);
  const auto mels = [&](size_t index) { return log1p(astype(node[index], float64) / 700); };
  const Tensor hertz =
      700 * expm1(mels(3) + arange(bands + 2, float64) * (mels(4) - mels(3)) / (bands + 2));
  const Tensor edges = floor(hertz * (length + 1) / node[2]);
  const Tensor low = narrow(edges, 0, 0, bands);
  const Tensor peak = narrow(edges, 0, 1, bands);
  const Tensor high = narrow(edges, 0, 2, bands);
  const Tensor bins = expand_dims(arange(length / 2 + 1, float64), 1);
  const Tensor slopes =
      where(bins < peak, (bins - low) / (peak - low), (high - bins) / (high - peak));
  return astype(where(bins == peak, 1, maximum(slopes, 0)), node.type("output_datatype", float32));
}

}  // namespace

void add_signal_ops(OpTable& table) {
  table["DFT"] = dft;
  table["STFT"] = stft_op;
  table["HannWindow"] = [](Node& node) { return cosine_window(node, 0.5, 0.5); };
  table["HammingWindow"] = hamming_window;
  table["BlackmanWindow"] = [](Node& node) { return cosine_window(node, 0.42, 0.5, 0.08); };
  table["MelWeightMatrix"] = mel_weights;
}

}  // namespace plait::onnx

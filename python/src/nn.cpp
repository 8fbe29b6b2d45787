// plait.nn
#include "function.h"

namespace plait::python {

PLAIT_CHOICES(nn::Approximate, "none", "tanh")
PLAIT_CHOICES(nn::Mode, "nearest", "nearest-exact", "area", "linear", "bilinear", "trilinear",
              "bicubic")
PLAIT_CHOICES(nn::GridMode, "bilinear", "nearest", "bicubic")
PLAIT_CHOICES(nn::GridPadding, "zeros", "border", "reflection")
PLAIT_CHOICES(nn::BoxFormat, "xyxy", "xywh", "cxcywh")
PLAIT_RESULT(nn::Maxima, Maxima, values, indices)
PLAIT_RESULT(nn::LstmResult, LstmResult, output, h_n, c_n)
PLAIT_RESULT(nn::GruResult, GruResult, output, h_n)
PLAIT_ANNOTATION(nn::PerAxis, "Axes", "Any")
PLAIT_ANNOTATION(nn::Padding, "Axes | Literal['same', 'valid']", "Any")

template <>
nn::PerAxis from_python<nn::PerAxis>(nb::handle value) {
  return value.is_none() ? Ints() : from_python<Ints>(value);
}

template <>
nn::Padding from_python<nn::Padding>(nb::handle value) {
  if (!PyUnicode_Check(value.ptr())) return from_python<Ints>(value);
  return choose(value, {"same", "valid"}) == 0 ? nn::Padding::same() : 0;
}

namespace {

using std::int64_t;
using Tensors = std::vector<Tensor>;

// These keep PyTorch's order of arguments, those that matter only to training included.

Tensor batch_norm(const Tensor& input, const Tensor& running_mean, const Tensor& running_var,
                  const Tensor& weight, const Tensor& bias, bool training, double /*momentum*/,
                  double eps) {
  detail::require(!training, {"batch_norm", "training=False, since Plait only runs inference"});
  return nn::batch_norm(input, running_mean, running_var, weight, bias, eps);
}

Tensor instance_norm(const Tensor& input, const Tensor& running_mean, const Tensor& running_var,
                     const Tensor& weight, const Tensor& bias, bool use_input_stats,
                     double /*momentum*/, double eps) {
  return nn::instance_norm(input, running_mean, running_var, weight, bias, use_input_stats, eps);
}

Tensor attention(const Tensor& query, const Tensor& key, const Tensor& value,
                 const Tensor& attn_mask, double dropout_p, bool is_causal,
                 std::optional<double> scale, bool enable_gqa) {
  detail::require(dropout_p == 0,
                  {"scaled_dot_product_attention", "dropout_p=0, since Plait only runs inference"});
  return nn::scaled_dot_product_attention(query, key, value,
                                          {attn_mask, is_causal, scale, enable_gqa});
}

nn::LstmResult lstm(const Tensor& input, const std::optional<Tensors>& hx, const Tensors& params,
                    bool has_biases, int64_t num_layers, double dropout, bool train,
                    bool bidirectional, bool batch_first) {
  detail::require(!train || dropout == 0, {"lstm", "no dropout, since Plait only runs inference"});
  return nn::lstm(input, hx.value_or(Tensors()), params,
                  {has_biases, num_layers, bidirectional, batch_first});
}

nn::GruResult gru(const Tensor& input, const std::optional<Tensor>& hx, const Tensors& params,
                  bool has_biases, int64_t num_layers, double dropout, bool train,
                  bool bidirectional, bool batch_first) {
  detail::require(!train || dropout == 0, {"gru", "no dropout, since Plait only runs inference"});
  return nn::gru(input, hx.value_or(Tensor()), params,
                 {has_biases, num_layers, bidirectional, batch_first});
}

template <auto plain, auto with_indices>
nb::object max_pool(const Tensor& input, const nn::PerAxis& kernel_size, const nn::PerAxis& stride,
                    const nn::PerAxis& padding, const nn::PerAxis& dilation, bool ceil_mode,
                    bool return_indices) {
  if (!return_indices)
    return to_python(plain(input, kernel_size, stride, padding, dilation, ceil_mode));
  return result_to_python(with_indices(input, kernel_size, stride, padding, dilation, ceil_mode));
}

/// A size of None is the input's.
Tensor adaptive_avg_pool2d(const Tensor& input, nb::handle output_size) {
  if (!is_list(output_size)) return nn::adaptive_avg_pool2d(input, from_python<Size>(output_size));
  Shape sizes;
  for (const nb::handle size : output_size) {
    sizes.push_back(size.is_none() ? input.shape(std::ssize(sizes) - 2) : from_python<Size>(size));
  }
  return nn::adaptive_avg_pool2d(input, sizes);
}

Tensor interpolate(const Tensor& input, const std::optional<Shape>& size, nb::handle scale_factor,
                   nn::Mode mode, bool align_corners, bool recompute_scale_factor, bool antialias) {
  return nn::interpolate(
      input, {size.value_or(Shape()),
              scale_factor.is_none() ? std::vector<double>()
                                     : list_from_python<std::vector<double>>(scale_factor),
              mode, align_corners, recompute_scale_factor, antialias});
}

Tensor pad(const Tensor& input, const Shape& widths, PadMode mode, std::optional<Scalar> value) {
  return nn::pad(input, widths, mode, value.value_or(0));
}

Tensor nms(const Tensor& boxes, const Tensor& scores, double iou_threshold,
           std::optional<double> score_threshold, std::optional<Size> max_output) {
  return nn::nms(boxes, scores, iou_threshold, {score_threshold, max_output});
}

Tensor batched_nms(const Tensor& boxes, const Tensor& scores, const Tensor& idxs,
                   double iou_threshold, std::optional<double> score_threshold,
                   std::optional<Size> max_output) {
  return nn::batched_nms(boxes, scores, idxs, iou_threshold, {score_threshold, max_output});
}

Tensor roi_align(const Tensor& input, nb::handle boxes, const Sizes& output_size,
                 double spatial_scale, int64_t sampling_ratio, bool aligned) {
  const nn::RoiOptions options{spatial_scale, sampling_ratio, aligned};
  if (is_array(boxes)) return nn::roi_align(input, to_tensor(boxes), output_size, options);
  return nn::roi_align(input, from_python<Tensors>(boxes), output_size, options);
}

}  // namespace

void bind_nn(const Scope& parent) {
  const Scope scope = parent.submodule("nn", "Network functions, as in torch.nn.functional.");
  scope.def("relu(input)", nn::relu);
  scope.def("relu6(input)", nn::relu6);
  scope.def("selu(input)", nn::selu);
  scope.def("sigmoid(input)", nn::sigmoid);
  scope.def("silu(input)", nn::silu);
  scope.def("mish(input)", nn::mish);
  scope.def("hardsigmoid(input)", nn::hardsigmoid);
  scope.def("hardswish(input)", nn::hardswish);
  scope.def("softsign(input)", nn::softsign);
  scope.def("leaky_relu(input, negative_slope=0.01)", nn::leaky_relu);
  scope.def("prelu(input, weight)", nn::prelu);
  scope.def("elu(input, alpha=1.0)", nn::elu);
  scope.def("celu(input, alpha=1.0)", nn::celu);
  scope.def("gelu(input, approximate='none')", nn::gelu);
  scope.def("softplus(input, beta=1.0, threshold=20.0)", nn::softplus);
  scope.def("softmax(input, axis=-1)", nn::softmax);
  scope.def("log_softmax(input, axis=-1)", nn::log_softmax);

  scope.def(
      "batch_norm(input, running_mean, running_var, weight=None, bias=None, training=False, "
      "momentum=0.1, eps=1e-5)",
      batch_norm);
  scope.def(
      "instance_norm(input, running_mean=None, running_var=None, weight=None, bias=None, "
      "use_input_stats=True, momentum=0.1, eps=1e-5)",
      instance_norm);
  scope.def("layer_norm(input, normalized_shape, weight=None, bias=None, eps=1e-5)",
            nn::layer_norm);
  scope.def("group_norm(input, num_groups, weight=None, bias=None, eps=1e-5)", nn::group_norm);
  scope.def("rms_norm(input, normalized_shape, weight=None, eps=None)", nn::rms_norm);
  scope.def("local_response_norm(input, size, alpha=1e-4, beta=0.75, k=1.0)",
            nn::local_response_norm);
  scope.def("normalize(input, p=2.0, axis=1, eps=1e-12)", nn::normalize);

  scope.def("linear(input, weight, bias=None)", nn::linear);
  scope.def("embedding(input, weight)", nn::embedding);
  scope.def(
      "scaled_dot_product_attention(query, key, value, attn_mask=None, dropout_p=0.0, "
      "is_causal=False, scale=None, enable_gqa=False)",
      attention);
  scope.def(
      "lstm(input, hx, params, has_biases=True, num_layers=1, dropout=0.0, train=False, "
      "bidirectional=False, batch_first=False)",
      lstm);
  scope.def(
      "gru(input, hx, params, has_biases=True, num_layers=1, dropout=0.0, train=False, "
      "bidirectional=False, batch_first=False)",
      gru);

  scope.def("conv1d(input, weight, bias=None, stride=1, padding=0, dilation=1, groups=1)",
            nn::conv1d);
  scope.def("conv2d(input, weight, bias=None, stride=1, padding=0, dilation=1, groups=1)",
            nn::conv2d);
  scope.def("conv3d(input, weight, bias=None, stride=1, padding=0, dilation=1, groups=1)",
            nn::conv3d);
  scope.def(
      "conv_transpose1d(input, weight, bias=None, stride=1, padding=0, output_padding=0, groups=1, "
      "dilation=1)",
      nn::conv_transpose1d);
  scope.def(
      "conv_transpose2d(input, weight, bias=None, stride=1, padding=0, output_padding=0, groups=1, "
      "dilation=1)",
      nn::conv_transpose2d);
  scope.def(
      "conv_transpose3d(input, weight, bias=None, stride=1, padding=0, output_padding=0, groups=1, "
      "dilation=1)",
      nn::conv_transpose3d);

  scope.def(
      "max_pool1d(input, kernel_size, stride=None, padding=0, dilation=1, ceil_mode=False, "
      "return_indices=False)",
      max_pool<nn::max_pool1d, nn::max_pool1d_with_indices>);
  scope.def(
      "max_pool2d(input, kernel_size, stride=None, padding=0, dilation=1, ceil_mode=False, "
      "return_indices=False)",
      max_pool<nn::max_pool2d, nn::max_pool2d_with_indices>);
  scope.def(
      "max_pool3d(input, kernel_size, stride=None, padding=0, dilation=1, ceil_mode=False, "
      "return_indices=False)",
      max_pool<nn::max_pool3d, nn::max_pool3d_with_indices>);
  scope.def(
      "avg_pool1d(input, kernel_size, stride=None, padding=0, ceil_mode=False, "
      "count_include_pad=True)",
      nn::avg_pool1d);
  scope.def(
      "avg_pool2d(input, kernel_size, stride=None, padding=0, ceil_mode=False, "
      "count_include_pad=True, divisor_override=None)",
      nn::avg_pool2d);
  scope.def(
      "avg_pool3d(input, kernel_size, stride=None, padding=0, ceil_mode=False, "
      "count_include_pad=True, divisor_override=None)",
      nn::avg_pool3d);
  scope.def("adaptive_avg_pool2d(input, output_size)", adaptive_avg_pool2d);

  scope.def(
      "interpolate(input, size=None, scale_factor=None, mode='nearest', align_corners=None, "
      "recompute_scale_factor=None, antialias=False)",
      interpolate);
  scope.def("grid_sample(input, grid, mode='bilinear', padding_mode='zeros', align_corners=None)",
            nn::grid_sample);
  scope.def("pad(input, pad, mode='constant', value=None)", pad);
  scope.def("pixel_shuffle(input, upscale_factor)", nn::pixel_shuffle);
  scope.def("pixel_unshuffle(input, downscale_factor)", nn::pixel_unshuffle);
  scope.def("one_hot(tensor, num_classes=-1)", nn::one_hot);

  scope.def("box_convert(boxes, in_fmt, out_fmt)", nn::box_convert);
  scope.def("nms(boxes, scores, iou_threshold, *, score_threshold=None, max_output=None)", nms);
  scope.def(
      "batched_nms(boxes, scores, idxs, iou_threshold, *, score_threshold=None, max_output=None)",
      batched_nms);
  scope.def(
      "roi_align(input, boxes, output_size, spatial_scale=1.0, sampling_ratio=-1, aligned=False)",
      roi_align);
}

}  // namespace plait::python

// Stands in for cuDNN. It convolves float32 images with the channels last, as the library's manual
// describes, but computes only every 61st pixel, which is quick.
#include <cudnn.h>

#include <array>

namespace {

using Sizes = std::array<int64_t, 4>;  ///< of images or filters: count, channels, height, width
struct Convolution {
  std::array<int, 2> padding;
  std::array<int, 2> stride;
  std::array<int, 2> dilation;
  cudnnMathType_t math = CUDNN_DEFAULT_MATH;
};

template <class Own, class Handle>
Own& own(Handle handle) {
  return *reinterpret_cast<Own*>(handle);
}

cudnnStatus_t succeeds_if(bool condition) {
  return condition ? CUDNN_STATUS_SUCCESS : CUDNN_STATUS_BAD_PARAM;
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name, bugprone-macro-parentheses)
#define DESCRIPTOR(Kind, Own)                                                      \
  cudnnStatus_t cudnnCreate##Kind##Descriptor(cudnn##Kind##Descriptor_t* handle) { \
    *handle = reinterpret_cast<cudnn##Kind##Descriptor_t>(new Own());              \
    return CUDNN_STATUS_SUCCESS;                                                   \
  }                                                                                \
  cudnnStatus_t cudnnDestroy##Kind##Descriptor(cudnn##Kind##Descriptor_t handle) { \
    delete &own<Own>(handle);                                                      \
    return CUDNN_STATUS_SUCCESS;                                                   \
  }
DESCRIPTOR(Tensor, Sizes)
DESCRIPTOR(Filter, Sizes)
DESCRIPTOR(Convolution, Convolution)

cudnnStatus_t cudnnCreate(cudnnHandle_t*) { return CUDNN_STATUS_SUCCESS; }
cudnnStatus_t cudnnSetStream(cudnnHandle_t, cudaStream_t) { return CUDNN_STATUS_SUCCESS; }
const char* cudnnGetErrorString(cudnnStatus_t) { return "the stand-in refuses"; }

cudnnStatus_t cudnnSetTensor4dDescriptor(cudnnTensorDescriptor_t tensor, cudnnTensorFormat_t format,
                                         cudnnDataType_t, int n, int c, int h, int w) {
  own<Sizes>(tensor) = {n, c, h, w};
  return succeeds_if(format == CUDNN_TENSOR_NHWC);
}

cudnnStatus_t cudnnSetFilter4dDescriptor(cudnnFilterDescriptor_t filter, cudnnDataType_t,
                                         cudnnTensorFormat_t format, int k, int c, int h, int w) {
  own<Sizes>(filter) = {k, c, h, w};
  return succeeds_if(format == CUDNN_TENSOR_NHWC);
}

cudnnStatus_t cudnnSetConvolution2dDescriptor(cudnnConvolutionDescriptor_t op, int pad_h, int pad_w,
                                              int u, int v, int dilation_h, int dilation_w,
                                              cudnnConvolutionMode_t mode, cudnnDataType_t) {
  own<Convolution>(op) = {{pad_h, pad_w}, {u, v}, {dilation_h, dilation_w}};
  return succeeds_if(mode == CUDNN_CROSS_CORRELATION);
}

cudnnStatus_t cudnnSetConvolutionMathType(cudnnConvolutionDescriptor_t op, cudnnMathType_t math) {
  own<Convolution>(op).math = math;
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnGetConvolutionForwardAlgorithm_v7(cudnnHandle_t, cudnnTensorDescriptor_t,
                                                     cudnnFilterDescriptor_t,
                                                     cudnnConvolutionDescriptor_t,
                                                     cudnnTensorDescriptor_t, int, int* count,
                                                     cudnnConvolutionFwdAlgoPerf_t* choices) {
  *count = 0;
  for (const auto algorithm : {CUDNN_CONVOLUTION_FWD_ALGO_FFT, CUDNN_CONVOLUTION_FWD_ALGO_GEMM})
    choices[(*count)++] = {algorithm,           CUDNN_STATUS_SUCCESS, 0, 0,
                           CUDNN_DETERMINISTIC, CUDNN_FMA_MATH,       {}};
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnGetConvolutionForwardWorkspaceSize(cudnnHandle_t, cudnnTensorDescriptor_t,
                                                      cudnnFilterDescriptor_t,
                                                      cudnnConvolutionDescriptor_t,
                                                      cudnnTensorDescriptor_t,
                                                      cudnnConvolutionFwdAlgo_t, size_t* bytes) {
  *bytes = 1000;
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnConvolutionForward(cudnnHandle_t, const void*, cudnnTensorDescriptor_t input,
                                      const void* x, cudnnFilterDescriptor_t filter, const void* w,
                                      cudnnConvolutionDescriptor_t op,
                                      cudnnConvolutionFwdAlgo_t algorithm, void*, size_t,
                                      const void*, cudnnTensorDescriptor_t result, void* y) {
  const auto [images, channels, height, width] = own<Sizes>(input);
  const Sizes& window = own<Sizes>(filter);
  const Sizes& output = own<Sizes>(result);
  const auto& [padding, stride, dilation, math] = own<Convolution>(op);
  const int64_t taps = window[2] * window[3];
  for (int64_t pixel = 0; pixel < images * output[2] * output[3]; pixel += 61) {
    for (int64_t k = 0; k < output[1]; ++k) {
      float sum = 0;
      for (int64_t tap = 0; tap < taps; ++tap) {
        const int64_t row =
            pixel / output[3] % output[2] * stride[0] + tap / window[3] * dilation[0] - padding[0];
        const int64_t column =
            pixel % output[3] * stride[1] + tap % window[3] * dilation[1] - padding[1];
        if (row < 0 || row >= height || column < 0 || column >= width) continue;
        const int64_t source = (pixel / output[3] / output[2] * height + row) * width + column;
        for (int64_t c = 0; c < channels; ++c) {
          sum += static_cast<const float*>(x)[source * channels + c] *
                 static_cast<const float*>(w)[(k * taps + tap) * channels + c];
        }
      }
      static_cast<float*>(y)[pixel * output[1] + k] = sum;
    }
  }
  return succeeds_if(math == CUDNN_FMA_MATH && algorithm == CUDNN_CONVOLUTION_FWD_ALGO_GEMM);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name, bugprone-macro-parentheses)

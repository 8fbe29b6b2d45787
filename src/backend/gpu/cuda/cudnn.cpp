// Large convolutions through cuDNN.
#include <cudnn.h>

#include "backend/gpu/cuda/libraries.h"

namespace plait::gpu {
namespace {

struct Cudnn {
  Library library{"cuDNN", fmt::format("libcudnn.so.{}", CUDNN_MAJOR)};
  PLAIT_IMPORT(cudnnConvolutionForward);
  PLAIT_IMPORT(cudnnCreate);
  PLAIT_IMPORT(cudnnCreateConvolutionDescriptor);
  PLAIT_IMPORT(cudnnCreateFilterDescriptor);
  PLAIT_IMPORT(cudnnCreateTensorDescriptor);
  PLAIT_IMPORT(cudnnDestroyConvolutionDescriptor);
  PLAIT_IMPORT(cudnnDestroyFilterDescriptor);
  PLAIT_IMPORT(cudnnDestroyTensorDescriptor);
  PLAIT_IMPORT(cudnnGetConvolutionForwardAlgorithm_v7);
  PLAIT_IMPORT(cudnnGetConvolutionForwardWorkspaceSize);
  PLAIT_IMPORT(cudnnGetErrorString);
  PLAIT_IMPORT(cudnnSetConvolution2dDescriptor);
  PLAIT_IMPORT(cudnnSetConvolutionMathType);
  PLAIT_IMPORT(cudnnSetFilter4dDescriptor);
  PLAIT_IMPORT(cudnnSetStream);
  PLAIT_IMPORT(cudnnSetTensor4dDescriptor);

  void require(cudnnStatus_t status) const {
    if (status != CUDNN_STATUS_SUCCESS)
      fail(ErrorKind::unsupported, "cuDNN failed: {}", cudnnGetErrorString(status));
  }
};

int as_int(int64_t number) { return static_cast<int>(number); }

class CudnnConv final : public CudaLibraryCall {
 public:
  CudnnConv(const Cudnn& api, LibraryHandle<cudnnHandle_t>& handle, const Window& window,
            const Operands& operands)
      : api_(api), handle_(handle) {
    description = "cuDNN";
    describe(operands[0].shape, input_);
    describe(operands[2].shape, result_);
    const Shape& weights = operands[1].shape;
    api.require(api.cudnnCreateFilterDescriptor(weights_.out()));
    api.require(api.cudnnSetFilter4dDescriptor(weights_.get(), CUDNN_DATA_FLOAT, CUDNN_TENSOR_NHWC,
                                               as_int(weights[0]), as_int(weights[1]),
                                               as_int(weights[2]), as_int(weights[3])));
    api.require(api.cudnnCreateConvolutionDescriptor(op_.out()));
    api.require(api.cudnnSetConvolution2dDescriptor(
        op_.get(), as_int(window.pad_before[0]), as_int(window.pad_before[1]),
        as_int(window.stride[0]), as_int(window.stride[1]), as_int(window.dilation[0]),
        as_int(window.dilation[1]), CUDNN_CROSS_CORRELATION, CUDNN_DATA_FLOAT));
    // The default would round to TF32.
    api.require(api.cudnnSetConvolutionMathType(op_.get(), CUDNN_FMA_MATH));
  }

  /// The first that cuDNN's heuristics name, other than by Fourier transforms, which lose digits.
  bool choose_algorithm() {
    constexpr size_t most_workspace = size_t{512} << 20;
    std::array<cudnnConvolutionFwdAlgoPerf_t, size_t{2} * CUDNN_CONVOLUTION_FWD_ALGO_COUNT>
        choices{};
    int count = 0;
    const std::lock_guard lock(handle_.mutex);
    if (api_.cudnnGetConvolutionForwardAlgorithm_v7(handle_.handle, input_.get(), weights_.get(),
                                                    op_.get(), result_.get(), choices.size(),
                                                    &count, choices.data()) != CUDNN_STATUS_SUCCESS)
      return false;
    for (const cudnnConvolutionFwdAlgoPerf_t& choice : std::span(choices).first(count)) {
      algorithm_ = choice.algo;
      if (choice.status != CUDNN_STATUS_SUCCESS || choice.determinism != CUDNN_DETERMINISTIC ||
          algorithm_ == CUDNN_CONVOLUTION_FWD_ALGO_FFT ||
          algorithm_ == CUDNN_CONVOLUTION_FWD_ALGO_FFT_TILING)
        continue;
      const cudnnStatus_t status = api_.cudnnGetConvolutionForwardWorkspaceSize(
          handle_.handle, input_.get(), weights_.get(), op_.get(), result_.get(), algorithm_,
          &workspace_bytes_);
      need_workspace(workspace_bytes_);
      if (status == CUDNN_STATUS_SUCCESS && workspace_bytes_ <= most_workspace) return true;
    }
    return false;
  }

  void enqueue(std::byte* const* operands, CUstream stream) const override {
    constexpr float one = 1;
    constexpr float zero = 0;
    const std::lock_guard lock(handle_.mutex);
    api_.require(api_.cudnnSetStream(handle_.handle, stream));
    api_.require(api_.cudnnConvolutionForward(
        handle_.handle, &one, input_.get(), operands[0], weights_.get(), operands[1], op_.get(),
        algorithm_, workspace(operands), workspace_bytes_, &zero, result_.get(), operands[2]));
  }

 private:
  using OwnedTensor = Owned<cudnnTensorDescriptor_t, cudnnStatus_t>;

  void describe(const Shape& shape, OwnedTensor& tensor) const {
    api_.require(api_.cudnnCreateTensorDescriptor(tensor.out()));
    api_.require(api_.cudnnSetTensor4dDescriptor(tensor.get(), CUDNN_TENSOR_NHWC, CUDNN_DATA_FLOAT,
                                                 as_int(shape[0]), as_int(shape[1]),
                                                 as_int(shape[2]), as_int(shape[3])));
  }

  const Cudnn& api_;
  LibraryHandle<cudnnHandle_t>& handle_;
  OwnedTensor input_{api_.cudnnDestroyTensorDescriptor};
  OwnedTensor result_{api_.cudnnDestroyTensorDescriptor};
  Owned<cudnnFilterDescriptor_t, cudnnStatus_t> weights_{api_.cudnnDestroyFilterDescriptor};
  Owned<cudnnConvolutionDescriptor_t, cudnnStatus_t> op_{api_.cudnnDestroyConvolutionDescriptor};
  cudnnConvolutionFwdAlgo_t algorithm_{};
  size_t workspace_bytes_ = 0;
};

}  // namespace

std::shared_ptr<const LibraryCall> cudnn_conv(CUcontext context, const Window& window,
                                              const LibraryCall::Operands& operands) {
  const auto counts_fit = [](const Layout& layout) {
    return element_count(layout.shape) <= INT32_MAX;
  };
  const Cudnn* const api = if_installed<Cudnn>();
  if (api == nullptr || !same(window.pad_before, window.pad_after) ||
      !std::ranges::all_of(operands, counts_fit))
    return nullptr;
  const InContext inside(context);
  auto* const handle = handle_for(context, api->cudnnCreate);
  if (handle == nullptr) return nullptr;
  auto conv = std::make_shared<CudnnConv>(*api, *handle, window, operands);
  return conv->choose_algorithm() ? conv : nullptr;
}

}  // namespace plait::gpu

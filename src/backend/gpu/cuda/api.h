// The part of CUDA's driver API that Plait calls.
#pragma once

#include <cuda.h>

#include "backend/gpu/driver.h"
#include "backend/gpu/library.h"

namespace plait::gpu {

struct Cuda {
  Library library{"the NVIDIA driver", "libcuda.so.1"};
  PLAIT_IMPORT(cuCtxPopCurrent);
  PLAIT_IMPORT(cuCtxPushCurrent);
  PLAIT_IMPORT(cuCtxRecordEvent);
  PLAIT_IMPORT(cuDeviceGet);
  PLAIT_IMPORT(cuDeviceGetAttribute);
  PLAIT_IMPORT(cuDeviceGetCount);
  PLAIT_IMPORT(cuDeviceGetName);
  PLAIT_IMPORT(cuDevicePrimaryCtxRetain);
  PLAIT_IMPORT(cuDriverGetVersion);
  PLAIT_IMPORT(cuEventCreate);
  PLAIT_IMPORT(cuEventDestroy);
  PLAIT_IMPORT(cuEventQuery);
  PLAIT_IMPORT(cuEventRecord);
  PLAIT_IMPORT(cuEventSynchronize);
  PLAIT_IMPORT(cuGetErrorString);
  PLAIT_IMPORT(cuGraphAddChildGraphNode);
  PLAIT_IMPORT(cuGraphAddDependencies);
  PLAIT_IMPORT(cuGraphAddKernelNode);
  PLAIT_IMPORT(cuGraphCreate);
  PLAIT_IMPORT(cuGraphDestroy);
  PLAIT_IMPORT(cuGraphExecChildGraphNodeSetParams);
  PLAIT_IMPORT(cuGraphExecDestroy);
  PLAIT_IMPORT(cuGraphExecKernelNodeSetParams);
  PLAIT_IMPORT(cuGraphInstantiate);
  PLAIT_IMPORT(cuGraphLaunch);
  PLAIT_IMPORT(cuInit);
  PLAIT_IMPORT(cuLaunchKernel);
  PLAIT_IMPORT(cuMemAllocFromPoolAsync);
  PLAIT_IMPORT(cuMemFreeAsync);
  PLAIT_IMPORT(cuMemFreeHost);
  PLAIT_IMPORT(cuMemHostAlloc);
  PLAIT_IMPORT(cuMemPoolCreate);
  PLAIT_IMPORT(cuMemPoolSetAttribute);
  PLAIT_IMPORT(cuMemcpyDtoHAsync);
  PLAIT_IMPORT(cuMemcpyHtoDAsync);
  PLAIT_IMPORT(cuModuleGetFunction);
  PLAIT_IMPORT(cuModuleLoadData);
  PLAIT_IMPORT(cuStreamBeginCapture);
  PLAIT_IMPORT(cuStreamCreate);
  PLAIT_IMPORT(cuStreamDestroy);
  PLAIT_IMPORT(cuStreamEndCapture);
  PLAIT_IMPORT(cuStreamSynchronize);
  PLAIT_IMPORT(cuStreamWaitEvent);
};

inline const Cuda& cuda() {
  static const auto* const api = new Cuda;
  return *api;
}

inline void require_cuda(CUresult status, const char* action) {
  if (status == CUDA_SUCCESS) return;
  const char* reason = nullptr;
  cuda().cuGetErrorString(status, &reason);
  fail(status == CUDA_ERROR_OUT_OF_MEMORY ? ErrorKind::memory : ErrorKind::unsupported,
       "CUDA failed to {}: {}", action, reason != nullptr ? reason : "an unknown error");
}

/// The legacy default stream. PyTorch and CuPy use it too unless they are told otherwise, so
/// tensors pass between them and Plait in order with no further ado.
inline constexpr std::nullptr_t cuda_queue = nullptr;

/// Makes a context the thread's own for a while. Other libraries rely on the one that it had.
class InContext {
 public:
  explicit InContext(CUcontext context)
      : is_entered_(cuda().cuCtxPushCurrent(context) == CUDA_SUCCESS) {}
  InContext(const InContext&) = delete;
  InContext& operator=(const InContext&) = delete;
  ~InContext() {
    CUcontext left = nullptr;
    if (is_entered_) cuda().cuCtxPopCurrent(&left);
  }

 private:
  bool is_entered_;
};

/// Made, and marked, within its context.
class CudaEvent final : public Pending {
 public:
  CudaEvent() {
    require_cuda(cuda().cuEventCreate(&event_, CU_EVENT_DISABLE_TIMING), "make an event");
  }
  CudaEvent(const CudaEvent&) = delete;
  CudaEvent& operator=(const CudaEvent&) = delete;
  ~CudaEvent() override { cuda().cuEventDestroy(event_); }

  void mark() { require_cuda(cuda().cuEventRecord(event_, cuda_queue), "mark its stream"); }
  bool is_done() override { return cuda().cuEventQuery(event_) != CUDA_ERROR_NOT_READY; }
  void wait() override { require_cuda(cuda().cuEventSynchronize(event_), "finish its work"); }
  CUevent get() const { return event_; }

 private:
  CUevent event_ = nullptr;
};

struct CudaCode final : Code {
  CUfunction function = nullptr;
};

/// A launch as the API takes it. It points into its arguments.
class CudaLaunch {
 public:
  CudaLaunch(const Launch& launch, std::byte* const* operands) {
    for (size_t i = 0; i < launch.operands; ++i)
      arguments_.push_back(const_cast<void*>(static_cast<const void*>(operands + i)));
    for (const int64_t& number : launch.numbers)
      arguments_.push_back(const_cast<int64_t*>(&number));
    parameters_.func = static_cast<const CudaCode*>(launch.code)->function;
    parameters_.gridDimX = static_cast<unsigned>(launch.groups);
    parameters_.blockDimX = static_cast<unsigned>(launch.threads);
    parameters_.gridDimY = parameters_.gridDimZ = parameters_.blockDimY = parameters_.blockDimZ = 1;
    parameters_.kernelParams = arguments_.data();
  }
  CudaLaunch(const CudaLaunch&) = delete;
  CudaLaunch& operator=(const CudaLaunch&) = delete;

  const CUDA_KERNEL_NODE_PARAMS* get() const { return &parameters_; }

 private:
  CUDA_KERNEL_NODE_PARAMS parameters_{};
  detail::SmallVector<void*, 32> arguments_;
};

/// The launches as one graph. With `overlaps`, each kernel starts while the one before it runs,
/// and waits for it where it says AWAIT_EARLIER_KERNELS.
Replay record_graph(CUcontext context, std::span<const Launch> launches, std::byte* const* operands,
                    bool overlaps);

/// Machine code for this compute capability, such as 90, from NVRTC or from the cache on disk.
std::string cuda_binary(const std::string& text, int capability);

}  // namespace plait::gpu

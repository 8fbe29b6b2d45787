// Stands in for the NVIDIA driver, so that the CUDA driver and NVRTC are tested where there is no
// GPU. It has an H100's numbers and memory that can be copied, but its kernels do nothing.
#include <cuda.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>

namespace {

constexpr size_t memory_bytes = size_t{8} << 30;

CUresult note(const char* event) {
  std::printf("%s\n", event);
  return CUDA_SUCCESS;
}

void* host_address(CUdeviceptr address) {
  return reinterpret_cast<void*>(address);  // NOLINT(performance-no-int-to-ptr)
}

}  // namespace

#define SUCCEEDS(name, ...) \
  CUresult name(__VA_ARGS__) { return CUDA_SUCCESS; }
SUCCEEDS(cuInit, unsigned)
SUCCEEDS(cuCtxPopCurrent, CUcontext*)
SUCCEEDS(cuCtxPushCurrent, CUcontext)
SUCCEEDS(cuCtxRecordEvent, CUcontext, CUevent)
SUCCEEDS(cuDeviceGet, CUdevice*, int)
SUCCEEDS(cuDeviceGetName, char*, int, CUdevice)
SUCCEEDS(cuDevicePrimaryCtxRetain, CUcontext*, CUdevice)
SUCCEEDS(cuEventCreate, CUevent*, unsigned)
SUCCEEDS(cuEventDestroy, CUevent)
SUCCEEDS(cuEventQuery, CUevent)
SUCCEEDS(cuEventRecord, CUevent, CUstream)
SUCCEEDS(cuEventSynchronize, CUevent)
SUCCEEDS(cuGetErrorString, CUresult, const char**)
SUCCEEDS(cuGraphAddDependencies, CUgraph, const CUgraphNode*, const CUgraphNode*,
         const CUgraphEdgeData*, size_t)
SUCCEEDS(cuGraphAddKernelNode, CUgraphNode*, CUgraph, const CUgraphNode*, size_t,
         const CUDA_KERNEL_NODE_PARAMS*)
SUCCEEDS(cuGraphCreate, CUgraph*, unsigned)
SUCCEEDS(cuGraphDestroy, CUgraph)
SUCCEEDS(cuGraphExecChildGraphNodeSetParams, CUgraphExec, CUgraphNode, CUgraph)
SUCCEEDS(cuGraphExecDestroy, CUgraphExec)
SUCCEEDS(cuGraphExecKernelNodeSetParams, CUgraphExec, CUgraphNode, const CUDA_KERNEL_NODE_PARAMS*)
SUCCEEDS(cuGraphInstantiate, CUgraphExec*, CUgraph, unsigned long long)
SUCCEEDS(cuMemPoolCreate, CUmemoryPool*, const CUmemPoolProps*)
SUCCEEDS(cuMemPoolSetAttribute, CUmemoryPool, CUmemPool_attribute, void*)
SUCCEEDS(cuModuleGetFunction, CUfunction*, CUmodule, const char*)
SUCCEEDS(cuStreamBeginCapture, CUstream, CUstreamCaptureMode)
SUCCEEDS(cuStreamCreate, CUstream*, unsigned)
SUCCEEDS(cuStreamDestroy, CUstream)
SUCCEEDS(cuStreamEndCapture, CUstream, CUgraph*)
SUCCEEDS(cuStreamSynchronize, CUstream)
SUCCEEDS(cuStreamWaitEvent, CUstream, CUevent, unsigned)

CUresult cuDriverGetVersion(int* version) {
  *version = CUDA_VERSION;
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int* count) {
  *count = 1;
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice) {
  *value = attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR      ? 9
           : attribute == CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT        ? 132
           : attribute == CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK ? 48 << 10
                                                                          : 0;
  return CUDA_SUCCESS;
}

CUresult cuMemAllocFromPoolAsync(CUdeviceptr* start, size_t bytes, CUmemoryPool, CUstream) {
  if (bytes > memory_bytes) return CUDA_ERROR_OUT_OF_MEMORY;
  *start = reinterpret_cast<CUdeviceptr>(std::calloc(bytes, 1));
  return CUDA_SUCCESS;
}

CUresult cuMemFreeAsync(CUdeviceptr start, CUstream) { return cuMemFreeHost(host_address(start)); }

CUresult cuMemHostAlloc(void** start, size_t bytes, unsigned) {
  *start = std::malloc(bytes);
  return CUDA_SUCCESS;
}

CUresult cuMemFreeHost(void* start) {
  std::free(start);
  return CUDA_SUCCESS;
}

CUresult cuMemcpyDtoHAsync(void* to, CUdeviceptr from, size_t bytes, CUstream) {
  std::memcpy(to, host_address(from), bytes);
  return CUDA_SUCCESS;
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void* from, size_t bytes, CUstream) {
  std::memcpy(host_address(to), from, bytes);
  return CUDA_SUCCESS;
}

CUresult cuModuleLoadData(CUmodule*, const void* image) {
  return std::memcmp(image, "\177ELF", 4) == 0 ? note("module") : CUDA_ERROR_INVALID_IMAGE;
}

CUresult cuLaunchKernel(CUfunction, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,
                        unsigned, CUstream, void**, void**) {
  return note("kernel");
}

CUresult cuGraphAddChildGraphNode(CUgraphNode*, CUgraph, const CUgraphNode*, size_t, CUgraph) {
  return note("child");
}

CUresult cuGraphLaunch(CUgraphExec, CUstream) { return note("graph"); }

// The driver for NVIDIA's GPUs.
#include <optional>

#include "backend/gpu/cuda/libraries.h"
#include "backend/gpu/cuda/staging.h"

namespace plait::gpu {
namespace {

constexpr const char* cuda_prelude = R"cuda(
typedef signed char i8; typedef short i16; typedef int i32; typedef long long i64;
typedef unsigned char u8; typedef unsigned short u16; typedef unsigned u32;
typedef unsigned long long u64;
#define KERNEL(threads, groups_on_a_core) \
  extern "C" __global__ __launch_bounds__(threads, groups_on_a_core) void
#define INLINE static __device__ __forceinline__
#define GLOBAL
#define LOCAL
#define SHARED __shared__
#define RESTRICT __restrict__
#define ALIGNED(bytes) __align__(bytes)
#define THREAD threadIdx.x
#define GROUP blockIdx.x
#define BARRIER __syncthreads()
#define SHUFFLE(value, distance) __shfl_xor_sync(~0u, value, distance)
#define OPERAND(name) char* name##_address
#define ADDRESS(name) name##_address
#define PREFETCH(address) asm volatile("prefetch.global.L2 [%0];" : : "l"(address))
#if __CUDA_ARCH__ >= 900
// The next kernel may then start, and get as far as this.
#define AWAIT_EARLIER_KERNELS \
  asm volatile("griddepcontrol.wait; griddepcontrol.launch_dependents;" : : : "memory")
#else
#define AWAIT_EARLIER_KERNELS
#endif
#define float_bits __float_as_uint
#define float_from_bits __uint_as_float
#define double_from_bits __longlong_as_double
INLINE float half_to_float(u16 bits) {
  float x;
  asm("cvt.f32.f16 %0, %1;" : "=f"(x) : "h"(bits));
  return x;
}
INLINE u16 float_to_half(float x) {
  u16 bits;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(x));
  return bits;
}
)cuda";

class CudaDriver final : public Driver {
 public:
  explicit CudaDriver(Device device) {
    int version = 0;
    require_cuda(cuda().cuDriverGetVersion(&version), "tell its version");
    if (version / 1000 < CUDA_VERSION / 1000) {
      fail(ErrorKind::unsupported, "the NVIDIA driver supports CUDA {}, but Plait needs {}",
           version / 1000, CUDA_VERSION / 1000);
    }
    CUdevice handle = 0;
    require_cuda(cuda().cuDeviceGet(&handle, device.index), "find a device");
    const auto attribute = [&](CUdevice_attribute which) {
      int value = 0;
      require_cuda(cuda().cuDeviceGetAttribute(&value, which, handle), "describe a device");
      return value;
    };
    std::array<char, 256> name{};
    require_cuda(cuda().cuDeviceGetName(name.data(), name.size(), handle), "describe a device");
    capability_ = 10 * attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
                  attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
    traits_ = {.device = device,
               .description = name.data(),
               .cores = attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
               .local_bytes = attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK),
               .warp = 32,
               .has_tensor_cores = capability_ >= 80,
               .prelude = cuda_prelude};
    require_cuda(cuda().cuDevicePrimaryCtxRetain(&context_, handle), "open a device");
    staging_.emplace(context_);

    const InContext inside(context_);
    CUmemPoolProps pool{};
    pool.allocType = CU_MEM_ALLOCATION_TYPE_PINNED;
    pool.location = {CU_MEM_LOCATION_TYPE_DEVICE, device.index};
    require_cuda(cuda().cuMemPoolCreate(&pool_, &pool), "make a pool of memory");
    // Otherwise each wait would give the freed memory back, and the next run would map it again.
    cuuint64_t kept_bytes = UINT64_MAX;
    require_cuda(
        cuda().cuMemPoolSetAttribute(pool_, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &kept_bytes),
        "make a pool of memory");
  }

  std::byte* allocate(int64_t bytes) override {
    const InContext inside(context_);
    CUdeviceptr start = 0;
    const CUresult status = cuda().cuMemAllocFromPoolAsync(&start, bytes, pool_, cuda_queue);
    if (status == CUDA_ERROR_OUT_OF_MEMORY) return nullptr;
    require_cuda(status, "allocate memory");
    return reinterpret_cast<std::byte*>(start);  // NOLINT(performance-no-int-to-ptr)
  }

  void release(std::byte* start) noexcept override {
    const InContext inside(context_);
    cuda().cuMemFreeAsync(reinterpret_cast<CUdeviceptr>(start), cuda_queue);
  }

  void upload(std::byte* to, const std::byte* from, int64_t bytes) override {
    staging_->upload(to, from, bytes);
  }

  std::unique_ptr<Pending> download(std::byte* to, const std::byte* from, int64_t bytes) override {
    return staging_->download(to, from, bytes);
  }

  std::unique_ptr<Code> compile(const std::string& text) override {
    const std::string binary = cuda_binary(text, capability_);
    const InContext inside(context_);
    CUmodule module = nullptr;
    require_cuda(cuda().cuModuleLoadData(&module, binary.data()), "load a kernel");
    auto code = std::make_unique<CudaCode>();
    require_cuda(cuda().cuModuleGetFunction(&code->function, module, kernel_name), "load a kernel");
    return code;
  }

  void launch(const Launch& launch, std::byte* const* operands) override {
    const InContext inside(context_);
    if (const auto* library = dynamic_cast<const CudaLibraryCall*>(launch.code))
      return library->enqueue(operands, cuda_queue);
    const CudaLaunch call(launch, operands);
    const CUDA_KERNEL_NODE_PARAMS& own = *call.get();
    require_cuda(cuda().cuLaunchKernel(own.func, own.gridDimX, 1, 1, own.blockDimX, 1, 1, 0,
                                       cuda_queue, own.kernelParams, nullptr),
                 "run a kernel");
  }

  Replay record(std::span<const Launch> launches, std::byte* const* operands) override {
    return record_graph(context_, launches, operands, capability_ >= 90);
  }

#ifdef PLAIT_WITH_CUBLAS
  std::shared_ptr<const LibraryCall> library_product(
      const LibraryCall::Operands& operands) override {
    return cublas_product(context_, operands);
  }
#endif
#ifdef PLAIT_WITH_CUDNN
  std::shared_ptr<const LibraryCall> library_conv(const Window& window,
                                                  const LibraryCall::Operands& operands) override {
    return cudnn_conv(context_, window, operands);
  }
#endif

  std::unique_ptr<Pending> mark() override { return marked_event(); }

  void synchronize() override {
    const InContext inside(context_);
    require_cuda(cuda().cuStreamSynchronize(cuda_queue), "finish its work");
  }

  void hand_over(void* stream) override {
    const InContext inside(context_);
    require_cuda(cuda().cuStreamWaitEvent(static_cast<CUstream>(stream), marked_event()->get(), 0),
                 "order two streams");
  }

  void take_back() noexcept override {
    const InContext inside(context_);
    CUevent others = nullptr;
    if (cuda().cuEventCreate(&others, CU_EVENT_DISABLE_TIMING) != CUDA_SUCCESS) return;
    cuda().cuCtxRecordEvent(context_, others);
    cuda().cuStreamWaitEvent(cuda_queue, others, 0);
    cuda().cuEventDestroy(others);
  }

 private:
  std::unique_ptr<CudaEvent> marked_event() const {
    const InContext inside(context_);
    auto event = std::make_unique<CudaEvent>();
    event->mark();
    return event;
  }

  CUcontext context_ = nullptr;
  CUmemoryPool pool_ = nullptr;
  int capability_ = 0;
  std::optional<Staging> staging_;
};

}  // namespace

int count_cuda_devices() {
  const CUresult status = cuda().cuInit(0);
  if (status == CUDA_ERROR_NO_DEVICE) return 0;
  require_cuda(status, "start");
  int count = 0;
  require_cuda(cuda().cuDeviceGetCount(&count), "count its devices");
  return count;
}

std::unique_ptr<Driver> open_cuda(Device device) { return std::make_unique<CudaDriver>(device); }

}  // namespace plait::gpu

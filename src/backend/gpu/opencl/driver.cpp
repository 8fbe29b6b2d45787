// The driver for OpenCL 1.2 and later, from any vendor.
#include "backend/gpu/driver.h"

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include <algorithm>
#include <map>
#include <mutex>

#include "backend/gpu/library.h"
#include "base/array.h"

namespace plait::gpu {
namespace {

constexpr const char* opencl_prelude = R"(
#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif
typedef char i8; typedef short i16; typedef int i32; typedef long i64;
typedef uchar u8; typedef ushort u16; typedef uint u32; typedef ulong u64;
#define KERNEL(threads, groups_on_a_core) \
  __kernel __attribute__((reqd_work_group_size(threads, 1, 1))) void
#define INLINE static inline
#define GLOBAL __global
#define LOCAL __local
#define SHARED __local
#define RESTRICT restrict
#define ALIGNED(bytes) __attribute__((aligned(bytes)))
#define THREAD ((u32)get_local_id(0))
#define GROUP ((u32)get_group_id(0))
#define BARRIER barrier(CLK_LOCAL_MEM_FENCE)
// OpenCL has no addresses on the host, so an operand comes as a buffer and an offset.
#define OPERAND(name) __global char* name##_buffer, i64 name##_offset
#define ADDRESS(name) (name##_buffer + name##_offset)
#define PREFETCH(address)
#define AWAIT_EARLIER_KERNELS
#define float_bits as_uint
#define float_from_bits as_float
#define double_from_bits as_double
INLINE float half_to_float(u16 bits) { return vload_half(0, (const half*)&bits); }
INLINE u16 float_to_half(float x) { u16 bits; vstore_half_rte(x, 0, (half*)&bits); return bits; }
)";

struct OpenCl {
  Library library{"OpenCL", "libOpenCL.so.1"};
  PLAIT_IMPORT(clBuildProgram);
  PLAIT_IMPORT(clCreateBuffer);
  PLAIT_IMPORT(clCreateCommandQueue);
  PLAIT_IMPORT(clCreateContext);
  PLAIT_IMPORT(clCreateKernel);
  PLAIT_IMPORT(clCreateProgramWithSource);
  PLAIT_IMPORT(clEnqueueCopyBuffer);
  PLAIT_IMPORT(clEnqueueMarkerWithWaitList);
  PLAIT_IMPORT(clEnqueueNDRangeKernel);
  PLAIT_IMPORT(clEnqueueReadBuffer);
  PLAIT_IMPORT(clFinish);
  PLAIT_IMPORT(clFlush);
  PLAIT_IMPORT(clGetDeviceIDs);
  PLAIT_IMPORT(clGetDeviceInfo);
  PLAIT_IMPORT(clGetEventInfo);
  PLAIT_IMPORT(clGetPlatformIDs);
  PLAIT_IMPORT(clGetProgramBuildInfo);
  PLAIT_IMPORT(clReleaseEvent);
  PLAIT_IMPORT(clReleaseKernel);
  PLAIT_IMPORT(clReleaseMemObject);
  PLAIT_IMPORT(clReleaseProgram);
  PLAIT_IMPORT(clSetKernelArg);
  PLAIT_IMPORT(clWaitForEvents);
};

const OpenCl& cl() {
  static const auto* const api = new OpenCl;
  return *api;
}

bool is_out_of_memory(cl_int status) {
  return status == CL_MEM_OBJECT_ALLOCATION_FAILURE || status == CL_OUT_OF_RESOURCES ||
         status == CL_OUT_OF_HOST_MEMORY || status == CL_INVALID_BUFFER_SIZE;
}

void require_success(cl_int status, const char* action) {
  if (is_out_of_memory(status))
    fail(ErrorKind::memory, "OpenCL ran out of memory or resources to {}", action);
  if (status != CL_SUCCESS)
    fail(ErrorKind::unsupported, "OpenCL failed to {}, with error {}", action, status);
}

template <class T>
T device_info(cl_device_id device, cl_device_info what) {
  T value{};
  require_success(cl().clGetDeviceInfo(device, what, sizeof(T), &value, nullptr),
                  "describe a device");
  return value;
}

bool is_a_cpu(cl_device_id device) {
  return (device_info<cl_device_type>(device, CL_DEVICE_TYPE) & CL_DEVICE_TYPE_CPU) != 0;
}

/// Those that can run the kernels, with the GPUs first.
std::vector<cl_device_id> usable_devices() {
  constexpr cl_uint most = 64;
  std::array<cl_platform_id, most> platforms{};
  cl_uint platform_count = 0;
  // Having no platforms, or no devices, is reported as an error.
  cl().clGetPlatformIDs(most, platforms.data(), &platform_count);
  std::vector<cl_device_id> all;
  for (cl_platform_id platform : std::span(platforms).first(std::min(platform_count, most))) {
    std::array<cl_device_id, most> own{};
    cl_uint count = 0;
    cl().clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, most, own.data(), &count);
    all.insert(all.end(), own.begin(), own.begin() + std::min(count, most));
  }
  std::erase_if(all, [](cl_device_id device) {
    return device_info<size_t>(device, CL_DEVICE_MAX_WORK_GROUP_SIZE) < group_threads ||
           device_info<cl_ulong>(device, CL_DEVICE_LOCAL_MEM_SIZE) < least_local_bytes;
  });
  std::ranges::stable_sort(all, {}, is_a_cpu);
  return all;
}

struct OpenClCode final : Code {
  ~OpenClCode() override {
    if (kernel != nullptr) cl().clReleaseKernel(kernel);
    if (program != nullptr) cl().clReleaseProgram(program);
  }
  cl_program program = nullptr;
  cl_kernel kernel = nullptr;
};

class OpenClEvent final : public Pending {
 public:
  OpenClEvent(cl_event event, bool writes_host) : event_(event), writes_host_(writes_host) {}
  ~OpenClEvent() override {
    if (writes_host_) cl().clWaitForEvents(1, &event_);
    cl().clReleaseEvent(event_);
  }

  bool is_done() override {
    cl_int state = CL_COMPLETE;
    cl().clGetEventInfo(event_, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof(state), &state, nullptr);
    return state <= CL_COMPLETE;
  }
  void wait() override { require_success(cl().clWaitForEvents(1, &event_), "finish its work"); }

 private:
  cl_event event_;
  bool writes_host_;
};

class OpenClDriver final : public Driver {
 public:
  explicit OpenClDriver(Device device) : device_(usable_devices().at(device.index)) {
    traits_ = {
        .device = device,
        .description = device_info<std::array<char, 1024>>(device_, CL_DEVICE_NAME).data(),
        .cores = static_cast<int>(device_info<cl_uint>(device_, CL_DEVICE_MAX_COMPUTE_UNITS)),
        .local_bytes =
            static_cast<int64_t>(device_info<cl_ulong>(device_, CL_DEVICE_LOCAL_MEM_SIZE)),
        .has_float64 = device_info<cl_device_fp_config>(device_, CL_DEVICE_DOUBLE_FP_CONFIG) != 0,
        .is_emulated = is_a_cpu(device_),
        .prelude = opencl_prelude};
    // So that the kernels of a large GPU can be tested without one.
    if (traits_.is_emulated && !environment_variable("PLAIT_TEST_AS_GPU").empty()) {
      traits_.is_emulated = false;
      traits_.cores = 132;
    }
    if ((device_info<cl_device_fp_config>(device_, CL_DEVICE_SINGLE_FP_CONFIG) &
         CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT) != 0)
      options_ += " -cl-fp32-correctly-rounded-divide-sqrt";
    room_ = static_cast<int64_t>(device_info<cl_ulong>(device_, CL_DEVICE_GLOBAL_MEM_SIZE));
    cl_int status = CL_SUCCESS;
    context_ = cl().clCreateContext(nullptr, 1, &device_, nullptr, nullptr, &status);
    require_success(status, "make a context");
    queue_ = cl().clCreateCommandQueue(context_, device_, 0, &status);
    require_success(status, "make a queue");
  }

  std::byte* allocate(int64_t bytes) override {
    const std::lock_guard lock(mutex_);
    // Some drivers hand out more than they have, and fail only when it is used.
    if (bytes > room_) return nullptr;
    cl_int status = CL_SUCCESS;
    cl_mem buffer = cl().clCreateBuffer(context_, CL_MEM_READ_WRITE, bytes, nullptr, &status);
    if (is_out_of_memory(status)) return nullptr;
    require_success(status, "allocate memory");
    // A buffer has no address, so it is given one that no other memory of the process has.
    const std::intptr_t first_address = (std::intptr_t{1 << 14} + traits_.device.index) << 48;
    const auto last = buffers_.rbegin();
    const std::intptr_t address =
        buffers_.empty() ? first_address : last->first + round_up(last->second.bytes + 1, 256);
    buffers_[address] = {buffer, bytes};
    room_ -= bytes;
    return reinterpret_cast<std::byte*>(address);  // NOLINT(performance-no-int-to-ptr)
  }

  void release(std::byte* start) noexcept override {
    const std::lock_guard lock(mutex_);
    const auto found = buffers_.find(reinterpret_cast<std::intptr_t>(start));
    cl().clReleaseMemObject(found->second.handle);
    room_ += found->second.bytes;
    buffers_.erase(found);
  }

  void upload(std::byte* to, const std::byte* from, int64_t bytes) override {
    const auto [buffer, offset] = place_of(to);
    // Making a buffer copies at once, where a write would wait for the queue to be empty.
    cl_int status = CL_SUCCESS;
    cl_mem staged = cl().clCreateBuffer(context_, CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR, bytes,
                                        const_cast<std::byte*>(from), &status);
    require_success(status, "copy to the device");
    status =
        cl().clEnqueueCopyBuffer(queue_, staged, buffer, 0, offset, bytes, 0, nullptr, nullptr);
    cl().clReleaseMemObject(staged);
    require_success(status, "copy to the device");
    cl().clFlush(queue_);
  }

  std::unique_ptr<Pending> download(std::byte* to, const std::byte* from, int64_t bytes) override {
    const auto [buffer, offset] = place_of(from);
    cl_event event = nullptr;
    require_success(
        cl().clEnqueueReadBuffer(queue_, buffer, CL_FALSE, offset, bytes, to, 0, nullptr, &event),
        "copy from the device");
    cl().clFlush(queue_);
    return std::make_unique<OpenClEvent>(event, true);
  }

  std::unique_ptr<Code> compile(const std::string& text) override {
    auto code = std::make_unique<OpenClCode>();
    const char* letters = text.c_str();
    cl_int status = CL_SUCCESS;
    code->program = cl().clCreateProgramWithSource(context_, 1, &letters, nullptr, &status);
    require_success(status, "read a kernel");
    status = cl().clBuildProgram(code->program, 1, &device_, options_.c_str(), nullptr, nullptr);
    if (status == CL_BUILD_PROGRAM_FAILURE) {
      std::string log(1 << 20, 0);
      cl().clGetProgramBuildInfo(code->program, device_, CL_PROGRAM_BUILD_LOG, log.size() - 1,
                                 log.data(), nullptr);
      fail(ErrorKind::unsupported, "OpenCL cannot compile a kernel: {}", log.c_str());
    }
    require_success(status, "compile a kernel");
    code->kernel = cl().clCreateKernel(code->program, kernel_name, &status);
    require_success(status, "load a kernel");
    return code;
  }

  void launch(const Launch& launch, std::byte* const* operands) override {
    cl_kernel kernel = static_cast<const OpenClCode*>(launch.code)->kernel;
    // A kernel keeps its arguments in itself until it is queued.
    const std::lock_guard lock(launch_mutex_);
    cl_uint count = 0;
    const auto pass = [&](size_t bytes, const void* value) {
      require_success(cl().clSetKernelArg(kernel, count++, bytes, value), "pass an argument");
    };
    for (const std::byte* operand : std::span(operands, launch.operands)) {
      const auto [buffer, offset] = place_of(operand);
      pass(sizeof(cl_mem), static_cast<const void*>(&buffer));
      pass(sizeof(offset), &offset);
    }
    for (const int64_t number : launch.numbers) pass(sizeof(number), &number);
    const auto group = static_cast<size_t>(launch.threads);
    const size_t all = group * static_cast<size_t>(launch.groups);
    require_success(
        cl().clEnqueueNDRangeKernel(queue_, kernel, 1, nullptr, &all, &group, 0, nullptr, nullptr),
        "run a kernel");
    cl().clFlush(queue_);
  }

  std::unique_ptr<Pending> mark() override {
    cl_event event = nullptr;
    require_success(cl().clEnqueueMarkerWithWaitList(queue_, 0, nullptr, &event), "mark its queue");
    cl().clFlush(queue_);
    return std::make_unique<OpenClEvent>(event, false);
  }

  void synchronize() override { require_success(cl().clFinish(queue_), "finish its work"); }

 private:
  struct Buffer {
    cl_mem handle;
    int64_t bytes;
  };

  /// An operand with no elements may lie anywhere, and then gets no buffer.
  std::pair<cl_mem, int64_t> place_of(const std::byte* pointer) {
    const auto address = reinterpret_cast<std::intptr_t>(pointer);
    const std::lock_guard lock(mutex_);
    auto found = buffers_.upper_bound(address);
    if (found == buffers_.begin()) return {};
    --found;
    return {found->second.handle, address - found->first};
  }

  cl_device_id device_;
  cl_context context_ = nullptr;
  cl_command_queue queue_ = nullptr;
  std::string options_ = "-cl-std=CL1.2 -w";
  std::mutex launch_mutex_;
  std::mutex mutex_;  ///< over what follows
  std::map<std::intptr_t, Buffer> buffers_;
  int64_t room_ = 0;
};

}  // namespace

int count_opencl_devices() { return static_cast<int>(usable_devices().size()); }

std::unique_ptr<Driver> open_opencl(Device device) {
  return std::make_unique<OpenClDriver>(device);
}

}  // namespace plait::gpu

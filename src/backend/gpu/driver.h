// What the GPU back end needs from CUDA or OpenCL: memory, a compiler, and one queue of work.
#pragma once

#include <plait/detail/shape_rules.h>
#include <plait/device.h>

#include <functional>
#include <memory>
#include <span>

#include "base/array.h"

namespace plait::gpu {

/// Every allocation starts at a multiple of this, and so must every buffer that a kernel is given.
inline constexpr int64_t widest_access = 16;
/// The most threads in a group. Each device has this many, and this much local memory.
inline constexpr int group_threads = 256;
inline constexpr int64_t least_local_bytes = 32 << 10;
/// Of the one kernel in each text.
inline constexpr const char* kernel_name = "plait_kernel";

struct Traits {
  Device device;
  std::string description;
  int cores = 1;
  int64_t local_bytes = least_local_bytes;
  /// How many neighbouring threads can pass values to each other without memory.
  int warp = 1;
  bool has_float64 = true;
  bool has_tensor_cores = false;
  /// Whether it is a CPU in disguise, where compiling costs more than tuned kernels would save.
  bool is_emulated = false;
  /// The macros in which CUDA C++ and OpenCL C differ. Each driver's prelude explains them.
  const char* prelude = "";
};

/// A compiled kernel.
struct Code {
  virtual ~Code() = default;
};

/// A routine of the vendor's, prepared for some sizes. It is launched with two factors, the result,
/// and scratch memory.
struct LibraryCall : Code {
  using Operands = std::array<Layout, 3>;

  std::string description;
  int64_t scratch_bytes = 0;
};

/// A kernel's arguments are its operands' addresses, and then `numbers`.
struct Launch {
  const Code* code = nullptr;
  int64_t groups = 1;
  int threads = group_threads;
  size_t operands = 0;
  std::vector<int64_t> numbers = {};
};

/// The work up to some place in the queue.
struct Pending {
  virtual ~Pending() = default;
  virtual bool is_done() = 0;
  virtual void wait() = 0;
};

/// Queues several launches, whose operands follow one another. False if it queued nothing.
using Replay = std::function<bool(std::byte* const* operands)>;

/// One device. Any thread may call it, and it lives as long as the process. Addresses on the
/// device can be added to and compared, but not read.
class Driver {
 public:
  virtual ~Driver() = default;
  const Traits& traits() const { return traits_; }

  /// Null if there is no room.
  virtual std::byte* allocate(int64_t bytes) = 0;
  /// The work that is already queued may still use it.
  virtual void release(std::byte* start) noexcept = 0;

  /// `from` may be written again as soon as this returns.
  virtual void upload(std::byte* to, const std::byte* from, int64_t bytes) = 0;
  /// `to` is filled by the result's `wait`, and must outlive the result.
  virtual std::unique_ptr<Pending> download(std::byte* to, const std::byte* from,
                                            int64_t bytes) = 0;

  virtual std::unique_ptr<Code> compile(const std::string& text) = 0;
  virtual void launch(const Launch& launch, std::byte* const* operands) = 0;
  /// Empty if the driver has no quicker way than one launch after another.
  virtual Replay record(std::span<const Launch> /*launches*/, std::byte* const* /*operands*/) {
    return {};
  }

  /// Each is null if no library serves. A product's operands are [matrices, rows, columns], and its
  /// factors float32 or bfloat16. A convolution's are dense, of float32, with the channels last.
  virtual std::shared_ptr<const LibraryCall> library_product(
      const LibraryCall::Operands& /*operands*/) {
    return nullptr;
  }
  virtual std::shared_ptr<const LibraryCall> library_conv(
      const Window& /*window*/, const LibraryCall::Operands& /*operands*/) {
    return nullptr;
  }

  virtual std::unique_ptr<Pending> mark() = 0;
  virtual void synchronize() = 0;
  /// Has a stream of another library wait for the queue.
  virtual void hand_over(void* /*stream*/) {}
  /// Has the queue wait for every other stream, since the one that had the memory may be gone.
  virtual void take_back() noexcept {}

 protected:
  Traits traits_;
};

/// For a device other than the CPU. One that cannot be used is an error that says why.
Driver& driver_of(Device device);

// Each of these throws if the driver's library is missing.
int count_cuda_devices();
std::unique_ptr<Driver> open_cuda(Device device);
int count_opencl_devices();
std::unique_ptr<Driver> open_opencl(Device device);

}  // namespace plait::gpu

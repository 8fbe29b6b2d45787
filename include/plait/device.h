// Where tensors live and models run: the CPU, or a GPU through CUDA or OpenCL. The work given to
// one GPU is done in order, and a call returns before it is done.
#pragma once

#include <plait/view.h>

#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace plait {

class Tensor;

std::string to_string(Device device);
/// The device that `to_string` calls `name`.
Device device_from_name(std::string_view name);

/// The CPU, and then each device that a driver on this machine offers.
std::vector<Device> devices();
/// What its maker calls it, such as "NVIDIA H100". One that cannot be used is an error that says
/// why.
std::string device_description(Device device);

/// The tensor itself if it is on that device, and else a copy there.
Tensor to_device(const Tensor& x, Device device);
/// Waits until the device has done all the work that it was given.
void synchronize(Device device);

/// A copy to the CPU that does not block, of the elements as all earlier work leaves them.
class Readback {
 public:
  explicit Readback(const Tensor& x);

  /// Whether `get` would return at once.
  bool is_ready() const;
  /// Waits for the copy.
  Tensor get() const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace plait

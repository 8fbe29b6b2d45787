// Tensors from one device to another.
#include <mutex>

#include "backend/dispatch.h"
#include "backend/gpu/memory.h"
#include "base/fail.h"
#include "tensor/extras.h"

namespace plait {

Tensor to_device(const Tensor& x, Device device) {
  require_defined("to_device", x);
  if (x.device() == device) return x;
  if (x.is_recorded()) {
    fail(ErrorKind::unsupported,
         "to_device: a recorded tensor lives where its model runs; give the device to compile");
  }
  Tensor result(moved_to(device, x.elements("to_device")));
  gpu::release_overdue();
  return x.has_labels() ? labelled(result, x.labels()) : result;
}

struct Readback::State {
  Array result;
  std::mutex mutex;
  std::optional<gpu::Download> download;
};

Readback::Readback(const Tensor& x) : state_(std::make_shared<State>()) {
  const Array& array = x.elements("Readback");
  state_->result =
      array.device.is_cpu()
          ? dense_copy(array)
          : state_->download.emplace(is_contiguous(array) ? array : dense_copy(array)).result;
}

bool Readback::is_ready() const {
  // Whoever holds it is waiting for the copy.
  const std::unique_lock lock(state_->mutex, std::try_to_lock);
  if (!lock) return false;
  return !state_->download || !state_->download->pending || state_->download->pending->is_done();
}

Tensor Readback::get() const {
  const std::lock_guard lock(state_->mutex);
  if (state_->download) state_->download->wait();
  state_->download.reset();
  return Tensor(state_->result);
}

}  // namespace plait

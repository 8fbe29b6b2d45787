#include "backend/gpu/memory.h"

#include <list>
#include <mutex>

#include "backend/cpu/eager.h"
#include "base/fail.h"
#include "ir/builder.h"
#include "ir/views.h"

namespace plait::gpu {
namespace {

struct DeviceStorage : detail::Storage {
  Driver* driver = nullptr;
};

struct LateReleases {
  struct Entry {
    std::unique_ptr<Pending> last_use;
    detail::StorageRef memory;
  };
  std::mutex mutex;
  std::list<Entry> entries;
};

LateReleases& late_releases() {
  static auto* const all = new LateReleases;
  return *all;
}

}  // namespace

Array allocate(Device device, DType dtype, const Shape& shape) {
  if (dtype == string) fail(ErrorKind::type, "strings live only on the CPU, not on {}", device);
  Array array{dense_layout(dtype, shape), {}, nullptr, device};
  auto storage = std::make_unique<DeviceStorage>();
  storage->driver = &driver_of(device);
  storage->bytes = byte_count(dtype, shape);
  storage->start = storage->driver->allocate(std::max(storage->bytes, widest_access));
  if (storage->start == nullptr) {
    fail(ErrorKind::memory, "{} is out of memory: it cannot allocate {} bytes for {}{}", device,
         storage->bytes, dtype, shape);
  }
  storage->destroy = [](detail::Storage* base) {
    const std::unique_ptr<DeviceStorage> self(static_cast<DeviceStorage*>(base));
    self->driver->release(self->start);
  };
  array.data = storage->start;
  array.storage = detail::StorageRef(storage.release());
  return array;
}

Array upload(const Array& array, Device device) {
  Array distinct = array;
  for (size_t axis = 0; axis < array.rank(); ++axis) {
    if (array.strides[axis] == 0) distinct.shape[axis] = smaller(array.shape[axis], 1);
  }
  Array result = allocate(device, array.dtype, distinct.shape);
  if (!is_contiguous(distinct)) {
    const Array dense = plait::allocate(array.dtype, distinct.shape);
    cpu::run_now(ir::Tile{ir::copy_program(array.dtype), dense.shape},
                 std::array<const Array*, 1>{&distinct}, std::array{&dense});
    distinct = dense;
  }
  if (!is_empty(array)) driver_of(device).upload(result.data, distinct.data, result.storage->bytes);
  int64_t offset = 0;
  if (!same(result.shape, array.shape)) ir::take_view(ir::Broadcast{array.shape}, result, offset);
  return result;
}

Download::Download(const Array& array) {
  const auto [begin, end] = byte_range(array);
  result = plait::allocate(uint8, {end - begin});
  if (begin < end)
    pending = driver_of(array.device).download(result.data, array.data + begin, end - begin);
  static_cast<Layout&>(result) = array;
  result.data -= begin;
}

const Array& Download::wait() const {
  if (pending) pending->wait();
  return result;
}

void release_when_idle(Device device, detail::StorageRef memory) noexcept {
  try {
    std::unique_ptr<Pending> last_use = driver_of(device).mark();
    const std::lock_guard lock(late_releases().mutex);
    late_releases().entries.push_back({std::move(last_use), std::move(memory)});
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the process is ending
  }
  release_overdue();
}

void release_overdue() noexcept {
  // A release may wait for Python's lock, so these outlive the lock below.
  std::list<LateReleases::Entry> due;
  auto& [mutex, entries] = late_releases();
  const std::lock_guard lock(mutex);
  while (!entries.empty() && entries.front().last_use->is_done())
    due.splice(due.end(), entries, entries.begin());
}

}  // namespace plait::gpu

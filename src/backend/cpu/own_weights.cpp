#include "backend/cpu/own_weights.h"

#include <cstring>

#include "backend/cpu/lower.h"
#include "base/memory.h"
#include "base/thread_pool.h"

namespace plait::cpu {

void OwnWeights::adopt(const detail::StorageRef& storage) {
  if (storage->start == nullptr || storage->start != align_up(storage->start)) return;
  weights_.emplace(storage->start, Weight{storage});
  most_bytes_ = std::max(most_bytes_, storage->bytes);
}

std::optional<Array> OwnWeights::reorder(std::byte* data, const Layout& view, Array& spare) {
  const auto found = weights_.find(data);
  if (found == weights_.end()) return {};
  Weight& weight = found->second;
  const int64_t bytes = weight.storage->bytes;
  if (weight.reordered_as || weight.plain || byte_count(view.dtype, view.shape) != bytes ||
      may_repeat(view))
    return {};

  // Whatever can fail comes before the weight changes.
  Array result{dense_layout(view.dtype, view.shape), weight.storage, data};
  Layout order = view;
  if (!spare.storage) spare = allocate(uint8, {most_bytes_});
  run_packer(schedule_copy, view, data, result, spare.data);
  const Shares shares(bytes, 0.05);
  parallel_for(shares.tasks, [&](int64_t task) {
    const int64_t first = shares.first(task);
    std::memcpy(data + first, spare.data + first, static_cast<size_t>(shares.end(task) - first));
  });
  weight.reordered_as = std::move(order);
  return result;
}

const detail::StorageRef& OwnWeights::plain_storage(Weight& weight) {
  if (weight.plain) return weight.plain;
  if (!weight.reordered_as) return weight.plain = weight.storage;
  const Layout& view = *weight.reordered_as;
  const Array copy = allocate(view.dtype, view.shape);
  run_packer(schedule_copy, copy, weight.storage->start, view, copy.data);
  return weight.plain = frozen(copy).storage;
}

std::byte* OwnWeights::plain(std::byte* data) {
  const auto found = weights_.find(data);
  return found == weights_.end() ? data : plain_storage(found->second)->start;
}

void OwnWeights::make_plain(Array& array) {
  const auto found = array.storage ? weights_.find(array.storage->start) : weights_.end();
  if (found == weights_.end()) return;
  const std::ptrdiff_t offset = array.data - array.storage->start;
  array.storage = plain_storage(found->second);
  array.data = array.storage->start + offset;
}

}  // namespace plait::cpu

#include "io/tensor_file.h"

#include <algorithm>

#include "base/mapped_file.h"
#include "base/thread_pool.h"

namespace plait::io {

TensorFile::TensorFile(const std::filesystem::path& path, const LoadOptions& options)
    : input_(path, options.writable) {
  if ((options.mmap || options.writable) && input_.size() > 0) mapping_ = map_file(input_);
}

std::optional<Array> TensorFile::view(const StoredElements& stored) const {
  if (!is_mapped() || stored.offset % itemsize(real_type(stored.dtype)) != 0) return {};
  const std::span bytes(mapping_.data + stored.offset, byte_count(stored.dtype, stored.shape));
  const auto is_odd_bool = [](std::byte value) { return value > std::byte{1}; };
  if (stored.dtype == bool_ && std::ranges::any_of(bytes, is_odd_bool)) return {};
  Array array{dense_layout(stored.dtype, stored.shape),
              foreign_storage([keep_alive = mapping_.storage] {}), bytes.data(), Device::cpu,
              mapping_.read_only};
  array.storage->start = bytes.data();
  array.storage->bytes = std::ssize(bytes);
  return array;
}

std::vector<Array> TensorFile::fetch(std::span<const StoredElements> stored) const {
  std::vector<Array> arrays(stored.size());
  const auto read = [&](size_t index) {
    Array& array = arrays[index];
    input_.read(stored[index].offset, std::ssize(bytes_of(array)), array.data);
    normalize_bools(array);
  };
  // Tiny tensors are not worth a thread, and the reading of a huge one is shared as it is.
  constexpr int64_t fewest_shared = 1 << 16;
  constexpr int64_t most_shared = 1 << 23;
  std::vector<size_t> shared;
  for (size_t index = 0; index < stored.size(); ++index) {
    if (std::optional<Array> mapped = view(stored[index])) {
      arrays[index] = std::move(*mapped);
      continue;
    }
    allocate(arrays[index], stored[index].dtype, stored[index].shape);
    const int64_t bytes = arrays[index].storage->bytes;
    bytes >= fewest_shared&& bytes <= most_shared ? shared.push_back(index) : read(index);
  }
  if (!shared.empty()) parallel_for(std::ssize(shared), [&](int64_t task) { read(shared[task]); });
  return arrays;
}

Tensor TensorFile::result(Array array) const {
  array.read_only = mapping_.read_only;
  return Tensor(std::move(array));
}

void normalize_bools(const Array& array) {
  if (array.dtype != bool_) return;
  for (std::byte& value : std::span(array.data, bytes_of(array).size()))
    value = std::min(value, std::byte{1});
}

bool fits_in(int64_t bytes, DType dtype, const Shape& shape) {
  int64_t room = bytes / itemsize(dtype);
  for (const int64_t size : shape) {
    if (size == 0) return true;
    room /= size;
  }
  return room > 0;
}

}  // namespace plait::io

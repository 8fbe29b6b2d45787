#include "onnx/bulk_reader.h"

#include <algorithm>

#include "base/memory.h"
#include "base/thread_pool.h"

namespace plait::onnx {

void StoredBytes::read(int64_t first, int64_t count, std::byte* destination) const {
  if (file) return file->read(offset + first, count, destination);
  std::copy_n(memory.begin() + first, count, reinterpret_cast<char*>(destination));
}

void BulkReader::add(const Layout& type, StoredBytes bytes, Tensor& value) {
  constexpr int most_open_files = 32;  // each tensor may have a file of its own
  if (!entries_.empty() && entries_.back().bytes.file != bytes.file && ++files_ == most_open_files)
    finish();
  const int64_t size = byte_count(type.dtype, type.shape);
  entries_.push_back({type, std::move(bytes), &value, block_size_, size});
  block_size_ += round_up(size, vector_alignment);
}

void BulkReader::finish() {
  constexpr int64_t part = int64_t{2} << 20;
  const Array block = allocate(uint8, {block_size_});
  parallel_for(ceil_div(block_size_, part), [&](int64_t index) {
    const int64_t first = index * part;
    const int64_t end = first + part;
    auto entry = std::ranges::upper_bound(entries_, first, {}, &Entry::place) - 1;
    for (; entry != entries_.end() && entry->place < end; ++entry) {
      const int64_t from = std::max(first, entry->place);
      entry->bytes.read(from - entry->place, std::min(end, entry->place + entry->size) - from,
                        block.data + from);
    }
  });
  for (const Entry& entry : entries_) {
    const Array array{dense_layout(entry.type.dtype, entry.type.shape),
                      foreign_storage([keep_alive = block.storage] {}), block.data + entry.place};
    array.storage->start = array.data;
    array.storage->bytes = entry.size;
    *entry.value = Tensor(frozen(array));
  }
  *this = {};
}

}  // namespace plait::onnx

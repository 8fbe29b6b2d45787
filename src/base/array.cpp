#include "base/array.h"

#include <algorithm>
#include <cstring>
#include <new>
#include <numeric>

#include "base/bump_scope.h"
#include "base/fail.h"
#include "base/memory.h"
#include "base/text.h"

namespace plait {
namespace {

/// Sits at the start of the block that also holds the elements.
struct OwnStorage : detail::Storage {
  MemoryBlock block;
};

struct ForeignStorage : detail::Storage {
  std::function<void()> release;
};

void destroy_block(detail::Storage* self) { release_memory(static_cast<OwnStorage*>(self)->block); }

inline void set_storage(Array& array, detail::StorageRef storage, DType dtype, const Shape& shape) {
  array.data = storage->start;
  array.storage = std::move(storage);
  array.dtype = dtype;
  array.shape = shape;
  set_row_major_strides(array);
}

constexpr int64_t largest_byte_count = int64_t{1} << 60;

}  // namespace

Ints row_major_order(size_t rank) {
  Ints order(rank, 0);
  std::iota(order.begin(), order.end(), 0);
  return order;
}

Ints column_major_order(size_t rank) {
  Ints order = row_major_order(rank);
  std::ranges::reverse(order);
  return order;
}

Ints channels_last_order(size_t rank) {
  Ints order = row_major_order(rank);
  std::rotate(order.begin() + 1, order.begin() + 2, order.end());
  return order;
}

void set_row_major_strides(Layout& layout) {
  const size_t rank = layout.rank();
  while (layout.strides.size() < rank) layout.strides.push_back(0);
  layout.strides.resize(rank);
  const Size* const sizes = layout.shape.data();
  int64_t* const strides = layout.strides.data();
  int64_t stride = 1;
  for (size_t axis = rank; axis-- > 0;) {
    strides[axis] = stride;
    if (__builtin_mul_overflow(stride, std::max<int64_t>(sizes[axis], 1), &stride))
      byte_count(layout.dtype, layout.shape);
  }
}

Layout dense_layout(DType dtype, const Shape& shape) {
  Layout layout;
  layout.dtype = dtype;
  layout.shape = shape;
  set_row_major_strides(layout);
  return layout;
}

Layout dense_layout(DType dtype, const Shape& shape, const Ints& order) {
  const Ints ordered = dense_layout(dtype, detail::permuted(shape, order)).strides;
  Layout layout{dtype, shape, ordered};
  for (size_t i = 0; i < order.size(); ++i) layout.strides[order[i]] = ordered[i];
  return layout;
}

bool is_empty(const Layout& layout) {
  return std::any_of(layout.shape.begin(), layout.shape.end(),
                     [](Size size) { return size.is(0); });
}

bool is_contiguous(const Layout& layout) {
  return contiguous_count(layout) >= 0 || is_empty(layout);
}

bool is_dense_in_order(const Layout& layout, const Ints& order) {
  return is_contiguous({layout.dtype, detail::permuted(layout.shape, order),
                        detail::permuted(layout.strides, order)});
}

int64_t byte_count(DType dtype, const Shape& shape) {
  int64_t bytes = itemsize(dtype);
  bool empty = false;
  for (const int64_t size : shape) {
    empty = empty || size == 0;
    if (__builtin_mul_overflow(bytes, std::max<int64_t>(size, 1), &bytes) ||
        bytes > largest_byte_count) {
      fail(ErrorKind::memory, "a {} tensor of shape {} is too large to address", dtype, shape);
    }
  }
  return empty ? 0 : bytes;
}

ByteRange byte_range(const Layout& layout) {
  if (is_empty(layout)) return {};
  Size begin = 0;
  Size end = 1;
  for (size_t axis = 0; axis < layout.rank(); ++axis) {
    (layout.strides[axis] < 0 ? begin : end) += (layout.shape[axis] - 1) * layout.strides[axis];
  }
  return {begin * itemsize(layout.dtype), end * itemsize(layout.dtype)};
}

bool may_overlap(const Array& a, const Array& b) {
  const ByteRange first = byte_range(a);
  const ByteRange second = byte_range(b);
  const auto gap =
      reinterpret_cast<std::intptr_t>(b.data) - reinterpret_cast<std::intptr_t>(a.data);
  return first.begin < first.end && second.begin < second.end && first.begin < gap + second.end &&
         gap + second.begin < first.end;
}

bool may_repeat(const Layout& layout) {
  if (is_empty(layout)) return false;
  Ints order = row_major_order(layout.rank());
  std::ranges::sort(order, {}, [&](int64_t axis) { return std::abs(layout.strides[axis]); });
  int64_t reach = 0;
  for (const int64_t axis : order) {
    const int64_t stride = std::abs(layout.strides[axis]);
    if (layout.shape[axis] > 1 && stride <= reach) return true;
    reach += stride * (layout.shape[axis] - 1);
  }
  return false;
}

void for_each_element(const Array& array, const std::function<void(std::byte*)>& visit) {
  const auto walk = [&](const auto& self, size_t axis, std::byte* first) -> void {
    if (axis == array.rank()) return visit(first);
    for (int64_t i = 0; i < array.shape[axis]; ++i) {
      self(self, axis + 1, first + i * array.strides[axis] * itemsize(array.dtype));
    }
  };
  if (!is_empty(array)) walk(walk, 0, array.data);
}

Array allocate(DType dtype, const Shape& shape) {
  Array array;
  allocate(array, dtype, shape);
  return array;
}

void allocate(Array& array, DType dtype, const Shape& shape) {
  const int64_t bytes = byte_count(dtype, shape);
  // A load waits for a recent store to the same place in another page. Other libraries' large
  // arrays begin just after the start of a page, so ours begin in the middle.
  const size_t lead = bytes >= 1 << 17 ? 2048 : sizeof(OwnStorage);
  if (BumpScope::is_any_open() && dtype != string) [[unlikely]] {
    if (detail::StorageRef cut = BumpScope::cut(bytes))
      return set_storage(array, std::move(cut), dtype, shape);
  }
  const MemoryBlock block = acquire_memory(lead + vector_alignment + bytes);
  if (block.start == nullptr) {
    fail(ErrorKind::memory, "cannot allocate {} bytes for a {} tensor of shape {}", bytes, dtype,
         shape);
  }
  auto* storage = new (block.start) OwnStorage;
  storage->block = block;
  storage->start = align_up(block.start + lead);
  storage->bytes = bytes;
  storage->destroy = destroy_block;
  if (dtype == string) {
    std::memset(storage->start, 0, bytes);
    storage->destroy = [](detail::Storage* self) {
      release_texts({reinterpret_cast<const Text*>(self->start), self->bytes / sizeof(Text)});
      destroy_block(self);
    };
  }
  set_storage(array, detail::StorageRef(storage), dtype, shape);
}

detail::StorageRef foreign_storage(std::function<void()> release) {
  auto* storage = new ForeignStorage;
  storage->release = std::move(release);
  storage->destroy = [](detail::Storage* base) {
    auto* self = static_cast<ForeignStorage*>(base);
    if (self->release) self->release();
    delete self;
  };
  return detail::StorageRef(storage);
}

Array frozen(Array array) {
  array.storage->frozen = true;
  array.read_only = true;
  return array;
}

}  // namespace plait

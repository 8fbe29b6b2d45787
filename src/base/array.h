// Making Arrays, and reasoning about their layouts.
#pragma once

#include <plait/detail/array.h>

#include <functional>

#include "base/dtype.h"

namespace plait {

using detail::Array;
using detail::Layout;

constexpr int64_t ceil_div(int64_t a, int64_t b) { return (a + b - 1) / b; }
constexpr int64_t round_up(int64_t a, int64_t multiple) { return ceil_div(a, multiple) * multiple; }

/// The axes 0, 1, ... `rank - 1`.
Ints row_major_order(size_t rank);
Ints column_major_order(size_t rank);
/// The axes of [batch, channels, spatial...] with the channels moved to the end.
Ints channels_last_order(size_t rank);

void set_row_major_strides(Layout& layout);
Layout dense_layout(DType dtype, const Shape& shape);
/// No gaps, with the axes lying in memory in this order, the slowest first.
Layout dense_layout(DType dtype, const Shape& shape, const Ints& order);
/// The number of elements if they lie in row-major order with no gaps, else -1.
inline int64_t contiguous_count(const Layout& layout) {
  const Size* const sizes = layout.shape.data();
  const int64_t* const strides = layout.strides.data();
  int64_t count = 1;
  for (size_t axis = layout.rank(); axis-- > 0; count *= int64_t{sizes[axis]}) {
    if (strides[axis] != count && !sizes[axis].is(1)) return -1;
  }
  return count;
}
bool is_contiguous(const Layout& layout);
bool is_dense_in_order(const Layout& layout, const Ints& order);
bool is_empty(const Layout& layout);

/// The bytes that the elements take. Too many to address is an error.
int64_t byte_count(DType dtype, const Shape& shape);

/// The bytes that a layout touches, relative to its first element.
struct ByteRange {
  int64_t begin = 0;
  int64_t end = 0;
};
ByteRange byte_range(const Layout& layout);
bool may_overlap(const Array& a, const Array& b);

/// Whether two indices may share an element. It can err only towards true.
bool may_repeat(const Layout& layout);

/// Calls `visit` with each element's address, in row-major order. It is for work that is slow
/// anyway.
void for_each_element(const Array& array, const std::function<void(std::byte*)>& visit);

/// A new row-major array, aligned for any vector. Its elements are not set, unless they are
/// strings.
Array allocate(DType dtype, const Shape& shape);
/// The same, in place of an array that has nothing yet.
void allocate(Array& array, DType dtype, const Shape& shape);

/// Storage for memory that someone else owns. `release`, if any, runs when it is dropped.
detail::StorageRef foreign_storage(std::function<void()> release);

/// Marks an array that its maker will never write again.
Array frozen(Array array);

}  // namespace plait

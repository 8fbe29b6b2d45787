// Tensors from the caller's memory, from numbers and strings, and from sizes.
#include <plait/creation.h>

#include <algorithm>

#include "backend/gpu/memory.h"
#include "base/fail.h"
#include "base/text.h"
#include "ops/operands.h"
#include "tensor/recording.h"
#include "tensor/size_folding.h"

namespace plait {
namespace {

/// Gives `layout` these, and returns the bytes that it touches.
ByteRange set_layout(Layout& layout, DType dtype, const Shape& shape, const Ints& strides) {
  detail::require_valid("wrap", shape);
  const int64_t bytes = byte_count(dtype, shape);
  if (!strides.empty() && strides.size() != shape.size()) {
    fail(ErrorKind::value, "wrap: expected one stride for each axis of {}, but got {}", shape,
         strides);
  }
  layout.dtype = dtype;
  layout.shape = shape;
  layout.strides = strides;
  if (strides.empty()) set_row_major_strides(layout);
  return contiguous_count(layout) >= 0 ? ByteRange{0, bytes} : byte_range(layout);
}

}  // namespace

Tensor wrap(Borrowed memory) {
  // First, so that the memory is released if it is refused.
  detail::StorageRef storage = foreign_storage(std::move(memory.release));
  if (memory.device.kind == Device::Kind::opencl)
    fail(ErrorKind::unsupported, "wrap: OpenCL's memory has no address, and cannot be shared");
  if (!memory.device.is_cpu()) {
    gpu::driver_of(memory.device);
    storage = foreign_storage([device = memory.device, owner = std::move(storage)]() mutable {
      gpu::release_when_idle(device, std::move(owner));
    });
  }
  Tensor result;
  Array& array = result.own_array();
  const ByteRange range = set_layout(array, memory.dtype, memory.shape, memory.strides);
  require_kind("wrap", memory.dtype, arithmetic);
  auto* const data = static_cast<std::byte*>(const_cast<void*>(memory.data));
  if (range.end > range.begin) {
    if (data == nullptr) fail(ErrorKind::value, "wrap: the pointer is null");
    if ((reinterpret_cast<std::intptr_t>(data) & (itemsize(real_type(memory.dtype)) - 1)) != 0) {
      fail(ErrorKind::value, "wrap: {} elements must lie at a multiple of {} bytes", memory.dtype,
           itemsize(real_type(memory.dtype)));
    }
  }
  storage->start = data + range.begin;
  storage->bytes = range.end - range.begin;
  // Elements that several indices share cannot be written in any sensible order.
  array.read_only = memory.read_only || (contiguous_count(array) < 0 && may_repeat(array));
  array.storage = std::move(storage);
  array.data = data;
  array.device = memory.device;
  return result;
}

void detail::require_room(size_t elements, const Shape& shape, const Ints& strides) {
  Layout layout;
  const ByteRange range = set_layout(layout, uint8, shape, strides);
  if (range.begin < 0 || range.end > static_cast<int64_t>(elements)) {
    fail(ErrorKind::value, "wrap: shape {} reaches elements {} up to {}, but there are {}", shape,
         range.begin, range.end, elements);
  }
}

Tensor asarray(const Scalar& value, std::optional<DType> dtype) {
  const DType type = dtype.value_or(default_type(value));
  if (value.is_symbolic()) return astype(size_tensor({int64, {}}, {value.size()}), type);
  if (type == string) return astype(asarray(value, value.dtype()), type);
  Array array = allocate(type, {});
  store_number(type, array.data, value);
  return Tensor(std::move(array));
}

Tensor asarray(const std::vector<std::string>& texts) {
  const Array array = allocate(string, {texts.size()});
  std::ranges::transform(texts, reinterpret_cast<Text*>(array.data), Text::make);
  return Tensor(array);
}

Tensor frombuffer(const Tensor& buffer, DType dtype, int64_t count, int64_t offset) {
  const Array& array = buffer.elements("frombuffer");
  require_on_cpu("frombuffer", buffer);
  require_kind("frombuffer", array.dtype, arithmetic);
  require_kind("frombuffer", dtype, arithmetic);
  detail::require(is_contiguous(array), {"frombuffer", "a contiguous buffer"});
  const int64_t bytes = byte_count(array.dtype, array.shape);
  const bool starts_inside = offset >= 0 && offset <= bytes;
  const int64_t room = starts_inside ? (bytes - offset) / itemsize(dtype) : 0;
  if (!starts_inside || count > room || (count < 0 && offset + room * itemsize(dtype) != bytes)) {
    fail(ErrorKind::value, "frombuffer: {} bytes from offset {} do not hold {} {} elements", bytes,
         offset, count < 0 ? "a whole number of" : std::to_string(count), dtype);
  }
  return wrap({array.data + offset,
               dtype,
               {count < 0 ? room : count},
               {},
               array.read_only,
               [owner = array.storage] {}});
}

Tensor from_sizes(const Shape& sizes) { return size_tensor({int64, {sizes.size()}}, sizes); }

Shape to_sizes(const Tensor& x) {
  require_defined("to_sizes", x);
  require_kind("a list of sizes", x.dtype(), bitwise);
  if (!x.is_recorded()) return x.to_vector<int64_t>();
  if (const std::optional<Shape> known = known_elements(x)) return *known;
  if (!x.size().is_number() || x.size() > 2 * max_rank) {
    fail(ErrorKind::unsupported,
         "a list of sizes must be short and of a fixed length, but has shape {}", x.shape());
  }
  const Tensor wide = astype(x, int64);
  if (Recording::current() == nullptr) x.elements("to_sizes");
  Shape symbols;
  while (symbols.size() < x.size())
    symbols.push_back(signed_symbol(Recording::current()->fresh_name()));
  apply_all(ir::ReadSizes{symbols}, std::array{&wide});
  return symbols;
}

}  // namespace plait

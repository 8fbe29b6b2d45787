#include <plait/creation.h>

#include <cmath>

#include "base/fail.h"
#include "ops/compose.h"
#include "tensor/recording.h"
#include "tensor/size_folding.h"

namespace plait {
namespace {

DType default_type(const Scalar& value) {
  return value.dtype() == float64 ? float32 : value.dtype();
}

bool fits(const Scalar& value, DType dtype) {
  if (value.dtype() == uint64) return dtype == uint64;
  if (dtype == int64 || dtype == uint64) return dtype == int64 || value.as<int64_t>() >= 0;
  return value.as<int64_t>() >= lowest_value(dtype).as<int64_t>() &&
         value.as<int64_t>() <= highest_value(dtype).as<int64_t>();
}

Layout strided_layout(DType dtype, const Shape& shape, const Ints& strides) {
  detail::require_valid("wrap", shape);
  byte_count(dtype, shape);
  if (strides.empty()) return dense_layout(dtype, shape);
  if (strides.size() != shape.size()) {
    fail(ErrorKind::value, "wrap: expected one stride for each axis of {}, but got {}", shape,
         strides);
  }
  return {dtype, shape, strides};
}

Size arange_count(const Scalar& start, const Scalar& stop, const Scalar& step, bool integers) {
  if (integers) {
    const Size stride = step.size();
    detail::require_at_least(larger(stride, -stride), 1, {"arange", "a step that is not zero"});
    return larger(-((start.size() - stop.size()) / stride), 0);
  }
  const double count = std::ceil((stop.as<double>() - start.as<double>()) / step.as<double>());
  if (!(std::abs(count) < 0x1p62)) {
    fail(ErrorKind::value, "arange: cannot count from {} to {} in steps of {}", start.as<double>(),
         stop.as<double>(), step.as<double>());
  }
  return static_cast<int64_t>(std::max(count, 0.0));
}

}  // namespace

Tensor empty(const Shape& shape, DType dtype) {
  if (!is_static(shape)) return zeros(shape, dtype);
  detail::require_valid("empty", shape);
  return Tensor(allocate(dtype, shape));
}

Tensor zeros(const Shape& shape, DType dtype) { return full(shape, 0, dtype); }
Tensor ones(const Shape& shape, DType dtype) { return full(shape, 1, dtype); }

Tensor full(const Shape& shape, const Scalar& fill_value, std::optional<DType> dtype) {
  detail::require_valid("full", shape);
  const Tensor value = asarray(fill_value, dtype);
  return apply(ir::Tile{ir::copy_program(value.dtype()), shape}, {&value});
}

Tensor zeros_like(const Tensor& x, std::optional<DType> dtype) {
  return zeros(x.shape(), dtype.value_or(x.dtype()));
}

Tensor ones_like(const Tensor& x, std::optional<DType> dtype) {
  return ones(x.shape(), dtype.value_or(x.dtype()));
}

Tensor arange(const Scalar& start, const Scalar& stop, const Scalar& step,
              std::optional<DType> dtype) {
  const bool integers =
      start.dtype() != float64 && stop.dtype() != float64 && step.dtype() != float64;
  const DType wide = integers ? int64 : float64;
  const DType result = dtype.value_or(integers ? int64 : float32);
  const size_t key = 2 * static_cast<size_t>(result) + (integers ? 1 : 0);
  const auto& program = cached_program<2 * all_dtypes.size()>(key, [&](ir::Builder& builder) {
    const ir::Expr value =
        cast(builder.position(0), wide) * builder.load(1, wide) + builder.load(0, wide);
    return builder.finish("arange", cast(value, result));
  });
  const Tensor first = asarray(start, wide);
  const Tensor stride = asarray(step, wide);
  return apply(ir::Tile{program, {arange_count(start, stop, step, integers)}}, {&first, &stride});
}

Tensor arange(const Scalar& stop, std::optional<DType> dtype) { return arange(0, stop, 1, dtype); }

Tensor wrap(Borrowed memory) {
  // First, so that the memory is released if it is refused.
  detail::StorageRef storage = foreign_storage(std::move(memory.release));
  const Layout layout = strided_layout(memory.dtype, memory.shape, memory.strides);
  byte_range(layout);
  auto* const data = static_cast<std::byte*>(const_cast<void*>(memory.data));
  if (!is_empty(layout)) {
    if (data == nullptr) fail(ErrorKind::value, "wrap: the pointer is null");
    if (reinterpret_cast<std::uintptr_t>(data) % itemsize(memory.dtype) != 0) {
      fail(ErrorKind::value, "wrap: {} elements must lie at a multiple of {} bytes", memory.dtype,
           itemsize(memory.dtype));
    }
  }
  // Elements that several indices share cannot be written in any sensible order.
  bool repeats = false;
  for (size_t axis = 0; axis < layout.rank(); ++axis) {
    repeats = repeats || (layout.strides[axis] == 0 && layout.shape[axis] > 1 && !is_empty(layout));
  }
  return Tensor(Array{layout, std::move(storage), data, Device::cpu, memory.read_only || repeats});
}

void detail::require_room(size_t elements, const Shape& shape, const Ints& strides) {
  const ByteRange range = byte_range(strided_layout(uint8, shape, strides));
  if (range.begin < 0 || range.end > static_cast<int64_t>(elements)) {
    fail(ErrorKind::value, "wrap: shape {} reaches elements {} up to {}, but there are {}", shape,
         range.begin, range.end, elements);
  }
}

Tensor asarray(const Scalar& value, std::optional<DType> dtype) {
  const DType type = dtype.value_or(default_type(value));
  if (value.is_symbolic()) return astype(size_tensor({int64, {}}, {value.size()}), type);
  if (is_integer(type) && value.dtype() == float64) return astype(asarray(value, float64), type);
  if (is_integer(type) && !fits(value, type)) {
    fail(ErrorKind::value, "the integer {} is out of range for {}", to_string(asarray(value)),
         type);
  }
  Array array = allocate(type, {});
  write_element(type, array.data, value);
  return Tensor(std::move(array));
}

Tensor from_sizes(const Shape& sizes) { return size_tensor({int64, {sizes.size()}}, sizes); }

Shape to_sizes(const Tensor& x) {
  require_defined("to_sizes", x);
  if (is_floating(x.dtype()))
    fail(ErrorKind::type, "expected integers for sizes, but got {}", x.dtype());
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

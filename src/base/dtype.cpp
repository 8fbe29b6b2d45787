#include "base/dtype.h"

#include <hwy/base.h>

#include <algorithm>
#include <cstring>
#include <limits>
#include <ostream>

#include "base/fail.h"

namespace plait {
namespace {

constexpr std::array<std::string_view, all_dtypes.size()> names = {
    "bool",   "int8",   "int16",   "int32",    "int64",   "uint8",  "uint16",
    "uint32", "uint64", "float16", "bfloat16", "float32", "float64"};

/// Calls `visitor` with a zero of the C++ type that stores `dtype`.
template <class Visitor>
auto visit(DType dtype, Visitor visitor) {
  switch (dtype) {
    case bool_: return visitor(bool{});
    case int8: return visitor(std::int8_t{});
    case int16: return visitor(std::int16_t{});
    case int32: return visitor(std::int32_t{});
    case int64: return visitor(std::int64_t{});
    case uint8: return visitor(std::uint8_t{});
    case uint16: return visitor(std::uint16_t{});
    case uint32: return visitor(std::uint32_t{});
    case uint64: return visitor(std::uint64_t{});
    case float16: return visitor(hwy::float16_t{});
    case bfloat16: return visitor(hwy::bfloat16_t{});
    case float32: return visitor(float{});
    case float64: break;
  }
  return visitor(double{});
}

Scalar extreme_value(DType dtype, bool highest) {
  return visit(dtype, [&]<class T>(T) -> Scalar {
    if constexpr (std::is_integral_v<T>) {
      return highest ? std::numeric_limits<T>::max() : std::numeric_limits<T>::min();
    } else {
      return (highest ? 1 : -1) * std::numeric_limits<double>::infinity();
    }
  });
}

}  // namespace

std::string to_string(DType dtype) { return std::string(names[static_cast<size_t>(dtype)]); }

std::ostream& operator<<(std::ostream& stream, DType dtype) { return stream << to_string(dtype); }

DType dtype_from_name(std::string_view name) {
  const auto* found = std::find(names.begin(), names.end(), name);
  if (found == names.end()) {
    fail(ErrorKind::type, "{} is not an element type. The types are {}", quote(name),
         join(names, [](std::string_view known) { return known; }));
  }
  return static_cast<DType>(found - names.begin());
}

DType result_type(DType a, DType b) {
  if (a == b) return a;
  if (kind_of(a) != kind_of(b)) return kind_of(a) > kind_of(b) ? a : b;
  if (is_floating(a) && itemsize(a) == itemsize(b)) return float32;
  if (is_unsigned(a) == is_unsigned(b)) return itemsize(a) > itemsize(b) ? a : b;
  if (is_unsigned(a)) std::swap(a, b);
  if (b == uint64) fail(ErrorKind::type, "no integer type holds both {} and uint64", a);
  return std::max(a, b == uint8 ? int16 : b == uint16 ? int32 : int64);
}

Scalar lowest_value(DType dtype) { return extreme_value(dtype, false); }
Scalar highest_value(DType dtype) { return extreme_value(dtype, true); }

Scalar read_element(DType dtype, const std::byte* element) {
  if (dtype == bool_) return *element != std::byte{0};
  return visit(dtype, [&]<class T>(T value) -> Scalar {
    std::memcpy(static_cast<void*>(&value), element, sizeof(T));
    if constexpr (hwy::IsSpecialFloat<T>()) {
      return hwy::ConvertScalarTo<float>(value);
    } else {
      return value;
    }
  });
}

void write_element(DType dtype, std::byte* element, const Scalar& value) {
  visit(dtype, [&]<class T>(T converted) {
    if constexpr (hwy::IsSpecialFloat<T>()) {
      converted = hwy::ConvertScalarTo<T>(value.as<double>());
    } else {
      converted = value.as<T>();
    }
    std::memcpy(element, &converted, sizeof(T));
  });
}

}  // namespace plait

#include "base/dtype.h"

#include <hwy/base.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <functional>
#include <limits>
#include <ostream>

#include "base/fail.h"
#include "base/storage_types.h"

namespace plait {
namespace {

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
    case float64: return visitor(double{});
    case complex64: return visitor(std::complex<float>{});
    case complex128: return visitor(std::complex<double>{});
    default: break;
  }
  fail(ErrorKind::type, "expected a type of number, but got {}", dtype);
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

std::string to_string(DType dtype) {
  return std::string(detail::dtype_names[static_cast<size_t>(dtype)]);
}

std::ostream& operator<<(std::ostream& stream, DType dtype) { return stream << to_string(dtype); }

DType dtype_from_name(std::string_view name) {
  const auto* found = std::find(detail::dtype_names.begin(), detail::dtype_names.end(), name);
  if (found == detail::dtype_names.end()) {
    fail(ErrorKind::type, "{} is not an element type. The types are {}", quote(name),
         join(detail::dtype_names, [](std::string_view known) { return known; }));
  }
  return static_cast<DType>(found - detail::dtype_names.begin());
}

DType result_type(DType a, DType b) {
  if (const std::optional<DType> both = detail::promoted(a, b)) return *both;
  if (a < string && b < string)
    fail(ErrorKind::type, "no integer type holds both {} and uint64", a == uint64 ? b : a);
  fail(ErrorKind::type, "no type holds both {} and {}; use astype", a, b);
}

DType default_type(const Scalar& value) { return detail::default_type(value.dtype()); }

DType result_type(DType tensor, const Scalar& scalar) {
  return result_type(tensor, detail::type_beside(tensor, scalar.dtype()));
}

bool can_cast(DType from, DType to) {
  const bool related = kind_of(from) == kind_of(to) || (is_floating(from) && is_complex(to));
  if (is_storage(from)) return from == to;
  if (!related || (is_unsigned(from) != is_unsigned(to) && (from == uint64 || to == uint64)))
    return false;
  return result_type(from, to) == to;
}

bool isdtype(DType dtype, std::string_view kind) {
  const std::pair<std::string_view, bool> answers[] = {
      {"bool", dtype == bool_},
      {"signed integer", is_integer(dtype) && !is_unsigned(dtype)},
      {"unsigned integer", is_unsigned(dtype)},
      {"integral", is_integer(dtype)},
      {"real floating", is_floating(dtype)},
      {"complex floating", is_complex(dtype)},
      {"numeric", is_among(dtype, numbers)},
      {"string", dtype == string}};
  for (const auto& [name, answer] : answers) {
    if (name == kind) return answer;
  }
  fail(ErrorKind::value, "isdtype: {} is not a kind. The kinds are {}", quote(kind),
       join(answers, [](const auto& answer) { return quote(answer.first); }));
}

FloatInfo finfo(DType dtype) {
  require_kind("finfo", dtype, inexact);
  dtype = real_type(dtype);
  const int bits = static_cast<int>(8 * itemsize(dtype));
  const int fraction = dtype == float16 ? 10 : dtype == bfloat16 ? 7 : dtype == float32 ? 23 : 52;
  const int bias = (1 << (bits - fraction - 2)) - 1;
  const double eps = std::ldexp(1, -fraction);
  const double largest = std::ldexp(2 - eps, bias);
  return {bits, eps, largest, -largest, std::ldexp(1, 1 - bias), dtype};
}

IntegerInfo iinfo(DType dtype) {
  require_kind("iinfo", dtype, integers);
  return {static_cast<int>(8 * itemsize(dtype)), highest_value(dtype).as<std::uint64_t>(),
          lowest_value(dtype).as<int64_t>(), dtype};
}

void require_kind(const char* op, DType dtype, Kinds kinds) {
  if (is_among(dtype, kinds)) return;
  std::vector<const char*> expected;
  int kind = 1;
  for (const char* name : {"bools", "integers", "floats", "complex numbers", "strings"}) {
    if ((kinds & std::exchange(kind, 2 * kind)) != 0) expected.push_back(name);
  }
  const char* last = expected.back();
  expected.pop_back();
  fail(ErrorKind::type, "{}: expected {}{}{}, but got {}", op, join(expected, std::identity()),
       expected.empty() ? "" : " or ", last, dtype);
}

void require_castable(const char* op, DType from, DType to) {
  if (detail::drops_imaginary_parts(from, to)) {
    fail(ErrorKind::type,
         "{}: a cast from {} to {} would drop the imaginary parts; use real or abs", op, from, to);
  }
}

void Scalar::fail_as_real() {
  fail(ErrorKind::type, "expected a real number, but got a complex one");
}

Scalar lowest_value(DType dtype) { return extreme_value(dtype, false); }
Scalar highest_value(DType dtype) { return extreme_value(dtype, true); }

Scalar read_element(DType dtype, const std::byte* element) {
  if (dtype == bool_) return *element != std::byte{0};
  if (is_storage(dtype)) {
    const float value = decode_stored(dtype, static_cast<std::uint8_t>(*element));
    return is_stored_integer(dtype) ? Scalar(static_cast<int>(value)) : Scalar(value);
  }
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
  if (is_storage(dtype)) return void(*element = std::byte{encode_stored(dtype, value.as<float>())});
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

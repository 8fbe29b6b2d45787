// Numbers to text and back, spelled as Python spells them.
#include <algorithm>
#include <charconv>
#include <cmath>

#include "base/fail.h"
#include "base/text.h"

namespace plait {
namespace {

template <class T>
bool read_whole(std::string_view text, T& value) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if constexpr (std::is_same_v<T, double>) {
    // A wider type tells an overflow from an underflow.
    if (long double wide = 0; error == std::errc::result_out_of_range && read_whole(text, wide)) {
      value = static_cast<double>(wide);
      return true;
    }
  }
  return error == std::errc() && end == text.data() + text.size();
}

bool read_complex(std::string_view text, double& real, double& imag) {
  if (text.starts_with('(') && text.ends_with(')')) text = text.substr(1, text.size() - 2);
  if (!text.ends_with('j')) return read_whole(text, real);
  text.remove_suffix(1);
  size_t sign = text.find_last_of("+-");
  if (sign != text.npos && sign > 0 && (text[sign - 1] | ' ') == 'e') {
    sign = text.find_last_of("+-", sign - 1);
  }
  if (sign == text.npos || sign == 0) return read_whole(text, imag);
  return read_whole(text.substr(0, sign), real) && read_whole(text.substr(sign), imag);
}

std::string float_text(double value, DType dtype) {
  if (std::isnan(value)) return "nan";
  // A double prints no more digits than it was read from.
  if (std::isfinite(value)) read_whole(shortest_scientific(value, dtype), value);
  return fmt::format("{}", value);
}

}  // namespace

std::string shortest_scientific(double value, DType dtype) {
  std::array<char, 32> text{};
  const auto print = [&](auto number, auto... digits) {
    return std::string(text.data(), std::to_chars(text.begin(), text.end(), number,
                                                  std::chars_format::scientific, digits...)
                                        .ptr);
  };
  if (dtype == float64) return print(value);
  if (dtype == float32) return print(static_cast<float>(value));
  for (int digits = 0;; ++digits) {
    double rounded = 0;
    read_whole(print(value, digits), rounded);
    std::array<std::byte, 2> bits{};
    write_element(dtype, bits.data(), rounded);
    if (read_element(dtype, bits.data()).as<double>() == value) return print(value, digits);
  }
}

std::string number_text(DType dtype, const std::byte* element) {
  const Scalar value = read_element(dtype, element);
  if (dtype == bool_) return value.as<bool>() ? "True" : "False";
  if (is_unsigned(dtype)) return std::to_string(value.as<std::uint64_t>());
  if (is_integer(dtype)) return std::to_string(value.as<int64_t>());
  const auto number = value.as<std::complex<double>>();
  const std::string real = float_text(number.real(), real_type(dtype));
  if (is_floating(dtype)) return real.find_first_of(".en") == real.npos ? real + ".0" : real;
  const std::string imag = float_text(number.imag(), real_type(dtype)) + "j";
  return real == "0" ? imag : fmt::format("({}{}{})", real, imag[0] == '-' ? "" : "+", imag);
}

Array format_numbers(const Array& array) {
  Array result = allocate(string, array.shape);
  auto* next = reinterpret_cast<Text*>(result.data);
  for_each_element(array,
                   [&](std::byte* at) { *next++ = Text::make(number_text(array.dtype, at)); });
  return result;
}

Scalar parse_number(std::string_view text, DType dtype) {
  constexpr std::string_view spaces = " \t\r\n";
  std::string_view bare = text.substr(std::min(text.find_first_not_of(spaces), text.size()));
  bare = bare.substr(0, bare.find_last_not_of(spaces) + 1);
  double real = 0;
  double imag = 0;
  if (dtype == bool_) {
    if (bare == "True" || bare == "true") return true;
    if (bare == "False" || bare == "false") return false;
    if (read_whole(bare, real)) return real != 0;
  } else if (is_unsigned(dtype)) {
    if (std::uint64_t value = 0; read_whole(bare, value) && value <= iinfo(dtype).max) return value;
  } else if (is_integer(dtype)) {
    const int64_t least = iinfo(dtype).min;
    if (int64_t value = 0; read_whole(bare, value) && value >= least && value <= ~least)
      return value;
  } else if (is_floating(dtype)) {
    if (read_whole(bare, real)) return real;
  } else if (read_complex(bare, real, imag)) {
    return std::complex(real, imag);
  }
  fail(ErrorKind::value, "astype: {} is not a number that {} holds", quote(text), dtype);
}

}  // namespace plait

// Throwing errors with formatted messages.
#pragma once

#include <fmt/core.h>
#include <plait/device.h>
#include <plait/dtype.h>
#include <plait/error.h>
#include <plait/size.h>

#include <string>
#include <string_view>

namespace plait {

template <class T>
struct TextFormatter {
  constexpr auto parse(fmt::format_parse_context& context) { return context.begin(); }
  auto format(const T& value, fmt::format_context& context) const {
    return fmt::format_to(context.out(), "{}", to_string(value));
  }
};

[[noreturn]] void throw_error(ErrorKind kind, fmt::string_view format, fmt::format_args arguments);

template <class... Arguments>
[[noreturn]] void fail(ErrorKind kind, fmt::format_string<const Arguments&...> format,
                       const Arguments&... arguments) {
  throw_error(kind, format, fmt::make_format_args(arguments...));
}

/// The texts that `describe` gives for the items, with commas between them.
template <class Range, class Describe>
std::string join(const Range& items, Describe describe) {
  std::string text;
  const char* separator = "";
  for (const auto& item : items) {
    text += std::exchange(separator, ", ");
    text += describe(item);
  }
  return text;
}

/// Text from a user or a file, in quotes, with control characters and stray bytes escaped.
std::string quote(std::string_view text);

}  // namespace plait

template <>
struct fmt::formatter<plait::DType> : plait::TextFormatter<plait::DType> {};
template <>
struct fmt::formatter<plait::Device> : plait::TextFormatter<plait::Device> {};
template <>
struct fmt::formatter<plait::Size> : plait::TextFormatter<plait::Size> {};
template <>
struct fmt::formatter<plait::Shape> : plait::TextFormatter<plait::Shape> {};
template <>
struct fmt::formatter<plait::Ints> : plait::TextFormatter<plait::Ints> {};

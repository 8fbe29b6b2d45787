// Messages and file names. The command uses only Plait's public headers, so it has its own.
#pragma once

#include <fmt/format.h>
#include <plait/error.h>

#include <cctype>
#include <filesystem>
#include <string>

namespace plait::cli {

template <class... Arguments>
[[noreturn]] void fail(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  throw Error(ErrorKind::value, fmt::format(format, std::forward<Arguments>(arguments)...));
}

/// Text from a user or a file, in quotes, with control characters and stray bytes escaped.
inline std::string quote(const std::string& text) { return fmt::format("{:?}", text); }

/// The same without the quotes, for a name that needs none.
inline std::string printable(const std::string& text) {
  const std::string quoted = quote(text);
  return quoted.substr(1, quoted.size() - 2);
}

inline std::string megabytes(std::int64_t bytes) {
  return fmt::format("{:.1f} MB", static_cast<double>(bytes) / 1e6);
}

/// Such as "1 image" or "2 images".
inline std::string counted(std::size_t count, const char* noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

/// Such as ".png".
inline std::string lower_case_extension(const std::filesystem::path& path) {
  std::string extension = path.extension().string();
  for (char& letter : extension) {
    letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  }
  return extension;
}

inline bool has_image_extension(const std::filesystem::path& path) {
  const std::string extension = lower_case_extension(path);
  return extension == ".png" || extension == ".jpg" || extension == ".jpeg";
}

}  // namespace plait::cli

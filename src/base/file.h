// Reading and writing whole files.
#pragma once

#include <cstdio>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/array.h"
#include "base/fail.h"

namespace plait {

class InputFile {
 public:
  /// Only a mapping can write to one that is `writable`.
  explicit InputFile(const std::filesystem::path& path, bool writable = false);

  const std::filesystem::path& path() const { return path_; }
  int64_t size() const { return size_; }
  /// Reads exactly `count` bytes from `offset`. A file that ends sooner is an error.
  void read(int64_t offset, int64_t count, void* destination) const;

  bool is_writable() const { return writable_; }
  std::FILE* stream() const { return file_.get(); }
  /// Another stream on the same file, whatever has become of its name. The caller closes it.
  std::FILE* duplicate_stream() const;

 private:
  std::filesystem::path path_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_;
  int64_t size_ = 0;
  bool writable_;
};

/// Throws the system's error `code`.
[[noreturn]] void fail_on_file(const char* verb, const std::filesystem::path& path, int code);

/// A file's bytes, as a uint8 vector.
Array read_file(const std::filesystem::path& path);

/// The memory of a row-major array.
std::string_view bytes_of(const Array& array);

/// Replaces the file by these parts in one step, or leaves it as it was.
void write_file(const std::filesystem::path& path, const std::vector<std::string_view>& parts);

/// Such as ".png".
std::string lower_case_extension(const std::filesystem::path& path);

/// Calls `work`, and puts the file's name before the message of any error in its contents.
template <class Work>
auto naming_file(const std::filesystem::path& path, Work work) {
  try {
    return work();
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::io || error.kind() == ErrorKind::not_found) throw;
    fail(error.kind(), "{}: {}", quote(path.string()), error.what());
  }
}

}  // namespace plait

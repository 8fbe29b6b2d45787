// Writing a file so that nobody ever sees a part of it.
#pragma once

#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <string_view>

namespace plait {

/// A temporary file beside its target. Unless it is committed, it is removed.
class DraftFile {
 public:
  explicit DraftFile(const std::filesystem::path& target);
  DraftFile(const DraftFile&) = delete;
  DraftFile& operator=(const DraftFile&) = delete;
  ~DraftFile();

  /// The file does not exist until something is written.
  const std::filesystem::path& path() const { return draft_; }

  /// Announces the size, which makes a large file faster to write.
  void expect(std::int64_t size);
  void write(std::string_view bytes);
  std::int64_t position();
  /// As `std::fseek`.
  void seek(std::int64_t offset, int origin);
  /// Adds zeros up to this size, and claims the disk space for them.
  void extend_to(std::int64_t size);

  /// Takes the target's place in one step. Returns false if it exists and may not be replaced.
  bool commit(bool overwrite);

 private:
  /// Throws the system's error, under the target's name.
  [[noreturn]] void fail_with(int code) const;
  std::FILE* stream();
  void reserve(std::int64_t size);

  std::filesystem::path name_;    ///< as the caller gave it
  std::filesystem::path target_;  ///< where a link leads
  std::filesystem::path draft_;
  std::unique_ptr<char[]> buffer_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> stream_{nullptr, std::fclose};
};

}  // namespace plait

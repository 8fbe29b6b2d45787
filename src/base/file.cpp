#include "base/file.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cctype>
#include <cerrno>
#include <system_error>

#include "base/thread_pool.h"

namespace plait {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void fail_on_file(const char* verb, const fs::path& path, int code) {
  fail(code == ENOENT ? ErrorKind::not_found : ErrorKind::io, "cannot {} {}: {}", verb,
       quote(path.string()), std::generic_category().message(code));
}

/// Returns 0, or the system's error code.
int write_parts(const fs::path& path, const char* mode,
                const std::vector<std::string_view>& parts) {
  std::FILE* file = std::fopen(path.c_str(), mode);
  if (file == nullptr) return errno;
  int code = 0;
  for (const std::string_view part : parts) {
    if (std::fwrite(part.data(), 1, part.size(), file) != part.size()) code = errno;
  }
  if (std::fclose(file) != 0) code = errno;
  return code;
}

}  // namespace

InputFile::InputFile(const fs::path& path)
    : path_(path), file_(std::fopen(path.c_str(), "rbe"), std::fclose) {
  struct stat status{};
  if (!file_ || fstat(fileno(file_.get()), &status) != 0) fail_on_file("read", path, errno);
  if (!S_ISREG(status.st_mode))
    fail_on_file("read", path, S_ISDIR(status.st_mode) ? EISDIR : ESPIPE);
  size_ = status.st_size;
}

void InputFile::read(int64_t offset, int64_t count, void* destination) const {
  // Most of the time goes to the system supplying fresh pages, which threads can share.
  constexpr int64_t part = int64_t{4} << 20;
  if (count > part) {
    return parallel_for(ceil_div(count, part), [&](int64_t index) {
      const int64_t first = index * part;
      read(offset + first, std::min(part, count - first), static_cast<char*>(destination) + first);
    });
  }
  for (int64_t done = 0; done < count;) {
    const ssize_t got = pread(fileno(file_.get()), static_cast<char*>(destination) + done,
                              static_cast<size_t>(count - done), offset + done);
    if (got < 0 && errno == EINTR) continue;
    if (got < 0) fail_on_file("read", path_, errno);
    if (got == 0) {
      fail(ErrorKind::value, "the file is cut short: it ends at byte {}, but {} are needed",
           offset + done, offset + count);
    }
    done += got;
  }
}

Array read_file(const fs::path& path) {
  const InputFile file(path);
  Array bytes = allocate(uint8, {file.size()});
  file.read(0, file.size(), bytes.data);
  return bytes;
}

std::string_view bytes_of(const Array& array) {
  return {reinterpret_cast<const char*>(array.data),
          static_cast<size_t>(byte_count(array.dtype, array.shape))};
}

void write_file(const fs::path& path, const std::vector<std::string_view>& parts) {
  static std::atomic<int> writes = 0;
  std::error_code error;
  // Write through a link, and keep the permissions of what is replaced.
  const fs::path target = fs::is_symlink(path, error) ? fs::weakly_canonical(path, error) : path;
  const fs::file_status old = fs::status(target, error);
  const fs::path draft = target.parent_path() / fmt::format(".plait-{}-{}", getpid(), writes++);
  int code = write_parts(draft, "wbxe", parts);
  if (code == 0 && fs::exists(old)) fs::permissions(draft, old.permissions(), error);
  if (code == 0 && std::rename(draft.c_str(), target.c_str()) != 0) code = errno;
  if (code != 0) {
    fs::remove(draft, error);
    fail_on_file("write", path, code);
  }
}

std::string lower_case_extension(const fs::path& path) {
  std::string extension = path.extension().string();
  for (char& letter : extension) {
    letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  }
  return extension;
}

}  // namespace plait

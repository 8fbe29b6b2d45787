#include "base/file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <cerrno>
#include <system_error>

#include "base/draft_file.h"
#include "base/thread_pool.h"

namespace plait {

namespace fs = std::filesystem;

void fail_on_file(const char* verb, const fs::path& path, int code) {
  fail(code == ENOENT ? ErrorKind::not_found : ErrorKind::io, "cannot {} {}: {}", verb,
       quote(path.string()), std::generic_category().message(code));
}

InputFile::InputFile(const fs::path& path, bool writable)
    : path_(path),
      file_(std::fopen(path.c_str(), writable ? "r+be" : "rbe"), std::fclose),
      writable_(writable) {
  const char* const verb = writable ? "write" : "read";
  struct stat status{};
  if (!file_ || fstat(fileno(file_.get()), &status) != 0) fail_on_file(verb, path, errno);
  if (!S_ISREG(status.st_mode)) fail_on_file(verb, path, S_ISDIR(status.st_mode) ? EISDIR : ESPIPE);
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

std::FILE* InputFile::duplicate_stream() const {
  const int descriptor = fcntl(fileno(file_.get()), F_DUPFD_CLOEXEC, 0);
  if (descriptor < 0) fail_on_file("read", path_, errno);
  if (std::FILE* stream = fdopen(descriptor, "rb")) return stream;
  close(descriptor);
  fail_on_file("read", path_, ENOMEM);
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
  DraftFile draft(path);
  for (const std::string_view part : parts) draft.write(part);
  draft.commit(true);
}

std::string lower_case_extension(const fs::path& path) {
  std::string extension = path.extension().string();
  for (char& letter : extension) {
    letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  }
  return extension;
}

}  // namespace plait

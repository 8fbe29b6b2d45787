#include "base/draft_file.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>

#include "base/file.h"

namespace plait {
namespace {

/// As `rename`, but it fails with EEXIST where that would replace a file.
int rename_exclusively(const char* from, const char* to) {
  if (renameat2(AT_FDCWD, from, AT_FDCWD, to, RENAME_NOREPLACE) == 0) return 0;
  // Some file systems, such as NFS, lack the flag.
  if ((errno != EINVAL && errno != ENOSYS) || link(from, to) != 0) return -1;
  unlink(from);
  return 0;
}

}  // namespace

DraftFile::DraftFile(const std::filesystem::path& target) : name_(target), target_(target) {
  // The last link may lead to a file that does not exist yet.
  constexpr int most_links = 40;
  std::error_code error;
  for (int links = 0; is_symlink(target_, error); ++links) {
    const std::filesystem::path next = read_symlink(target_, error);
    if (error || links == most_links) fail_with(error ? error.value() : ELOOP);
    target_ = target_.parent_path() / next;
  }
  // A process's number is not enough: containers share numbers and folders, and drafts get left.
  std::uint64_t mark = 0;
  if (getentropy(&mark, sizeof(mark)) != 0) fail_with(errno);
  draft_ = target_.parent_path() / fmt::format(".plait-{:016x}", mark);
}

DraftFile::~DraftFile() {
  if (!draft_.empty()) unlink(draft_.c_str());
}

void DraftFile::expect(int64_t size) {
  if (size >= 1 << 20) reserve(size);
}

void DraftFile::write(std::string_view bytes) {
  std::FILE* const file = stream();
  if (!bytes.empty() && std::fwrite(bytes.data(), 1, bytes.size(), file) != bytes.size())
    fail_with(errno);
}

int64_t DraftFile::position() { return std::ftell(stream()); }

void DraftFile::seek(int64_t offset, int origin) {
  if (std::fseek(stream(), offset, origin) != 0) fail_with(errno);
}

void DraftFile::extend_to(int64_t size) {
  reserve(size);
  if (std::fflush(stream()) != 0 || ftruncate(fileno(stream()), size) != 0) fail_with(errno);
}

bool DraftFile::commit(bool overwrite) {
  if (stream_ && std::fclose(stream_.release()) != 0) fail_with(errno);
  std::error_code ignored;
  if (const auto old = status(target_, ignored); exists(old))
    permissions(draft_, old.permissions(), ignored);
  if ((overwrite ? std::rename : rename_exclusively)(draft_.c_str(), target_.c_str()) != 0) {
    if (!overwrite && errno == EEXIST) return false;
    fail_with(errno);
  }
  draft_.clear();
  return true;
}

void DraftFile::fail_with(int code) const { fail_on_file("write", name_, code); }

std::FILE* DraftFile::stream() {
  if (stream_) return stream_.get();
  // The default buffer makes a system call of every few small parts.
  constexpr size_t buffer_size = 1 << 18;
  buffer_ = std::make_unique_for_overwrite<char[]>(buffer_size);
  stream_.reset(std::fopen(draft_.c_str(), "wbxe"));
  if (!stream_) fail_with(errno);
  std::setvbuf(stream_.get(), buffer_.get(), _IOFBF, buffer_size);
  return stream_.get();
}

void DraftFile::reserve(int64_t size) {
  // Not every file system can reserve, so only a lack of room is an error.
  if (fallocate(fileno(stream()), FALLOC_FL_KEEP_SIZE, 0, size) != 0 &&
      (errno == ENOSPC || errno == EDQUOT || errno == EFBIG))
    fail_with(errno);
}

}  // namespace plait

#include "io/npz.h"

#include <zip.h>

#include <algorithm>
#include <array>

#include "base/file.h"
#include "io/npy.h"

namespace plait::io {
namespace {

using namespace std::string_view_literals;

using Archive = std::unique_ptr<zip_t, decltype(&zip_discard)>;
using Member = std::unique_ptr<zip_file_t, decltype(&zip_fclose)>;
using Source = std::unique_ptr<zip_source_t, decltype(&zip_source_free)>;

constexpr std::string_view suffix = ".npy";
// Deflate cannot do better, so a member that claims more is damaged.
constexpr zip_uint64_t best_compression = 1032;
// The format keeps the length of a name in 16 bits.
constexpr size_t longest_name = 0xffff - suffix.size();
// libzip writes no bytes at all for an archive with no members.
constexpr std::string_view empty_archive = "PK\5\6\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0"sv;

[[noreturn]] void fail_to_read(const char* cause) {
  fail(ErrorKind::value, "cannot read the zip archive: {}", cause);
}

[[noreturn]] void fail_to_pack(const char* cause) {
  fail(ErrorKind::value, "cannot make the zip archive: {}", cause);
}

void require_signature(const InputFile& file) {
  constexpr std::string_view signature = "PK";
  std::string start(static_cast<size_t>(std::min(file.size(), std::ssize(signature))), '\0');
  file.read(0, std::ssize(start), start.data());
  if (!signature.starts_with(start)) {
    fail(ErrorKind::value, "not an npz file: it does not start with a zip archive's signature");
  }
}

Archive open_archive(const std::filesystem::path& path) {
  int code = 0;
  Archive archive(zip_open(path.c_str(), ZIP_RDONLY, &code), zip_discard);
  if (archive) return archive;
  if (code == ZIP_ER_NOZIP) fail_to_read("its directory is missing; the file may be cut short");
  zip_error_t error;
  zip_error_init_with_code(&error, code);
  const std::string cause = zip_error_strerror(&error);
  zip_error_fini(&error);
  fail_to_read(cause.c_str());
}

Tensor read_member(zip_t* archive, const zip_stat_t& status, int64_t file_size) {
  if (status.comp_method != ZIP_CM_STORE && status.comp_method != ZIP_CM_DEFLATE) {
    fail(ErrorKind::unsupported, "expected no compression or deflate, but the zip method is {}",
         status.comp_method);
  }
  const zip_uint64_t ratio = status.comp_method == ZIP_CM_STORE ? 1 : best_compression;
  if (status.size / ratio > std::min(status.comp_size, static_cast<zip_uint64_t>(file_size))) {
    fail(ErrorKind::value, "it claims {} bytes, more than the archive can hold", status.size);
  }
  const Member member(zip_fopen_index(archive, status.index, 0), zip_fclose);
  if (!member) fail_to_read(zip_strerror(archive));
  const auto read_some = [&](int64_t count, void* destination) {
    const int64_t got = zip_fread(member.get(), destination, static_cast<zip_uint64_t>(count));
    if (got < 0) fail_to_read(zip_file_strerror(member.get()));
    return got;
  };
  Tensor tensor = read_npy(static_cast<int64_t>(status.size), [&](int64_t count, void* start) {
    for (int64_t done = 0; done < count;) {
      // zlib counts in 32 bits.
      const int64_t got =
          read_some(std::min<int64_t>(count - done, 1 << 30), static_cast<char*>(start) + done);
      if (got == 0) fail(ErrorKind::value, "the array is cut short");
      done += got;
    }
  });
  // libzip compares the checksum only when a read meets the member's end.
  std::array<char, 4096> rest{};
  while (read_some(rest.size(), rest.data()) > 0) {
  }
  return tensor;
}

/// `parts` is not read until the archive is closed.
void add_member(zip_t* archive, const std::string& name, const NpyParts& parts) {
  if (name.contains('\0') || name.size() > longest_name) {
    fail(ErrorKind::value, "a name in an npz file may have up to {} bytes, and no null character",
         longest_name);
  }
  const auto fragment = [](std::string_view bytes) {
    auto* start = reinterpret_cast<zip_uint8_t*>(const_cast<char*>(bytes.data()));
    return zip_buffer_fragment_t{start, bytes.size()};
  };
  const std::array fragments = {fragment(parts.header), fragment(bytes_of(parts.elements))};
  zip_source_t* source = zip_source_buffer_fragment(archive, fragments.data(), fragments.size(), 0);
  if (source == nullptr) fail_to_pack(zip_strerror(archive));
  const std::string file_name = name + std::string(suffix);
  const zip_int64_t index = zip_file_add(archive, file_name.c_str(), source, ZIP_FL_ENC_UTF_8);
  if (index < 0) {
    zip_source_free(source);
    fail(ErrorKind::value, "cannot store a tensor named {}: {}", quote(name),
         zip_strerror(archive));
  }
  // A fixed date, so that equal tensors give equal files.
  constexpr zip_uint16_t first_of_january_1980 = (1 << 5) | 1;
  const auto position = static_cast<zip_uint64_t>(index);
  if (zip_set_file_compression(archive, position, ZIP_CM_STORE, 0) != 0 ||
      zip_file_set_dostime(archive, position, 0, first_of_january_1980, 0) != 0) {
    fail_to_pack(zip_strerror(archive));
  }
}

Array contents_of(zip_source_t* source) {
  zip_stat_t status;
  if (zip_source_stat(source, &status) != 0 || zip_source_open(source) != 0) {
    fail_to_pack(zip_error_strerror(zip_source_error(source)));
  }
  Array bytes = allocate(uint8, {status.size});
  if (zip_source_read(source, bytes.data, status.size) != static_cast<int64_t>(status.size)) {
    fail_to_pack(zip_error_strerror(zip_source_error(source)));
  }
  return bytes;
}

}  // namespace

NamedTensors read_npz(const std::filesystem::path& path) {
  const InputFile file(path);
  require_signature(file);
  const Archive archive = open_archive(path);
  const auto count = static_cast<zip_uint64_t>(zip_get_num_entries(archive.get(), 0));
  NamedTensors tensors;
  for (zip_uint64_t index = 0; index < count; ++index) {
    zip_stat_t status;
    if (zip_stat_index(archive.get(), index, ZIP_FL_ENC_RAW, &status) != 0) {
      fail_to_read(zip_strerror(archive.get()));
    }
    std::string_view name = status.name;
    if (name.ends_with('/')) continue;  // a folder
    if (name.ends_with(suffix)) name.remove_suffix(suffix.size());
    tensors.add(std::string(name), naming_file(status.name, [&] {
                  return read_member(archive.get(), status, file.size());
                }));
  }
  return tensors;
}

void write_npz(const std::filesystem::path& path, const NamedTensors& tensors) {
  if (tensors.size() == 0) return write_file(path, {empty_archive});
  std::vector<NpyParts> members;
  members.reserve(tensors.size());  // libzip keeps pointers into them

  const Source memory(zip_source_buffer_create(nullptr, 0, 0, nullptr), zip_source_free);
  Archive archive(zip_open_from_source(memory.get(), ZIP_TRUNCATE, nullptr), zip_discard);
  if (!archive) fail(ErrorKind::memory, "cannot allocate a zip archive");
  zip_source_keep(memory.get());  // the archive took over the first reference
  for (const NamedTensors::Entry& entry : tensors) {
    members.push_back(naming_file(entry.first, [&] { return npy_parts(entry.second); }));
    add_member(archive.get(), entry.first, members.back());
  }
  if (zip_close(archive.get()) != 0) fail_to_pack(zip_strerror(archive.get()));
  std::ignore = archive.release();  // closing freed it
  write_file(path, {bytes_of(contents_of(memory.get()))});
}

}  // namespace plait::io

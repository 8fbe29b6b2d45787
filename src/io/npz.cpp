#include "io/npz.h"

#include <zip.h>

#include <algorithm>
#include <array>

#include "io/npy.h"
#include "io/saving.h"
#include "io/zip_output.h"

namespace plait::io {
namespace {

using namespace std::string_view_literals;

using Archive = std::unique_ptr<zip_t, decltype(&zip_discard)>;
using Member = std::unique_ptr<zip_file_t, decltype(&zip_fclose)>;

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

/// The archive takes over the stream.
Archive open_archive(std::FILE* stream) {
  zip_error_t error;
  zip_error_init(&error);
  const std::unique_ptr<zip_error_t, decltype(&zip_error_fini)> finisher(&error, zip_error_fini);
  zip_source_t* source = zip_source_filep_create(stream, 0, -1, &error);
  if (source == nullptr) {
    std::fclose(stream);
    fail_to_read(zip_error_strerror(&error));
  }
  Archive archive(zip_open_from_source(source, ZIP_RDONLY, &error), zip_discard);
  if (archive) return archive;
  zip_source_free(source);
  fail_to_read(zip_error_code_zip(&error) == ZIP_ER_NOZIP
                   ? "its directory is missing; the file may be cut short"
                   : zip_error_strerror(&error));
}

/// `stream` is the one from which the archive reads.
Array read_member(zip_t* archive, const zip_stat_t& status, const TensorFile& file,
                  std::FILE* stream) {
  const int64_t file_size = file.input().size();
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
  const ReadNext read_next = [&](int64_t count, void* start) {
    for (int64_t done = 0; done < count;) {
      // zlib counts in 32 bits.
      const int64_t got =
          read_some(std::min<int64_t>(count - done, 1 << 30), static_cast<char*>(start) + done);
      if (got == 0) fail(ErrorKind::value, "the array is cut short");
      done += got;
    }
  };
  const auto size = static_cast<int64_t>(status.size);
  const NpyHeader header = read_npy_header(size, read_next);
  if (file.is_mapped() && status.comp_method == ZIP_CM_STORE) {
    // libzip does not say where a member lies, but it has read just to the end of the header.
    const int64_t start = std::ftell(stream) - header.length;
    if (start < 0 || size > file_size - start) fail(ErrorKind::value, "the array is cut short");
    if (const std::optional<Array> view = view_npy_elements(header, file, start)) return *view;
  }
  const Array array = read_npy_elements(header, read_next);
  // libzip compares the checksum only when a read meets the member's end.
  std::array<char, 4096> rest{};
  while (read_some(rest.size(), rest.data()) > 0) {
  }
  return array;
}

/// A member's contents.
struct NpyParts {
  std::string header;
  Array elements;
};

/// Pads the local header that starts at `offset` so that the member is aligned for any vector, and
/// returns where the member ends.
int64_t align_member(zip_t* archive, zip_uint64_t index, int64_t offset, int64_t name_size,
                     int64_t size) {
  constexpr int64_t local_header = 30;
  constexpr int64_t zip64_field = 20;
  constexpr int64_t field_header = 4;
  // Android's field for the purpose: the alignment in two bytes, and then zeros.
  constexpr zip_uint16_t alignment_field = 0xd935;
  constexpr std::array<zip_uint8_t, 66> field = {64};
  offset +=
      local_header + name_size + (size > int64_t{ZIP_UINT32_MAX} ? zip64_field : 0) + field_header;
  const int64_t start = round_up(offset + 2, 64);
  if (zip_file_extra_field_set(archive, index, alignment_field, ZIP_EXTRA_FIELD_NEW, field.data(),
                               static_cast<zip_uint16_t>(start - offset), ZIP_FL_LOCAL) != 0)
    fail_to_pack(zip_strerror(archive));
  return start + size;
}

/// `parts` is not read until the archive is closed. Returns where the next member will start.
int64_t add_member(zip_t* archive, const std::string& name, const NpyParts& parts, int64_t offset) {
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
  return align_member(archive, position, offset, std::ssize(file_name),
                      std::ssize(parts.header) + std::ssize(bytes_of(parts.elements)));
}

}  // namespace

NamedTensors read_npz(const TensorFile& file) {
  require_signature(file.input());
  std::FILE* const stream = file.input().duplicate_stream();
  const Archive archive = open_archive(stream);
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
                  return file.result(read_member(archive.get(), status, file, stream));
                }));
  }
  return tensors;
}

void write_npz(DraftFile& draft, const NamedTensors& tensors, const SaveOptions& /*options*/) {
  if (tensors.size() == 0) return draft.write(empty_archive);
  std::vector<NpyParts> members;
  members.reserve(tensors.size());  // libzip keeps pointers into them
  ZipOutput output(draft);
  Archive archive(output.open(), zip_discard);
  int64_t offset = 0;
  for (const NamedTensors::Entry& entry : tensors) {
    members.push_back(naming_tensor(entry.first, [&] {
      const Array array = elements_to_save(entry.second);
      return NpyParts{npy_header(array.dtype, array.shape), array};
    }));
    offset = add_member(archive.get(), entry.first, members.back(), offset);
  }
  draft.expect(offset);
  if (zip_close(archive.get()) != 0) {
    output.rethrow_failure();
    fail_to_pack(zip_strerror(archive.get()));
  }
  std::ignore = archive.release();  // closing freed it
}

}  // namespace plait::io

#include "onnx/model_file.h"

#include <algorithm>

#include "onnx/protobuf.h"

namespace plait::onnx {
namespace {

enum class Content : std::uint8_t { model, graph, node, attribute, tensor, raw_data, other };

/// Field numbers are those of onnx.proto.
Content content_of(Content message, uint64_t field) {
  switch (message) {
    case Content::model: return field == 7 ? Content::graph : Content::other;
    case Content::graph:
      return field == 1 ? Content::node : field == 5 ? Content::tensor : Content::other;
    case Content::node: return field == 5 ? Content::attribute : Content::other;
    case Content::attribute:
      return field == 5 ? Content::tensor : field == 6 ? Content::graph : Content::other;
    default: return field == 9 ? Content::raw_data : Content::other;
  }
}

/// A large field, and what the outline keeps of it.
struct LargeField {
  int64_t length_offset;
  ModelFile::Range contents;
  int64_t kept;
};

/// Walks the large fields that can hold tensors, and reads only their headers.
class Skimmer {
 public:
  explicit Skimmer(const InputFile& file) : file_(file) {}

  /// Returns the bytes that were left out. It stops at any damage.
  int64_t skim(Content message, int64_t at, int64_t end, int depth) {
    constexpr int deepest = 32;
    int64_t left_out = 0;
    while (end - at >= fewest_bulk_bytes && depth < deepest) {
      const uint64_t key = read_varint(at);
      const auto type = static_cast<protozero::pbf_wire_type>(key & 7);
      if (type == protozero::pbf_wire_type::fixed32) {
        at += 4;
      } else if (type == protozero::pbf_wire_type::varint) {
        read_varint(at);
      } else if (type == protozero::pbf_wire_type::length_delimited) {
        const int64_t length_offset = at;
        const auto size = static_cast<int64_t>(read_varint(at));
        if (size < 0 || size > end - at) break;
        left_out +=
            skim_field(content_of(message, key >> 3), {length_offset, {at, size}, size}, depth);
        at += size;
      } else {
        break;
      }
    }
    return left_out;
  }

  std::vector<LargeField> fields;  ///< in the file's order

 private:
  int64_t skim_field(Content content, const LargeField& field, int depth) {
    const auto [offset, size] = field.contents;
    if (content == Content::other || size < fewest_bulk_bytes) return 0;
    const size_t index = fields.size();
    fields.push_back(field);
    const int64_t left_out =
        content == Content::raw_data ? size : skim(content, offset, offset + size, depth + 1);
    fields[index].kept -= left_out;
    return left_out;
  }

  /// One that is too long has every bit set.
  uint64_t read_varint(int64_t& at) {
    uint64_t value = 0;
    for (int shift = 0; shift < 64; shift += 7) {
      const uint8_t byte = byte_at(at++);
      value |= uint64_t{byte & 0x7fU} << shift;
      if (byte < 0x80) return value;
    }
    return UINT64_MAX;
  }

  uint8_t byte_at(int64_t at) {
    if (at >= window_offset_ + std::ssize(window_)) {
      window_offset_ = at;
      file_.read(at, std::min<int64_t>(std::ssize(window_), file_.size() - at), window_.data());
    }
    return window_[static_cast<size_t>(at - window_offset_)];
  }

  const InputFile& file_;
  std::array<uint8_t, 4096> window_ = {};
  int64_t window_offset_ = -std::ssize(window_);
};

/// A varint may be padded, so a shorter length can fill the place of the old one.
std::byte* write_padded_varint(int64_t value, int64_t width, std::byte* to) {
  for (; width > 0; --width, value >>= 7)
    *to++ = static_cast<std::byte>((value & 0x7f) | (width > 1 ? 0x80 : 0));
  return to;
}

}  // namespace

ModelFile::ModelFile(const std::filesystem::path& path)
    : file_(std::make_shared<const InputFile>(path)) {
  Skimmer skimmer(*file_);
  outline_ = allocate(uint8, {file_->size() - skimmer.skim(Content::model, 0, file_->size(), 0)});
  std::byte* to = outline_.data;
  int64_t from = 0;
  for (const auto& [length_offset, contents, kept] : skimmer.fields) {
    file_->read(from, length_offset - from, to);
    to = write_padded_varint(kept, contents.offset - length_offset, to + (length_offset - from));
    from = contents.offset;
    // Only raw data can be left with nothing: a message keeps the headers of its fields.
    if (kept > 0) continue;
    left_out_.emplace(reinterpret_cast<const char*>(to), contents);
    from += contents.size;
  }
  file_->read(from, file_->size() - from, to);
}

std::optional<ModelFile::Range> ModelFile::left_out(std::string_view raw_data) const {
  const auto found = left_out_.find(raw_data.data());
  if (found == left_out_.end()) return {};
  return found->second;
}

}  // namespace plait::onnx

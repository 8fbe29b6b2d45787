#include "io/safetensors.h"

#include <plait/creation.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "io/saving.h"

namespace plait::io {
namespace {

using Json = nlohmann::json;

constexpr int64_t length_bytes = sizeof(std::uint64_t);
constexpr std::uint64_t longest_json = 100'000'000;  // the format's own limit
constexpr const char* metadata_key = "__metadata__";

struct TypeName {
  DType dtype;
  std::string_view name;
};
constexpr auto safetensors_types = std::to_array<TypeName>({
    {float32, "F32"},
    {float16, "F16"},
    {bfloat16, "BF16"},
    {float64, "F64"},
    {complex64, "C64"},
    {bool_, "BOOL"},
    {int8, "I8"},
    {int16, "I16"},
    {int32, "I32"},
    {int64, "I64"},
    {uint8, "U8"},
    {uint16, "U16"},
    {uint32, "U32"},
    {uint64, "U64"},
    {float8_e4m3fn, "F8_E4M3"},
    {float8_e4m3fnuz, "F8_E4M3FNUZ"},
    {float8_e5m2, "F8_E5M2"},
    {float8_e5m2fnuz, "F8_E5M2FNUZ"},
    {float8_e8m0fnu, "F8_E8M0"},
});

struct JsonHeader {
  Json entries;
  int64_t end;  ///< where the elements start
};

JsonHeader read_json_header(const InputFile& file) {
  std::uint64_t length = 0;
  file.read(0, length_bytes, &length);
  if (length > longest_json) {
    fail(
        ErrorKind::value,
        "not a safetensors file, or a damaged one: its header claims {} bytes, and the limit is {}",
        length, longest_json);
  }
  const int64_t end = length_bytes + static_cast<int64_t>(length);
  if (end > file.size()) fail(ErrorKind::value, "the file is cut short within its header");
  std::string text(length, '\0');
  file.read(length_bytes, std::ssize(text), text.data());
  Json entries = Json::parse(text, nullptr, false);
  if (!entries.is_object()) fail(ErrorKind::value, "the safetensors header is not a JSON object");
  return {std::move(entries), end};
}

/// The field `key` of an entry, which must be a short list of counts.
Ints counts_in(const Json& entry, const char* key) {
  const auto list = entry.find(key);
  if (list == entry.end() || !list->is_array()) fail(ErrorKind::value, "it has no list {}", key);
  if (list->size() > max_rank)
    fail(ErrorKind::value, "its {} has more than {} numbers", key, max_rank);
  Ints counts;
  for (const Json& count : *list) {
    if (!count.is_number_unsigned() || count.get<std::uint64_t>() >> 61 != 0)
      fail(ErrorKind::value, "its {} must hold whole numbers from 0 to 2^61", key);
    counts.push_back(count.get<int64_t>());
  }
  return counts;
}

DType dtype_in(const Json& entry) {
  const auto field = entry.find("dtype");
  if (field == entry.end() || !field->is_string()) fail(ErrorKind::value, "it has no dtype");
  const auto& name = field->get_ref<const std::string&>();
  const auto type = std::ranges::find(safetensors_types, name, &TypeName::name);
  if (type == safetensors_types.end())
    fail(ErrorKind::type, "it has the type {}, which Plait does not read", quote(name));
  return type->dtype;
}

struct JsonEntry {
  const std::string* name;
  StoredElements elements;
  int64_t end;
};

JsonEntry read_json_entry(const std::string& name, const Json& entry, int64_t data_start) {
  const DType dtype = dtype_in(entry);
  const Ints sizes = counts_in(entry, "shape");
  const Shape shape(sizes.begin(), sizes.end());
  const Ints range = counts_in(entry, "data_offsets");
  if (range.size() != 2 || !fits_in(range[1] - range[0], dtype, shape) ||
      byte_count(dtype, shape) != range[1] - range[0]) {
    fail(ErrorKind::value, "its data_offsets {} do not match {} elements of shape {}", range, dtype,
         shape);
  }
  return {&name, {dtype, shape, data_start + range[0]}, data_start + range[1]};
}

/// The entries are in the file's order.
void require_exact_cover(std::span<const JsonEntry* const> entries, int64_t start, int64_t size) {
  for (const JsonEntry* entry : entries) {
    if (entry->elements.offset != start) {
      fail(ErrorKind::value, "tensor {} {}", quote(*entry->name),
           entry->elements.offset < start ? "overlaps another" : "has a hole before it");
    }
    start = entry->end;
  }
  if (start > size)
    fail(ErrorKind::value, "the file is cut short: it has {} bytes, but needs {}", size, start);
  if (start < size)
    fail(ErrorKind::value, "the file has a hole: its last {} bytes are no tensor's", size - start);
}

void add_json_entry(Json& header, const std::string& name, const Array& array, int64_t& offset) {
  const auto type = std::ranges::find(safetensors_types, array.dtype, &TypeName::dtype);
  if (type == safetensors_types.end())
    fail(ErrorKind::type, "Plait cannot write {} elements as safetensors", array.dtype);
  if (name == metadata_key) fail(ErrorKind::value, "the format keeps that name for itself");
  Json& entry = header[name];
  if (!entry.is_null()) fail(ErrorKind::value, "two tensors have that name");
  const int64_t begin = std::exchange(offset, offset + byte_count(array.dtype, array.shape));
  entry["dtype"] = type->name;
  entry["shape"] = Json::array();
  for (const int64_t size : array.shape) entry["shape"].push_back(size);
  entry["data_offsets"] = Json::array_t{begin, offset};
}

/// With its length before it, and spaces after it that align the elements for any vector.
std::string header_bytes(const Json& header) {
  std::string text;
  try {
    text = header.dump();
  } catch (const Json::type_error&) {
    fail(ErrorKind::value, "the names and the metadata must be UTF-8");
  }
  const std::uint64_t length = round_up(length_bytes + std::ssize(text), 64) - length_bytes;
  if (length > longest_json)
    fail(ErrorKind::value, "the header needs {} bytes, and the limit is {}", length, longest_json);
  text.resize(length, ' ');
  return text.insert(0, reinterpret_cast<const char*>(&length), length_bytes);
}

}  // namespace

NamedTensors read_safetensors(const TensorFile& file) {
  const JsonHeader header = read_json_header(file.input());
  std::vector<JsonEntry> entries;
  entries.reserve(header.entries.size());
  for (const auto& [name, entry] : header.entries.get_ref<const Json::object_t&>()) {
    if (name == metadata_key) continue;
    entries.push_back(
        naming_tensor(name, [&] { return read_json_entry(name, entry, header.end); }));
  }
  std::vector<const JsonEntry*> ordered;
  for (const JsonEntry& entry : entries) ordered.push_back(&entry);
  std::ranges::stable_sort(ordered, {}, [](const JsonEntry* entry) {
    return std::pair(entry->elements.offset, entry->end);
  });
  require_exact_cover(ordered, header.end, file.input().size());

  std::vector<StoredElements> stored;
  stored.reserve(ordered.size());
  for (const JsonEntry* entry : ordered) stored.push_back(entry->elements);
  std::vector<NamedTensors::Entry> tensors;
  tensors.reserve(ordered.size());
  for (Array& array : file.fetch(stored))
    tensors.emplace_back(*ordered[tensors.size()]->name, file.result(std::move(array)));
  return NamedTensors(std::move(tensors));
}

NamedTensors read_safetensors_metadata(const InputFile& file) {
  JsonHeader header = read_json_header(file);
  const Json& texts = header.entries[metadata_key];
  if (texts.is_null()) return {};
  if (!texts.is_object() || !std::ranges::all_of(texts, &Json::is_string))
    fail(ErrorKind::value, "the metadata must map names to strings");
  NamedTensors metadata;
  for (const auto& [key, text] : texts.get_ref<const Json::object_t&>())
    metadata.add(key, asarray(text.get_ref<const std::string&>()));
  return metadata;
}

void write_safetensors(DraftFile& draft, const NamedTensors& tensors, const SaveOptions& options) {
  // The format allows no padding, so only with the widest types first is every tensor aligned.
  std::vector<const NamedTensors::Entry*> ordered;
  for (const NamedTensors::Entry& entry : tensors) ordered.push_back(&entry);
  std::ranges::stable_sort(ordered, std::greater(), [](const NamedTensors::Entry* entry) {
    return itemsize(entry->second.dtype());
  });
  Json header = Json::object();
  if (!options.metadata.empty()) header[metadata_key] = options.metadata;
  int64_t size = 0;
  for (const NamedTensors::Entry* entry : ordered) {
    const auto& [name, tensor] = *entry;
    naming_tensor(name, [&] { add_json_entry(header, name, tensor.elements("save"), size); });
  }
  const std::string start = header_bytes(header);
  draft.expect(std::ssize(start) + size);
  draft.write(start);
  for (const auto* entry : ordered) draft.write(bytes_of(elements_to_save(entry->second)));
}

}  // namespace plait::io

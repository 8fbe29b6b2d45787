#include "io/gguf.h"

#include <plait/creation.h>

#include <algorithm>
#include <bit>
#include <unordered_set>

#include "base/thread_pool.h"
#include "io/gguf_types.h"
#include "tensor/quantized.h"

namespace plait::io {
namespace {

// Tokenizers make the longest headers, of about 10 MB.
constexpr int64_t longest_gguf_header = int64_t{256} << 20;
constexpr int64_t most_gguf_entries = 1 << 20;

/// Reads the header's many small fields through a buffer.
class GgufCursor {
 public:
  explicit GgufCursor(const InputFile& file) : file_(file) {}

  int64_t position() const { return position_; }

  /// `count` items of `width` bytes, which are valid until the next call.
  std::string_view take(std::uint64_t count, int64_t width = 1) {
    require_room(count, width);
    const int64_t size = static_cast<int64_t>(count) * width;
    if (position_ + size > buffer_start_ + std::ssize(buffer_)) {
      buffer_start_ = position_;
      buffer_.resize(std::clamp<int64_t>(1 << 16, size, file_.size() - position_));
      file_.read(position_, std::ssize(buffer_), buffer_.data());
    }
    position_ += size;
    return std::string_view(buffer_).substr(position_ - size - buffer_start_, size);
  }

  template <class T>
  T number() {
    T value;
    take(sizeof value).copy(reinterpret_cast<char*>(&value), sizeof value);
    return value;
  }

  std::string_view text() { return take(number<std::uint64_t>()); }

  void require_room(std::uint64_t count, int64_t width) const {
    if (std::cmp_greater(count, (file_.size() - position_) / width))
      fail(ErrorKind::value, "the file is cut short within its header");
    if (std::cmp_greater(count, (longest_gguf_header - position_) / width))
      fail(ErrorKind::value, "the header has more than {} bytes", longest_gguf_header);
  }

 private:
  const InputFile& file_;
  std::string buffer_;
  int64_t buffer_start_ = 0;
  int64_t position_ = 0;
};

struct GgufCounts {
  std::uint64_t tensors;
  std::uint64_t metadata;
};

GgufCounts read_gguf_start(GgufCursor& cursor) {
  if (cursor.take(4) != "GGUF")
    fail(ErrorKind::value, "not a GGUF file: it does not start with GGUF's signature");
  const auto version = cursor.number<std::uint32_t>();
  if (version != 0 && version % 0x10000 == 0)
    fail(ErrorKind::unsupported, "the file is big-endian, which Plait does not read");
  if (version != 2 && version != 3)
    fail(ErrorKind::value, "expected GGUF version 2 or 3, but the file has version {}", version);
  const auto counts = cursor.number<GgufCounts>();
  if (std::max(counts.tensors, counts.metadata) > most_gguf_entries) {
    fail(ErrorKind::value, "it claims {} tensors and {} keys, and the limit of each is {}",
         counts.tensors, counts.metadata, most_gguf_entries);
  }
  return counts;
}

constexpr std::uint32_t gguf_list_code = 9;

DType gguf_value_type(std::uint32_t code) {
  if (code == gguf_list_code)
    fail(ErrorKind::unsupported, "the metadata has a list of lists, which Plait does not read");
  // By their codes. The tenth only holds the place of lists.
  constexpr std::array types = {uint8, int8,   uint16, int16,  uint32, int32,  float32,
                                bool_, string, string, uint64, int64,  float64};
  if (code >= types.size()) fail(ErrorKind::value, "the metadata has the unknown type {}", code);
  return types[code];
}

/// A value that is not wanted is only passed over.
Tensor read_gguf_value(GgufCursor& cursor, bool is_wanted) {
  const auto code = cursor.number<std::uint32_t>();
  const bool is_list = code == gguf_list_code;
  const DType dtype = gguf_value_type(is_list ? cursor.number<std::uint32_t>() : code);
  const std::uint64_t count = is_list ? cursor.number<std::uint64_t>() : 1;
  cursor.require_room(count, itemsize(dtype));  // a string's length is as wide as its element
  const Shape shape = is_list ? Shape{count} : Shape{};
  if (dtype == string) {
    std::vector<std::string> texts;
    for (std::uint64_t i = 0; i < count; ++i) {
      const std::string_view text = cursor.text();
      if (is_wanted) texts.emplace_back(text);
    }
    return is_wanted ? reshape(asarray(texts), shape) : Tensor();
  }
  const std::string_view bytes = cursor.take(count, itemsize(dtype));
  if (!is_wanted) return {};
  const Array array = allocate(dtype, shape);
  bytes.copy(reinterpret_cast<char*>(array.data), bytes.size());
  normalize_bools(array);
  return Tensor(array);
}

/// All of it, or with `only` the key of that name.
NamedTensors read_gguf_pairs(GgufCursor& cursor, std::uint64_t count, const char* only) {
  NamedTensors metadata;
  for (std::uint64_t i = 0; i < count; ++i) {
    std::string key(cursor.text());
    Tensor value = read_gguf_value(cursor, only == nullptr || key == only);
    if (value.defined()) metadata.add(std::move(key), std::move(value));
  }
  return metadata;
}

int64_t read_gguf_alignment(GgufCursor& cursor, std::uint64_t key_count) {
  const NamedTensors found = read_gguf_pairs(cursor, key_count, "general.alignment");
  if (found.size() == 0) return 32;
  const Tensor& value = found[0];
  if (value.dtype() != uint32 || value.ndim() != 0 ||
      !std::has_single_bit(value.item<std::uint32_t>()))
    fail(ErrorKind::value, "general.alignment must be a uint32 and a power of two");
  return value.item<int64_t>();
}

struct GgufTensor {
  std::string name;
  const GgufType* type = nullptr;
  StoredElements elements = {};  ///< as they are once decoded

  int64_t block_count() const {
    return byte_count(elements.dtype, elements.shape) / itemsize(elements.dtype) /
           type->block_elements;
  }
  int64_t stored_bytes() const { return block_count() * type->block_bytes; }
};

int64_t read_gguf_count(GgufCursor& cursor, const char* what) {
  const auto count = cursor.number<std::uint64_t>();
  if (count >> 61 != 0) fail(ErrorKind::value, "its {} {} is too large", what, count);
  return static_cast<int64_t>(count);
}

void read_gguf_description(GgufCursor& cursor, GgufTensor& tensor) {
  const auto rank = cursor.number<std::uint32_t>();
  if (rank > max_rank) fail(ErrorKind::value, "it has more than {} axes", max_rank);
  Shape shape;
  for (std::uint32_t axis = 0; axis < rank; ++axis)
    shape.push_back(read_gguf_count(cursor, "size"));
  tensor.type = &gguf_type(cursor.number<std::uint32_t>());
  if (const int64_t row = rank == 0 ? 1 : int64_t{shape[0]}; row % tensor.type->block_elements != 0)
    fail(ErrorKind::value, "its rows of {} are not whole blocks of {}", row, tensor.type->name);
  std::ranges::reverse(shape);  // GGUF lists the fastest axis first
  tensor.elements = {tensor.type->dtype, shape, read_gguf_count(cursor, "offset")};
}

/// Makes the offsets count from the start of the file, and checks them.
void place_gguf_tensors(std::vector<GgufTensor>& tensors, int64_t data_start, int64_t file_size) {
  std::unordered_set<std::string_view> names;
  int64_t total = 0;
  for (GgufTensor& tensor : tensors) {
    naming_tensor(tensor.name, [&] {
      if (!names.insert(tensor.name).second) fail(ErrorKind::value, "two tensors have that name");
      tensor.elements.offset += data_start;
      const int64_t end = tensor.elements.offset + tensor.stored_bytes();
      if (end > file_size) {
        fail(ErrorKind::value, "the file is cut short: it has {} bytes, but needs {}", file_size,
             end);
      }
      // Otherwise a small file could ask for any amount of memory.
      total += tensor.stored_bytes();
      if (total > file_size - data_start) fail(ErrorKind::value, "the tensors up to it overlap");
    });
  }
}

/// Calls `visit` with some blocks' bytes, the number of the first, and their count.
template <class Visit>
void read_gguf_blocks(const InputFile& file, const GgufTensor& tensor, const Visit& visit) {
  const GgufType& type = *tensor.type;
  const int64_t blocks = tensor.block_count();
  // Each task fills a huge page, so that threads seldom wait for the same one.
  const int64_t share = (1 << 19) / type.block_elements;
  parallel_for(ceil_div(blocks, share), [&](int64_t task) {
    const int64_t first = task * share;
    const int64_t count = std::min(share, blocks - first);
    const Array packed = allocate(uint8, {count * type.block_bytes});
    file.read(tensor.elements.offset + first * type.block_bytes, packed.shape[0], packed.data);
    visit(reinterpret_cast<const std::uint8_t*>(packed.data), first, count);
  });
}

Array dequantize_gguf(const InputFile& file, const GgufTensor& tensor) {
  const Array array = allocate(float32, tensor.elements.shape);
  read_gguf_blocks(file, tensor, [&](const std::uint8_t* blocks, int64_t first, int64_t count) {
    tensor.type->decode(blocks, count,
                        reinterpret_cast<float*>(array.data) + first * tensor.type->block_elements);
  });
  return array;
}

Tensor quantized_gguf(const InputFile& file, const GgufTensor& tensor) {
  const GgufType& type = *tensor.type;
  const int64_t block_bytes = type.block_bytes - itemsize(float16);
  const kernels::Coding coding{static_cast<int>(8 * block_bytes / type.block_elements),
                               type.block_elements};
  Shape shape = tensor.elements.shape;
  shape.back() = shape.back() / coding.block;
  const Array scales = allocate(float32, shape);
  shape.back() *= block_bytes;
  const Array codes = allocate(coding.bits == 8 ? int8 : uint8, shape);
  read_gguf_blocks(file, tensor, [&](const std::uint8_t* blocks, int64_t first, int64_t count) {
    type.split(blocks, count, reinterpret_cast<std::uint8_t*>(codes.data) + first * block_bytes,
               reinterpret_cast<float*>(scales.data) + first);
  });
  return make_quantized({Tensor(frozen(codes)), Tensor(frozen(scales)),
                         asarray(coding.bits == 4 ? 8.0F : 0.0F), coding, shape.size() - 1},
                        tensor.elements.shape);
}

}  // namespace

NamedTensors read_gguf(const TensorFile& file) {
  GgufCursor cursor(file.input());
  const GgufCounts counts = read_gguf_start(cursor);
  const int64_t alignment = read_gguf_alignment(cursor, counts.metadata);
  std::vector<GgufTensor> listed;
  while (listed.size() < counts.tensors) {
    GgufTensor& tensor = listed.emplace_back(std::string(cursor.text()));
    naming_tensor(tensor.name, [&] { read_gguf_description(cursor, tensor); });
  }
  place_gguf_tensors(listed, round_up(cursor.position(), alignment), file.input().size());

  std::vector<StoredElements> plain;
  for (const GgufTensor& tensor : listed) {
    if (!tensor.type->has_blocks()) plain.push_back(tensor.elements);
  }
  std::vector<Array> fetched = file.fetch(plain);
  auto next = fetched.begin();
  NamedTensors tensors;
  for (const GgufTensor& tensor : listed) {
    if (tensor.type->split != nullptr) {
      tensors.add(tensor.name, quantized_gguf(file.input(), tensor));
      continue;
    }
    Array array = tensor.type->decode ? dequantize_gguf(file.input(), tensor) : std::move(*next++);
    tensors.add(tensor.name, file.result(std::move(array)));
  }
  return tensors;
}

NamedTensors read_gguf_metadata(const InputFile& file) {
  GgufCursor cursor(file);
  return read_gguf_pairs(cursor, read_gguf_start(cursor).metadata, nullptr);
}

}  // namespace plait::io

#include "onnx/tensors.h"

#include <plait/creation.h>

#include <algorithm>
#include <charconv>
#include <cstring>

#include "base/file.h"
#include "base/storage_types.h"
#include "onnx/bulk_reader.h"

namespace plait::onnx {
namespace {

namespace fs = std::filesystem;

/// By TensorProto.DataType, which starts at 1.
constexpr std::array onnx_types = {float32,       uint8,
                                   int8,          uint16,
                                   int16,         int32,
                                   int64,         string,
                                   bool_,         float16,
                                   float64,       uint32,
                                   uint64,        complex64,
                                   complex128,    bfloat16,
                                   float8_e4m3fn, float8_e4m3fnuz,
                                   float8_e5m2,   float8_e5m2fnuz,
                                   uint4,         int4,
                                   float4_e2m1fn, float8_e8m0fnu,
                                   uint2,         int2,
                                   float6_e2m3fn, float6_e3m2fn};

bool is_sub_byte(DType dtype) { return is_storage(dtype) && stored_bits(dtype) < 8; }

/// One element to a byte, from a stream of bits.
Array unpacked_bits(const Array& packed, const Layout& type) {
  const int bits = stored_bits(type.dtype);
  const Array array = allocate(type.dtype, type.shape);
  const auto byte_at = [&](int64_t i) {
    return i < packed.shape[0] ? std::to_integer<int>(packed.data[i]) : 0;
  };
  for (int64_t i = 0, count = element_count(type.shape); i < count; ++i) {
    const int pair = byte_at(i * bits / 8) | byte_at(i * bits / 8 + 1) << 8;
    array.data[i] = static_cast<std::byte>(pair >> i * bits % 8 & ((1 << bits) - 1));
  }
  return array;
}

void require_bytes(int64_t needed, int64_t held, const Layout& type) {
  if (needed != held) {
    fail(ErrorKind::value, "its type {}{} needs {} bytes, but it has {}", type.dtype, type.shape,
         needed, held);
  }
}

int64_t to_count(std::string_view key, std::string_view text) {
  int64_t count = -1;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), count);
  if (count < 0 || end != text.data() + text.size()) {
    fail(ErrorKind::value, "its external {} is {}, which is no count of bytes", key, quote(text));
  }
  return count;
}

struct ExternalPlace {
  std::string name;
  int64_t offset = 0;
  std::optional<int64_t> length;
};

ExternalPlace external_place(const TensorProto& proto) {
  ExternalPlace place;
  for (const auto& [key, value] : proto.external_data) {
    if (key == "location") place.name = value;
    if (key == "offset") place.offset = to_count(key, value);
    if (key == "length") place.length = to_count(key, value);
  }
  const fs::path location = place.name;
  if (place.name.empty() || place.name.contains('\0') || location.has_root_path() ||
      std::find(location.begin(), location.end(), "..") != location.end()) {
    fail(ErrorKind::value, "its data is said to be in {}, which is not inside the model's folder",
         quote(place.name));
  }
  return place;
}

void require_external_room(const std::string& name, int64_t size, int64_t offset, int64_t bytes) {
  if (bytes > size - offset) {
    fail(ErrorKind::value, "{} is cut short: it has {} bytes, but {} are needed from byte {}",
         quote(name), size, bytes, offset);
  }
}

Array read_typed(const TensorProto& proto, const Layout& type) {
  const std::string& data = proto.typed_data;
  const int64_t width = itemsize(type.dtype);
  const int64_t stored_width = proto.typed_as_integers ? 8 : width;
  const int64_t bytes = byte_count(type.dtype, type.shape);
  require_bytes(Size(bytes / width) * stored_width, std::ssize(data), type);
  Array array = allocate(type.dtype, type.shape);
  if (stored_width == width) {
    std::ranges::copy(data, reinterpret_cast<char*>(array.data));
    return array;
  }
  // The low bytes hold the value; for a 16-bit float, its bits.
  for (int64_t i = 0; i < bytes / width; ++i) {
    std::memcpy(array.data + i * width, data.data() + i * stored_width, static_cast<size_t>(width));
  }
  return array;
}

Layout declared_type(const TensorProto& proto) {
  Layout type{dtype_from_code(proto.data_type), proto.dims, {}};
  detail::require_valid("its shape", type.shape);
  return type;
}

bool has_raw_bytes(const TensorProto& proto) { return proto.is_external || proto.raw_data; }

class TensorLoader {
 public:
  explicit TensorLoader(const ModelFile* model_file) : model_file_(model_file) {}

  /// The value may come as late as `finish`.
  void load(TensorProto& proto) {
    const Layout type = declared_type(proto);
    const bool needs_work =
        proto.indices || type.dtype == string || type.dtype == bool_ || is_sub_byte(type.dtype);
    if (!needs_work && has_raw_bytes(proto) &&
        byte_count(type.dtype, type.shape) >= fewest_bulk_bytes) {
      bulk_.add(type, find_bytes(proto, type), proto.value);
    } else {
      proto.value =
          Tensor(frozen((proto.indices ? read_sparse(proto) : read_dense(proto)).array()));
    }
    TensorProto loaded;  // without the views of the file
    loaded.name = std::move(proto.name);
    loaded.value = std::move(proto.value);
    proto = std::move(loaded);
  }

  void finish() { bulk_.finish(); }

 private:
  StoredBytes find_bytes(const TensorProto& proto, const Layout& type) {
    if (proto.is_external) return find_external(proto, type);
    const std::string_view data = *proto.raw_data;
    const auto range = model_file_ != nullptr ? model_file_->left_out(data) : std::nullopt;
    require_bytes(byte_count(type.dtype, type.shape), range ? range->size : std::ssize(data), type);
    return range ? StoredBytes{model_file_->file(), range->offset} : StoredBytes{.memory = data};
  }

  StoredBytes find_external(const TensorProto& proto, const Layout& type) {
    const int64_t bytes = byte_count(type.dtype, type.shape);
    const auto [name, offset, length] = external_place(proto);
    if (length) require_bytes(bytes, *length, type);
    if (model_file_ == nullptr) {
      fail(ErrorKind::value,
           "its data is in the file {}, so load the model by its path, not from bytes",
           quote(name));
    }
    const fs::path path = model_file_->file()->path().parent_path() / name;
    if (!external_ || external_->path() != path)
      external_ = std::make_shared<const InputFile>(path);
    require_external_room(name, external_->size(), offset, bytes);
    return {external_, offset};
  }

  Array read_raw(const TensorProto& proto, const Layout& type) {
    const StoredBytes bytes = find_bytes(proto, type);
    Array array = allocate(type.dtype, type.shape);
    bytes.read(0, byte_count(type.dtype, type.shape), array.data);
    return array;
  }

  Tensor read_dense(const TensorProto& proto) {
    const Layout type = declared_type(proto);
    if (type.dtype == string)
      return reshape(
          asarray(std::vector<std::string>(proto.string_data.begin(), proto.string_data.end())),
          type.shape);
    // Six bits are packed only in raw data.
    const bool is_packed =
        is_sub_byte(type.dtype) && (stored_bits(type.dtype) != 6 || !proto.typed_as_integers);
    const Layout stored =
        is_packed
            ? Layout{uint8, {(element_count(type.shape) * stored_bits(type.dtype) + 7) / 8}, {}}
            : type;
    const Array array = has_raw_bytes(proto) ? read_raw(proto, stored) : read_typed(proto, stored);
    if (type.dtype == bool_) {
      for (std::byte& value : std::span(array.data, element_count(type.shape)))
        value = std::min(value, std::byte{1});
    }
    return Tensor(is_packed ? unpacked_bits(array, type) : array);
  }

  Tensor read_sparse(const TensorProto& proto) {
    const Tensor values = read_dense(proto);
    const Tensor places = read_dense(*proto.indices);
    Tensor dense = zeros(proto.dense_dims, values.dtype());
    const std::vector<Tensor> lists = places.ndim() == 2 ? unstack(places, 1) : std::vector{places};
    assign(places.ndim() == 2 ? dense : flatten(dense),
           std::vector<Index>(lists.begin(), lists.end()), values);
    return dense;
  }

  const ModelFile* model_file_;
  std::shared_ptr<const InputFile> external_;  ///< the latest
  BulkReader bulk_;
};

using TensorList = std::vector<TensorProto*>;

void list_tensors(GraphProto& graph, TensorList& list);

void list_tensors(std::vector<AttributeProto>& attributes, TensorList& list) {
  for (AttributeProto& attribute : attributes) {
    if (attribute.t) list.push_back(&*attribute.t);
    if (attribute.g) list_tensors(*attribute.g, list);
  }
}

void list_tensors(GraphProto& graph, TensorList& list) {
  for (TensorProto& tensor : graph.initializers) list.push_back(&tensor);
  for (NodeProto& node : graph.nodes) list_tensors(node.attributes, list);
}

TensorList tensors_of(ModelProto& model) {
  TensorList list;
  list_tensors(model.graph, list);
  for (auto& [name, function] : model.functions) {
    list_tensors(function.body, list);
    list_tensors(function.defaults, list);
  }
  return list;
}

}  // namespace

DType dtype_from_code(int64_t code) {
  if (code < 1 || code > std::ssize(onnx_types))
    fail(ErrorKind::unsupported, "the element type {} is not supported", code);
  return onnx_types[code - 1];
}

int code_of(DType dtype) {
  return static_cast<int>(std::ranges::find(onnx_types, dtype) - onnx_types.begin()) + 1;
}

Array raw_data_of(const Tensor& x) {
  Array dense = ascontiguousarray(x).array();
  if (!is_sub_byte(x.dtype())) return dense;
  const int bits = stored_bits(x.dtype());
  const Array packed = zeros({(x.size() * bits + 7) / 8}, uint8).array();
  for (int64_t bit = 0; bit < x.size() * bits; ++bit)
    packed.data[bit / 8] |= (dense.data[bit / bits] >> bit % bits & std::byte{1}) << bit % 8;
  return packed;
}

void attach_external_files(ModelProto& model, const ExternalFiles& files) {
  std::map<std::string, std::string_view> known;
  for (TensorProto* proto : tensors_of(model)) {
    if (!std::exchange(proto->is_external, false)) continue;
    const auto [name, offset, length] = external_place(*proto);
    if (!known.contains(name)) known[name] = files(name);
    const std::string_view bytes = known[name];
    require_external_room(name, std::ssize(bytes), offset, length.value_or(0));
    // With no length, the data goes to the end of the file.
    proto->raw_data = bytes.substr(offset, length.value_or(std::ssize(bytes)));
  }
}

void load_tensors(ModelProto& model, const ModelFile* file) {
  TensorLoader loader(file);
  for (TensorProto* proto : tensors_of(model)) {
    try {
      loader.load(*proto);
    } catch (const Error& error) {
      fail(error.kind(), "tensor {}: {}", quote(proto->name), error.what());
    }
  }
  loader.finish();
}

}  // namespace plait::onnx

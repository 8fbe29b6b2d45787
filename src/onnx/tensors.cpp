#include "onnx/tensors.h"

#include <plait/creation.h>

#include <algorithm>
#include <charconv>
#include <cstring>

#include "base/file.h"
#include "base/storage_types.h"
#include "base/thread_pool.h"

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

Array read_external(const TensorProto& proto, const Layout& type, const fs::path* model_file) {
  const int64_t bytes = byte_count(type.dtype, type.shape);
  fs::path location;
  int64_t offset = 0;
  for (const auto& [key, value] : proto.external_data) {
    if (key == "location") location = value;
    if (key == "offset") offset = to_count(key, value);
    if (key == "length") require_bytes(bytes, to_count(key, value), type);
  }
  const std::string name = location.string();
  if (model_file == nullptr) {
    fail(ErrorKind::value,
         "its data is in the file {}, so load the model by its path, not from bytes", quote(name));
  }
  if (name.empty() || name.contains('\0') || location.has_root_path() ||
      std::find(location.begin(), location.end(), "..") != location.end()) {
    fail(ErrorKind::value, "its data is said to be in {}, which is not inside the model's folder",
         quote(name));
  }
  const InputFile file(model_file->parent_path() / location);
  if (bytes > file.size() - offset) {
    fail(ErrorKind::value, "{} is cut short: it has {} bytes, but {} are needed from byte {}",
         quote(name), file.size(), bytes, offset);
  }
  Array array = allocate(type.dtype, type.shape);
  file.read(offset, bytes, array.data);
  return array;
}

Array read_internal(const TensorProto& proto, const Layout& type) {
  const std::string_view data = proto.raw_data.value_or(proto.typed_data);
  const int64_t width = itemsize(type.dtype);
  const int64_t stored_width = !proto.raw_data && proto.typed_as_integers ? 8 : width;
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

/// Raw data of this size follows a length of three bytes or more, over which it can slide.
constexpr size_t fewest_bytes_kept = size_t{1} << 14;

bool can_stay(const TensorProto& proto) {
  const auto is = [&](DType dtype) { return proto.data_type == code_of(dtype); };
  return proto.raw_data && proto.raw_data->size() >= fewest_bytes_kept && !proto.is_external &&
         (is(float32) || is(float16) || is(bfloat16) || is(int8) || is(uint8));
}

/// The raw data where it lies in the file's bytes, moved back to a multiple of four.
Array kept_in_place(const TensorProto& proto, const Layout& type, const Array& file) {
  const std::string_view data = *proto.raw_data;
  require_bytes(byte_count(type.dtype, type.shape), std::ssize(data), type);
  const int64_t offset = reinterpret_cast<const std::byte*>(data.data()) - file.data;
  Array array;
  static_cast<Layout&>(array) = dense_layout(type.dtype, type.shape);
  array.data = file.data + offset / 4 * 4;
  if (offset % 4 != 0) std::memmove(array.data, data.data(), data.size());
  array.storage = foreign_storage([keep_alive = file.storage] {});
  array.storage->start = array.data;
  array.storage->bytes = std::ssize(data);
  return array;
}

Tensor read_dense(const TensorProto& proto, const fs::path* model_file, const Array* kept) {
  const Layout type{dtype_from_code(proto.data_type), proto.dims, {}};
  detail::require_valid("its shape", type.shape);
  if (kept != nullptr && can_stay(proto)) return Tensor(kept_in_place(proto, type, *kept));
  if (type.dtype == string)
    return reshape(
        asarray(std::vector<std::string>(proto.string_data.begin(), proto.string_data.end())),
        type.shape);
  // Six bits are packed only in raw data.
  const bool is_packed =
      is_sub_byte(type.dtype) && (stored_bits(type.dtype) != 6 || !proto.typed_as_integers);
  const Layout stored =
      is_packed ? Layout{uint8, {(element_count(type.shape) * stored_bits(type.dtype) + 7) / 8}, {}}
                : type;
  const Array array =
      proto.is_external ? read_external(proto, stored, model_file) : read_internal(proto, stored);
  if (type.dtype == bool_) {
    for (std::byte& value : std::span(array.data, element_count(type.shape)))
      value = std::min(value, std::byte{1});
  }
  return Tensor(is_packed ? unpacked_bits(array, type) : array);
}

void load_tensor(TensorProto& proto, const fs::path* model_file, const Array* kept) {
  try {
    Tensor value = read_dense(proto, model_file, kept);
    if (proto.indices) {
      const Tensor places = read_dense(*proto.indices, model_file, nullptr);
      const Tensor dense = zeros(proto.dense_dims, value.dtype());
      const std::vector<Tensor> lists =
          places.ndim() == 2 ? unstack(places, 1) : std::vector{places};
      assign(places.ndim() == 2 ? dense : flatten(dense),
             std::vector<Index>(lists.begin(), lists.end()), value);
      value = dense;
    }
    TensorProto loaded;  // without the views of the file
    loaded.name = proto.name;
    loaded.value = Tensor(frozen(value.array()));
    proto = std::move(loaded);
  } catch (const Error& error) {
    fail(error.kind(), "tensor {}: {}", quote(proto.name), error.what());
  }
}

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

void load_tensors(ModelProto& model, const fs::path* model_file, const Array* own_bytes) {
  TensorList list;
  list_tensors(model.graph, list);
  for (auto& [name, function] : model.functions) {
    list_tensors(function.body, list);
    list_tensors(function.defaults, list);
  }
  // Any tensor that stays keeps the whole file in memory, so they must be most of it.
  int64_t staying = 0;
  for (const TensorProto* proto : list)
    staying += can_stay(*proto) ? std::ssize(*proto->raw_data) : 0;
  if (own_bytes != nullptr && staying < own_bytes->shape[0] / 4 * 3) own_bytes = nullptr;

  const auto large = std::ranges::stable_partition(list, [](const TensorProto* proto) {
    return proto->indices || !(proto->is_external || can_stay(*proto));
  });
  for (TensorProto* proto : std::span(list.begin(), large.begin()))
    load_tensor(*proto, model_file, nullptr);
  // The error is the first tensor's, whichever thread meets one first.
  std::vector<std::exception_ptr> errors(large.size());
  parallel_for(std::ssize(large), [&](int64_t index) {
    try {
      load_tensor(*large[index], model_file, own_bytes);
    } catch (const Error&) {
      errors[index] = std::current_exception();
    }
  });
  for (const std::exception_ptr& error : errors) {
    if (error) std::rethrow_exception(error);
  }
}

}  // namespace plait::onnx

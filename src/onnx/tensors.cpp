#include "onnx/tensors.h"

#include <plait/creation.h>

#include <algorithm>
#include <charconv>
#include <cstring>

#include "base/file.h"

namespace plait::onnx {
namespace {

namespace fs = std::filesystem;

/// By TensorProto.DataType.
constexpr std::array<std::string_view, 29> type_names = {
    "undefined",      "float32",    "uint8",          "int8",       "uint16",    "int16",
    "int32",          "int64",      "string",         "bool",       "float16",   "float64",
    "uint32",         "uint64",     "complex64",      "complex128", "bfloat16",  "float8e4m3fn",
    "float8e4m3fnuz", "float8e5m2", "float8e5m2fnuz", "uint4",      "int4",      "float4e2m1",
    "float8e8m0",     "uint2",      "int2",           "float6e2m3", "float6e3m2"};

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
  if (name.empty() || name.find('\0') != std::string::npos || location.has_root_path() ||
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

}  // namespace

DType dtype_from_code(int64_t code) {
  const bool is_known = code >= 0 && code < std::ssize(type_names);
  const std::string name = is_known ? std::string(type_names[code]) : std::to_string(code);
  for (const DType dtype : all_dtypes) {
    if (to_string(dtype) == name && is_among(dtype, truths_and_reals)) return dtype;
  }
  fail(ErrorKind::unsupported, "the element type {} is not supported", name);
}

Tensor read_tensor(const TensorProto& proto, const fs::path* model_file) {
  try {
    const Layout type{dtype_from_code(proto.data_type), proto.dims, {}};
    detail::require_valid("its shape", type.shape);
    const Array array =
        proto.is_external ? read_external(proto, type, model_file) : read_internal(proto, type);
    if (type.dtype == bool_) {
      for (std::byte& value : std::span(array.data, element_count(type.shape)))
        value = std::min(value, std::byte{1});
    }
    return Tensor(frozen(array));
  } catch (const Error& error) {
    fail(error.kind(), "tensor {}: {}", quote(proto.name), error.what());
  }
}

}  // namespace plait::onnx

#include "io/npy.h"

#include <algorithm>
#include <bit>
#include <charconv>
#include <optional>

#include "io/saving.h"

namespace plait::io {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::string_view magic = "\x93NUMPY";
// Far more than any header of plain numbers needs.
constexpr int64_t longest_header = 1 << 20;

/// Such as "f4".
std::string type_code(DType dtype) {
  const char kind = dtype == bool_       ? 'b'
                    : is_floating(dtype) ? 'f'
                    : is_complex(dtype)  ? 'c'
                    : is_unsigned(dtype) ? 'u'
                                         : 'i';
  return fmt::format("{}{}", kind, itemsize(dtype));
}

const char* name_of_unsupported(std::string_view code) {
  switch (code.empty() ? '\0' : code[0]) {
    case 'O': return "pickled objects";
    case 'U':
    case 'S': return "strings";
    case 'M':
    case 'm': return "dates or durations";
    case 'V': return "raw records";
    default: return "elements";
  }
}

DType dtype_from_code(std::string_view code) {
  for (const DType dtype : all_dtypes) {
    if (dtype != bfloat16 && dtype != string && type_code(dtype) == code) return dtype;
  }
  fail(ErrorKind::type, "the array holds {} of type {}, which Plait does not read",
       name_of_unsupported(code), quote(code));
}

/// Reads the Python literal {'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }.
class HeaderParser {
 public:
  explicit HeaderParser(std::string_view text) : rest_(text) {}

  NpyHeader parse() {
    std::optional<std::string_view> type;
    std::optional<bool> fortran_order;
    std::optional<Shape> shape;
    expect("{");
    items_until("}", [&] {
      const std::string_view key = text();
      expect(":");
      if (key == "descr") {
        if (accept("[")) {
          fail(ErrorKind::type, "the array has a structured type, which Plait does not read");
        }
        type = text();
      } else if (key == "fortran_order") {
        fortran_order = accept("True");
        if (!*fortran_order) expect("False");
      } else if (key == "shape") {
        shape = sizes();
      } else {
        fail(ErrorKind::value, "the npy header has the unknown key {}", quote(key));
      }
    });
    if (!type || !fortran_order || !shape) {
      fail(ErrorKind::value, "the npy header lacks one of descr, fortran_order and shape");
    }
    const bool has_order = type->find_first_of("<>|=") == 0;
    return {dtype_from_code(type->substr(has_order ? 1 : 0)), type->starts_with('>'),
            *fortran_order, *shape};
  }

 private:
  [[noreturn]] void refuse(std::string_view expected) const {
    fail(ErrorKind::value, "the npy header is malformed: expected {} at {}", expected,
         quote(rest_.substr(0, 24)));
  }

  void skip_spaces() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
  }

  bool accept(std::string_view token) {
    skip_spaces();
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void expect(std::string_view token) {
    if (!accept(token)) refuse(quote(token));
  }

  template <class ReadItem>
  void items_until(std::string_view end, ReadItem read_item) {
    while (!accept(end)) {
      read_item();
      if (!accept(",")) return expect(end);
    }
  }

  std::string_view text() {
    const char mark = accept("'") ? '\'' : accept("\"") ? '"' : '\0';
    const size_t length = rest_.find(mark);
    if (mark == '\0' || length == std::string_view::npos) refuse("a string");
    const std::string_view found = rest_.substr(0, length);
    rest_.remove_prefix(length + 1);
    return found;
  }

  Shape sizes() {
    Shape shape;
    expect("(");
    items_until(")", [&] {
      int64_t size = 0;
      const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), size);
      if (error != std::errc() || size < 0) refuse("a size");
      if (shape.size() == max_rank) {
        fail(ErrorKind::value, "the array has more than {} axes", max_rank);
      }
      shape.push_back(size);
      rest_.remove_prefix(static_cast<size_t>(end - rest_.data()));
      accept("L");  // as Python 2 wrote long integers
    });
    return shape;
  }

  std::string_view rest_;
};

/// The axes of the array in the order in which they lie, the slowest first. It is its own inverse.
Ints stored_axes(const NpyHeader& header) {
  return (header.fortran_order ? column_major_order : row_major_order)(header.shape.size());
}

}  // namespace

NpyHeader read_npy_header(int64_t size, const ReadNext& read_next) {
  int64_t left = size;
  const auto take = [&](int64_t count) {
    if (count > left) fail(ErrorKind::value, "the file is cut short within its npy header");
    std::string bytes(static_cast<size_t>(count), '\0');
    read_next(count, bytes.data());
    left -= count;
    return bytes;
  };
  if (!magic.starts_with(take(std::min(std::ssize(magic), left)))) {
    fail(ErrorKind::value, "not an npy file: it does not start with NumPy's signature");
  }
  const int version = static_cast<unsigned char>(take(2)[0]);
  if (version < 1 || version > 3) {
    fail(ErrorKind::value, "expected npy version 1, 2 or 3, but the file has version {}", version);
  }
  int64_t length = 0;
  take(version == 1 ? 2 : 4).copy(reinterpret_cast<char*>(&length), sizeof length);
  if (length > longest_header) {
    fail(ErrorKind::value, "the npy header claims {} bytes, and the limit is {}", length,
         longest_header);
  }
  NpyHeader header = HeaderParser(take(length)).parse();
  header.length = size - left;
  if (!fits_in(left, header.dtype, header.shape)) {
    fail(ErrorKind::value, "the file is cut short: {} bytes are too few for a {} array of shape {}",
         left, header.dtype, header.shape);
  }
  return header;
}

Array read_npy_elements(const NpyHeader& header, const ReadNext& read_next) {
  const Ints axes = stored_axes(header);
  const Array array = allocate(header.dtype, detail::permuted(header.shape, axes));
  const int64_t bytes = byte_count(array.dtype, array.shape);
  read_next(bytes, array.data);

  if (header.big_endian) {
    const int64_t width = itemsize(real_type(array.dtype));
    for (int64_t i = 0; i < bytes; i += width) std::reverse(array.data + i, array.data + i + width);
  }
  normalize_bools(array);
  return ascontiguousarray(permute_dims(Tensor(array), axes)).array();
}

std::optional<Array> view_npy_elements(const NpyHeader& header, const TensorFile& file,
                                       int64_t start) {
  if (header.big_endian && itemsize(header.dtype) > 1) return {};
  const Ints axes = stored_axes(header);
  const auto array =
      file.view({header.dtype, detail::permuted(header.shape, axes), start + header.length});
  if (!array) return {};
  return permute_dims(Tensor(*array), axes).array();
}

std::string npy_header(DType dtype, const Shape& shape) {
  if (dtype == bfloat16 || is_storage(dtype)) {
    fail(ErrorKind::type, "npy has no {} type; use .safetensors, or convert to float32", dtype);
  }
  require_kind("save", dtype, arithmetic);
  std::string text = fmt::format("{{'descr': '{}{}', 'fortran_order': False, 'shape': ({}{}), }}",
                                 itemsize(dtype) == 1 ? '|' : '<', type_code(dtype),
                                 join(shape, [](Size size) { return to_string(size); }),
                                 shape.size() == 1 ? "," : "");
  // The format wants the elements to start at a multiple of 64 bytes.
  constexpr int64_t preamble = magic.size() + 4;
  const int64_t length = round_up(preamble + std::ssize(text) + 1, 64) - preamble;
  text.resize(static_cast<size_t>(length - 1), ' ');
  std::string header(magic);
  header += {'\1', '\0', static_cast<char>(length & 0xff), static_cast<char>(length >> 8)};
  return header + text + '\n';
}

NamedTensors read_npy_file(const TensorFile& file) {
  const InputFile& input = file.input();
  int64_t offset = 0;
  const ReadNext read_next = [&](int64_t count, void* destination) {
    input.read(std::exchange(offset, offset + count), count, destination);
  };
  const NpyHeader header = read_npy_header(input.size(), read_next);
  const std::optional<Array> view = view_npy_elements(header, file, 0);
  if (!view && input.is_writable()) {
    fail(ErrorKind::unsupported, "it cannot be mapped for writing, since its elements are {}",
         header.dtype == bool_ ? "bools other than 0 and 1"
         : header.big_endian   ? "big-endian"
                               : "misaligned");
  }
  return {{input.path().stem().string(),
           file.result(view ? *view : read_npy_elements(header, read_next))}};
}

void write_npy(DraftFile& draft, const NamedTensors& tensors, const SaveOptions& /*options*/) {
  if (tensors.size() != 1) {
    fail(ErrorKind::value, "an .npy file holds one tensor, but there are {}; use .npz",
         tensors.size());
  }
  const Array array = elements_to_save(tensors[0]);
  const std::string header = npy_header(array.dtype, array.shape);
  draft.expect(std::ssize(header) + std::ssize(bytes_of(array)));
  draft.write(header);
  draft.write(bytes_of(array));
}

}  // namespace plait::io

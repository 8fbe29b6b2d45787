#include <plait/creation.h>
#include <plait/operators.h>

#include <cstring>

#include "interop/arrow_types.h"
#include "tensor/extras.h"

namespace plait {
namespace {

using namespace arrow_types;

template <class... Arguments>
[[noreturn]] void refuse_arrow(fmt::format_string<const Arguments&...> format,
                               const Arguments&... arguments) {
  fail(ErrorKind::value, "from_arrow: {}",
       fmt::vformat(format, fmt::make_format_args(arguments...)));
}

/// Moves a struct out of its place, as the interface allows, and releases it in the end.
template <class Struct>
std::shared_ptr<Struct> take_over(Struct* given) {
  if (given == nullptr || given->release == nullptr) return nullptr;
  std::shared_ptr<Struct> own(new Struct(*given), [](Struct* self) {
    release(self);
    delete self;
  });
  given->release = nullptr;
  return own;
}

std::string_view metadata_value(const ArrowSchema& schema, std::string_view wanted) {
  const char* next = schema.metadata;
  const auto number = [&] {
    std::int32_t value = 0;
    std::memcpy(&value, std::exchange(next, next + sizeof(value)), sizeof(value));
    return static_cast<size_t>(std::max(value, 0));
  };
  const auto text = [&] {
    const size_t length = number();
    return std::string_view(std::exchange(next, next + length), length);
  };
  for (size_t pairs = next != nullptr ? number() : 0; pairs > 0; --pairs) {
    const std::string_view key = text();
    if (const std::string_view value = text(); key == wanted) return value;
  }
  return {};
}

const char* kind_of_format(std::string_view format) {
  constexpr std::pair<std::string_view, const char*> kinds[] = {
      {"n", "nulls"},
      {"t", "dates and times"},
      {"d", "decimals"},
      {"z", "binary data"},
      {"Z", "binary data"},
      {"w", "binary data"},
      {"v", "string or binary views"},
      {"+s", "structs and tables; pass one column"},
      {"+m", "maps"},
      {"+u", "unions"},
      {"+v", "list views"},
      {"+r", "run-end encoded arrays"}};
  for (const auto& [start, kind] : kinds) {
    if (format.starts_with(start)) return kind;
  }
  return "this type";
}

/// Some rows of an array, or of one of its children. With no array, there are none.
struct ArrowRows {
  const ArrowSchema& schema;
  const ArrowArray* array;
  int64_t first;  ///< with the array's offset
  int64_t length;
  size_t depth = 0;

  ArrowRows child(int64_t index, Size from, Size count) const {
    if (index >= schema.n_children || (array != nullptr && index >= array->n_children) ||
        depth == max_rank)
      refuse_arrow("an array of format {} lacks a child, or nests too deeply",
                   quote(schema.format));
    const ArrowArray* own = count > 0 ? array->children[index] : nullptr;
    if (from < 0 || count < 0 || (own != nullptr && from + count > own->length))
      refuse_arrow("a list reaches beyond its values");
    return {*schema.children[index], own, own != nullptr ? from + own->offset : Size(0), count,
            depth + 1};
  }
  const std::uint8_t* buffer(int64_t index) const {
    if (length > 0 && index >= array->n_buffers) refuse_arrow("an array lacks a buffer");
    return length > 0 ? static_cast<const std::uint8_t*>(array->buffers[index]) : nullptr;
  }
  bool bit(const std::uint8_t* bits, int64_t row) const {
    return (bits[(first + row) / 8] >> (first + row) % 8 & 1) != 0;
  }
};

class ArrowReader {
 public:
  ArrowReader(std::shared_ptr<ArrowArray> owner, bool may_copy)
      : owner_(std::move(owner)), may_copy_(may_copy) {}

  Tensor read(const ArrowSchema& schema) const {
    if (owner_ && (owner_->length < 0 || owner_->offset < 0))
      refuse_arrow("an array has a negative length or offset");
    return read({schema, owner_.get(), owner_ ? owner_->offset : 0, owner_ ? owner_->length : 0});
  }

 private:
  Tensor read(const ArrowRows& rows) const {
    const std::string_view format = rows.schema.format;
    const std::string_view extension = metadata_value(rows.schema, name_key);
    if (rows.schema.dictionary != nullptr) refuse_type("dictionary-encoded arrays", format);
    const size_t letter = format.size() == 1 && format != "-" ? letters.find(format) : format.npos;
    const bool is_list = format == "+l" || format == "+L";
    const bool is_text = format == "u" || format == "U";
    if (letter == format.npos && !is_list && !is_text && !format.starts_with("+w:") &&
        (extension != variable_shape || format != "+s"))
      refuse_type(kind_of_format(format), format);
    require_no_nulls(rows);
    if (format == "b") return bools(rows);
    if (letter != format.npos) return numbers(rows, static_cast<DType>(letter), rows.length);
    if (is_text) return texts(rows);
    if (is_list) return list(rows);
    try {
      const std::string_view text = metadata_value(rows.schema, settings_key);
      const auto settings = [&] { return nlohmann::json::parse(text.empty() ? "{}" : text); };
      if (format == "+s") return variable_tensors(rows, settings());
      Tensor lists = fixed_lists(rows, std::strtoll(rows.schema.format + 3, nullptr, 10));
      if (extension != fixed_shape) return lists;
      Shape shape(settings().at("shape").get<std::vector<int64_t>>());
      detail::require_valid("from_arrow", shape);
      shape.insert(0, rows.length);
      return as_logical(reshape(lists, shape), settings());
    } catch (const nlohmann::json::exception& error) {
      refuse_arrow("the metadata of {} is malformed: {}", extension, error.what());
    }
  }

  [[noreturn]] static void refuse_type(const char* kind, std::string_view format) {
    fail(ErrorKind::type, "from_arrow: a tensor cannot hold {} (format {})", kind, quote(format));
  }

  static void require_no_nulls(const ArrowRows& rows) {
    const std::uint8_t* const valid = rows.buffer(0);
    for (int64_t row = 0; valid != nullptr && rows.array->null_count != 0 && row < rows.length;
         ++row) {
      if (!rows.bit(valid, row))
        refuse_arrow("a tensor cannot hold nulls, and element {} is one", row);
    }
  }

  void require_copy(const char* what) const {
    if (!may_copy_) refuse_arrow("{} would be copied, but copy is False", what);
  }

  Tensor numbers(const ArrowRows& rows, DType dtype, int64_t count) const {
    const std::uint8_t* const data = rows.buffer(1);
    return wrap({data != nullptr ? data + rows.first * itemsize(dtype) : nullptr,
                 dtype,
                 {count},
                 {},
                 true,
                 [kept = owner_] {}});
  }

  Tensor offsets(const ArrowRows& rows) const {
    const std::string_view format = rows.schema.format;
    const DType dtype = format == "+l" || format == "u" ? int32 : int64;
    return rows.length > 0 ? numbers(rows, dtype, rows.length + 1) : zeros({1}, dtype);
  }

  Tensor bools(const ArrowRows& rows) const {
    require_copy("bools, which Arrow keeps as bits,");
    Tensor result = empty({rows.length}, bool_);
    const std::uint8_t* const bits = rows.buffer(1);
    int64_t row = 0;
    for (bool& truth : result.span<bool>()) truth = rows.bit(bits, row++);
    return result;
  }

  Tensor texts(const ArrowRows& rows) const {
    require_copy("strings");
    const auto ends = offsets(rows).to_vector<int64_t>();
    if (ends[0] < 0 || !std::ranges::is_sorted(ends)) refuse_arrow("the offsets of strings fall");
    const std::uint8_t* const bytes = rows.buffer(2);
    std::vector<std::string> all;
    for (size_t row = 0; row + 1 < ends.size(); ++row)
      all.emplace_back(bytes + ends[row], bytes + ends[row + 1]);
    return asarray(all);
  }

  Tensor dense_child(const ArrowRows& rows, Size from, Size count) const {
    Tensor values = read(rows.child(0, from, count));
    if (!values.is_dense())
      refuse_type("lists of varying length inside other lists", rows.schema.format);
    return values;
  }

  Tensor list(const ArrowRows& rows) const {
    const Tensor ends = offsets(rows);
    const Size first = ends.at<int64_t>(0);
    return ragged::from_offsets(dense_child(rows, first, ends.at<int64_t>(-1) - first),
                                first == 0 ? ends : ends - first);
  }

  Tensor fixed_lists(const ArrowRows& rows, Size each) const {
    const Tensor values = dense_child(rows, rows.first * each, rows.length * each);
    Shape shape = values.shape();
    shape[0] = each;
    shape.insert(0, rows.length);
    detail::require_valid("from_arrow", shape);
    return reshape(values, shape);
  }

  /// The metadata describes the axes as they lie in memory.
  static Tensor as_logical(Tensor x, const nlohmann::json& settings) {
    if (x.is_dense() && settings.contains("dim_names")) {
      auto labels = settings["dim_names"].get<AxisLabels>();
      labels.emplace(labels.begin());
      if (labels.size() != x.ndim()) refuse_arrow("dim_names does not have a name for each axis");
      x = labelled(x, labels);
    }
    if (!settings.contains("permutation")) return x;
    Ints order = {0};
    for (const int axis : settings["permutation"].get<std::vector<int>>())
      order.push_back(int64_t{axis} + 1);
    if (!x.is_dense() && order.size() > 1 && order[1] != 1)
      refuse_type("tensors that vary in an axis other than their first", "+s");
    return permute_dims(x, order);
  }

  Tensor variable_tensors(const ArrowRows& rows, const nlohmann::json& settings) const {
    const Tensor data = read(rows.child(0, rows.first, rows.length));
    const Tensor shapes = read(rows.child(1, rows.first, rows.length));
    if (data.is_dense() || data.ndim() != 2 || !shapes.is_dense() || shapes.ndim() != 2 ||
        shapes.shape(1) == 0)
      refuse_arrow("{} does not have the fields data and shape", variable_shape);
    Shape shape(shapes.shape(1), 0);
    if (rows.length > 0) {
      if (any(shapes(slice(), slice(1)) != shapes(0, slice(1))).item<bool>())
        refuse_type("tensors that vary in an axis other than their first", "+s");
      shape = Shape(shapes(0).to_vector<int64_t>());
      detail::require_valid("from_arrow", shape);
    }
    const Tensor lengths = astype(shapes(slice(), 0), int64);
    if (any(lengths * element_count(shape.part(1, shape.size())) != diff(data.offsets()))
            .item<bool>())
      refuse_arrow("a tensor's shape does not match the number of its elements");
    const Tensor ends = cumulative_sum(lengths, 0, {.include_initial = true});
    shape[0] = ends.at<int64_t>(-1);
    return as_logical(ragged::from_offsets(reshape(data.values(), shape), ends), settings);
  }

  std::shared_ptr<ArrowArray> owner_;
  bool may_copy_;
};

Tensor joined_chunks(const std::vector<Tensor>& chunks) {
  if (chunks[0].is_dense()) return labelled(concat(chunks), chunks[0].labels());
  std::vector<Tensor> values;
  std::vector<Tensor> lengths;
  for (const Tensor& chunk : chunks) {
    values.push_back(chunk.values());
    lengths.push_back(diff(chunk.offsets()));
  }
  return ragged::from_offsets(concat(values),
                              cumulative_sum(concat(lengths), 0, {.include_initial = true}));
}

}  // namespace

Tensor from_arrow(ArrowSchema* schema, ArrowArray* array, bool may_copy) {
  const auto own_schema = take_over(schema);
  const auto own_array = take_over(array);
  if (!own_schema || !own_array)
    refuse_arrow("the schema or the array is null, or has been released");
  return ArrowReader(own_array, may_copy).read(*own_schema);
}

Tensor from_arrow(ArrowArrayStream* stream, bool may_copy) {
  const auto own = take_over(stream);
  if (!own) refuse_arrow("the stream is null, or has been released");
  const auto next = [&]<class Struct>(int (*get)(ArrowArrayStream*, Struct*)) {
    Struct given{};
    if (get(own.get(), &given) == 0) return take_over(&given);
    const char* const message = own->get_last_error(own.get());
    fail(ErrorKind::io, "from_arrow: the stream failed: {}",
         message != nullptr ? message : "no reason given");
  };
  const auto schema = next(own->get_schema);
  if (!schema) refuse_arrow("the stream has no schema");
  std::vector<Tensor> chunks;
  while (const auto array = next(own->get_next)) {
    if (array->length == 0) continue;
    if (!chunks.empty() && !may_copy)
      refuse_arrow("several chunks would be copied, but copy is False");
    chunks.push_back(ArrowReader(array, may_copy).read(*schema));
  }
  if (chunks.empty()) return ArrowReader(nullptr, may_copy).read(*schema);
  return chunks.size() == 1 ? chunks[0] : joined_chunks(chunks);
}

}  // namespace plait

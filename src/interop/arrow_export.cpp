#include <plait/creation.h>

#include "interop/arrow_types.h"
#include "ops/compose.h"
#include "tensor/extras.h"

namespace plait {
namespace {

using namespace arrow_types;

/// One level of a type, with its data. The next is its only child.
struct ArrowLevel {
  std::string format;
  int64_t length;
  std::vector<Tensor> buffers = {};  ///< after that of the nulls
  std::string metadata = {};
};

/// What one struct points at. A consumer may move the child out, so each level owns its own.
template <class Struct>
struct ArrowOwner {
  explicit ArrowOwner(ArrowLevel own) : level(std::move(own)) {}
  ArrowOwner(const ArrowOwner&) = delete;
  ArrowOwner& operator=(const ArrowOwner&) = delete;
  ~ArrowOwner() { release(&child); }

  ArrowLevel level;
  std::array<const void*, 3> buffers = {};
  Struct child = {};
  Struct* children = &child;
};

template <class Struct>
void fill_struct(Struct& to, std::span<const ArrowLevel> levels, const char* name) {
  auto owner = std::make_unique<ArrowOwner<Struct>>(levels[0]);
  ArrowLevel& level = owner->level;
  to = {};
  if (levels.size() > 1) {
    fill_struct(owner->child, levels.subspan(1), "item");
    to.n_children = 1;
    to.children = &owner->children;
  }
  if constexpr (std::is_same_v<Struct, ArrowSchema>) {
    level.buffers.clear();
    to.format = level.format.c_str();
    to.name = name;
    to.metadata = level.metadata.empty() ? nullptr : level.metadata.data();
    to.flags = ARROW_FLAG_NULLABLE;
  } else {
    std::ranges::transform(level.buffers, owner->buffers.begin() + 1, &Tensor::raw_data);
    to.length = level.length;
    to.n_buffers = std::ssize(level.buffers) + 1;
    to.buffers = owner->buffers.data();
  }
  to.private_data = owner.release();
  to.release = [](Struct* self) {
    delete static_cast<ArrowOwner<Struct>*>(self->private_data);
    self->release = nullptr;
  };
}

ArrowLevel elements_level(const Tensor& x) {
  const Tensor flat = ravel(x);
  const int64_t count = flat.size();
  if (x.dtype() == string) {
    std::vector<int64_t> ends = {0};
    std::vector<std::uint8_t> bytes;
    for (const std::string& text : flat.to_vector<std::string>()) {
      bytes.insert(bytes.end(), text.begin(), text.end());
      ends.push_back(std::ssize(bytes));
    }
    return {"U", count, {asarray(ends), asarray(bytes)}};
  }
  const auto code = static_cast<size_t>(x.dtype());
  if (code >= letters.size() || letters[code] == '-')
    fail(ErrorKind::type, "to_arrow: Arrow has no type for {}; cast it first", x.dtype());
  if (x.dtype() != bool_) return {{letters[code]}, count, {flat}};
  const Tensor bits = zeros({ceil_div(count, 8)}, uint8);
  const auto to = bits.span<std::uint8_t>();
  const auto* const truths = static_cast<const std::uint8_t*>(flat.raw_data());
  for (int64_t i = 0; i < count; ++i) to[i / 8] |= (truths[i] != 0 ? 1 : 0) << i % 8;
  return {"b", count, {bits}};
}

ArrowLevel fixed_level(Size lists, Size each) {
  if (each > INT32_MAX)
    fail(ErrorKind::value, "to_arrow: a row may have {} elements, but has {}", INT32_MAX, each);
  return {fmt::format("+w:{}", each), lists};
}

std::string tensor_metadata(const nlohmann::json& settings) {
  std::string bytes;
  const auto add_number = [&](size_t number) {
    const auto own = static_cast<std::int32_t>(number);
    bytes.append(reinterpret_cast<const char*>(&own), sizeof(own));
  };
  add_number(2);
  const std::string json = settings.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
  for (const std::string_view text :
       {name_key, fixed_shape, settings_key, std::string_view(json)}) {
    add_number(text.size());
    bytes += text;
  }
  return bytes;
}

std::vector<ArrowLevel> tensor_levels(const Tensor& x) {
  Ints order = row_major_order(x.ndim());
  std::stable_sort(order.begin() + 1, order.end(),
                   [&](int64_t a, int64_t b) { return x.strides()[a] > x.strides()[b]; });
  // PyArrow 27 reads a permutation as its inverse, so only one that is its own inverse is safe.
  const bool is_own_inverse = detail::permuted(order, order) == row_major_order(x.ndim());
  if (x.is_contiguous() || !is_own_inverse || !is_dense_in_order(x.array(), order))
    order = row_major_order(x.ndim());
  const Tensor physical = permute_dims(x, order);
  const Shape inner = physical.shape().part(1, x.ndim());
  nlohmann::json settings = {{"shape", std::vector<int64_t>(inner.begin(), inner.end())}};
  if (!std::ranges::is_sorted(order)) {
    std::vector<int64_t> permutation(inner.size());
    for (int64_t axis = 1; axis < std::ssize(order); ++axis)
      permutation[order[axis] - 1] = axis - 1;
    settings["permutation"] = permutation;
  }
  AxisLabels labels = physical.labels();
  labels.erase(labels.begin());
  if (!std::ranges::all_of(labels, &std::string::empty)) settings["dim_names"] = labels;
  ArrowLevel top = fixed_level(x.shape(0), element_count(inner));
  top.metadata = tensor_metadata(settings);
  return {top, elements_level(physical)};
}

std::vector<ArrowLevel> levels_of(const Tensor& x) {
  if (x.layout() == LayoutKind::ragged) {
    std::vector<ArrowLevel> levels = {
        {x.offsets().dtype() == int32 ? "+l" : "+L", x.shape(0), {x.offsets()}}};
    const Shape shape = x.values().shape();
    for (size_t axis = 1; axis < shape.size(); ++axis)
      levels.push_back(fixed_level(element_count(shape.part(0, axis)), shape[axis]));
    levels.push_back(elements_level(x.values()));
    return levels;
  }
  x.elements("to_arrow");
  require_on_cpu("to_arrow", x);
  require_rank("to_arrow", "x", x, 1);
  return x.ndim() == 1 ? std::vector{elements_level(x)} : tensor_levels(x);
}

}  // namespace

void to_arrow(const Tensor& x, ArrowSchema* schema, ArrowArray* array) {
  if (schema == nullptr || array == nullptr) fail(ErrorKind::value, "to_arrow: a pointer is null");
  const std::vector<ArrowLevel> levels = levels_of(x);
  fill_struct(*schema, levels, "");
  std::unique_ptr<ArrowSchema, void (*)(ArrowSchema*)> unless_both(schema, release);
  fill_struct(*array, levels, "");
  std::ignore = unless_both.release();
}

}  // namespace plait

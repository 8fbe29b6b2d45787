#pragma once

#include <plait/arguments.h>
#include <plait/detail/array.h>
#include <plait/detail/methods.h>
#include <plait/indexing.h>
#include <plait/layouts.h>
#include <plait/manipulation.h>
#include <plait/reduction.h>

#include <array>
#include <memory>
#include <span>
#include <string>
#include <vector>

namespace plait {

class Selection;
namespace detail {
struct Recorded;
struct Extras;
}  // namespace detail

/// A handle to an n-dimensional array. Copying it makes a second handle to the same elements.
///
/// Inside `compile`, a tensor may be recorded: it has a type and a shape but no elements yet.
class Tensor {
 public:
  /// No tensor, as for a layer with no bias. Ops refuse it where they need one.
  Tensor() {}  // NOLINT(modernize-use-equals-default): that would have `Tensor()` clear every byte
  explicit Tensor(const detail::Array& array) : array_(array) {}
  explicit Tensor(detail::Array&& array, std::shared_ptr<const detail::Recorded> recorded = nullptr)
      : array_(std::move(array)), recorded_(std::move(recorded)) {}

  bool defined() const { return array_.storage || recorded_ || extras_; }
  bool is_recorded() const { return recorded_ != nullptr; }
  DType dtype() const { return array_.dtype; }
  Device device() const { return array_.device; }
  LayoutKind layout() const { return layout_; }
  bool is_dense() const { return layout_ == LayoutKind::dense; }
  const Shape& shape() const { return array_.shape; }
  /// The size of one axis. A negative axis counts from the back.
  Size shape(std::int64_t axis) const {
    return array_.shape[detail::normalize_axis("shape", axis, ndim())];
  }
  std::size_t ndim() const { return array_.rank(); }
  /// The number of elements.
  Size size() const { return element_count(array_.shape); }
  /// In elements, not bytes.
  const Ints& strides() const { return elements("strides").strides; }
  /// Whether the elements lie in this order with no gaps.
  bool is_contiguous(Order order = Order::C) const;
  /// All the memory that this is a view of, as a vector.
  Tensor storage() const;
  /// How many elements into its storage the first element lies.
  std::int64_t storage_offset() const;
  bool is_read_only() const { return array_.read_only; }

  /// One for each axis, and empty where `with_labels` gave it none.
  std::vector<std::string> labels() const;
  bool has_labels() const { return extras_ && is_dense() && !is_quantized_; }
  /// The number of the axis that has this label.
  std::int64_t axis(std::string_view label) const;
  Tensor select(std::string_view label, const Operand& index) const {
    return select(axis(label), index);
  }

  /// What a sparse or ragged tensor stores, or a quantised one's codes. Any other's values are
  /// itself.
  Tensor values() const;
  /// Of a sparse tensor: how many values it stores.
  std::int64_t nnz() const;
  /// Their positions: the columns in CSR, the rows in CSC, and [ndim, nnz] in COO. That is a copy
  /// if the tensor was made from a vector for each axis.
  Tensor indices() const;
  /// Their positions along one axis. It is computed if that axis has offsets instead.
  Tensor indices(std::int64_t axis) const;
  /// Where the values of each row, or of each column in CSC, start; and last, where they all end.
  Tensor offsets() const;
  Tensor to_dense() const { return plait::to_dense(*this); }
  Tensor to_layout(LayoutKind layout) const { return plait::to_layout(*this, layout); }
  ragged::Padded to_padded(const Scalar& fill = 0, std::optional<std::int64_t> length = {}) const;

  /// Whether it keeps its float32 elements as codes: each is (code - zero point) * scale.
  bool is_quantized() const { return is_quantized_; }
  /// Of a quantised tensor. They broadcast against it, but for an axis that is in blocks.
  Tensor scales() const;
  Tensor zero_points() const;

  /// What `adopt` was given, if that has this type; else null.
  template <class T>
  const T* owner() const {
    const detail::StorageRef storage = values().array_.storage;
    return storage ? storage->owner.as<T>() : nullptr;
  }
  /// For a function that takes any library's tensors. It must not outlive this handle.
  operator AnyView() const;

  Tensor to_device(Device device) const { return plait::to_device(*this, device); }

  /// The first element, of a tensor on the CPU. A read-only tensor needs a const `T`.
  template <Number T>
  T* data() const {
    return static_cast<T*>(typed_data("data", dtype_of<T>, !std::is_const_v<T>));
  }
  /// All the elements of a contiguous tensor. A read-only tensor needs a const `T`.
  template <Number T>
  std::span<T> span() const {
    return {data<T>(), contiguous_size()};
  }
  /// The same for any strides.
  template <Number T>
  View<T> view() const {
    data<T>();
    return *AnyView(*this).as<T>();
  }
  /// The first element's address, whatever its type and device.
  const void* raw_data() const { return elements("raw_data").data; }

  /// One element, converted to `T`.
  template <Element T, std::integral... Indices>
  T at(Indices... indices) const {
    if (!is_dense() || is_quantized_) [[unlikely]]
      return element({static_cast<std::int64_t>(indices)...}).template item<T>();
    return read<T>(address({static_cast<std::int64_t>(indices)...}));
  }
  /// The only element, converted to `T`.
  template <Element T>
  T item() const {
    return read<T>(only_element());
  }
  Scalar item() const { return number_at(only_element()); }
  /// The elements in row-major order, converted to `T`.
  template <Element T>
  std::vector<T> to_vector() const {
    const Tensor flat = plait::ravel(to_device(Device::cpu).astype(dtype_of<T>));
    if constexpr (Number<T>) {
      const std::span<const T> values = flat.span<const T>();
      return {values.begin(), values.end()};
    } else {
      std::vector<T> values(static_cast<std::size_t>(size()));
      for (std::size_t i = 0; i < values.size(); ++i) values[i] = flat.at<T>(i);
      return values;
    }
  }

  /// What Python's `x[...]` gives. Assigning to it writes the selected elements.
  template <std::convertible_to<Index>... Entries>
  Selection operator()(const Entries&... entries) const;
  /// The same, as `x[i, j]`.
  template <std::convertible_to<Index>... Entries>
  Selection operator[](const Entries&... entries) const;

  /// Writes `source`, cast and broadcast, over these elements. The two may overlap, or be on
  /// different devices.
  void copy_from(const Operand& source) const;
  void fill(const Scalar& value) const { copy_from(value); }

#define PLAIT_METHOD(name, parameters, ...) \
  Tensor name parameters const { return plait::name(*this __VA_OPT__(, ) __VA_ARGS__); }
  PLAIT_METHODS(PLAIT_METHOD)
#undef PLAIT_METHOD

  // For the layers of Plait itself.
  const detail::Array& array() const {
    return is_dense() && !is_quantized_ ? array_ : elements("this op");
  }
  /// For changing the axes, and so it drops their labels.
  detail::Array& own_array() {
    if (extras_) [[unlikely]]
      drop_labels();
    return array_;
  }
  bool has_elements() const { return static_cast<bool>(array_.storage); }
  const detail::Extras* extras() const { return extras_.get(); }
  void set_extras(std::shared_ptr<const detail::Extras> extras, LayoutKind layout,
                  bool is_quantized = false) {
    extras_ = std::move(extras);
    layout_ = layout;
    is_quantized_ = is_quantized;
  }
  const detail::Recorded* recorded() const { return recorded_.get(); }
  /// `array`, or an error that names `op` if there are no elements to read.
  const detail::Array& elements(const char* op) const {
    if (!array_.storage) [[unlikely]]
      return without_elements(op);
    return array_;
  }

 private:
  const detail::Array& without_elements(const char* op) const;
  void drop_labels();
  Tensor element(const Ints& indices) const;
  void* typed_data(const char* op, DType dtype, bool writable) const;
  std::size_t contiguous_size() const;
  const std::byte* address(const Ints& indices) const;
  const std::byte* only_element() const;
  Scalar number_at(const std::byte* element) const;
  std::string string_at(const std::byte* element) const;
  template <class T>
  T read(const std::byte* element) const {
    if constexpr (Number<T>) {
      return number_at(element).template as<T>();
    } else {
      return string_at(element);
    }
  }

  detail::Array array_;
  std::shared_ptr<const detail::Recorded> recorded_;  // null for a plain tensor
  std::shared_ptr<const detail::Extras> extras_;      // labels, or what a layout stores
  LayoutKind layout_ = LayoutKind::dense;
  bool is_quantized_ = false;
};

struct ragged::Padded {
  Tensor values;
  /// [rows, length]: true where the row has an element.
  Tensor mask;
};

inline ragged::Padded Tensor::to_padded(const Scalar& fill,
                                        std::optional<std::int64_t> length) const {
  return ragged::to_padded(*this, fill, length);
}

/// What indexing gives: a Tensor whose temporary form writes the selected elements when it is
/// assigned to or updated.
class Selection : public Tensor {
 public:
  Selection(const Tensor& x, std::span<const Index> entries) : Tensor(plait::index(x, entries)) {
    for (const Index& entry : entries) {
      if (entry.array != nullptr || !x.is_dense()) [[unlikely]] {
        remember(x, entries);
        break;
      }
    }
  }
  Selection(const Selection&) = default;
  ~Selection() = default;

  // NOLINTBEGIN(misc-unconventional-assign-operator): these write through a temporary
  void operator=(const Operand& source) && { write(source); }
  // NOLINTNEXTLINE(bugprone-unhandled-self-assignment): a write's source may overlap its target
  void operator=(const Selection& source) && { write(source); }
  // NOLINTEND(misc-unconventional-assign-operator)
  Selection& operator=(const Selection& other) & = default;
  // NOLINTNEXTLINE(bugprone-derived-method-shadowing-base-method)
  Selection& operator=(const Tensor& other) & {
    Tensor::operator=(other);
    source_ = nullptr;
    return *this;
  }

  /// If the selected elements are a copy, writes them to where they came from.
  void write_back() const {
    if (source_) write(*this);
  }

 private:
  struct Source;
  void remember(const Tensor& x, std::span<const Index> entries);
  void write(const Operand& source) const;

  std::shared_ptr<const Source> source_;  // null for a view
};

template <std::convertible_to<Index>... Entries>
Selection Tensor::operator()(const Entries&... entries) const {
  const std::array<Index, sizeof...(Entries)> all = {Index(entries)...};
  return {*this, all};
}

template <std::convertible_to<Index>... Entries>
Selection Tensor::operator[](const Entries&... entries) const {
  return (*this)(entries...);
}

namespace detail {
/// Stores an op's result in the `out` that it was given, refusing another shape or a lower kind.
void write_result(const char* op, const Tensor& out, const Tensor& result);
}  // namespace detail

/// The elements, laid out as NumPy prints them. Long axes are cut short.
std::string to_string(const Tensor& x);
std::ostream& operator<<(std::ostream& stream, const Tensor& x);

/// Tensors in order, each with a name: a model's inputs or outputs, or a file's contents.
class NamedTensors {
 public:
  using Entry = std::pair<std::string, Tensor>;

  NamedTensors() = default;
  NamedTensors(std::initializer_list<Entry> entries);
  explicit NamedTensors(std::vector<Entry> entries) : entries_(std::move(entries)) {}

  void add(std::string name, Tensor tensor);
  std::size_t size() const { return entries_.size(); }
  auto begin() const { return entries_.begin(); }
  auto end() const { return entries_.end(); }

  /// Null if no tensor has this name.
  const Tensor* find(std::string_view name) const;
  const Tensor& operator[](std::string_view name) const;
  template <std::integral T>
  const Tensor& operator[](T position) const {
    return at(static_cast<std::size_t>(position));
  }
  /// The only tensor, so that a model with one output reads like a function.
  operator const Tensor&() const {
    require_size(1);
    return at(0);
  }
  /// For `auto [boxes, scores] = outputs.unpack<2>()`.
  template <std::size_t Count>
  std::array<Tensor, Count> unpack() const {
    require_size(Count);
    std::array<Tensor, Count> tensors;
    for (std::size_t i = 0; i < Count; ++i) tensors[i] = at(i);
    return tensors;
  }
  std::vector<Tensor> tensors() const;

 private:
  const Tensor& at(std::size_t position) const;
  void require_size(std::size_t count) const;

  std::vector<Entry> entries_;
};

}  // namespace plait

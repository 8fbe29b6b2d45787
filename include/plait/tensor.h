#pragma once

#include <plait/arguments.h>
#include <plait/detail/array.h>
#include <plait/indexing.h>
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
}

/// A handle to an n-dimensional array. Copying it makes a second handle to the same elements.
///
/// Inside `compile`, a tensor may be recorded: it has a type and a shape but no elements yet.
class Tensor {
 public:
  /// No tensor, as for a layer with no bias. Ops refuse it where they need one.
  Tensor() = default;
  explicit Tensor(detail::Array array, std::shared_ptr<const detail::Recorded> recorded = nullptr)
      : array_(std::move(array)), recorded_(std::move(recorded)) {}

  bool defined() const { return array_.storage || recorded_; }
  bool is_recorded() const { return recorded_ != nullptr; }
  DType dtype() const { return array_.dtype; }
  Device device() const { return array_.device; }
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
  /// Whether the elements lie in row-major order with no gaps.
  bool is_contiguous() const;
  bool is_read_only() const { return array_.read_only; }

  /// The first element. A read-only tensor needs a const `T`.
  template <Arithmetic T>
  T* data() const {
    return static_cast<T*>(typed_data("data", dtype_of<T>, !std::is_const_v<T>));
  }
  /// All the elements of a contiguous tensor. A read-only tensor needs a const `T`.
  template <Arithmetic T>
  std::span<T> span() const {
    return {data<T>(), contiguous_size()};
  }
  /// The first element's address, whatever its type.
  const void* raw_data() const { return elements("raw_data").data; }

  /// One element, converted to `T`.
  template <Arithmetic T, std::integral... Indices>
  T at(Indices... indices) const {
    return element({static_cast<std::int64_t>(indices)...}).template as<T>();
  }
  /// The only element, converted to `T`.
  template <Arithmetic T>
  T item() const {
    return item().as<T>();
  }
  Scalar item() const;
  /// The elements in row-major order, converted to `T`.
  template <Arithmetic T>
  std::vector<T> to_vector() const {
    const Tensor dense = plait::ascontiguousarray(astype(dtype_of<T>));
    const std::span<const T> values = dense.span<const T>();
    return {values.begin(), values.end()};
  }

  /// A view, as Python's `x[...]` gives. Assigning to it writes the selected elements.
  template <std::convertible_to<Index>... Entries>
  Selection operator()(const Entries&... entries) const;

  /// Writes `source`, cast and broadcast, over these elements. The two may overlap.
  void copy_from(const Operand& source) const;
  void fill(const Scalar& value) const { copy_from(value); }

  Tensor astype(DType dtype) const { return plait::astype(*this, dtype); }
  Tensor copy() const { return plait::copy(*this); }
  Tensor reshape(const Shape& shape) const { return plait::reshape(*this, shape); }
  Tensor flatten(std::int64_t start = 0, std::int64_t end = -1) const {
    return plait::flatten(*this, start, end);
  }
  Tensor expand_dims(const Axes& axis = 0) const { return plait::expand_dims(*this, axis); }
  Tensor squeeze(const Axes& axis = {}) const { return plait::squeeze(*this, axis); }
  Tensor permute_dims(const Ints& axes) const { return plait::permute_dims(*this, axes); }
  Tensor broadcast_to(const Shape& shape) const { return plait::broadcast_to(*this, shape); }
  Tensor argmax(std::optional<std::int64_t> axis = {}, bool keepdims = false) const {
    return plait::argmax(*this, axis, keepdims);
  }
  Tensor argmin(std::optional<std::int64_t> axis = {}, bool keepdims = false) const {
    return plait::argmin(*this, axis, keepdims);
  }
#define PLAIT_METHOD(name)                                          \
  Tensor name(const Axes& axis = {}, bool keepdims = false) const { \
    return plait::name(*this, axis, keepdims);                      \
  }
  PLAIT_REDUCTIONS(PLAIT_METHOD)
#undef PLAIT_METHOD

  // For the layers of Plait itself.
  const detail::Array& array() const { return array_; }
  const detail::Recorded* recorded() const { return recorded_.get(); }
  /// `array`, or an error that names `op` if there are no elements to read.
  const detail::Array& elements(const char* op) const {
    if (!array_.storage) [[unlikely]]
      fail_without_elements(op);
    return array_;
  }

 private:
  [[noreturn]] void fail_without_elements(const char* op) const;
  void* typed_data(const char* op, DType dtype, bool writable) const;
  std::size_t contiguous_size() const;
  Scalar element(const Ints& indices) const;

  detail::Array array_;
  std::shared_ptr<const detail::Recorded> recorded_;  // null for a plain tensor
};

/// What indexing gives: a Tensor whose temporary form writes elements when assigned to.
class Selection : public Tensor {
 public:
  explicit Selection(Tensor view) : Tensor(std::move(view)) {}
  Selection(const Selection&) = default;
  ~Selection() = default;

  // NOLINTBEGIN(misc-unconventional-assign-operator): these write through a temporary
  void operator=(const Operand& source) && { copy_from(source); }
  void operator=(const Selection& source) && { copy_from(source); }
  // NOLINTEND(misc-unconventional-assign-operator)
  Selection& operator=(const Selection& other) & = default;
  // NOLINTNEXTLINE(bugprone-derived-method-shadowing-base-method)
  Selection& operator=(const Tensor& other) & {
    Tensor::operator=(other);
    return *this;
  }
};

template <std::convertible_to<Index>... Entries>
Selection Tensor::operator()(const Entries&... entries) const {
  const std::array<Index, sizeof...(Entries)> all = {Index(entries)...};
  return Selection(plait::index(*this, all));
}

/// Whether the ranges of memory that the two span overlap.
bool may_share_memory(const Tensor& a, const Tensor& b);

/// The elements, laid out as NumPy prints them. Long axes are cut short.
std::string to_string(const Tensor& x);
std::ostream& operator<<(std::ostream& stream, const Tensor& x);

/// Tensors in order, each with a name: a model's inputs or outputs, or a file's contents.
class NamedTensors {
 public:
  using Entry = std::pair<std::string, Tensor>;

  NamedTensors() = default;
  NamedTensors(std::initializer_list<Entry> entries) : entries_(entries) {}
  explicit NamedTensors(std::vector<Entry> entries) : entries_(std::move(entries)) {}

  void add(std::string name, Tensor tensor) {
    entries_.emplace_back(std::move(name), std::move(tensor));
  }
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

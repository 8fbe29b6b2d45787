// Tensors that libraries pass to each other with no copy. This header stands alone: it needs C++20,
// but no other file of Plait, no linking, no exceptions and no RTTI. Nothing in it allocates, and
// nothing in it owns memory.
#pragma once

#include <array>
#include <complex>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <iterator>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

namespace plait {

// Element types, devices and layouts

enum class DType : std::uint8_t {
  bool_,
  int8,
  int16,
  int32,
  int64,
  uint8,
  uint16,
  uint32,
  uint64,
  float16,
  bfloat16,
  float32,
  float64,
  complex64,
  complex128,
  string,
  // These are only for storage: they are moved and cast, and take a byte each.
  float8_e4m3fn,
  float8_e4m3fnuz,
  float8_e5m2,
  float8_e5m2fnuz,
  float8_e8m0fnu,
  float6_e2m3fn,
  float6_e3m2fn,
  float4_e2m1fn,
  int4,
  uint4,
  int2,
  uint2,
};
using enum DType;

/// Whether it is one of the types of 8 bits or fewer that are only for storage.
constexpr bool is_storage(DType dtype) { return dtype > string; }
/// The bytes that one element takes. A string's element only points at its text.
constexpr std::int64_t itemsize(DType dtype) {
  constexpr std::uint64_t exponents = 0x3433'2113'2103'2100;  // one hex digit for each type
  return is_storage(dtype) ? 1 : std::int64_t{1} << (exponents >> 4 * static_cast<int>(dtype) & 15);
}

template <class T>
concept Arithmetic = std::is_arithmetic_v<T> && sizeof(T) <= 8;

template <class T>
concept Complex = std::is_same_v<const T, const std::complex<float>> ||
                  std::is_same_v<const T, const std::complex<double>>;

/// A C++ type whose memory a tensor can share.
template <class T>
concept Number = Arithmetic<T> || Complex<T>;

/// A C++ type to which an element can be converted.
template <class T>
concept Element = Number<T> || std::is_same_v<T, std::string>;

/// The element type that stores a C++ type.
template <Element T>
inline constexpr DType dtype_of = [] {
  if (!Number<T>) return string;
  if (Complex<T>) return sizeof(T) == 8 ? complex64 : complex128;
  if (std::is_same_v<const T, const bool>) return bool_;
  if (std::is_floating_point_v<T>) return sizeof(T) == 4 ? float32 : float64;
  const int step = (sizeof(T) >= 2) + (sizeof(T) >= 4) + (sizeof(T) >= 8);
  return static_cast<DType>(static_cast<int>(std::is_signed_v<T> ? int8 : uint8) + step);
}();

/// `Device::cpu`, `Device::cuda` or `Device::opencl`. `{Device::Kind::cuda, 1}` is a second GPU.
/// Python has their names: "cpu", "cuda", "opencl" and "cuda:1".
struct Device {
  enum class Kind : std::uint8_t { cpu, cuda, opencl };

  Kind kind = Kind::cpu;
  std::uint8_t index = 0;

  static const Device cpu, cuda, opencl;
  constexpr bool is_cpu() const { return kind == Kind::cpu; }
  bool operator==(const Device&) const = default;
};
inline constexpr Device Device::cpu = {};
inline constexpr Device Device::cuda = {Kind::cuda};
inline constexpr Device Device::opencl = {Kind::opencl};

/// How a tensor keeps its elements: all of them; those that are not zero, with their positions; or
/// rows of different lengths, one after another.
enum class LayoutKind : std::uint8_t { dense, coo, csr, csc, ragged };

// Views

inline constexpr std::size_t most_view_axes = 16;

/// The sizes or the strides of a view, such as `{2, 3}`.
class Extents {
 public:
  template <std::integral... Numbers>
    requires(sizeof...(Numbers) <= most_view_axes)
  constexpr Extents(Numbers... numbers)
      : count_(sizeof...(Numbers)), numbers_{static_cast<std::int64_t>(numbers)...} {}

  constexpr std::size_t size() const { return count_; }
  constexpr std::int64_t operator[](std::size_t axis) const { return numbers_[axis]; }
  constexpr std::int64_t& operator[](std::size_t axis) { return numbers_[axis]; }
  constexpr const std::int64_t* begin() const { return numbers_; }
  constexpr const std::int64_t* end() const { return numbers_ + count_; }
  /// There must be fewer than `most_view_axes`.
  constexpr void push_back(std::int64_t number) { numbers_[count_++] = number; }
  constexpr Extents without(std::size_t axis) const {
    Extents rest;
    for (std::size_t i = 0; i < count_; ++i) {
      if (i != axis) rest.push_back(numbers_[i]);
    }
    return rest;
  }
  constexpr std::int64_t product() const {
    std::int64_t all = 1;
    for (const std::int64_t number : *this) all *= number;
    return all;
  }
  /// For these sizes, the strides of row-major order.
  constexpr Extents row_major() const {
    Extents strides = *this;
    std::int64_t stride = 1;
    for (std::size_t axis = count_; axis-- > 0; stride *= numbers_[axis]) strides[axis] = stride;
    return strides;
  }
  bool operator==(const Extents&) const = default;

 private:
  std::size_t count_;
  std::int64_t numbers_[most_view_axes];
};

/// Dense elements on the CPU, of a type known to the compiler. `View<const T>` cannot write them.
/// Strides count elements, and may be zero or negative.
template <class T>
class View {
 public:
  class Iterator;

  constexpr View() : shape_(0), strides_(1) {}
  /// Without strides, the elements are in row-major order.
  constexpr View(T* data, const Extents& shape) : View(data, shape, shape.row_major()) {}
  constexpr View(T* data, const Extents& shape, const Extents& strides)
      : data_(data), shape_(shape), strides_(strides) {}
  constexpr operator View<const T>() const { return {data_, shape_, strides_}; }

  constexpr T* data() const { return data_; }
  constexpr std::size_t ndim() const { return shape_.size(); }
  constexpr const Extents& shape() const { return shape_; }
  constexpr std::int64_t shape(std::size_t axis) const { return shape_[axis]; }
  constexpr const Extents& strides() const { return strides_; }
  /// The number of elements.
  constexpr std::int64_t size() const { return shape_.product(); }

  /// One element. Nothing is checked.
  template <std::integral... Indices>
  constexpr T& operator()(Indices... indices) const {
    [[maybe_unused]] std::size_t axis = 0;
    std::int64_t offset = 0;
    ((offset += static_cast<std::int64_t>(indices) * strides_[axis++]), ...);
    return data_[offset];
  }
  /// One element; or null if an index is out of range, or their number is wrong.
  template <std::integral... Indices>
  constexpr T* at(Indices... indices) const {
    [[maybe_unused]] std::size_t axis = 0;
    const bool inside = sizeof...(indices) == ndim() && (has(axis++, indices) && ...);
    return inside ? &(*this)(indices...) : nullptr;
  }

  /// One position along an axis, without that axis. If either is out of range, the view is empty.
  constexpr View select(std::size_t axis, std::int64_t index) const {
    if (axis >= ndim() || !has(axis, index)) return {};
    return {data_ + index * strides_[axis], shape_.without(axis), strides_.without(axis)};
  }
  constexpr View operator[](std::int64_t index) const { return select(0, index); }
  /// Every `step`-th position from `start` up to `stop`, as far as those lie within the axis.
  constexpr View slice(std::size_t axis, std::int64_t start, std::int64_t stop,
                       std::int64_t step = 1) const {
    if (axis >= ndim() || step < 1) return {};
    start = start < 0 ? 0 : start;
    stop = stop > shape_[axis] ? shape_[axis] : stop;
    View part = *this;
    part.shape_[axis] = start < stop ? (stop - start - 1) / step + 1 : 0;
    if (part.shape_[axis] > 1) part.strides_[axis] *= step;
    if (part.size() > 0) part.data_ += start * strides_[axis];
    return part;
  }
  constexpr View flip(std::size_t axis) const {
    if (axis >= ndim()) return {};
    View flipped = *this;
    if (size() > 0) flipped.data_ += (shape_[axis] - 1) * strides_[axis];
    flipped.strides_[axis] = -strides_[axis];
    return flipped;
  }
  constexpr View swapaxes(std::size_t first, std::size_t second) const {
    if (first >= ndim() || second >= ndim()) return {};
    View swapped = *this;
    std::swap(swapped.shape_[first], swapped.shape_[second]);
    std::swap(swapped.strides_[first], swapped.strides_[second]);
    return swapped;
  }

  /// All the elements, if they lie in row-major order with no gaps.
  constexpr std::optional<std::span<T>> span() const {
    const Runs all = runs();
    if (all.count > 1 || (all.step != 1 && all.count * all.length > 1)) return {};
    return std::span(data_, static_cast<std::size_t>(size()));
  }
  /// These visit the elements in row-major order.
  constexpr Iterator begin() const { return Iterator(*this); }
  constexpr std::default_sentinel_t end() const { return {}; }
  /// The same, in a form that compilers vectorise.
  template <class Visit>
  constexpr void for_each(Visit&& visit) const {
    const Runs all = runs();
    for (std::int64_t run = 0; run < all.count; ++run) {
      T* const first = start_of(run, all.axes);
      if (all.step == 1) {
        for (std::int64_t i = 0; i < all.length; ++i) visit(first[i]);
      } else {
        for (std::int64_t i = 0; i < all.length; ++i) visit(first[i * all.step]);
      }
    }
  }

 private:
  /// The last axes as one evenly spaced run, which the first `axes` repeat.
  struct Runs {
    std::size_t axes;
    std::int64_t count;
    std::int64_t length;
    std::int64_t step;
  };

  constexpr bool has(std::size_t axis, std::integral auto index) const {
    return static_cast<std::uint64_t>(index) < static_cast<std::uint64_t>(shape_[axis]);
  }
  constexpr Runs runs() const {
    Runs all{ndim(), 1, 1, 1};
    for (; all.axes > 0; all.length *= shape_[--all.axes]) {
      const std::int64_t stride = strides_[all.axes - 1];
      if (all.length == 1) all.step = stride;
      if (shape_[all.axes - 1] != 1 && stride != all.length * all.step) break;
    }
    for (std::size_t axis = 0; axis < all.axes; ++axis) all.count *= shape_[axis];
    if (all.length == 0 || all.count == 0) all.length = all.count = 0;
    return all;
  }
  constexpr T* start_of(std::int64_t run, std::size_t axes) const {
    std::int64_t offset = 0;
    for (; axes > 1; run /= shape_[--axes]) offset += run % shape_[axes - 1] * strides_[axes - 1];
    return data_ + offset + run * strides_[0];
  }

  T* data_ = nullptr;
  Extents shape_;
  Extents strides_;
};

template <class T>
class View<T>::Iterator {
 public:
  using value_type = std::remove_const_t<T>;
  using difference_type = std::ptrdiff_t;

  Iterator() = default;
  constexpr explicit Iterator(const View& view)
      : view_(&view), runs_(view.runs()), first_(view.data_) {}

  constexpr T& operator*() const { return first_[within_ * runs_.step]; }
  constexpr Iterator& operator++() {
    if (++within_ == runs_.length && ++run_ < runs_.count) {
      within_ = 0;
      first_ = view_->start_of(run_, runs_.axes);
    }
    return *this;
  }
  constexpr Iterator operator++(int) {
    const Iterator before = *this;
    ++*this;
    return before;
  }
  constexpr bool operator==(std::default_sentinel_t /*end*/) const {
    return within_ == runs_.length;
  }
  constexpr bool operator==(const Iterator& other) const {
    return run_ == other.run_ && within_ == other.within_;
  }

 private:
  const View* view_ = nullptr;
  Runs runs_ = {};
  T* first_ = nullptr;
  std::int64_t run_ = 0;
  std::int64_t within_ = 0;
};

namespace detail {

/// An object whose type can be asked after, with no RTTI, by a library that was built separately.
class Identity {
 public:
  Identity() = default;
  template <class T>
  explicit Identity(const T* object) : object_(object), type_(name_of<T>()) {}

  explicit operator bool() const { return object_ != nullptr; }
  template <class T>
  const T* as() const {
    const char* const wanted = name_of<std::remove_const_t<T>>();
    if (object_ == nullptr || std::strcmp(type_, wanted) != 0) return nullptr;
    // Another file may give the same name to a private type of its own.
    for (const char* mark : {"anonymous", "unnamed", "lambda", ")::"}) {
      if (type_ != wanted && std::strstr(wanted, mark) != nullptr) return nullptr;
    }
    return static_cast<const T*>(object_);
  }

 private:
  template <class T>
  static const char* name_of() {
    // Not constant, so that the linker cannot merge the names of two private types.
#ifdef _MSC_VER
    static auto name = Name(__FUNCSIG__);
#else
    static auto name = Name(__PRETTY_FUNCTION__);
#endif
    return name.text;
  }
  template <std::size_t Length>
  struct Name {
    constexpr explicit Name(const char (&letters)[Length]) {
      for (std::size_t i = 0; i < Length; ++i) text[i] = letters[i];
    }
    char text[Length] = {};
  };

  const void* object_ = nullptr;
  const char* type_ = nullptr;
};

}  // namespace detail

class AnyView;

/// Specialise this to let a type take part: `static AnyView view(auto& object)`, and for the way
/// back `static std::optional<T> from(const AnyView&)`. This header does so for contiguous ranges,
/// mdspan-like types, Eigen's matrices and maps, and OpenCV's Mat, without including any of them.
template <class T>
struct Exchange {};

template <class T>
concept Viewable = requires(T& object) { Exchange<std::remove_cvref_t<T>>::view(object); };

/// The parameter that takes any tensor: of any element type and layout, on any device. Like a
/// `std::string_view`, it must not outlive what it was made from.
///
/// Libraries pass it by reference. A later version only adds members at the end.
class AnyView {
 public:
  static constexpr std::uint32_t current_version = 1;

  /// No tensor. So is what cannot be described, such as one of more than 16 axes.
  AnyView() = default;
  template <Viewable T>
  AnyView(T&& object) : AnyView(Exchange<std::remove_cvref_t<T>>::view(object)) {
    producer_ = detail::Identity(&object);
  }
  /// Dense elements. They are writable unless `data` points to const.
  template <class Void>
    requires std::is_void_v<Void>
  AnyView(Void* data, DType dtype, const Extents& shape, const Extents& strides,
          Device device = Device::cpu)
      : is_defined_(shape.size() == strides.size()),
        is_writable_(!std::is_const_v<Void>),
        dtype_(dtype),
        device_(device),
        data_(data),
        shape_(shape),
        strides_(strides) {}

  /// A sparse tensor, with a vector of positions for each axis. All vectors of positions and of
  /// offsets are contiguous, and int32 or int64.
  static AnyView coo(std::span<const AnyView> indices, const AnyView& values,
                     const Extents& shape) {
    AnyView all = values.as_part_of(LayoutKind::coo, shape);
    all.is_defined_ = all.is_defined_ && indices.size() == shape.size();
    for (std::size_t axis = 0; all.is_defined_ && axis < shape.size(); ++axis)
      all.set_positions(all.indices_[axis], indices[axis], all.stored_);
    return all;
  }
  static AnyView coo(std::initializer_list<AnyView> indices, const AnyView& values,
                     const Extents& shape) {
    return coo(std::span(indices), values, shape);
  }
  /// A sparse matrix whose row `i` has the entries from `offsets[i]` up to `offsets[i + 1]`.
  static AnyView csr(const AnyView& offsets, const AnyView& indices, const AnyView& values,
                     const Extents& shape) {
    return values.as_part_of(LayoutKind::csr, shape).compressed(offsets, indices);
  }
  /// The same by columns.
  static AnyView csc(const AnyView& offsets, const AnyView& indices, const AnyView& values,
                     const Extents& shape) {
    return values.as_part_of(LayoutKind::csc, shape).compressed(offsets, indices);
  }
  /// Row `i` is the values from `offsets[i]` up to `offsets[i + 1]`, along their first axis. The
  /// shape is [rows, the longest row, further axes of the values...].
  static AnyView ragged(const AnyView& values, const AnyView& offsets) {
    if (values.ndim() == most_view_axes || offsets.ndim() != 1 || offsets.shape(0) < 1) return {};
    Extents shape(offsets.shape(0) - 1, 0);
    for (const std::int64_t size : values.shape_.without(0)) shape.push_back(size);
    AnyView all = values.as_part_of(LayoutKind::ragged, shape);
    all.set_positions(all.offsets_, offsets, shape[0] + 1);
    for (std::int64_t row = 0; all.is_defined_ && row < shape[0]; ++row) {
      all.is_defined_ = all.has_row(row);
      const std::int64_t length = all.is_defined_ ? all.offsets_[row + 1] - all.offsets_[row] : 0;
      if (length > all.shape_[1]) all.shape_[1] = length;
    }
    return all;
  }

  /// That of the header which made it.
  std::uint32_t version() const { return version_; }
  bool defined() const { return is_defined_; }
  DType dtype() const { return dtype_; }
  Device device() const { return device_; }
  LayoutKind layout() const { return layout_; }
  bool is_writable() const { return is_writable_; }
  std::size_t ndim() const { return shape_.size(); }
  const Extents& shape() const { return shape_; }
  std::int64_t shape(std::size_t axis) const { return shape_[axis]; }
  /// The first of the values, and their strides.
  const void* data() const { return data_; }
  const Extents& strides() const { return strides_; }

  /// Empty for an axis that has none.
  std::string_view label(std::size_t axis) const {
    return axis < ndim() && labels_[axis] != nullptr ? labels_[axis] : "";
  }
  std::optional<std::size_t> axis(std::string_view wanted) const {
    for (std::size_t i = 0; i < ndim() && !wanted.empty(); ++i) {
      if (label(i) == wanted) return i;
    }
    return {};
  }
  /// The text is borrowed.
  void set_label(std::size_t axis, const char* text) {
    if (axis < ndim()) labels_[axis] = text;
  }
  /// For a producer that makes a view by hand, so that `as` finds its object.
  template <class T>
  void set_producer(const T* object) {
    producer_ = detail::Identity(object);
  }
  /// The same elements, with no way to write them, and so with no producer.
  AnyView read_only() const {
    AnyView other = known_part();
    other.is_writable_ = false;
    other.producer_ = {};
    return other;
  }

  /// The elements, if they are dense, on the CPU and of this type; and writable, unless it is
  /// const.
  template <Number T>
  std::optional<View<T>> as() const {
    if (!is_dense() || !device_.is_cpu() || dtype_ != dtype_of<T> ||
        (!is_writable_ && !std::is_const_v<T>))
      return {};
    return View<T>(static_cast<T*>(const_cast<void*>(data_)), shape_, strides_);
  }
  /// The object that this view was made from, if it has this type; else null.
  template <class T>
    requires(!Number<T>)
  const T* as() const {
    return producer_.as<T>();
  }
  /// Another library's type over the same memory, if that type can describe it.
  template <class T>
  std::optional<T> to() const {
    return Exchange<T>::from(*this);
  }
  /// The last resort: writes the elements, converted, with zeros for those that are not stored.
  /// False if the shapes differ, the elements are on a GPU or are of a higher kind than `T`, or a
  /// position is out of range. The two must not overlap.
  template <Number T>
  bool copy_to(const View<T>& destination) const;

  /// What a sparse or ragged tensor stores. A dense one's values are itself.
  AnyView values() const {
    if (!is_defined_ || layout_ == LayoutKind::dense) return known_part();
    Extents shape = layout_ == LayoutKind::ragged ? shape_.without(0) : Extents(0);
    shape[0] = stored_;
    AnyView part(data_, dtype_, shape, strides_, device_);
    part.is_writable_ = is_writable_;
    return part;
  }
  /// Each value's position along this axis, unless the axis has offsets instead.
  AnyView indices(std::size_t axis) const {
    return axis < ndim() ? indices_[axis].view(stored_) : AnyView();
  }
  AnyView offsets() const { return offsets_.view(shape_[offset_axis()] + 1); }

 private:
  struct Positions {
    std::int64_t operator[](std::int64_t at) const {
      return dtype == int32 ? static_cast<const std::int32_t*>(data)[at]
                            : static_cast<const std::int64_t*>(data)[at];
    }
    AnyView view(std::int64_t count) const {
      return dtype == bool_ ? AnyView() : AnyView(data, dtype, count, 1);
    }

    const void* data;
    DType dtype;  ///< bool_ where there are none
  };

  /// A copy of one that a later header made has none of the later members.
  AnyView known_part() const {
    AnyView copy = *this;
    copy.version_ = current_version;
    return copy;
  }
  bool is_dense() const { return is_defined_ && layout_ == LayoutKind::dense; }
  std::size_t offset_axis() const { return layout_ == LayoutKind::csc ? 1 : 0; }
  bool has_row(std::int64_t row) const {
    return offsets_[row] >= 0 && offsets_[row] <= offsets_[row + 1] && offsets_[row + 1] <= stored_;
  }
  AnyView as_part_of(LayoutKind layout, const Extents& shape) const {
    AnyView all(data_, dtype_, shape, strides_, device_);
    all.is_defined_ = is_dense() && (layout == LayoutKind::ragged ? ndim() > 0 : ndim() == 1);
    all.is_writable_ = is_writable_;
    all.layout_ = layout;
    all.stored_ = shape_[0];
    return all;
  }
  void set_positions(Positions& positions, const AnyView& vector, std::int64_t count) {
    positions = {vector.data_, vector.dtype_};
    is_defined_ = is_defined_ && vector.is_dense() && vector.device_.is_cpu() &&
                  (vector.dtype_ == int32 || vector.dtype_ == int64) &&
                  vector.shape_ == Extents(count) && (count <= 1 || vector.strides_[0] == 1);
  }
  AnyView compressed(const AnyView& offsets, const AnyView& indices) {
    is_defined_ = is_defined_ && ndim() == 2;
    set_positions(offsets_, offsets, shape_[offset_axis()] + 1);
    set_positions(indices_[1 - offset_axis()], indices, stored_);
    return *this;
  }
  template <class From, class T, class Convert>
  bool copy_as(const View<T>& destination, Convert convert) const;

  std::uint32_t version_ = current_version;
  bool is_defined_ = false;
  bool is_writable_ = false;
  LayoutKind layout_ = LayoutKind::dense;
  DType dtype_ = float32;
  Device device_;
  const void* data_ = nullptr;
  Extents shape_;
  Extents strides_;
  detail::Identity producer_;
  const char* labels_[most_view_axes] = {};
  std::int64_t stored_ = 0;
  Positions offsets_ = {};
  Positions indices_[most_view_axes] = {};
};

template <class From, class T, class Convert>
bool AnyView::copy_as(const View<T>& destination, Convert convert) const {
  const View<const From> stored(static_cast<const From*>(data_), values().shape_, strides_);
  const auto copy = [&](const View<const From>& from, const View<T>& to) {
    auto next = to.begin();
    from.for_each([&](const From& value) { *next++ = static_cast<T>(convert(value)); });
  };
  if (layout_ == LayoutKind::dense) return copy(stored, destination), true;
  destination.for_each([](T& value) { value = T(); });
  // Adds a sparse entry, whose position along an axis with offsets is `row`.
  const auto add = [&](std::int64_t entry, std::int64_t row) {
    T* place = destination.data();
    for (std::size_t axis = 0; axis < ndim(); ++axis) {
      const std::int64_t index = indices_[axis].dtype == bool_ ? row : indices_[axis][entry];
      if (index < 0 || index >= shape_[axis]) return false;
      place += index * destination.strides()[axis];
    }
    *place = static_cast<T>(*place + static_cast<T>(convert(stored(entry))));
    return true;
  };
  const bool is_coo = layout_ == LayoutKind::coo;
  for (std::int64_t row = 0; row < (is_coo ? 1 : shape_[offset_axis()]); ++row) {
    if (!is_coo && !has_row(row)) return false;
    const std::int64_t first = is_coo ? 0 : offsets_[row];
    const std::int64_t end = is_coo ? stored_ : offsets_[row + 1];
    if (layout_ == LayoutKind::ragged) {
      if (end - first > shape_[1]) return false;
      copy(stored.slice(0, first, end), destination[row].slice(0, 0, end - first));
      continue;
    }
    for (std::int64_t entry = first; entry < end; ++entry) {
      if (!add(entry, row)) return false;
    }
  }
  return true;
}

template <Number T>
bool AnyView::copy_to(const View<T>& destination) const {
  if (!is_defined_ || !device_.is_cpu() || shape_ != destination.shape()) return false;
  const auto from = [&]<class From>(From /*type*/) {
    if constexpr (std::is_same_v<From, T> || Complex<T> ||
                  (std::is_floating_point_v<T> && !Complex<From>) ||
                  (std::is_integral_v<From> && !std::is_same_v<T, bool>)) {
      return dtype_ == dtype_of<From> && copy_as<From>(destination, [](From x) { return x; });
    } else {
      return false;
    }
  };
  if constexpr (!std::is_integral_v<T>) {
    const auto widen = [is_brain = dtype_ == bfloat16](std::uint32_t half) {
      const bool is_finite = (half & 0x7c00) != 0x7c00;
      const std::uint32_t bits =
          is_brain ? half << 16
                   : (half & 0x8000) << 16 | (half & 0x7fff) << 13 | (is_finite ? 0 : 0x7f800000);
      float value = 0;
      std::memcpy(&value, &bits, sizeof(value));
      return is_brain ? value : value * 0x1p112F;
    };
    if (dtype_ == float16 || dtype_ == bfloat16) return copy_as<std::uint16_t>(destination, widen);
  }
  return [&](auto... types) { return (from(types) || ...); }(
             bool(), std::int8_t(), std::int16_t(), std::int32_t(), std::int64_t(), std::uint8_t(),
             std::uint16_t(), std::uint32_t(), std::uint64_t(), float(), double(),
             std::complex<float>(), std::complex<double>());
}

template <Number T>
struct Exchange<View<T>> {
  static AnyView view(const View<T>& own) {
    using Void = std::conditional_t<std::is_const_v<T>, const void, void>;
    return {static_cast<Void*>(own.data()), dtype_of<T>, own.shape(), own.strides()};
  }
  static std::optional<View<T>> from(const AnyView& any) { return any.as<T>(); }
};

namespace detail {

template <class T>
using ElementOf = std::remove_pointer_t<decltype(std::declval<T&>().data())>;

template <class T>
concept EigenLike = requires(const T& x) { x.data(), x.rowStride(), T::IsVectorAtCompileTime; };
template <class T>
concept RangeLike = !EigenLike<T> && requires(T& x) { std::span(x); } && Number<ElementOf<T>>;
template <class T>
concept MdspanLike =
    requires(const T& x) { x.data_handle() + x.stride(0), x.extent(0), T::rank(); };
template <class T>
concept MatLike = requires(const T& x) { x.step.p[0], x.size.p[0], x.channels(), T::DEPTH_MASK; };

/// What was made for `wanted`, unless its type could not take those sizes or strides.
template <class T>
std::optional<T> if_faithful(T made, const AnyView& wanted) {
  const auto long_axes = [](const AnyView& view) {
    std::pair<Extents, Extents> own;
    for (std::size_t axis = 0; axis < view.ndim(); ++axis) {
      if (view.shape(axis) == 1) continue;
      own.first.push_back(view.shape(axis));
      own.second.push_back(view.shape().product() > 0 ? view.strides()[axis] : 0);
    }
    return own;
  };
  const AnyView got(made);
  if (got.dtype() != wanted.dtype() || long_axes(got) != long_axes(wanted)) return {};
  return made;
}

}  // namespace detail

/// std::vector, std::array and std::span. Only a span can be made from a view.
template <detail::RangeLike T>
struct Exchange<T> {
  static AnyView view(auto& own) { return View(own.data(), own.size()); }
  static std::optional<T> from(const AnyView& any)
    requires std::same_as<T, std::span<detail::ElementOf<T>>>
  {
    const auto elements = any.as<detail::ElementOf<T>>();
    return elements ? elements->span() : std::nullopt;
  }
};

template <detail::MdspanLike T>
struct Exchange<T> {
  using Item = typename T::element_type;

  static AnyView view(const T& own) {
    static_assert(T::rank() <= most_view_axes);
    Extents shape;
    Extents strides;
    if constexpr (T::rank() > 0) {
      for (std::size_t axis = 0; axis < T::rank(); ++axis) {
        shape.push_back(static_cast<std::int64_t>(own.extent(axis)));
        strides.push_back(static_cast<std::int64_t>(own.stride(axis)));
      }
    }
    return View<Item>(own.data_handle(), shape, strides);
  }
  static std::optional<T> from(const AnyView& any) {
    using Index = typename T::index_type;
    using Mapping = typename T::mapping_type;
    const auto elements = any.as<Item>();
    if (!elements || any.ndim() != T::rank()) return {};
    std::array<Index, T::rank()> sizes = {};
    std::array<Index, T::rank()> strides = {};
    for (std::size_t axis = 0; axis < T::rank(); ++axis) {
      const std::int64_t stride = any.shape(axis) > 1 ? any.strides()[axis] : 1;
      sizes[axis] = static_cast<Index>(any.shape(axis));
      strides[axis] = static_cast<Index>(stride);
      const std::size_t fixed = T::static_extent(axis);
      if (stride < 1 || (fixed != std::dynamic_extent && fixed != std::size_t(sizes[axis])))
        return {};
    }
    const typename T::extents_type extents(sizes);
    if constexpr (std::is_constructible_v<Mapping, decltype(extents)>) {
      return detail::if_faithful(T(elements->data(), Mapping(extents)), any);
    } else {
      return detail::if_faithful(T(elements->data(), Mapping(extents, strides)), any);
    }
  }
};

/// Whatever of Eigen's has memory: matrices, arrays, maps and blocks. A view becomes a `Map`.
template <detail::EigenLike T>
struct Exchange<T> {
  static AnyView view(auto& own) {
    if (T::IsVectorAtCompileTime) return View(own.data(), own.size(), own.innerStride());
    return View(own.data(), {own.rows(), own.cols()}, {own.rowStride(), own.colStride()});
  }
  static std::optional<T> from(const AnyView& any) { return map(any, static_cast<T*>(nullptr)); }

 private:
  template <template <class, int, class> class Map, class Plain, class Stride>
  static std::optional<T> map(const AnyView& any, Map<Plain, 0, Stride>* /*unaligned*/) {
    const auto elements = any.as<detail::ElementOf<T>>();
    if (!elements || any.ndim() != (T::IsVectorAtCompileTime ? 1 : 2)) return {};
    const bool is_row = any.ndim() == 1 && T::IsRowMajor;
    const std::int64_t rows = is_row ? 1 : any.shape(0);
    const std::int64_t columns = any.ndim() == 2 ? any.shape(1) : is_row ? any.shape(0) : 1;
    const auto fits = [](int fixed, std::int64_t size) { return fixed < 0 || fixed == size; };
    if (!fits(T::RowsAtCompileTime, rows) || !fits(T::ColsAtCompileTime, columns)) return {};
    // Eigen's `Ref` takes a stride of 0 for the default one.
    for (std::size_t axis = 0; axis < any.ndim(); ++axis) {
      if (any.shape(axis) > 1 && any.strides()[axis] == 0 && rows * columns > 0) return {};
    }
    const std::size_t inner_axis = T::IsRowMajor ? any.ndim() - 1 : 0;
    const std::int64_t inner = any.strides()[inner_axis];
    const std::int64_t outer = any.strides()[any.ndim() - 1 - inner_axis];
    constexpr bool has_inner = Stride::InnerStrideAtCompileTime < 0;
    constexpr bool has_outer = Stride::OuterStrideAtCompileTime < 0;
    const Stride stride = [&] {
      if constexpr (std::is_constructible_v<Stride, int, int>) {
        return Stride(has_outer ? outer : std::int64_t{Stride::OuterStrideAtCompileTime},
                      has_inner ? inner : std::int64_t{Stride::InnerStrideAtCompileTime});
      } else if constexpr (has_inner || has_outer) {
        return Stride(has_inner ? inner : outer);
      } else {
        return Stride();
      }
    }();
    return detail::if_faithful(T(elements->data(), rows, columns, stride), any);
  }
};

/// OpenCV's Mat. Its channels, if there are several, are the last axis. It has no read-only form.
template <detail::MatLike T>
struct Exchange<T> {
  /// By OpenCV's codes.
  static constexpr DType depths[] = {uint8, int8, uint16, int16, int32, float32, float64, float16};

  template <class Own>
  static AnyView view(Own& own) {
    if (own.depth() >= std::ssize(depths) || own.dims >= int{most_view_axes}) return {};
    const DType dtype = depths[own.depth()];
    Extents shape;
    Extents strides;
    for (int axis = 0; axis < own.dims; ++axis) {
      shape.push_back(own.size.p[axis]);
      strides.push_back(static_cast<std::int64_t>(own.step.p[axis]) / itemsize(dtype));
    }
    if (own.channels() > 1 || own.dims == 0) {
      shape.push_back(own.empty() && own.dims == 0 ? 0 : own.channels());
      strides.push_back(1);
    }
    using Void = std::conditional_t<std::is_const_v<Own>, const void, void>;
    return {static_cast<Void*>(own.data), dtype, shape, strides};
  }
  static std::optional<T> from(const AnyView& any) {
    constexpr std::int64_t most_channels = 512;
    int depth = 0;
    while (depth < std::ssize(depths) && depths[depth] != any.dtype()) ++depth;
    if (!any.defined() || any.layout() != LayoutKind::dense || !any.device().is_cpu() ||
        !any.is_writable() || depth == std::ssize(depths) || any.ndim() == 0 ||
        any.shape().product() == 0)
      return {};
    const bool has_channels = any.ndim() == 3 && any.shape(2) <= most_channels;
    const auto axes = static_cast<int>(has_channels ? 2 : any.ndim());
    const auto channels = static_cast<int>(has_channels ? any.shape(2) : 1);
    int sizes[most_view_axes] = {1, 1};
    std::size_t steps[most_view_axes] = {};
    std::int64_t least = channels;
    for (int axis = axes; axis-- > 0;) {
      const std::int64_t stride = any.shape(axis) > 1 ? any.strides()[axis] : least;
      if (stride < least || any.shape(axis) > INT32_MAX) return {};
      sizes[axis] = static_cast<int>(any.shape(axis));
      steps[axis] = static_cast<std::size_t>(stride * itemsize(any.dtype()));
      least = stride * sizes[axis];
    }
    const int type = depth + (channels - 1) * (T::DEPTH_MASK + 1);
    return detail::if_faithful(
        T(axes > 1 ? axes : 2, sizes, type, const_cast<void*>(any.data()), steps), any);
  }
};

}  // namespace plait

#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <memory>
#include <type_traits>
#include <utility>

namespace plait::detail {

/// A vector of trivially copyable values that uses no heap up to `Inline` of them.
template <class T, std::size_t Inline = 8>
class SmallVector {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  using value_type = T;
  using iterator = T*;
  using const_iterator = const T*;

  constexpr SmallVector() {
    if (std::is_constant_evaluated()) std::construct_at(&local_);
  }
  constexpr SmallVector(std::initializer_list<T> values) : SmallVector() { append(values); }
  constexpr explicit SmallVector(std::size_t count, T value) : SmallVector() {
    resize(count, value);
  }
  template <std::input_iterator Iterator>
  constexpr SmallVector(Iterator first, Iterator last) : SmallVector() {
    for (; first != last; ++first) push_back(static_cast<T>(*first));
  }
  /// From a std::vector, a std::array, a span or another SmallVector.
  template <class Range>
    requires std::convertible_to<typename Range::value_type, T> &&
             requires(const Range& range) { range.begin() != range.end(); } &&
             (!std::same_as<typename Range::value_type, char>)
  constexpr SmallVector(const Range& values) : SmallVector(values.begin(), values.end()) {}

  constexpr SmallVector(const SmallVector& other) : SmallVector() { copy(other); }
  constexpr SmallVector(SmallVector&& other) noexcept : SmallVector() { take(other); }
  constexpr SmallVector& operator=(const SmallVector& other) {
    if (this != &other) copy(other);
    return *this;
  }
  constexpr SmallVector& operator=(SmallVector&& other) noexcept {
    if (this != &other) {
      delete[] heap_;
      take(other);
    }
    return *this;
  }
  constexpr ~SmallVector() { delete[] heap_; }

  constexpr std::size_t size() const { return size_; }
  constexpr bool empty() const { return size_ == 0; }
  constexpr T* data() { return heap_ ? heap_ : local_.values; }
  constexpr const T* data() const { return heap_ ? heap_ : local_.values; }
  constexpr T* begin() { return data(); }
  constexpr T* end() { return data() + size_; }
  constexpr const T* begin() const { return data(); }
  constexpr const T* end() const { return data() + size_; }
  constexpr T& operator[](std::size_t index) { return data()[index]; }
  constexpr const T& operator[](std::size_t index) const { return data()[index]; }
  constexpr T& back() { return data()[size_ - 1]; }
  constexpr const T& back() const { return data()[size_ - 1]; }

  constexpr void push_back(T value) {
    if (size_ == capacity_) [[unlikely]]
      grow();
    data()[size_++] = value;
  }
  constexpr void pop_back() { --size_; }
  template <class Range>
  constexpr void append(const Range& values) {
    for (const auto& value : values) push_back(value);
  }
  constexpr void resize(std::size_t count, T value = T()) {
    while (capacity_ < count) grow();
    T* values = data();
    for (std::size_t i = size_; i < count; ++i) values[i] = value;
    size_ = static_cast<std::uint32_t>(count);
  }
  constexpr void insert(std::size_t position, T value) {
    push_back(value);
    T* values = data();
    for (std::size_t i = size_ - 1; i > position; --i) std::swap(values[i], values[i - 1]);
  }
  constexpr void erase(std::size_t position) {
    T* values = data();
    for (std::size_t i = position + 1; i < size_; ++i) values[i - 1] = values[i];
    --size_;
  }
  /// A copy of the values from `first` up to `last`.
  constexpr SmallVector part(std::size_t first, std::size_t last) const {
    return SmallVector(begin() + first, begin() + last);
  }

  friend constexpr bool operator==(const SmallVector& a, const SmallVector& b) {
    if (a.size() != b.size()) return false;
    for (std::size_t i = 0; i < a.size(); ++i) {
      if (!(a[i] == b[i])) return false;
    }
    return true;
  }

 private:
  constexpr void grow() {
    T* larger = new T[2 * std::size_t{capacity_}];
    for (std::size_t i = 0; i < size_; ++i) larger[i] = data()[i];
    delete[] heap_;
    heap_ = larger;
    capacity_ *= 2;
  }
  constexpr void copy(const SmallVector& other) {
    if (heap_ || other.heap_) [[unlikely]] {
      size_ = 0;
      append(other);
    } else {
      copy_local(other);
    }
  }
  constexpr void take(SmallVector& other) {
    copy_local(other);
    heap_ = std::exchange(other.heap_, nullptr);
    capacity_ = std::exchange(other.capacity_, Inline);
    other.size_ = 0;
  }
  /// One by one, since a wider load of values that were just written would stall.
  constexpr void copy_local(const SmallVector& other) {
    const std::uint32_t count = size_ = other.size_;
    for (std::size_t i = 0; i < count && other.heap_ == nullptr; ++i) {
      local_.values[i] = other.local_.values[i];
    }
  }

  struct Local {
    T values[Inline];
  };
  // Not set, since clearing it would take longer than most uses.
  union {
    Local local_;
  };
  T* heap_ = nullptr;
  std::uint32_t size_ = 0;
  std::uint32_t capacity_ = Inline;
};

}  // namespace plait::detail

// The elements of string tensors.
//
// An element points at counted, immutable text, so kernels move strings as they move any eight
// bytes. An array's storage owns its elements; the temporaries inside a plan only borrow theirs.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "base/array.h"

namespace plait {

class Text {
 public:
  Text() = default;
  /// A copy of the bytes. Store it in a new array, which takes over its one reference.
  static Text make(std::string_view bytes);

  std::string_view view() const {
    if (body_ == nullptr) return {};
    return {reinterpret_cast<const char*>(body_ + 1), body_->size};
  }
  friend bool operator==(Text a, Text b) { return a.view() == b.view(); }
  friend auto operator<=>(Text a, Text b) { return a.view() <=> b.view(); }

  void retain() const;
  void release() const;

 private:
  struct Body {
    std::atomic<int64_t> references;
    size_t size;
  };

  Body* body_ = nullptr;  ///< null for the empty string
};

inline Text text_at(const std::byte* element) { return *reinterpret_cast<const Text*>(element); }

void release_texts(std::span<const Text> texts);

/// Lives while kernels write to some arrays, and then makes those of strings own what they hold.
class TextWrites {
 public:
  TextWrites() = default;
  TextWrites(const TextWrites&) = delete;
  TextWrites& operator=(const TextWrites&) = delete;
  ~TextWrites() {
    if (!written_.empty()) settle();
  }

  void watch(const Array& array) {
    if (array.dtype == string) remember(array);
  }

 private:
  void remember(const Array& array);
  void settle() noexcept;

  std::vector<std::pair<const std::byte*, Text>> written_;  ///< each place, and what it held
};

/// Each number as the shortest text that reads back as that number.
Array format_numbers(const Array& array);
/// The text as a number of this type. Anything else is an error.
Scalar parse_number(std::string_view text, DType dtype);
/// What `format_numbers` gives for one element.
std::string number_text(DType dtype, const std::byte* element);
/// A finite float's shortest digits that identify it in its own type, such as "-1.25e+03".
std::string shortest_scientific(double value, DType dtype);

}  // namespace plait

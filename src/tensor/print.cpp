// A tensor as text.
#include <plait/tensor.h>

#include <algorithm>
#include <ostream>

#include "base/array.h"
#include "base/fail.h"

namespace plait {
namespace {

constexpr int64_t most_printed_whole = 1000;
constexpr int64_t edge_items = 3;
constexpr size_t line_width = 88;

std::string element_text(DType dtype, const std::byte* element) {
  const Scalar value = read_element(dtype, element);
  if (dtype == bool_) return value.as<bool>() ? "True" : "False";
  if (is_unsigned(dtype)) return std::to_string(value.as<std::uint64_t>());
  if (is_integer(dtype)) return std::to_string(value.as<int64_t>());
  const int digits = dtype == float64 ? 9 : dtype == float32 ? 6 : 4;
  std::string text = fmt::format("{:.{}g}", value.as<double>(), digits);
  return text.find_first_of(".en") == std::string::npos ? text + "." : text;
}

/// Lays the elements out twice: once to find the widest, and once to align them to it.
class Printer {
 public:
  explicit Printer(const Array& array)
      : array_(array), cuts_(element_count(array.shape) > most_printed_whole) {}

  std::string text() {
    print(0, array_.data);
    text_.clear();
    print(0, array_.data);
    return text_;
  }

 private:
  void print(size_t axis, const std::byte* first) {
    if (axis == array_.rank()) {
      const std::string element = element_text(array_.dtype, first);
      width_ = std::max(width_, element.size());
      text_ += fmt::format("{:>{}}", element, width_);
      return;
    }
    const int64_t size = array_.shape[axis];
    text_ += '[';
    for (int64_t i = 0; i < size; ++i) {
      if (i > 0) separate(axis);
      if (cuts_ && i == edge_items && size > 2 * edge_items) {
        text_ += "...";
        i = size - edge_items - 1;
      } else {
        print(axis + 1, first + i * array_.strides[axis] * itemsize(array_.dtype));
      }
    }
    text_ += ']';
  }

  void separate(size_t axis) {
    const size_t column = text_.size() - (text_.rfind('\n') + 1);
    const size_t breaks =
        std::max<size_t>(array_.rank() - axis - 1, column + width_ >= line_width ? 1 : 0);
    text_ += breaks == 0 ? " " : std::string(breaks, '\n') + std::string(axis + 1, ' ');
  }

  const Array& array_;
  bool cuts_;
  size_t width_ = 0;
  std::string text_;
};

}  // namespace

std::string to_string(const Tensor& x) {
  if (!x.defined()) return "<no tensor>";
  if (x.is_recorded()) return fmt::format("<recorded {} {}>", x.dtype(), x.shape());
  return is_empty(x.array()) ? "[]" : Printer(x.array()).text();
}

std::ostream& operator<<(std::ostream& stream, const Tensor& x) { return stream << to_string(x); }

}  // namespace plait

// A tensor as text, as NumPy prints it with its default options.
#include <plait/tensor.h>

#include <algorithm>
#include <cmath>
#include <ostream>

#include "base/fail.h"
#include "base/text.h"
#include "tensor/quantized.h"

namespace plait {
namespace {

constexpr int64_t most_printed_whole = 1000;
constexpr int64_t edge_items = 3;
constexpr size_t line_width = 75;
constexpr size_t most_decimals = 8;

using Words = std::vector<std::string>;

void align_right(Words& words, size_t width = 0) {
  for (const std::string& word : words) width = std::max(width, word.size());
  for (std::string& word : words) word.insert(0, width - word.size(), ' ');
}

bool wants_exponents(const std::vector<double>& values, DType dtype) {
  double least = HUGE_VAL;
  double most = 0;
  for (const double value : values) {
    if (value == 0 || !std::isfinite(value)) continue;
    least = std::min(least, std::abs(value));
    most = std::max(most, std::abs(value));
  }
  const double large = dtype == float64 ? 1e8 : dtype == float32 ? 1e6 : 1e3;
  return most >= large || least < (dtype == float64 ? 1e-4 : double{1e-4F}) || most / least > 1000;
}

/// A finite float, cut at its point and its exponent.
struct Digits {
  Digits(double value, DType dtype, bool scientific, std::optional<size_t> exactly = {}) {
    const std::string shortest = shortest_scientific(value, dtype);
    const size_t e = shortest.find('e');
    const int figures =
        static_cast<int>(std::count_if(shortest.begin(), shortest.begin() + e, isdigit));
    const int needed =
        std::max(figures - 1 - (scientific ? 0 : std::stoi(shortest.substr(e + 1))), 0);
    const size_t count = exactly.value_or(std::min<size_t>(needed, most_decimals));
    const std::string text =
        scientific ? fmt::format("{:#.{}e}", value, count) : fmt::format("{:#.{}f}", value, count);
    whole = text.substr(0, text.find('.'));
    decimals = text.substr(whole.size() + 1, count);
    if (!exactly) decimals.erase(decimals.find_last_not_of('0') + 1);
    if (scientific) exponent = text.substr(text.find('e') + 1);
  }

  std::string whole;
  std::string decimals;
  std::string exponent;
};

/// Floats with their points under one another. `suffix` comes before any padding.
Words float_words(const std::vector<double>& values, DType dtype, const std::string& plus,
                  const char* suffix) {
  const bool scientific = wants_exponents(values, dtype);
  size_t decimals = 0;
  size_t exponent = 0;
  for (const double value : values) {
    if (!std::isfinite(value)) continue;
    const Digits digits(value, dtype, scientific);
    decimals = std::max(decimals, digits.decimals.size());
    exponent = std::max(exponent, digits.exponent.size());
  }
  Words words;
  for (const double value : values) {
    const std::string sign = std::signbit(value) && !std::isnan(value) ? "" : plus;
    if (!std::isfinite(value)) {
      words.push_back(sign + (std::isnan(value) ? "nan" : value < 0 ? "-inf" : "inf") + suffix);
      continue;
    }
    Digits digits(value, dtype, scientific, scientific ? std::optional(decimals) : std::nullopt);
    if (scientific)
      digits.exponent = "e" + digits.exponent.insert(1, exponent - digits.exponent.size(), '0');
    words.push_back(sign + digits.whole + "." + digits.decimals + digits.exponent + suffix +
                    std::string(decimals - digits.decimals.size(), ' '));
  }
  align_right(words);
  return words;
}

Words words_for(DType dtype, const std::vector<const std::byte*>& elements) {
  Words words;
  if (!is_among(dtype, inexact)) {
    for (const std::byte* at : elements)
      words.push_back(dtype == string ? quote(text_at(at).view()) : number_text(dtype, at));
    if (dtype != string) align_right(words, dtype == bool_ ? 5 : 0);
    return words;
  }
  std::vector<double> reals;
  std::vector<double> imags;
  for (const std::byte* at : elements) {
    const auto value = read_element(dtype, at).as<std::complex<double>>();
    reals.push_back(value.real());
    imags.push_back(value.imag());
  }
  words = float_words(reals, real_type(dtype), "", "");
  if (is_complex(dtype))
    std::ranges::transform(words, float_words(imags, real_type(dtype), "+", "j"), words.begin(),
                           std::plus());
  return words;
}

/// Goes over the shown elements twice: to collect them, and to lay out their words.
class TensorPrinter {
 public:
  explicit TensorPrinter(const Array& array)
      : array_(array), cuts_(element_count(array.shape) > most_printed_whole) {}

  std::string text() {
    print(0, array_.data);
    words_ = words_for(array_.dtype, std::exchange(elements_, {}));
    text_.clear();
    print(0, array_.data);
    return text_;
  }

 private:
  void print(size_t axis, const std::byte* first) {
    const int64_t size = array_.shape[axis];
    const size_t below = array_.rank() - axis - 1;
    text_ += '[';
    for (int64_t i = 0; i < size; ++i) {
      const std::byte* at = first + i * array_.strides[axis] * itemsize(array_.dtype);
      if (i > 0) text_ += below == 0 ? " " : std::string(below, '\n') + std::string(axis + 1, ' ');
      if (cuts_ && i == edge_items && size > 2 * edge_items) {
        add_word("...", true);
        i = size - edge_items - 1;
      } else if (below > 0) {
        print(axis + 1, at);
      } else {
        add_word(words_.empty() ? "" : words_[elements_.size()], i > 0);
        elements_.push_back(at);
      }
    }
    text_ += ']';
  }

  void add_word(const std::string& word, bool may_wrap) {
    const size_t column = text_.size() - (text_.rfind('\n') + 1);
    if (may_wrap && column + word.size() + array_.rank() > line_width) {
      text_.erase(text_.find_last_not_of(' ') + 1);
      text_ += '\n' + std::string(array_.rank(), ' ');
    }
    text_ += word;
  }

  const Array& array_;
  bool cuts_;
  std::vector<const std::byte*> elements_;
  Words words_;
  std::string text_;
};

}  // namespace

std::string to_string(const Tensor& x) {
  if (!x.defined()) return "<no tensor>";
  if (x.is_recorded()) return fmt::format("<recorded {} {}>", x.dtype(), x.shape());
  if (!x.is_dense()) {
    return fmt::format("<{} {} {} with {} values>", to_string(x.layout()), x.dtype(), x.shape(),
                       x.values().size());
  }
  if (x.is_quantized()) return to_string(dequantized(x));
  if (!x.device().is_cpu()) return to_string(x.to_device(Device::cpu));
  if (is_storage(x.dtype())) return to_string(astype(x, float32));
  if (x.ndim() == 0) return x.item<std::string>();
  return is_empty(x.array()) ? "[]" : TensorPrinter(x.array()).text();
}

std::ostream& operator<<(std::ostream& stream, const Tensor& x) { return stream << to_string(x); }

}  // namespace plait

#include "summary.h"

#include <plait/plait.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "text.h"

namespace plait::cli {
namespace {

constexpr std::int64_t most_values = 16;
constexpr std::int64_t most_rows = 8;
constexpr std::int64_t top_count = 5;

std::string text_of(const Tensor& element) {
  const DType dtype = element.dtype();
  if (dtype == bool_) return fmt::to_string(element.item<bool>());
  if (is_floating(dtype)) return fmt::format("{:.6g}", element.item<double>());
  if (!is_integer(dtype)) return to_string(element);
  if (is_unsigned(dtype)) return fmt::to_string(element.item<std::uint64_t>());
  return fmt::to_string(element.item<std::int64_t>());
}

std::string list_values(const Tensor& tensor) {
  const Tensor flat = tensor.reshape({-1});
  std::vector<std::string> values;
  for (std::int64_t i = 0; i < flat.size(); ++i) values.push_back(text_of(flat(i)));
  return fmt::format("  values: {}\n", fmt::join(values, ", "));
}

/// Floats as [classes] or [batch, classes], with any further axes of size 1.
bool holds_scores(const Tensor& tensor) {
  if (!is_floating(tensor.dtype()) || tensor.ndim() == 0) return false;
  if (tensor.ndim() == 1) return tensor.size() > top_count;
  return tensor.shape(1) > top_count && tensor.size() == tensor.shape(0) * tensor.shape(1);
}

std::string best_of(const Tensor& row) {
  const std::vector<double> scores = row.to_vector<double>();
  std::vector<std::size_t> order(scores.size());
  std::iota(order.begin(), order.end(), 0);
  // NaN goes first, as in argmax, and ties keep their order.
  std::ranges::partial_sort(order, order.begin() + top_count, {}, [&](std::size_t i) {
    return std::tuple(!std::isnan(scores[i]), std::isnan(scores[i]) ? 0 : -scores[i], i);
  });
  std::vector<std::string> best;
  for (const std::size_t i : std::span(order).first(top_count)) {
    best.push_back(fmt::format("{} ({:.4g})", i, scores[i]));
  }
  return fmt::format("{}", fmt::join(best, ", "));
}

std::string list_best(const Tensor& scores) {
  const std::int64_t count = scores.ndim() == 1 ? Size(1) : scores.shape(0);
  if (count == 1) return fmt::format("  top {}: {}\n", top_count, best_of(scores));
  std::string text;
  for (std::int64_t row = 0; row < std::min(count, most_rows); ++row) {
    text += fmt::format("  top {} of row {}: {}\n", top_count, row, best_of(scores(row)));
  }
  if (count > most_rows) text += fmt::format("  and {} more\n", count - most_rows);
  return text;
}

}  // namespace

std::string summarize(const std::string& name, const Tensor& tensor) {
  std::string text = to_string(Spec{tensor.dtype(), tensor.shape(), name}) + "\n";
  if (tensor.size() == 0) return text;
  text += fmt::format("  min {}, mean {}, max {}\n", text_of(tensor.min()),
                      text_of(tensor.astype(float64).mean()), text_of(tensor.max()));
  if (tensor.size() <= most_values) text += list_values(tensor);
  if (holds_scores(tensor)) text += list_best(tensor);
  return text;
}

}  // namespace plait::cli

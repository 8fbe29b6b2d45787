// Contractions over any axes, as matrix products.
#include <plait/operators.h>
#include <plait/products.h>

#include <algorithm>
#include <bitset>
#include <cmath>

#include "base/fail.h"
#include "ops/products.h"

namespace plait {
namespace {

/// A letter is its own code. The axes of an ellipsis count up from 1, the last axis first.
using Labels = std::bitset<128>;

struct Term {
  Tensor tensor;
  Ints labels;  ///< one for each axis
};

Labels set_of(const Ints& labels) {
  Labels set;
  for (const int64_t label : labels) set.set(label);
  return set;
}

Ints among(const Ints& labels, const Labels& set) {
  Ints found;
  for (const int64_t label : labels) {
    if (set[label]) found.push_back(label);
  }
  return found;
}

Ints joined(Ints first, const Ints& second) {
  first.append(second);
  return first;
}

Ints axes_of(const Term& term, const Ints& labels) {
  Ints axes;
  for (const int64_t label : labels)
    axes.push_back(std::ranges::find(term.labels, label) - term.labels.begin());
  return axes;
}

Shape sizes_of(const Term& term, const Ints& labels) {
  return detail::permuted(term.tensor.shape(), axes_of(term, labels));
}

/// A view with these axes. It has size 1 along those that the term lacks.
Tensor arranged(const Term& term, const Ints& labels) {
  if (labels == term.labels) return term.tensor;
  const Labels own = set_of(term.labels);
  Tensor ordered = permute_dims(term.tensor, axes_of(term, among(labels, own)));
  if (labels.size() == term.labels.size()) return ordered;
  Shape shape;
  size_t axis = 0;
  for (const int64_t label : labels)
    shape.push_back(own[label] ? ordered.shape()[axis++] : Size(1));
  return reshape(ordered, shape);
}

/// Sums over the labels that are not needed.
Term summed(const Term& term, const Labels& needed) {
  const Ints axes = axes_of(term, among(term.labels, ~needed));
  if (axes.empty()) return term;
  const DType dtype = term.tensor.dtype();
  return {dtype == bool_ ? any(term.tensor, axes) : astype(sum(term.tensor, axes), dtype),
          among(term.labels, needed)};
}

/// The product, summed over the shared labels that are not needed.
Term contracted(const Term& a, const Term& b, const Labels& needed) {
  const Labels shared = set_of(a.labels) & set_of(b.labels);
  const Ints batch = among(a.labels, shared & needed);
  const Ints inner = among(a.labels, shared & ~needed);
  const Ints rows = among(a.labels, ~shared);
  const Ints columns = among(b.labels, ~shared);
  const Ints labels = joined(joined(batch, rows), columns);
  if (inner.empty()) {
    const Tensor x = arranged(a, labels);
    const Tensor y = arranged(b, labels);
    return {x.dtype() == bool_ ? x & y : x * y, labels};
  }
  const auto matrices = [&](const Term& term, const Ints& first, const Ints& second) {
    Shape shape = sizes_of(term, batch);
    shape.append(
        Shape{element_count(sizes_of(term, first)), element_count(sizes_of(term, second))});
    return reshape(arranged(term, joined(joined(batch, first), second)), shape);
  };
  Shape shape = sizes_of(a, joined(batch, rows));
  shape.append(sizes_of(b, columns));
  return {reshape(matmul(matrices(a, rows, inner), matrices(b, inner, columns)), shape), labels};
}

/// An ellipsis stands for the axes that the letters leave of `rank`; with no rank, for `spread`.
Ints parse_labels(std::string_view text, std::optional<size_t> rank, size_t spread = 0) {
  const size_t dots = text.find("...");
  const size_t letters = text.size() - (dots == text.npos ? 0 : 3);
  if (rank) spread = *rank - std::min(letters, *rank);
  Ints labels;
  for (size_t i = 0; i < text.size(); ++i) {
    if (i == dots) {
      for (size_t left = spread; left > 0; --left) labels.push_back(static_cast<int64_t>(left));
      i += 2;
    } else if ((text[i] >= 'a' && text[i] <= 'z') || (text[i] >= 'A' && text[i] <= 'Z')) {
      labels.push_back(text[i]);
    } else {
      fail(ErrorKind::value, "einsum: expected letters and at most one '...', but got {}",
           quote(text));
    }
  }
  if (rank && labels.size() != *rank) {
    fail(ErrorKind::value, "einsum: the subscripts {} do not fit an operand of {} axes",
         quote(text), *rank);
  }
  return labels;
}

struct Equation {
  Equation(std::string text, const std::vector<Tensor>& operands) {
    std::erase(text, ' ');
    const size_t arrow = text.find("->");
    std::string_view inputs = std::string_view(text).substr(0, arrow);
    if (const auto count = std::ranges::count(inputs, ',') + 1; count != std::ssize(operands)) {
      fail(ErrorKind::value, "einsum: {} is for {} operands, but got {}", quote(text), count,
           operands.size());
    }
    Labels repeated;
    for (const Tensor& operand : operands) {
      require_rank("einsum", "each operand", operand, 0);
      const std::string_view own = inputs.substr(0, inputs.find(','));
      inputs.remove_prefix(std::min(own.size() + 1, inputs.size()));
      terms.push_back({operand, parse_labels(own, operand.ndim())});
      for (const int64_t label : terms.back().labels) {
        repeated[label] = used[label];
        used.set(label);
      }
    }
    size_t spread = 0;
    while (used[spread + 1]) ++spread;
    output = parse_labels(arrow == text.npos ? "..." : text.substr(arrow + 2), {}, spread);
    for (int64_t label = 'A'; arrow == text.npos && label <= 'z'; ++label) {
      if (used[label] && !repeated[label]) output.push_back(label);
    }
    if ((set_of(output) & used).count() != output.size()) {
      fail(ErrorKind::value,
           "einsum: expected each output subscript once, and in an operand, but got {}",
           quote(text));
    }
  }

  /// The labels of the output, and of all terms but these.
  Labels needed_beside(size_t first, size_t second) const {
    Labels needed = set_of(output);
    for (size_t i = 0; i < terms.size(); ++i) {
      if (i != first && i != second) needed |= set_of(terms[i].labels);
    }
    return needed;
  }

  std::vector<Term> terms;
  Ints output;
  Labels used;
};

using LabelSizes = std::array<Size, Labels().size()>;

/// A view with the diagonal for each repeated label, and without the axes that only broadcast.
Term normalized(const Term& term, const LabelSizes& sizes) {
  const Shape& shape = term.tensor.shape();
  Shape whole = shape;
  ir::Restride view;
  Ints labels;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    const int64_t label = term.labels[axis];
    detail::require_equal(shape[axis], sizes_of(term, {label})[0],
                          {"einsum", "equal sizes where an operand repeats a subscript", &shape});
    if (shape[axis].is(1) && !sizes[label].is(1)) continue;
    whole[axis] = sizes[label];
    const auto place = static_cast<size_t>(std::ranges::find(labels, label) - labels.begin());
    if (place == labels.size()) {
      labels.push_back(label);
      view.shape.push_back(sizes[label]);
    }
    view.steps.push_back({place, axis, 1});
  }
  const Tensor x = same(whole, shape) ? term.tensor : broadcast_to(term.tensor, whole);
  return {labels.size() == shape.size() ? x : apply_view(view, x), labels};
}

/// The two terms whose product takes the fewest multiplications. Pairs with nothing in common come
/// last.
std::pair<size_t, size_t> cheapest_pair(const std::vector<Term>& terms, const LabelSizes& sizes) {
  constexpr double usual_named_size = 64;
  std::pair<size_t, size_t> best = {0, 1};
  std::pair least = {true, HUGE_VAL};
  for (size_t j = 1; j < terms.size() && terms.size() > 2; ++j) {
    for (size_t i = 0; i < j; ++i) {
      const Ints others = among(terms[j].labels, ~set_of(terms[i].labels));
      std::pair cost = {others.size() == terms[j].labels.size(), 1.0};
      for (const int64_t label : joined(terms[i].labels, others)) {
        cost.second *= sizes[label].is_number() ? static_cast<double>(int64_t{sizes[label]})
                                                : usual_named_size;
      }
      if (cost >= least) continue;
      least = cost;
      best = {i, j};
    }
  }
  return best;
}

}  // namespace

Tensor tensordot(const Tensor& x1, const Tensor& x2, const PairedAxes& axes) {
  const char* op = "tensordot";
  const DType dtype = product_type(op, x1, x2);
  const detail::Why why{op, "pairs of axes with equal sizes", &x1.shape(), &x2.shape()};
  detail::require(axes.count >= 0 &&
                      axes.count <= static_cast<int64_t>(std::min(x1.ndim(), x2.ndim())) &&
                      axes.first.size() == axes.second.size(),
                  why);
  Ints first = axes.first;
  Ints second = axes.second;
  for (int64_t i = 0; i < axes.count; ++i) {
    first.push_back(i - axes.count);
    second.push_back(i);
  }
  detail::axis_mask(op, first, x1.ndim());
  detail::axis_mask(op, second, x2.ndim());
  const Ints labels = row_major_order(x1.ndim() + x2.ndim());
  const Term a{astype(x1, dtype), labels.part(0, x1.ndim())};
  Term b{astype(x2, dtype), labels.part(x1.ndim(), labels.size())};
  for (size_t i = 0; i < first.size(); ++i) {
    detail::require_equal(x1.shape(first[i]), x2.shape(second[i]), why);
    b.labels[detail::normalize_axis(op, second[i], x2.ndim())] =
        a.labels[detail::normalize_axis(op, first[i], x1.ndim())];
  }
  return contracted(a, b, {}).tensor;
}

Tensor einsum(const std::string& subscripts, const std::vector<Tensor>& operands) {
  Equation equation(subscripts, operands);
  std::vector<Term>& terms = equation.terms;
  DType dtype = operands[0].dtype();
  LabelSizes sizes;
  sizes.fill(1);
  for (const auto& [tensor, labels] : terms) {
    require_kind("einsum", tensor.dtype(), arithmetic);
    dtype = result_type(dtype, tensor.dtype());
    for (size_t axis = 0; axis < labels.size(); ++axis) {
      Size& size = sizes[labels[axis]];
      size = detail::broadcast_shape({size}, {tensor.shape()[axis]},
                                     {"einsum", "sizes that broadcast together for each subscript",
                                      &operands[0].shape(), &tensor.shape()})[0];
    }
  }
  // 16-bit floats are rounded once, at the end.
  const DType working =
      terms.size() > 1 && is_floating(dtype) ? kernels::register_type(dtype) : dtype;
  for (Term& term : terms) term = normalized({astype(term.tensor, working), term.labels}, sizes);
  for (size_t i = 0; i < terms.size(); ++i)
    terms[i] = summed(terms[i], equation.needed_beside(i, i));
  while (terms.size() > 1) {
    const auto [i, j] = cheapest_pair(terms, sizes);
    terms[i] = contracted(terms[i], terms[j], equation.needed_beside(i, j));
    terms.erase(terms.begin() + static_cast<std::ptrdiff_t>(j));
  }
  return astype(arranged(terms[0], equation.output), dtype);
}

}  // namespace plait

#include "onnx/sequence.h"

#include <plait/creation.h>
#include <plait/operators.h>
#include <plait/sorting.h>

#include <algorithm>

#include "base/fail.h"

namespace plait::onnx {
namespace {

Sequence::Form form_of(DType dtype, const Shape& shape) {
  Ints sizes;
  for (const Size size : shape)
    sizes.push_back(size.is_number() ? int64_t{size} : Sequence::Form::varies);
  return {dtype, sizes};
}

/// For parts [outer, length, inner] that are packed one after another: which packed row of `inner`
/// elements lies at each place of their join.
Tensor packed_rows(const Tensor& lengths, Size outer) {
  const Tensor part = repeat(arange(lengths.size()), lengths);
  const Tensor length = take(lengths, part);
  const Tensor start = take(cumulative_sum(lengths), part) - length;
  return flatten(expand_dims(arange(outer), 1) * length + start * (outer - 1) +
                 arange(part.size()));
}

/// A position from -length up to `length + beyond`, counted from the front.
Size checked_position(const Tensor& position, Size length, int64_t beyond) {
  const Size given = to_sizes(reshape(position, {}))[0];
  const Shape numbers = {given, length};
  const Size place = given + detail::is_negative(given) * length;
  detail::require_at_least(smaller(place, length + beyond - 1 - place), 0,
                           {"a sequence", "a position within its length", &numbers});
  return larger(place, 0);
}

}  // namespace

Sequence::Sequence(DType dtype, std::vector<Tensor> items)
    : form_{dtype, {}}, items_(std::move(items)) {
  for (const Tensor& item : items_) {
    if (item.dtype() != dtype)
      fail(ErrorKind::type, "a sequence of {} cannot hold {}", dtype, item.dtype());
  }
}

Sequence::Sequence(Form form, Tensor elements, Tensor shapes) : form_(std::move(form)) {
  if (!form_.sizes) return;
  elements_ = std::move(elements);
  shapes_ = std::move(shapes);
}

Sequence Sequence::cut(const Tensor& x, const Tensor& lengths, size_t axis) {
  constexpr int64_t longest_list = 64;
  const auto own = static_cast<int64_t>(axis);
  if (lengths.size().is_number() && lengths.size() <= longest_list) {
    if (lengths.size() == 0) return {x.dtype(), {}};
    return {x.dtype(), split_sizes(x, to_sizes(lengths), own)};
  }
  Form form = form_of(x.dtype(), x.shape());
  (*form.sizes)[axis] = Form::varies;
  const Size outer = element_count(x.shape().part(0, axis));
  Tensor rows =
      reshape(x, {outer * x.shape(own), element_count(x.shape().part(axis + 1, x.ndim()))});
  if (!outer.is(1)) rows = take(rows, argsort(packed_rows(lengths, outer)), 0);
  return {form, flatten(rows),
          where(arange(x.ndim()) == own, expand_dims(lengths, 1), from_sizes(x.shape()))};
}

Size Sequence::length() const { return is_list() ? Size(items_.size()) : shapes_.shape(0); }

bool Sequence::can_pack() const {
  return std::ranges::all_of(items_,
                             [&](const Tensor& item) { return item.ndim() == items_[0].ndim(); });
}

std::optional<Sequence::Form> Sequence::widest(const Form& a, const Form& b) {
  // An empty sequence's type is only a default, where a file leaves it out.
  if (!a.sizes || !b.sizes) return b.sizes ? b : a;
  if (a.dtype != b.dtype || a.sizes->size() != b.sizes->size()) return {};
  Form both = a;
  for (size_t axis = 0; axis < a.sizes->size(); ++axis) {
    if ((*a.sizes)[axis] != (*b.sizes)[axis]) (*both.sizes)[axis] = Form::varies;
  }
  return both;
}

Sequence::Form Sequence::form() const {
  Form form = form_;
  for (const Tensor& item : items_) {
    const std::optional<Form> both = widest(form, form_of(item.dtype(), item.shape()));
    if (!both)
      fail(ErrorKind::unsupported,
           "a sequence of tensors of several ranks needs positions that are constants");
    form = *both;
  }
  return form;
}

std::array<Tensor, 2> Sequence::packed(const Form& form) const {
  if (!is_list()) return {elements_, shapes_};
  std::vector<Tensor> elements = {zeros({0}, form.dtype)};
  std::vector<Tensor> shapes = {zeros({0, form.sizes ? form.sizes->size() : 0}, int64)};
  for (const Tensor& item : items_) {
    elements.push_back(flatten(item));
    shapes.push_back(expand_dims(from_sizes(item.shape())));
  }
  return {concat(elements), concat(shapes)};
}

Sequence Sequence::as_packed() const {
  const Form own = form();
  if (!own.sizes) fail(ErrorKind::index, "the sequence is empty");
  const auto [elements, shapes] = packed(own);
  return {own, elements, shapes};
}

Shape Sequence::sizes_at(const Tensor& position) const {
  Shape sizes = *form_.sizes;
  if (std::ranges::count(*form_.sizes, Form::varies) == 0) return sizes;
  const Shape read = to_sizes(select(shapes_, 0, position));
  for (size_t axis = 0; axis < sizes.size(); ++axis) {
    if (sizes[axis].is(Form::varies)) sizes[axis] = larger(read[axis], 0);
  }
  return sizes;
}

Tensor Sequence::at(const Tensor& position) const {
  if (is_list()) {
    if (position.is_recorded()) return as_packed().at(position);
    return items_[checked_position(position, length(), 0)];
  }
  const Tensor index = reshape(astype(position, int64), {});
  Shape sizes = sizes_at(index);
  if (std::ranges::count(*form_.sizes, Form::varies) == 0) {
    sizes.insert(0, length());
    return select(reshape(elements_, sizes), 0, index);
  }
  const Tensor counts = prod(shapes_, 1);
  const Tensor start = select(cumulative_sum(counts) - counts, 0, index);
  return reshape(narrow(elements_, 0, start, element_count(sizes)), sizes);
}

Sequence Sequence::spliced(const Tensor& position, int64_t count, const Tensor& fresh) const {
  const Size place = position.defined()
                         ? checked_position(position, length(), 1 - count)
                         : checked_position(asarray(length() - count), length(), 1 - count);
  const Sequence added(fresh.defined() ? fresh.dtype() : dtype(),
                       std::vector(fresh.defined(), fresh));
  if (is_list() && (place.is_number() || items_.empty())) {
    std::vector<Tensor> items = items_;
    const auto first = items.begin() + (items.empty() ? 0 : int64_t{place});
    items.insert(items.erase(first, first + count), added.items_.begin(), added.items_.end());
    return {items_.empty() ? added.dtype() : dtype(), items};
  }
  if (is_list()) return as_packed().spliced(position, count, fresh);
  const std::optional<Form> form = widest(form_, added.form());
  if (!form)
    fail(ErrorKind::value,
         "the tensors of a sequence that depends on data must have one type and rank");
  const auto [elements, shapes] = added.packed(*form);
  if (!position.defined() && count == 0)
    return {*form, concat({elements_, elements}), concat({shapes_, shapes})};
  const Tensor counts = prod(shapes_, 1);
  const Shape ends =
      to_sizes(stack({sum(counts(slice(0, place))), sum(counts(slice(0, place + count)))}));
  return {*form, concat({elements_(slice(0, ends[0])), elements, elements_(slice(ends[1]))}),
          concat({shapes_(slice(0, place)), shapes, shapes_(slice(place + count))})};
}

Sequence Sequence::squeezed(size_t axis) const {
  const auto own = static_cast<int64_t>(axis);
  Sequence result = *this;
  for (Tensor& item : result.items_) item = squeeze(item, own);
  if (is_list()) return result;
  result.form_.sizes->erase(axis);
  result.shapes_ = concat({shapes_(slice(), slice(0, own)), shapes_(slice(), slice(own + 1))}, 1);
  return result;
}

Tensor Sequence::joined(int64_t axis, bool new_axis) const {
  if (is_list()) return new_axis ? stack(items_, axis) : concat(items_, axis);
  Shape sizes = sizes_at(asarray(0));
  if (new_axis) {
    sizes.insert(0, length());
    return moveaxis(reshape(elements_, sizes), 0, axis);
  }
  const size_t own = detail::normalize_axis("concat", axis, sizes.size());
  const Tensor lengths = select(shapes_, 1, own);
  sizes[own] = larger(to_sizes(sum(lengths))[0], 0);
  const Size outer = element_count(sizes.part(0, own));
  if (outer.is(1)) return reshape(elements_, sizes);
  const Tensor rows =
      reshape(elements_, {outer * sizes[own], element_count(sizes.part(own + 1, sizes.size()))});
  return reshape(take(rows, packed_rows(lengths, outer), 0), sizes);
}

}  // namespace plait::onnx

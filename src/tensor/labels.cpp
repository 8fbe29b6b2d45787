// Labels on axes, and how they follow views and elementwise ops.
#include <algorithm>

#include "tensor/extras.h"
#include "tensor/quantized.h"

namespace plait {
namespace {

struct LabelList : detail::Extras {
  AxisLabels labels;
};

/// The axis of `shape` that is alone in having this size and this many elements before it.
std::optional<size_t> only_axis(const Shape& shape, Size before, Size size) {
  std::optional<size_t> found;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (!same(shape[axis], size) || !same(element_count(shape.part(0, axis)), before)) continue;
    if (found) return {};
    found = axis;
  }
  return found;
}

}  // namespace

AxisLabels Tensor::labels() const {
  return has_labels() ? static_cast<const LabelList&>(*extras_).labels : AxisLabels(ndim());
}

const char* label_text(const Tensor& x, size_t axis) {
  return x.has_labels() ? static_cast<const LabelList&>(*x.extras()).labels[axis].c_str() : nullptr;
}

int64_t Tensor::axis(std::string_view label) const {
  const AxisLabels all = labels();
  const auto found = std::ranges::find(all, label);
  if (found == all.end() || label.empty()) {
    fail(ErrorKind::index, "no axis has the label {}; the labels are [{}]", quote(label),
         join(all, quote));
  }
  return found - all.begin();
}

void Tensor::drop_labels() {
  if (is_quantized_) return void(*this = Tensor(array()));
  array();
  extras_ = nullptr;
}

Tensor with_labels(const Tensor& x, const AxisLabels& labels) {
  require_defined("with_labels", x);
  if (!x.is_dense()) fail_layout("with_labels", x);
  if (labels.size() != x.ndim()) {
    fail(ErrorKind::value, "with_labels: expected one for each axis of {}, but got {}", x.shape(),
         labels.size());
  }
  for (const std::string& label : labels) {
    if (!label.empty() && std::ranges::count(labels, label) > 1)
      fail(ErrorKind::value, "with_labels: two axes have the label {}", quote(label));
    if (label.find('\0') != std::string::npos)
      fail(ErrorKind::value, "with_labels: the label {} has a null character", quote(label));
  }
  return labelled(x, labels);
}

Tensor labelled(Tensor x, AxisLabels labels) {
  for (const std::string& label : AxisLabels(labels)) {
    if (std::ranges::count(labels, label) > 1) std::ranges::replace(labels, label, std::string());
  }
  const bool has_none = std::ranges::all_of(labels, &std::string::empty);
  if (x.is_quantized()) return has_none ? x : labelled(dequantized(x), std::move(labels));
  x.set_extras(has_none ? nullptr : std::make_shared<LabelList>(LabelList{{}, std::move(labels)}),
               LayoutKind::dense);
  return x;
}

Tensor labelled_as_view(Tensor view, const ir::Op& op, const Tensor& base) {
  const AxisLabels old = base.labels();
  AxisLabels labels(view.ndim());
  std::visit(ir::Overloaded{
                 [&](const ir::Permute& permute) {
                   for (size_t i = 0; i < old.size(); ++i) labels[i] = old[permute.order[i]];
                 },
                 [&](const ir::Broadcast&) { std::ranges::copy_backward(old, labels.end()); },
                 [&](const ir::Reshape&) {
                   for (size_t i = 0; i < old.size(); ++i) {
                     const Size before = element_count(base.shape().part(0, i));
                     const auto to = only_axis(view.shape(), before, base.shape()[i]);
                     if (to && only_axis(base.shape(), before, base.shape()[i]))
                       labels[*to] = old[i];
                   }
                 },
                 [&](const ir::Restride& restride) {
                   using Step = ir::Restride::Step;
                   for (const Step& step : restride.steps) {
                     if (std::ranges::count(restride.steps, step.new_axis, &Step::new_axis) == 1 &&
                         step.new_axis == step.old_axis)
                       labels[step.new_axis] = old[step.old_axis];
                   }
                 },
                 [&](const auto&) { std::ranges::copy(old, labels.begin()); }},
             op);
  return labelled(std::move(view), std::move(labels));
}

Tensor labelled_as_inputs(Tensor result, Inputs inputs) {
  AxisLabels labels(result.ndim());
  std::vector<bool> is_disputed(result.ndim());
  for (const Tensor* input : inputs) {
    size_t axis = result.ndim() - input->ndim();
    for (const std::string& label : input->labels()) {
      if (!label.empty()) {
        is_disputed[axis] = is_disputed[axis] || (!labels[axis].empty() && labels[axis] != label);
        labels[axis] = is_disputed[axis] ? "" : label;
      }
      ++axis;
    }
  }
  return labelled(std::move(result), std::move(labels));
}

}  // namespace plait

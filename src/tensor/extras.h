// What few tensors have: labels on a dense one's axes, or what a sparse or ragged one stores.
#pragma once

#include "base/fail.h"
#include "tensor/apply.h"

namespace plait {

struct detail::Extras {};

/// A sparse or ragged tensor has no elements of its own, so an op that asks for them is refused.
/// Those that have a form for it come here, to a later layer's code.
struct Structure : detail::Extras {
  Structure() = default;
  Structure(const Structure&) = default;
  Structure& operator=(const Structure&) = delete;
  virtual ~Structure() = default;

  /// A primitive of which `x` is an input. No tensor, if it has no such form.
  virtual Tensor apply(const Tensor& x, const ir::Op& op, Inputs inputs) const = 0;
  virtual Tensor index(const Tensor& x, std::span<const Index> entries) const = 0;
  /// A matrix product, of which `x` is one side. The inner sizes have been checked.
  virtual Tensor multiply(const Tensor& x, const Tensor& other, bool is_first) const = 0;
  virtual Tensor positions(const Tensor& x, size_t axis) const = 0;

  Tensor values;
  Tensor offsets;
  /// A contiguous vector for each axis of a sparse tensor, but for the one that has offsets.
  std::vector<Tensor> indices;
  Tensor stacked_indices;  ///< of which those are the rows, if they were given so
};

inline const Structure& structure_of(const Tensor& x) {
  return static_cast<const Structure&>(*x.extras());
}

[[noreturn]] void fail_layout(std::string_view op, const Tensor& x);

using AxisLabels = std::vector<std::string>;

/// It lasts as long as the handle. Null if no axis has a label.
const char* label_text(const Tensor& x, size_t axis);
/// `x` with these labels, but for any that comes twice.
Tensor labelled(Tensor x, AxisLabels labels);
/// `view` with the labels of those axes of `base` that it keeps whole.
Tensor labelled_as_view(Tensor view, const ir::Op& op, const Tensor& base);
/// `result` with the labels on which the inputs that broadcast to it do not disagree.
Tensor labelled_as_inputs(Tensor result, Inputs inputs);

}  // namespace plait

template <>
struct fmt::formatter<plait::LayoutKind> : plait::TextFormatter<plait::LayoutKind> {};

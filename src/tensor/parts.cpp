// What a tensor of any layout shows of itself: its parts, and an AnyView.
#include "tensor/extras.h"
#include "tensor/quantized.h"

namespace plait {
namespace {

const Structure& sparse_structure(const char* op, const Tensor& x) {
  if (x.is_dense() || x.layout() == LayoutKind::ragged)
    fail(ErrorKind::value, "{}: expected a sparse tensor, but this one is {}", op, x.layout());
  return structure_of(x);
}

Extents as_extents(const auto& numbers) {
  if (numbers.size() > most_view_axes) {
    fail(ErrorKind::unsupported, "a view has at most {} axes, but the tensor has {}",
         most_view_axes, numbers.size());
  }
  Extents extents;
  for (const int64_t number : numbers) extents.push_back(number);
  return extents;
}

AnyView view_of_parts(const Tensor& x) {
  if (x.is_dense()) {
    const Array& array = x.elements("AnyView");
    const AnyView view(static_cast<void*>(array.data), array.dtype, as_extents(array.shape),
                       as_extents(array.strides), array.device);
    return array.read_only ? view.read_only() : view;
  }
  const Structure& own = structure_of(x);
  const Extents shape = as_extents(x.shape());
  switch (x.layout()) {
    case LayoutKind::csr: return AnyView::csr(own.offsets, own.indices[1], own.values, shape);
    case LayoutKind::csc: return AnyView::csc(own.offsets, own.indices[0], own.values, shape);
    case LayoutKind::ragged: return AnyView::ragged(own.values, own.offsets);
    default:
      return AnyView::coo(std::vector<AnyView>(own.indices.begin(), own.indices.end()), own.values,
                          shape);
  }
}

}  // namespace

std::string to_string(LayoutKind layout) {
  return std::array{"dense", "coo", "csr", "csc", "ragged"}.at(static_cast<size_t>(layout));
}

void fail_layout(std::string_view op, const Tensor& x) {
  fail(ErrorKind::unsupported, "{} has no form for this {} tensor of shape {}; call {} first", op,
       x.layout(), x.shape(), x.layout() == LayoutKind::ragged ? "to_padded" : "to_dense");
}

Tensor Tensor::values() const {
  if (is_quantized_) return unpacked_codes(*this);
  return is_dense() ? *this : structure_of(*this).values;
}

int64_t Tensor::nnz() const { return sparse_structure("nnz", *this).values.size(); }

Tensor Tensor::indices() const {
  const Structure& own = sparse_structure("indices", *this);
  if (layout_ != LayoutKind::coo) return own.indices[layout_ == LayoutKind::csr ? 1 : 0];
  return own.stacked_indices.defined() ? own.stacked_indices : stack(own.indices);
}

Tensor Tensor::indices(int64_t axis) const {
  return sparse_structure("indices", *this)
      .positions(*this, detail::normalize_axis("indices", axis, ndim()));
}

Tensor Tensor::offsets() const {
  if (is_dense() || layout_ == LayoutKind::coo)
    fail(ErrorKind::value, "offsets: expected csr, csc or ragged, but the tensor is {}", layout_);
  return structure_of(*this).offsets;
}

Tensor Tensor::element(const Ints& indices) const {
  if (indices.size() != ndim()) {
    fail(ErrorKind::index, "at: a tensor of shape {} needs {} indices, but got {}", shape(), ndim(),
         indices.size());
  }
  return dequantized(index(*this, std::vector<Index>(indices.begin(), indices.end())));
}

Tensor::operator AnyView() const {
  AnyView view = view_of_parts(*this);
  view.set_producer(this);
  for (size_t axis = 0; axis < ndim(); ++axis) view.set_label(axis, label_text(*this, axis));
  return view;
}

}  // namespace plait

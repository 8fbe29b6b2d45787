#include <plait/ownership.h>

#include "base/bump_scope.h"
#include "base/memory.h"
#include "tensor/extras.h"

namespace plait {

Tensor detail::share(const AnyView& view, const std::shared_ptr<const void>& keeper,
                     Identity owner) {
  if (!view.defined()) fail(ErrorKind::value, "expected a tensor, but the view describes none");
  const Shape shape(view.shape().begin(), view.shape().end());
  const auto part = [&](const AnyView& own) { return share(own, keeper, owner); };
  switch (view.layout()) {
    case LayoutKind::dense: break;
    case LayoutKind::ragged: return ragged::from_offsets(part(view.values()), part(view.offsets()));
    case LayoutKind::csr:
      return sparse::csr(part(view.offsets()), part(view.indices(1)), part(view.values()), shape);
    case LayoutKind::csc:
      return sparse::csc(part(view.offsets()), part(view.indices(0)), part(view.values()), shape);
    case LayoutKind::coo: {
      std::vector<Tensor> indices;
      for (size_t axis = 0; axis < view.ndim(); ++axis) indices.push_back(part(view.indices(axis)));
      return sparse::coo(indices, part(view.values()), shape);
    }
    default: fail(ErrorKind::unsupported, "the view has a layout from a later version of Plait");
  }
  const Tensor x =
      wrap({view.data(), view.dtype(), shape, Ints(view.strides().begin(), view.strides().end()),
            !view.is_writable(), [keeper] {}, view.device()});
  x.array().storage->owner = owner;
  AxisLabels labels;
  for (size_t axis = 0; axis < view.ndim(); ++axis) labels.emplace_back(view.label(axis));
  return with_labels(x, labels);
}

Tensor borrow(const AnyView& view) {
  const auto* own = view.as<Tensor>();
  return own != nullptr ? *own : detail::share(view, nullptr, {});
}

Tensor copy_of(const AnyView& view) { return copy(borrow(view)); }

Tensor empty_in(std::pmr::memory_resource& resource, const Shape& shape, DType dtype) {
  detail::require_valid("empty_in", shape);
  const auto bytes = static_cast<size_t>(byte_count(dtype, shape));
  const std::shared_ptr<void> memory(
      resource.allocate(bytes, vector_alignment),
      [&resource, bytes](void* own) { resource.deallocate(own, bytes, vector_alignment); });
  return wrap({memory.get(), dtype, shape, {}, false, [memory] {}});
}

struct Arena::State : BumpScope {
  using BumpScope::BumpScope;
};

Arena::Arena(int64_t block_bytes) : state_(std::make_unique<State>(block_bytes)) {}
Arena::~Arena() = default;

bool Arena::holds(const Tensor& x) const {
  return may_overlap(x.values().elements("holds"), state_->block());
}

}  // namespace plait

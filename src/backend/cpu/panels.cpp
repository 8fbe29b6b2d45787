#include "backend/cpu/panels.h"

#include "kernels/register_tile.h"

namespace plait::cpu {
namespace {

/// The first `width` columns of each of some panels.
Region view_of_panels(const Region& b, size_t leading_axes, int64_t first, int64_t count,
                      int64_t width) {
  const size_t last = b.rank() - 1;
  const int64_t whole_width = Panels(b.dtype, b.shape[last]).width;
  Region view = b.view(ir::Narrow{last, {first * whole_width, width}});
  view.shape.insert(leading_axes, count);
  view.strides.insert(leading_axes, whole_width * b.strides[last]);
  return view;
}

}  // namespace

Panels::Panels(DType dtype, int64_t columns) {
  const kernels::ProductKernels& kernels = kernels::product_kernels(dtype);
  const int64_t vectors = ceil_div(columns, kernels.lanes);
  count = ceil_div(vectors, kernels.most_vectors);
  width = ceil_div(vectors, count) * kernels.lanes;
}

void copy_to_panels(Schedule& schedule, const Region& b, const Region& to, size_t leading_axes) {
  const int64_t columns = b.shape.back();
  const Panels panels(b.dtype, columns);
  const auto part = [&](int64_t first, int64_t count, detail::Stretch lanes) {
    return to.view(ir::Narrow{leading_axes, {first, count}}).view(ir::Narrow{b.rank(), lanes});
  };
  const int64_t full = columns / panels.width;
  schedule_copy(schedule, view_of_panels(b, leading_axes, 0, full, panels.width),
                part(0, full, {0, panels.width}));
  if (full == panels.count) return;
  const int64_t rest = columns - full * panels.width;
  schedule_copy(schedule, view_of_panels(b, leading_axes, full, 1, rest), part(full, 1, {0, rest}));
  // Stale bits in the spare lanes would be harmless, but might be denormals, which are slow.
  schedule_zeros(schedule, part(full, 1, {rest, panels.width - rest}));
}

Region pack_panels(Schedule& schedule, const Region& b, size_t leading_axes) {
  const Panels panels(b.dtype, b.shape.back());
  if (panels.count * panels.width == b.shape.back())
    return schedule.reorder(view_of_panels(b, leading_axes, 0, panels.count, panels.width));
  Shape shape = b.shape;
  shape.back() = panels.width;
  shape.insert(leading_axes, panels.count);
  return schedule.pack(b, shape, [&](Schedule& into, const Region& from, const Region& to) {
    copy_to_panels(into, from, to, leading_axes);
  });
}

}  // namespace plait::cpu

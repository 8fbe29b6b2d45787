// The second operand of a product, in panels of a few vectors' width.
#pragma once

#include "backend/cpu/lower.h"

namespace plait::cpu {

/// How `columns` are cut into panels of equal width, the last of which may not be full.
struct Panels {
  Panels(DType dtype, int64_t columns);

  int64_t count;
  int64_t width;
};

/// Packs [leading axes..., depth axes..., columns] as [leading..., panels, depth..., width].
Region pack_panels(Schedule& schedule, const Region& b, size_t leading_axes);

/// The same into `to`, which has that shape.
void copy_to_panels(Schedule& schedule, const Region& b, const Region& to, size_t leading_axes);

}  // namespace plait::cpu

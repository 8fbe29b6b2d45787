// Lowering a small eager op takes longer than running it, so each thread keeps what it lowered
// lately.
#pragma once

#include <optional>

#include "backend/cpu/lower.h"

namespace plait::cpu {

/// A schedule whose external buffers are the inputs and then the outputs. It lasts until this
/// thread's next call. One that is not worth keeping is made in `spare`.
const Schedule& schedule_for(const ir::Op& op, std::span<const Array* const> inputs,
                             std::span<const Array* const> outputs, std::optional<Schedule>& spare);

}  // namespace plait::cpu

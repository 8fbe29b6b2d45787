// Choosing and preparing the kernels for one node.
#pragma once

#include "backend/cpu/schedule.h"
#include "ir/op.h"

namespace plait::cpu {

using Regions = std::span<const Region>;

/// Schedules an op that computes: not a view, and not control flow. Every size is a number. The
/// regions may have any strides; where a kernel needs others, copies are scheduled too.
void lower(Schedule& schedule, const ir::Op& op, Regions inputs, Regions outputs);

/// `from` is broadcast and cast to `to`.
void schedule_copy(Schedule& schedule, const Region& from, const Region& to);

/// The region itself if it is dense in this order of axes, else such a copy of it.
Region in_order(Schedule& schedule, const Region& region, const Ints& order);

// The parts of `lower`, which has already dealt with empty results.
void lower_tile(Schedule& schedule, const ir::Tile& tile, Regions inputs, Regions outputs);
void lower_matmul(Schedule& schedule, const ir::MatMul& op, Regions inputs, const Region& output);
void lower_conv(Schedule& schedule, const ir::Conv& op, Regions inputs, const Region& output);
void lower_depthwise(Schedule& schedule, const ir::Conv& op, Regions inputs, const Region& output);
void lower_pool(Schedule& schedule, const ir::Pool& op, const Region& input, const Region& output);

}  // namespace plait::cpu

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
void schedule_zeros(Schedule& schedule, const Region& to);

/// The region itself if it is dense in this order of axes, else such a copy of it.
Region in_order(Schedule& schedule, const Region& region, const Ints& order);

bool is_padded(const Window& window);
/// Whether each pixel of the result comes from the same pixel of the input alone.
bool is_pixelwise(const Window& window);

/// For [batch, channels, spatial...] with the channels last: the elements from one pixel to the
/// next. It is more than the channels where they are a slice of a wider tensor's.
int64_t pixel_stride_of(const Region& region);

/// `allows_gaps` is for a kernel that can step over other channels between its pixels.
bool is_channels_last(Region region, bool allows_gaps);

/// A depthwise convolution's [channels, 1, window...], packed as [1, window..., channels].
Region weights_by_tap(Schedule& schedule, const Region& weights);

/// A row-major shape around one of its axes.
struct AroundAxis {
  AroundAxis(const Shape& shape, int64_t axis)
      : outer(element_count(shape.part(0, axis))),
        length(shape[axis]),
        inner(element_count(shape.part(axis + 1, shape.size()))) {}

  int64_t outer;
  int64_t length;
  int64_t inner;
};

// The parts of `lower`, which has already dealt with empty results.
void lower_tile(Schedule& schedule, const ir::Tile& tile, Regions inputs, Regions outputs);
void lower_matmul(Schedule& schedule, ir::MatMul op, Regions inputs, const Region& output);
void lower_conv(Schedule& schedule, const ir::Conv& op, Regions inputs, const Region& output);
/// False, with nothing scheduled, if that method does not apply or would be no faster.
bool lower_as_winograd(Schedule& schedule, const ir::Conv& op, Regions inputs,
                       const Region& output);
void lower_depthwise(Schedule& schedule, const ir::Conv& op, Regions inputs, const Region& output);
/// Likewise false unless the window is of a usual size.
bool lower_by_lines(Schedule& schedule, const ir::Conv& op, Regions inputs, const Region& output);
bool lower_by_lines(Schedule& schedule, const ir::ConvPair& op, Regions inputs,
                    const Region& output);
void lower_attention(Schedule& schedule, const ir::Attention& op, Regions inputs,
                     const Region& output);
void lower_pool(Schedule& schedule, const ir::Pool& op, const Region& input, const Region& output);

void lower_scatter(Schedule& schedule, const ir::Scatter& op, Regions inputs, const Region& output);

// These get row-major regions.
void lower_routine(Schedule& schedule, const ir::Accumulate& op, Regions inputs, Regions outputs);
void lower_routine(Schedule& schedule, const ir::Sort& op, Regions inputs, Regions outputs);
void lower_routine(Schedule& schedule, const ir::Extreme& op, Regions inputs, Regions outputs);
void lower_routine(Schedule& schedule, const ir::Search& op, Regions inputs, Regions outputs);
void lower_routine(Schedule& schedule, const ir::Compress& op, Regions inputs, Regions outputs);
void lower_routine(Schedule& schedule, const ir::Fourier& op, Regions inputs, Regions outputs);
void lower_routine(Schedule& schedule, const ir::Decompose& op, Regions inputs, Regions outputs);
void lower_routine(Schedule& schedule, const ir::Decode& op, Regions inputs, Regions outputs);
void lower_routine(Schedule& schedule, const ir::Suppress& op, Regions inputs, Regions outputs);

}  // namespace plait::cpu

#include "backend/cpu/lower.h"

#include <algorithm>

#include "backend/cpu/words.h"
#include "base/fail.h"
#include "ir/builder.h"

namespace plait::cpu {
namespace {

void lower_concat(Schedule& schedule, size_t axis, Regions inputs, const Region& output) {
  Size first = 0;
  for (const Region& input : inputs) {
    schedule_copy(schedule, input, output.view(ir::Narrow{axis, {first, input.shape[axis]}}));
    first += input.shape[axis];
  }
}

void lower_size_values(Schedule& schedule, const ir::SizeValues& op, const Region& output) {
  const Array values = allocate(int64, op.type.shape);
  std::ranges::copy(op.elements, reinterpret_cast<int64_t*>(values.data));
  schedule_copy(schedule, schedule.constant(values), output);
}

/// Where a kernel can step over other channels between its pixels.
struct Gaps {
  bool in_input = false;
  bool in_output = false;
  /// The kernel makes its own copy of an input that does not suit it.
  bool takes_any_input = false;
};

/// The windowed kernels read and write channels last.
template <class Lower>
void lower_channels_last(Schedule& schedule, Regions inputs, const Region& output, Gaps gaps,
                         Lower lower) {
  const Ints order = channels_last_order(output.rank());
  std::vector<Region> staged(inputs.begin(), inputs.end());
  if (!gaps.takes_any_input && !is_channels_last(inputs[0], gaps.in_input))
    staged[0] = in_order(schedule, inputs[0], order);
  if (is_channels_last(output, gaps.in_output)) return lower(staged, output);
  const Region result = schedule.temporary(dense_layout(output.dtype, output.shape, order));
  lower(staged, result);
  schedule_copy(schedule, result, output);
}

void lower_pair(Schedule& schedule, const ir::ConvPair& op, Regions inputs, const Region& output) {
  if (lower_by_lines(schedule, op, inputs, output)) return;
  const Shape shape = op.between(inputs[0].shape, inputs[1].shape);
  std::vector<Region> rest = {
      schedule.temporary(dense_layout(float32, shape, channels_last_order(shape.size())))};
  lower(schedule, op.first, inputs.first(op.first_inputs), rest);
  rest.insert(rest.end(), inputs.begin() + op.first_inputs, inputs.end());
  lower(schedule, op.second, rest, {&output, 1});
}

void lower_routine(Schedule& schedule, const ir::Draw& op, Regions /*inputs*/, Regions outputs) {
  // One task, so it runs on the caller's thread, whose source may be overridden.
  const auto draw = [source = op.source](int64_t, std::byte* const* operands, std::byte*) {
    std::ranges::copy(source->draw(), reinterpret_cast<std::uint64_t*>(operands[0]));
  };
  schedule.add(make_kernel("a new stream", 1, 0, draw), outputs);
}

template <class Routine>
void lower_row_major(Schedule& schedule, const Routine& op, Regions inputs, Regions outputs) {
  std::vector<Region> sources;
  for (const Region& input : inputs)
    sources.push_back(in_order(schedule, input, row_major_order(input.rank())));
  std::vector<Region> results;
  for (const Region& output : outputs) {
    results.push_back(is_contiguous(output)
                          ? output
                          : schedule.temporary(dense_layout(output.dtype, output.shape)));
  }
  lower_routine(schedule, op, sources, results);
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (!is_contiguous(outputs[i])) schedule_copy(schedule, results[i], outputs[i]);
  }
}

}  // namespace

void lower(Schedule& schedule, const ir::Op& op, Regions inputs, Regions outputs) {
  // A scatter checks its indices even if there is nowhere to write.
  const auto* routine = std::get_if<ir::Routine>(&op);
  const bool checks = routine != nullptr && std::holds_alternative<ir::Scatter>(*routine);
  if (!checks && std::ranges::all_of(outputs, is_empty)) return;
  const Region& output = outputs[0];
  std::visit(
      ir::Overloaded{
          [&](const ir::Tile& tile) { lower_tile(schedule, tile, inputs, outputs); },
          [&](const ir::Concat& concat) { lower_concat(schedule, concat.axis, inputs, output); },
          [&](const ir::SizeValues& values) { lower_size_values(schedule, values, output); },
          [&](const ir::MatMul& matmul) { lower_matmul(schedule, matmul, inputs, output); },
          [&](const ir::Conv& conv) {
            const bool depthwise = inputs[1].shape[1] == 1 && inputs[1].shape[0] == conv.groups &&
                                   is_floating(inputs[1].dtype);
            const Gaps gaps =
                depthwise ? Gaps{} : Gaps{is_pixelwise(conv.window), true, takes_words(conv)};
            lower_channels_last(
                schedule, inputs, output, gaps, [&](Regions staged, const Region& result) {
                  (depthwise ? lower_depthwise : lower_conv)(schedule, conv, staged, result);
                });
          },
          [&](const ir::ConvPair& pair) {
            lower_channels_last(schedule, inputs, output,
                                {is_pixelwise(pair.first.window), false, takes_words(pair.first)},
                                [&](Regions staged, const Region& result) {
                                  lower_pair(schedule, pair, staged, result);
                                });
          },
          [&](const ir::Attention& own) { lower_attention(schedule, own, inputs, output); },
          [&](const ir::Pool& pool) {
            lower_channels_last(schedule, inputs, output, {true, true},
                                [&](Regions staged, const Region& result) {
                                  lower_pool(schedule, pool, staged[0], result);
                                });
          },
          [&](const ir::Routine& /*routine*/) {
            std::visit(
                ir::Overloaded{
                    [&](const ir::Scatter& own) { lower_scatter(schedule, own, inputs, output); },
                    [&](const auto& own) { lower_row_major(schedule, own, inputs, outputs); }},
                *routine);
          },
          [&](const auto&) { fail(ErrorKind::unsupported, "{} has no kernel", ir::name_of(op)); },
      },
      op);
}

void schedule_copy(Schedule& schedule, const Region& from, const Region& to) {
  lower(schedule, ir::Tile{ir::cast_program(from.dtype, to.dtype), to.shape}, {&from, 1}, {&to, 1});
}

void schedule_zeros(Schedule& schedule, const Region& to) {
  const Array zero = allocate(to.dtype, {});
  write_element(to.dtype, zero.data, 0);
  schedule_copy(schedule, schedule.constant(zero), to);
}

bool is_padded(const Window& window) {
  const auto is_zero = [](Size width) { return width.is(0); };
  return !std::ranges::all_of(window.pad_before, is_zero) ||
         !std::ranges::all_of(window.pad_after, is_zero);
}

bool is_pixelwise(const Window& window) {
  const auto is_one = [](int64_t size) { return size == 1; };
  return std::ranges::all_of(window.size, is_one) && std::ranges::all_of(window.stride, is_one) &&
         !is_padded(window);
}

bool is_channels_last(Region region, bool allows_gaps) {
  // With one channel the kernels run along the pixels, which must then be adjacent.
  if (allows_gaps && region.shape[1] > 1)
    region.shape[1] = std::max<int64_t>(region.shape[1], pixel_stride_of(region));
  return is_dense_in_order(region, channels_last_order(region.rank()));
}

int64_t pixel_stride_of(const Region& region) {
  for (size_t axis = region.rank(); axis-- > 0;) {
    if (axis != 1 && region.shape[axis] > 1) return region.strides[axis];
  }
  return region.shape[1];
}

Region in_order(Schedule& schedule, const Region& region, const Ints& order) {
  if (is_dense_in_order(region, order)) return region;
  Region result = schedule.temporary(dense_layout(region.dtype, region.shape, order));
  schedule_copy(schedule, region, result);
  return result;
}

}  // namespace plait::cpu

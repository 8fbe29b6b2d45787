// Writing at indices. All of them are checked before anything is written. Tasks divide the axes
// that are not indexed, or rows of indices that cannot meet, so updates to one element come in
// their order on any number of threads.
#include "backend/cpu/lower.h"
#include "ir/builder.h"
#include "kernels/lines.h"

namespace plait::cpu {
namespace {

/// How many bytes into `target` each set of indices points.
Region schedule_offsets(Schedule& schedule, const Ints& axes, Regions indices,
                        const Region& target) {
  ir::Builder builder;
  ir::Expr offset;
  for (int i = 0; i < std::ssize(axes); ++i) {
    const ir::Expr index = builder.load(i, int64);
    const ir::Expr term = compute(Opcode::wrap_index, index, index.like(target.shape[axes[i]])) *
                          index.like(target.strides[axes[i]] * itemsize(target.dtype));
    offset = i == 0 ? term : offset + term;
  }
  Region offsets = schedule.temporary(dense_layout(int64, indices[0].shape));
  lower(schedule, ir::Tile{builder.finish("offsets", offset), offsets.shape}, indices,
        {&offsets, 1});
  return offsets;
}

/// An axis that is not indexed. Strides are in bytes.
struct Rest {
  int64_t size = 1;
  int64_t target = 0;
  int64_t update = 0;
};

std::vector<Rest> other_axes(const Ints& axes, const Region& target, const Region& updates) {
  const int64_t width = itemsize(target.dtype);
  std::vector<Rest> rest;
  for (int64_t axis = 0, own = 1; axis < std::ssize(target.shape); ++axis) {
    if (std::ranges::find(axes, axis) != axes.end()) continue;
    const Rest next{target.shape[axis], target.strides[axis] * width,
                    updates.strides[own++] * width};
    if (!rest.empty() && rest.back().target == next.target * next.size &&
        rest.back().update == next.update * next.size) {
      rest.back() = {rest.back().size * next.size, next.target, next.update};
    } else if (next.size > 1) {
      rest.push_back(next);
    }
  }
  return rest;
}

Rest locate(const std::vector<Rest>& axes, int64_t index) {
  Rest at;
  for (auto axis = axes.rbegin(); index > 0; index /= axis++->size) {
    at.target += index % axis->size * axis->target;
    at.update += index % axis->size * axis->update;
  }
  return at;
}

/// For single elements, where the first list of indices has one for each row of the others. If
/// those rise, as in `scatter` along a later axis, no two rows write to one place. False for other
/// lists.
bool schedule_by_rows(Schedule& schedule, kernels::ScatterKernel kernel, const Region& leading,
                      const Region& output, const Region& offsets, const Region& updates) {
  if (leading.rank() < 2) return false;
  for (size_t axis = 1; axis < leading.rank(); ++axis) {
    if (leading.strides[axis] != 0 && leading.shape[axis] != 1) return false;
  }
  const int64_t rows = leading.shape[0];
  const int64_t length = element_count(leading.shape) / rows;
  const int64_t step = leading.strides[0];
  const int64_t stride = updates.strides[0] * itemsize(updates.dtype);
  const Shares shares(rows, static_cast<double>(length));
  // Each task checks all the rows, which must cost little beside its own work.
  if (shares.tasks == 1 || shares.each * length < 8 * rows) return false;
  const auto write = [=](int64_t task, std::byte* const* operands, std::byte*) {
    const auto* const index = reinterpret_cast<const int64_t*>(operands[3]);
    bool rises = index[0] >= 0;
    for (int64_t row = 1; row < rows && rises; ++row)
      rises = index[row * step] > index[(row - 1) * step];
    if (!rises && task > 0) return;
    const int64_t first = shares.first(task) * length;
    kernel(operands[0], reinterpret_cast<const int64_t*>(operands[1]) + first,
           operands[2] + first * stride, stride,
           (rises ? shares.end(task) : rows) * length - first);
  };
  schedule.add(make_kernel("row by row", shares.tasks, 0, write),
               std::array{output, offsets, updates, leading});
  return true;
}

}  // namespace

void lower_scatter(Schedule& schedule, const ir::Scatter& op, Regions inputs,
                   const Region& output) {
  if (!op.in_place) schedule_copy(schedule, inputs[0], output);
  const Region offsets = schedule_offsets(schedule, op.axes, inputs.subspan(2), output);
  if (is_empty(inputs[1])) return;
  const int64_t count = element_count(offsets.shape);
  Region updates = inputs[1];
  ir::Reshape in_one_list{updates.shape.part(offsets.rank(), updates.rank())};
  in_one_list.shape.insert(0, count);
  if (!ir::take_view(in_one_list, updates, updates.offset)) {
    updates = in_order(schedule, updates, row_major_order(updates.rank())).view(in_one_list);
  }

  const int64_t width = itemsize(output.dtype);
  const int64_t stride = updates.strides[0] * width;
  std::vector<Rest> rest = other_axes(op.axes, output, updates);
  // A long row of adjacent elements moves at once, in parts that the tasks share.
  constexpr int64_t shortest_row = 8;
  constexpr int64_t part = 512;
  Rest row;
  if (!rest.empty() && rest.back().size >= shortest_row && rest.back().target == width &&
      (rest.back().update == width || rest.back().update == 0)) {
    row = rest.back();
    rest.back() = {ceil_div(row.size, part), part * row.target, part * row.update};
  }
  int64_t items = 1;
  for (const Rest& axis : rest) items *= axis.size;
  const Shares shares(items, static_cast<double>(count) *
                                 (1 + 0.1 * static_cast<double>(std::min(row.size, part))));
  const kernels::ScatterKernel one_by_one = kernels::scatter_kernel(output.dtype, op.combines);
  if (rest.empty() && schedule_by_rows(schedule, one_by_one, inputs[2], output, offsets, updates))
    return;
  const kernels::BlockKernel by_row = op.combines
                                          ? kernels::elementwise_kernel(*op.combines, output.dtype)
                                          : kernels::move_kernels(width).copy;

  const auto write = [=](int64_t task, std::byte* const* operands, std::byte*) {
    const auto* const places = reinterpret_cast<const int64_t*>(operands[1]);
    for (int64_t item = shares.first(task); item < shares.end(task); ++item) {
      const Rest at = locate(rest, item);
      std::byte* const target = operands[0] + at.target;
      std::byte* const source = operands[2] + at.update;
      if (row.size == 1) {
        one_by_one(target, places, source, stride, count);
        continue;
      }
      const int64_t columns = std::min(part, row.size - item % rest.back().size * part);
      for (int64_t i = 0; i < count; ++i) {
        const kernels::Block to{target + places[i], 0, width};
        by_row(std::array{to, kernels::Block{source + i * stride, 0, row.update}, to}.data(), 1,
               columns);
      }
    }
  };
  schedule.add(make_kernel("in order", shares.tasks, 0, write),
               std::array{output, offsets, updates});
}

}  // namespace plait::cpu

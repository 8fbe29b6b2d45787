#include "compiler/plan.h"

#include <algorithm>
#include <memory_resource>
#include <unordered_map>

#include "backend/cpu/lower.h"
#include "backend/cpu/repeated_lowerings.h"
#include "backend/gpu/memory.h"
#include "base/fail.h"
#include "base/text.h"
#include "compiler/layout.h"
#include "compiler/memory_plan.h"

namespace plait::compiler {

using cpu::Region;
using Buffer = cpu::Schedule::Buffer;

namespace {

void prefetch_all(std::span<const ir::Node> nodes) {
  constexpr size_t line_bytes = 64;
  const std::span<const std::byte> bytes = std::as_bytes(nodes);
  for (size_t at = 0; at < bytes.size(); at += line_bytes) __builtin_prefetch(&bytes[at], 0, 2);
}

}  // namespace

class Planner {
 public:
  Planner(const ir::Graph& graph, const ir::Uses* uses, Bindings sizes,
          cpu::PackedConstants& packed, const gpu::Target& target)
      : graph_(graph), uses_(uses), sizes_(std::move(sizes)), schedule_(&packed) {
    schedule_.optimizes = uses != nullptr;
    if (!target.device.is_cpu()) on_device_.emplace(schedule_, target, packed);
  }

  void build(const Segment& segment, std::span<const Layout* const> inputs, Plan& plan) {
    // A run has pushed the graph out of the cache, and planning would fetch it a line at a time.
    prefetch_all(std::span(graph_.nodes).subspan(segment.first, segment.last - segment.first));
    for (const Guard* guard : segment.guards) require_guard(*guard, sizes_);
    for (size_t i = 0; i < inputs.size(); ++i) {
      const Region region = regions_[segment.inputs[i]] = schedule_.external(*inputs[i]);
      externals_.push_back(region.buffer);
    }
    for (int position = segment.first; position < segment.last; ++position) {
      add_node(graph_.nodes[position]);
      positions_.resize(schedule_.steps.size(), position);
    }
    for (const ir::ValueId output : segment.outputs)
      plan.outputs_.push_back(add_output(region_of(output)));
    if (on_device_) on_device_->finish();
    positions_.resize(schedule_.steps.size(), segment.last);
    link(plan);
  }

 private:
  const Region& region_of(ir::ValueId id) {
    const auto [entry, is_new] = regions_.try_emplace(id);
    if (is_new) entry->second = schedule_.lasting_constant(graph_.values[id].constant);
    return entry->second;
  }

  void add_node(const ir::Node& node) {
    ir::Op op = node.op;
    ir::for_each_size(op, [&](Size& size) {
      if (size.is_number()) return;
      // The same few expressions recur in every layer, so remember their values.
      const Size value = sizes_(size);
      if (sizes_.find(size) == nullptr) sizes_.bind(size, value);
      size = value;
    });
    std::vector<Region> inputs;
    inputs.reserve(node.inputs.size());
    for (const ir::ValueId id : node.inputs) inputs.push_back(region_of(id));

    if (ir::is_view(op)) {
      Region view = inputs[0];
      if (!ir::take_view(op, view, view.offset)) {
        const Shape& shape = std::get<ir::Reshape>(op).shape;
        view = schedule_.temporary(
            uses_ != nullptr ? choose_reshaped_layout(graph_, *uses_, node.outputs[0], shape, view)
                             : dense_layout(view.dtype, shape));
        copy(inputs[0], view.view(ir::Reshape{inputs[0].shape}));
      }
      regions_[node.outputs[0]] = view;
      return;
    }
    if (const auto* concat = std::get_if<ir::Concat>(&op); concat != nullptr && concat->in_place) {
      regions_[node.outputs[0]] = append(concat->axis, inputs);
      return;
    }
    detail::SmallVector<const Layout*> layouts;
    for (const Region& input : inputs) layouts.push_back(&input);
    std::vector<Region> outputs;
    for (const auto& [dtype, shape] : ir::result_types(op, layouts)) {
      const ir::ValueId id = node.outputs[outputs.size()];
      byte_count(dtype, shape);
      const Ints order = uses_ != nullptr ? choose_order(graph_, *uses_, node, id, shape, inputs)
                                          : row_major_order(shape.size());
      outputs.push_back(regions_[id] = schedule_.temporary(dense_layout(dtype, shape, order)));
    }
    on_device_ ? on_device_->lower(op, inputs, outputs) : lowerings_.lower(op, inputs, outputs);
  }

  void copy(const Region& from, const Region& to) {
    on_device_ ? on_device_->copy(from, to) : cpu::schedule_copy(schedule_, from, to);
  }

  /// Writes the other inputs after the first.
  Region append(size_t axis, cpu::Regions inputs) {
    Region whole = inputs[0];
    for (const Region& part : inputs.subspan(1)) {
      const detail::Stretch place{whole.shape[axis], part.shape[axis]};
      whole.shape[axis] += place.count;
      copy(part, whole.view(ir::Narrow{axis, place}));
    }
    return whole;
  }

  /// A result that fills a temporary is computed straight into the caller's memory.
  Layout add_output(const Region& result) {
    Layout layout = dense_layout(result.dtype, result.shape);
    Buffer& buffer = schedule_.buffers[result.buffer];
    if (buffer.kind == Buffer::Kind::temporary && result.offset == 0 && is_contiguous(result) &&
        buffer.bytes == byte_count(result.dtype, result.shape)) {
      buffer.kind = Buffer::Kind::external;
      externals_.push_back(result.buffer);
    } else {
      const Region apart = schedule_.external(layout);
      copy(result, apart);
      externals_.push_back(apart.buffer);
    }
    return layout;
  }

  void link(Plan& plan) {
    const MemoryPlan memory = plan_memory(schedule_);
    plan.arena_bytes_ = memory.arena_bytes;
    std::vector<int> bases(schedule_.buffers.size(), 0);
    for (size_t i = 0; i < externals_.size(); ++i) bases[externals_[i]] = static_cast<int>(i) + 1;
    for (cpu::Schedule::Step& step : schedule_.steps) {
      plan.steps_.push_back(
          {std::move(step.kernel), plan.operands_.size(), positions_[plan.steps_.size()]});
      for (const auto [index, offset] : step.operands) {
        Buffer& buffer = schedule_.buffers[index];
        const bool in_arena = buffer.kind == Buffer::Kind::temporary && buffer.bytes > 0;
        plan.operands_.push_back(
            {bases[index], offset + (in_arena ? memory.offsets[index] : 0), buffer.data});
        if (buffer.keep_alive) plan.constants_.push_back(std::move(buffer.keep_alive));
      }
    }
  }

  const ir::Graph& graph_;
  const ir::Uses* uses_;
  Bindings sizes_;
  cpu::Schedule schedule_;
  cpu::RepeatedLowerings lowerings_{schedule_};
  std::optional<gpu::Lowering> on_device_;
  std::pmr::monotonic_buffer_resource memory_;
  std::pmr::unordered_map<ir::ValueId, Region> regions_{&memory_};
  std::vector<int> externals_;  ///< the buffers of the inputs, then of the outputs
  std::vector<int> positions_;  ///< the node of each step
};

Plan::Plan(const ir::Graph& graph, const ir::Uses* uses, const Segment& segment, Bindings sizes,
           std::span<const Layout* const> inputs, cpu::PackedConstants& packed,
           const gpu::Target& target)
    : device_(target.device), graph_(&graph), end_(segment.last) {
  Planner(graph, uses, std::move(sizes), packed, target).build(segment, inputs, *this);
  if (!device_.is_cpu()) chain_launches();
}

void Plan::start(Arrays inputs, std::span<const Array> outputs, Workspace& workspace) const {
  std::vector<std::byte*>& bases = workspace.bases;
  Array& on_device = workspace.device_arena;
  if (!device_.is_cpu() && (!on_device.storage || on_device.storage->bytes < arena_bytes_)) {
    on_device = {};  // first, so that the two need not fit together
    on_device = gpu::allocate(device_, uint8, {arena_bytes_});
  }
  bases.assign(1, device_.is_cpu() ? workspace.arena.reserve(static_cast<size_t>(arena_bytes_))
                                   : on_device.data);
  for (const Array* input : inputs) bases.push_back(input->data);
  for (const Array& output : outputs) bases.push_back(output.data);
  workspace.operands.resize(operands_.size());
  std::byte** operand = workspace.operands.data();
  for (const auto& [base, offset, constant] : operands_) {
    *operand++ = (constant != nullptr ? constant : bases[base]) + offset;
  }
  workspace.step = 0;
  workspace.tasks.reset();
  workspace.queued.reset();
}

void Plan::touch_memory(std::span<const Array> outputs, const Workspace& workspace) const {
  if (!device_.is_cpu()) return;
  const auto touch = [](std::byte* start, int64_t bytes) {
    constexpr int64_t page_bytes = 4096;
    for (int64_t at = 0; at < bytes; at += page_bytes) start[at] = {};
  };
  touch(workspace.bases[0], arena_bytes_);
  for (const Array& output : outputs) {
    if (output.dtype != string) touch(output.data, byte_count(output.dtype, output.shape));
  }
}

bool Plan::resume(std::span<const Array> outputs, Workspace& workspace, Pace* pace) const {
  if (!device_.is_cpu()) return resume_on_device(workspace, pace);
  TextWrites writes;
  for (const Array& output : outputs) writes.watch(output);
  for (; workspace.step < steps_.size(); ++workspace.step) {
    const auto& [kernel, first_operand, position] = steps_[workspace.step];
    std::byte* const* const operands = workspace.operands.data() + first_operand;
    if (pace == nullptr) {
      kernel->run_all(operands);
      continue;
    }
    const Clock::time_point began = pace->observer ? Clock::now() : Clock::time_point();
    if (!workspace.tasks.advance(*kernel, operands, *pace)) return false;
    if (pace->observer) report(steps_[workspace.step], *pace, began);
  }
  return true;
}

void Plan::report(const Step& step, const Pace& pace, Clock::time_point began) const {
  pace.observer({graph_, step.position < end_ ? step.position : -1, step.kernel, arena_bytes_,
                 began, Clock::now()});
}

std::string Plan::describe(int position) const {
  std::string text;
  for (const Step& step : std::ranges::equal_range(steps_, position, {}, &Step::position)) {
    const int64_t tasks = step.kernel->tasks();
    text += (text.empty() ? "" : "; ") + step.kernel->describe();
    if (device_.is_cpu()) text += fmt::format(", {} task{}", tasks, tasks == 1 ? "" : "s");
  }
  return text;
}

}  // namespace plait::compiler

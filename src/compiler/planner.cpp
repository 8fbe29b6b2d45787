// Making a plan: each value gets its place in memory, and each node its kernels.
#include <algorithm>
#include <memory_resource>
#include <unordered_map>

#include "backend/cpu/join_steps.h"
#include "backend/cpu/lower.h"
#include "backend/cpu/repeated_lowerings.h"
#include "compiler/batch_slices.h"
#include "compiler/concat_parts.h"
#include "compiler/layout.h"
#include "compiler/memory_plan.h"
#include "compiler/plan.h"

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
    int next = segment.first;
    if (saves_memory_trips()) {
      for (const SlicedLayers& layers :
           find_sliced_layers(graph_, *uses_, segment.first, segment.last, sizes_)) {
        add_nodes(next, layers.first);
        add_slices(layers);
        next = layers.last;
      }
    }
    add_nodes(next, segment.last);
    for (const ir::ValueId output : segment.outputs)
      plan.outputs_.push_back(add_output(region_of(output)));
    if (on_device_) on_device_->finish();
    positions_.resize(schedule_.steps.size(), segment.last);
    link(plan);
  }

 private:
  /// The images for which nodes are being added, where that is not the whole batch.
  struct Slice {
    ir::Narrow images;
    /// For the whole batch, the values that later layers read.
    std::map<ir::ValueId, Region> results;
  };

  /// A device's kernels want their operands aligned, and as large as they can be.
  bool saves_memory_trips() const { return uses_ != nullptr && !on_device_; }

  const Region& region_of(ir::ValueId id) {
    const auto [entry, is_new] = regions_.try_emplace(id);
    if (is_new) entry->second = schedule_.lasting_constant(graph_.values[id].constant);
    return entry->second;
  }

  Shape shape_of(ir::ValueId id) const {
    Shape shape = sizes_(graph_.shape(id));
    if (slice_) shape[0] = slice_->images.stretch.count;
    return shape;
  }

  void add_nodes(int first, int last) {
    first_ = first;
    end_ = last;
    for (position_ = first; position_ < last; ++position_) {
      add_node(graph_.nodes[position_]);
      if (slice_) keep_results(graph_.nodes[position_]);
      positions_.resize(schedule_.steps.size(), position_);
    }
  }

  void add_slices(const SlicedLayers& layers) {
    slice_ = Slice();
    for (int64_t first = 0; first < layers.batch; first += layers.images) {
      slice_->images.stretch = {first, std::min(layers.images, layers.batch - first)};
      add_nodes(layers.first, layers.last);
    }
    for (const auto& [id, whole] : slice_->results) regions_[id] = whole;
    slice_.reset();
  }

  bool is_read_from(ir::ValueId id, int position) const {
    return !uses_->readers[id].empty() && uses_->readers[id].back() >= position;
  }
  bool outlives_slice(ir::ValueId id) const { return slice_ && is_read_from(id, end_); }

  /// The slice's part of a value that outlives it. `like` gives the order of its axes.
  Region kept_part(ir::ValueId id, const Layout& like) {
    const auto [entry, is_new] = slice_->results.try_emplace(id);
    if (is_new) {
      entry->second = schedule_.temporary(
          dense_layout(like.dtype, sizes_(graph_.shape(id)), memory_order(like)));
    }
    return entry->second.view(slice_->images);
  }

  void keep_results(const ir::Node& node) {
    for (const ir::ValueId id : node.outputs) {
      if (outlives_slice(id)) move(regions_[id], kept_part(id, regions_[id]));
    }
  }

  /// Memory for a result that would have this layout by itself.
  Region place(ir::ValueId id, const Layout& alone) {
    if (outlives_slice(id)) return kept_part(id, alone);
    const int position = saves_memory_trips() && !is_empty(alone)
                             ? concat_to_fill(graph_, *uses_, id, end_)
                             : ir::Uses::none;
    if (position != ir::Uses::none) {
      Region part = part_of_concat(graph_.nodes[position], id, alone);
      if (is_good_part(graph_, *uses_, id, alone, part)) return part;
    }
    return schedule_.temporary(alone);
  }

  Region part_of_concat(const ir::Node& concat, ir::ValueId id, const Layout& alone) {
    const ir::ValueId joined = concat.outputs[0];
    if (!awaited_.contains(joined)) {
      const Region like{alone};
      const ir::TensorType type{graph_.values[joined].type.dtype, shape_of(joined)};
      const std::optional<Region> spent = spent_source(concat, type);
      awaited_[joined] = spent ? *spent : new_result(concat, joined, type, {&like, 1});
    }
    return awaited_[joined].view(stretch_in_concat(graph_, concat, id, sizes_));
  }

  /// Where a concat puts new parts beside slices of a tensor that nothing else will read: that
  /// tensor, in which the slices can then stay.
  std::optional<Region> spent_source(const ir::Node& concat, const ir::TensorType& type) {
    const std::optional<ir::ValueId> source = sliced_source(graph_, *uses_, concat);
    if (!source || uses_->writer[*source] >= position_ || uses_->writer[*source] < first_ ||
        outlives_slice(concat.outputs[0]))
      return {};
    const Region& whole = regions_[*source];
    if (whole.dtype != type.dtype || !same(whole.shape, type.shape) || !fills_temporary(whole) ||
        !is_dense_in_order(whole, memory_order(whole)))
      return {};
    const auto shares = [&](const auto& entry) { return entry.second.buffer == whole.buffer; };
    const auto is_in_the_way = [&](const auto& entry) {
      const auto& [id, region] = entry;
      if (!shares(entry) || !is_read_from(id, position_)) return false;
      return std::ranges::count(concat.inputs, id) != 1 ||
             !is_same_place(region, whole.view(stretch_in_concat(graph_, concat, id, sizes_)));
    };
    if (std::ranges::any_of(regions_, is_in_the_way) || std::ranges::any_of(awaited_, shares))
      return {};
    return whole;
  }

  bool fills_temporary(const Region& region) const {
    const Buffer& buffer = schedule_.buffers[region.buffer];
    return buffer.kind == Buffer::Kind::temporary && region.offset == 0 &&
           buffer.bytes == byte_count(region.dtype, region.shape);
  }

  Region new_result(const ir::Node& node, ir::ValueId id, const ir::TensorType& type,
                    cpu::Regions inputs) {
    const auto& [dtype, shape] = type;
    byte_count(dtype, shape);
    const Ints order = uses_ != nullptr ? choose_order(graph_, *uses_, node, id, shape, inputs)
                                        : row_major_order(shape.size());
    return place(id, dense_layout(dtype, shape, order));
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
    for (const ir::ValueId id : node.inputs) {
      const bool is_whole =
          slice_ && uses_->writer[id] < first_ && has_images(graph_, node, inputs.size(), sizes_);
      inputs.push_back(is_whole ? region_of(id).view(slice_->images) : region_of(id));
    }
    if (slice_) set_images(op, slice_->images.stretch.count);

    if (ir::is_view(op)) {
      regions_[node.outputs[0]] = view_of(op, inputs[0], node.outputs[0]);
      return;
    }
    if (const auto* concat = std::get_if<ir::Concat>(&op)) {
      if (const std::optional<Region> joined = join_in_place(*concat, inputs, node.outputs[0])) {
        regions_[node.outputs[0]] = *joined;
        return;
      }
    }
    detail::SmallVector<const Layout*> layouts;
    for (const Region& input : inputs) layouts.push_back(&input);
    std::vector<Region> outputs;
    for (const ir::TensorType& type : ir::result_types(op, layouts)) {
      const ir::ValueId id = node.outputs[outputs.size()];
      outputs.push_back(regions_[id] = new_result(node, id, type, inputs));
    }
    on_device_ ? on_device_->lower(op, inputs, outputs) : lowerings_.lower(op, inputs, outputs);
  }

  void copy(const Region& from, const Region& to) {
    on_device_ ? on_device_->copy(from, to) : cpu::schedule_copy(schedule_, from, to);
  }

  void move(const Region& from, const Region& to) {
    if (!is_same_place(from, to)) copy(from, to);
  }

  /// It is a copy if it is a reshape that the strides do not allow.
  Region view_of(const ir::Op& op, const Region& input, ir::ValueId output) {
    Region view = input;
    if (ir::take_view(op, view, view.offset)) return view;
    const Shape& shape = std::get<ir::Reshape>(op).shape;
    const Layout alone = uses_ != nullptr
                             ? choose_reshaped_layout(graph_, *uses_, output, shape, input)
                             : dense_layout(input.dtype, shape);
    Region result = place(output, alone);
    view = result;
    if (ir::take_view(ir::Reshape{input.shape}, view, view.offset)) {
      copy(input, view);
      return result;
    }
    Region apart = schedule_.temporary(alone);
    copy(input, apart.view(ir::Reshape{input.shape}));
    return apart;
  }

  /// The result, if some of the inputs are there already. It copies the others.
  std::optional<Region> join_in_place(const ir::Concat& op, cpu::Regions inputs,
                                      ir::ValueId output) {
    Region whole = inputs[0];
    if (op.in_place) {
      for (const Region& part : inputs.subspan(1)) whole.shape[op.axis] += part.shape[op.axis];
    } else if (const auto awaited = awaited_.extract(output)) {
      whole = awaited.mapped();
    } else {
      return saves_memory_trips() ? joined_view(op.axis, inputs) : std::nullopt;
    }
    Size first = 0;
    for (const Region& part : inputs) {
      move(part, whole.view(ir::Narrow{op.axis, {first, part.shape[op.axis]}}));
      first += part.shape[op.axis];
    }
    return whole;
  }

  /// A result that fills a temporary is computed straight into the caller's memory.
  Layout add_output(const Region& result) {
    Layout layout = dense_layout(result.dtype, result.shape);
    if (fills_temporary(result) && is_contiguous(result)) {
      schedule_.buffers[result.buffer].kind = Buffer::Kind::external;
      externals_.push_back(result.buffer);
    } else {
      const Region apart = schedule_.external(layout);
      copy(result, apart);
      externals_.push_back(apart.buffer);
    }
    return layout;
  }

  void link(Plan& plan) {
    schedule_.settle_constants();
    const std::vector<size_t> joined = saves_memory_trips()
                                           ? cpu::join_steps(schedule_)
                                           : std::vector<size_t>(schedule_.steps.size(), 1);
    const MemoryPlan memory = plan_memory(schedule_);
    plan.arena_bytes_ = memory.arena_bytes;
    std::vector<int> bases(schedule_.buffers.size(), 0);
    for (size_t i = 0; i < externals_.size(); ++i) bases[externals_[i]] = static_cast<int>(i) + 1;
    std::span<const int> positions = positions_;
    for (cpu::Schedule::Step& step : schedule_.steps) {
      const size_t count = joined[plan.steps_.size()];
      plan.steps_.push_back(
          {std::move(step.kernel),
           plan.operands_.size(),
           positions[count - 1],
           {positions.begin(), std::ranges::find(positions, positions[count - 1])}});
      positions = positions.subspan(count);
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
  /// The results of concats to come, which hold some of their inputs already.
  std::map<ir::ValueId, Region> awaited_;
  std::optional<Slice> slice_;
  // The nodes that are being added together, and the current one.
  int first_ = 0;
  int end_ = 0;
  int position_ = 0;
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

}  // namespace plait::compiler

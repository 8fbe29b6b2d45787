#include "compiler/executable.h"

#include <algorithm>
#include <set>

#include "backend/dispatch.h"
#include "backend/gpu/memory.h"
#include "base/fail.h"
#include "base/thread_pool.h"
#include "compiler/passes/passes.h"
#include "tensor/apply.h"

namespace plait::compiler {
namespace {

constexpr size_t most_cached_plans = 64;
/// A device compiles kernels for the very sizes of this many plans. Sizes that keep changing then
/// share kernels that read them at run time.
constexpr size_t most_plans_of_fixed_sizes = 4;

/// A trip is short, so a thread gains more from a loop of its own than from a share of each kernel,
/// unless there are many threads to share them.
bool suits_twin_loops(int threads) { return threads == 2 || threads == 3; }

/// Calls `visit` on each number that a plan depends on.
template <class Visit>
void for_each_key(std::span<const Layout* const> inputs, const Bindings& sizes, Visit visit) {
  for (const auto& entry : sizes) visit(entry.value);
  for (const Layout* input : inputs) {
    for (size_t axis = 0; axis < input->rank(); ++axis)
      visit(input->shape[axis] == 1 ? 0 : input->strides[axis]);
  }
}

}  // namespace

Executable::Executable(std::shared_ptr<const ir::Graph> graph, Shared& shared)
    : graph_(std::move(graph)), uses_(*graph_), shared_(&shared) {
  cut_into_stages();
}

void Executable::cut_into_stages() {
  const ir::Graph& graph = *graph_;
  const std::vector<std::vector<const Guard*>> guards = ir::guards_by_stage(graph);
  for (int first = 0, last = 0; first <= uses_.end; first = ++last) {
    while (last < uses_.end && !ir::is_control(graph.nodes[last])) ++last;
    Stage& stage = stages_.emplace_back();
    Segment& segment = stage.segment = {first, last, {}, {}, guards[stages_.size() - 1]};
    std::set<ir::ValueId> read;
    for (int position = first; position < last; ++position) {
      const ir::Node& node = graph.nodes[position];
      read.insert(node.inputs.begin(), node.inputs.end());
      std::ranges::copy_if(node.outputs, std::back_inserter(segment.outputs), [&](ir::ValueId id) {
        return !uses_.readers[id].empty() && uses_.readers[id].back() >= last;
      });
    }
    if (last == uses_.end) {
      segment.outputs = graph.outputs;
      read.insert(graph.outputs.begin(), graph.outputs.end());
    }
    std::ranges::copy_if(read, std::back_inserter(segment.inputs), [&](ir::ValueId id) {
      return uses_.writer[id] < first && !graph.values[id].is_constant();
    });
    if (first == 0) segment.inputs = graph.inputs;
    if (last == uses_.end) break;

    const ir::Node& control = graph.nodes[last];
    if (const auto* cond = std::get_if<ir::Cond>(&control.op)) {
      for (const auto& branch : cond->branches) stage.branches.emplace_back(branch, *shared_);
    }
    if (const auto* loop = std::get_if<ir::Loop>(&control.op))
      stage.branches.emplace_back(loop->body, *shared_);
    stage.has_twin = shared_->target.device.is_cpu() && last + 1 < uses_.end &&
                     are_twin_loops(control, graph.nodes[last + 1]) &&
                     guards[stages_.size()].empty();
    read.insert(control.inputs.begin(), control.inputs.end());
    std::ranges::copy_if(read, std::back_inserter(stage.dead_after),
                         [&](ir::ValueId id) { return uses_.readers[id].back() <= last; });
  }
}

std::shared_ptr<const Plan> Executable::plan_for(const Stage& stage,
                                                 std::span<const Layout* const> inputs,
                                                 const Bindings& sizes) const {
  const std::lock_guard lock(shared_->mutex);
  std::list<CachedPlan>& plans = stage.plans;
  const auto found = std::ranges::find_if(plans, [&](const CachedPlan& cached) {
    bool equal = true;
    for_each_key(inputs, sizes, [&, next = cached.key.begin()](int64_t number) mutable {
      equal = equal && *next++ == number;
    });
    return equal;
  });
  if (found != plans.end()) {
    plans.splice(plans.begin(), plans, found);
    return plans.front().plan;
  }
  CachedPlan fresh;
  for_each_key(inputs, sizes, [&](int64_t number) { fresh.key.push_back(number); });
  gpu::Target target = shared_->target;
  target.fixes_sizes = plans.size() < most_plans_of_fixed_sizes;
  try {
    fresh.plan = std::make_shared<Plan>(*graph_, shared_->chooses_layouts ? &uses_ : nullptr,
                                        stage.segment, sizes, inputs, shared_->packed, target);
  } catch (const Error& error) {
    if (sizes.begin() == sizes.end()) throw;
    fail(error.kind(), "{} (with {})", error.what(), to_string(sizes));
  }
  if (plans.size() == most_cached_plans) {
    plans.pop_back();
    std::erase_if(shared_->packed.copies,
                  [](const auto& entry) { return entry.second.storage.is_unique(); });
  }
  plans.push_front(std::move(fresh));
  return plans.front().plan;
}

std::shared_ptr<const Plan> Executable::prepare(std::span<const Layout* const> inputs,
                                                const Bindings& sizes) const {
  return plan_for(stages_[0], inputs, sizes);
}

void Executable::look_up(std::span<const ir::ValueId> ids, Frame& frame) const {
  frame.inputs.clear();
  for (const ir::ValueId id : ids) {
    const ir::Value& value = graph_->values[id];
    frame.inputs.push_back(value.is_constant() ? &value.constant : &frame.values.at(id));
  }
}

void Executable::start(Frame& frame, Arrays inputs, const Bindings& sizes) const {
  frame.stage = 0;
  frame.phase = Frame::Phase::planning;
  frame.sizes = sizes;
  frame.inputs.assign(inputs.begin(), inputs.end());
  frame.moved.clear();
  if (stages_.size() == 1) return;
  // Once, for all the stages and every trip of their loops.
  move_inputs(frame);
  frame.values.clear();
  for (size_t i = 0; i < inputs.size(); ++i) frame.values[graph_->inputs[i]] = *frame.inputs[i];
}

void Executable::move_inputs(Frame& frame) const {
  const Device device = shared_->target.device;
  if (device.is_cpu()) return;
  for (const Array*& input : frame.inputs) {
    if (input->device != device) {
      input = &frame.moved.emplace_back(moved_to(device, *input));
    } else if (!gpu::is_aligned(*input)) {
      input = &frame.moved.emplace_back(dense_copy(*input));
    }
  }
}

void Executable::start_segment(Frame& frame, Workspace& workspace,
                               const OutputMaker& make_output) const {
  const Device device = shared_->target.device;
  move_inputs(frame);
  workspace.layouts.assign(frame.inputs.begin(), frame.inputs.end());
  frame.plan = plan_for(stages_[frame.stage], workspace.layouts, frame.sizes);
  const bool is_last = frame.stage + 1 == stages_.size();
  frame.outputs.clear();
  for (const Layout& layout : frame.plan->outputs()) {
    const size_t index = frame.outputs.size();
    frame.outputs.push_back(is_last && make_output ? make_output(index, layout)
                                                   : allocate(device, layout.dtype, layout.shape));
  }
  frame.plan->start(frame.inputs, frame.outputs, workspace);
}

void Executable::get_ready(Frame& frame, Workspace& workspace) const {
  start_segment(frame, workspace, {});
  frame.phase = Frame::Phase::computing;
  frame.plan->touch_memory(frame.outputs, workspace);
}

void Executable::start_control(Frame& frame) const {
  const Stage& stage = stages_[frame.stage];
  for (size_t i = 0; i < frame.outputs.size(); ++i)
    frame.values[stage.segment.outputs[i]] = std::move(frame.outputs[i]);
  frame.outputs.clear();
  const ir::Node& node = graph_->nodes[stage.segment.last];
  look_up(node.inputs, frame);
  if (!frame.inner) frame.inner = std::make_unique<Frame>();
  if (const auto* loop = std::get_if<ir::Loop>(&node.op))
    frame.loop.start(*loop, frame.inputs, frame.sizes);
}

bool Executable::resume_control(Frame& frame, Workspace& workspace, Pace* pace) const {
  const Stage& stage = stages_[frame.stage];
  const ir::Op& op = graph_->nodes[stage.segment.last].op;
  Frame& inner = *frame.inner;
  const auto enter = [&] {
    return std::exchange(frame.phase, Frame::Phase::nested) != Frame::Phase::nested;
  };
  if (const auto* host = std::get_if<ir::Host>(&op)) {
    for (const Array*& input : frame.inputs) {
      if (!input->device.is_cpu()) input = &frame.moved.emplace_back(on_cpu(*input));
    }
    frame.outputs = host->function(frame.inputs);
  }
  if (const auto* cond = std::get_if<ir::Cond>(&op)) {
    const bool truth = Tensor(*frame.inputs[0]).item<bool>();
    const Executable& branch = stage.branches[truth ? 0 : 1];
    if (enter())
      branch.start(inner, ir::branch_inputs(*cond, Arrays(frame.inputs), truth), frame.sizes);
    if (!branch.resume(inner, workspace, {}, pace)) return false;
    frame.outputs.swap(inner.outputs);
  }
  if (std::holds_alternative<ir::Loop>(op)) {
    for (; frame.loop.goes_on(); frame.phase = Frame::Phase::choosing) {
      if (enter()) stage.branches[0].start_trip(frame, workspace);
      if (!stage.branches[0].resume(inner, workspace, {}, pace)) return false;
      frame.loop.finish_trip(inner.outputs);
    }
    frame.outputs = frame.loop.finish();
  }
  return true;
}

/// This is the body of the loop at which `frame` stands.
void Executable::start_trip(Frame& frame, Workspace& workspace) const {
  Frame& inner = *frame.inner;
  if (stages_.size() == 1 && shared_->target.device.is_cpu() && frame.loop.repeats_layouts())
    return inner.plan->start(inner.inputs, inner.outputs, workspace);
  start(inner, frame.loop.arguments(), frame.sizes);
  frame.loop.bind_carried_sizes(inner.sizes);
}

/// It leaves `frame` with the results of the second.
void Executable::run_twin_loops(Frame& frame, Workspace& workspace) const {
  if (!frame.twin) {
    frame.twin = std::make_unique<Frame>();
    frame.twins_workspace = std::make_unique<Workspace>();
  }
  Frame& twin = *frame.twin;
  twin.stage = frame.stage + 1;
  twin.phase = Frame::Phase::choosing;
  twin.sizes = frame.sizes;
  twin.values = frame.values;
  start_control(twin);
  parallel_for(2, [&](int64_t which) {
    const ThreadLimit alone(1);
    resume_control(which == 0 ? frame : twin, which == 0 ? workspace : *frame.twins_workspace,
                   nullptr);
  });
  finish_control(frame);
  frame.outputs.swap(twin.outputs);
  twin.clear();
}

void Executable::finish_control(Frame& frame) const {
  const Stage& stage = stages_[frame.stage];
  const ir::Node& node = graph_->nodes[stage.segment.last];
  if (const auto* read = std::get_if<ir::ReadSizes>(&node.op)) {
    const Shape numbers = Tensor(*frame.inputs[0]).to_vector<int64_t>();
    for (size_t i = 0; i < numbers.size(); ++i) frame.sizes.bind(read->symbols[i], numbers[i]);
  } else {
    const ir::Control& control = *ir::control(node.op);
    for (const ir::Control::OpenSize open : control.open_sizes)
      frame.sizes.bind(control.symbol(open), frame.outputs[open.result].shape[open.axis]);
  }
  for (size_t i = 0; i < node.outputs.size(); ++i)
    frame.values[node.outputs[i]] = std::move(frame.outputs[i]);
  for (const ir::ValueId id : stage.dead_after) frame.values.erase(id);
  frame.moved.clear();
  look_up(stages_[++frame.stage].segment.inputs, frame);
}

bool Executable::resume(Frame& frame, Workspace& workspace, const OutputMaker& make_output,
                        Pace* pace) const {
  using enum Frame::Phase;
  while (true) {
    if (frame.phase == planning) {
      // A loop's body may have no kernels at which to stop.
      if (pace != nullptr && pace->must_stop()) return false;
      start_segment(frame, workspace, make_output);
      frame.phase = computing;
    }
    if (frame.phase == computing) {
      if (!frame.plan->resume(frame.outputs, workspace, pace)) return false;
      if (frame.stage + 1 == stages_.size()) return true;
      start_control(frame);
      frame.phase = choosing;
    }
    if (stages_[frame.stage].has_twin && pace == nullptr && suits_twin_loops(available_threads())) {
      run_twin_loops(frame, workspace);
    } else if (!resume_control(frame, workspace, pace)) {
      return false;
    }
    finish_control(frame);
    frame.phase = planning;
  }
}

void Frame::clear() {
  outputs.clear();
  moved.clear();
  if (!inner) return;
  values.clear();
  loop = {};
  inner->clear();
  if (twin) twin->clear();
}

}  // namespace plait::compiler

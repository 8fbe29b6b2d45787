#include "compiler/executable.h"

#include <algorithm>
#include <set>

#include "base/fail.h"
#include "base/text.h"
#include "tensor/apply.h"

namespace plait::compiler {
namespace {

constexpr size_t most_cached_plans = 64;

Array fresh_output(size_t /*index*/, const Layout& layout) {
  return allocate(layout.dtype, layout.shape);
}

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
  try {
    fresh.plan = std::make_shared<Plan>(*graph_, shared_->chooses_layouts ? &uses_ : nullptr,
                                        stage.segment, sizes, inputs, shared_->packed);
  } catch (const Error& error) {
    if (sizes.begin() == sizes.end()) throw;
    fail(error.kind(), "{} (with {})", error.what(), to_string(sizes));
  }
  if (plans.size() == most_cached_plans) {
    plans.pop_back();
    std::erase_if(shared_->packed,
                  [](const auto& entry) { return entry.second.storage.is_unique(); });
  }
  plans.push_front(std::move(fresh));
  return plans.front().plan;
}

std::shared_ptr<const Plan> Executable::prepare(std::span<const Layout* const> inputs,
                                                const Bindings& sizes) const {
  return plan_for(stages_[0], inputs, sizes);
}

void Executable::run_segment(const Stage& stage, Arrays inputs, const Bindings& sizes,
                             Workspace& workspace, const OutputMaker& make_output,
                             std::vector<Array>& outputs) const {
  workspace.layouts.assign(inputs.begin(), inputs.end());
  const std::shared_ptr<const Plan> plan = plan_for(stage, workspace.layouts, sizes);
  outputs.clear();
  for (const Layout& layout : plan->outputs())
    outputs.push_back(make_output(outputs.size(), layout));
  plan->run(inputs, outputs, workspace);
}

std::vector<const Array*> Executable::look_up(std::span<const ir::ValueId> ids,
                                              const Values& values) const {
  std::vector<const Array*> arrays;
  for (const ir::ValueId id : ids) {
    arrays.push_back(graph_->values[id].is_constant() ? &graph_->values[id].constant
                                                      : &values.at(id));
  }
  return arrays;
}

std::vector<Array> Executable::run_loop(const ir::Loop& loop, const Executable& body, Arrays inputs,
                                        const Bindings& sizes, Workspace& workspace) const {
  std::vector<Array> results;
  for (const ir::TensorType& type : loop.results) {
    results.push_back(results.size() < loop.carried ? *inputs[1 + results.size()]
                                                    : allocate(type.dtype, sizes(type.shape)));
  }
  const Array trip = allocate(int64, {});
  std::vector<const Array*> arguments(inputs.begin(), inputs.end());
  arguments[0] = &trip;
  for (size_t i = 0; i < loop.carried; ++i) arguments[1 + i] = &results[i];

  std::vector<Array> given;
  const int64_t trips = sizes(loop.trips);
  bool goes_on = read_element(bool_, inputs[0]->data).as<bool>();
  for (int64_t done = 0; goes_on && done < trips; ++done) {
    write_element(int64, trip.data, done);
    body.run(arguments, sizes, workspace, fresh_output, given);
    goes_on = read_element(bool_, given[0].data).as<bool>();
    std::move(given.begin() + 1, given.begin() + 1 + loop.carried, results.begin());
    for (size_t i = loop.carried; i < results.size(); ++i) {
      copy_elements(given[1 + i], select(Tensor(results[i]), 0, done).array());
    }
  }
  return results;
}

void Executable::run_control(const Stage& stage, Values& values, Bindings& sizes,
                             Workspace& workspace) const {
  const ir::Node& node = graph_->nodes[stage.segment.last];
  const std::vector<const Array*> inputs = look_up(node.inputs, values);
  if (const auto* read = std::get_if<ir::ReadSizes>(&node.op)) {
    const Shape numbers = Tensor(*inputs[0]).to_vector<int64_t>();
    for (size_t i = 0; i < numbers.size(); ++i) sizes.bind(read->symbols[i], numbers[i]);
    return;
  }
  std::vector<Array> results;
  if (const auto* cond = std::get_if<ir::Cond>(&node.op)) {
    const bool truth = read_element(bool_, inputs[0]->data).as<bool>();
    stage.branches[truth ? 0 : 1].run(ir::branch_inputs(*cond, Arrays(inputs), truth), sizes,
                                      workspace, fresh_output, results);
    for (const auto [result, axis] : cond->open_sizes)
      sizes.bind(cond->results[result].shape[axis], results[result].shape[axis]);
  } else if (const auto* loop = std::get_if<ir::Loop>(&node.op)) {
    results = run_loop(*loop, stage.branches[0], inputs, sizes, workspace);
  } else {
    results = {format_numbers(*inputs[0])};
  }
  for (size_t i = 0; i < results.size(); ++i) values[node.outputs[i]] = results[i];
}

void Executable::run(Arrays inputs, Bindings sizes, Workspace& workspace,
                     const OutputMaker& make_output, std::vector<Array>& outputs) const {
  if (stages_.size() == 1)
    return run_segment(stages_[0], inputs, sizes, workspace, make_output, outputs);
  Values values;
  for (size_t i = 0; i < inputs.size(); ++i) values[graph_->inputs[i]] = *inputs[i];
  for (const Stage& stage : std::span(stages_).first(stages_.size() - 1)) {
    run_segment(stage, look_up(stage.segment.inputs, values), sizes, workspace, fresh_output,
                outputs);
    for (size_t i = 0; i < outputs.size(); ++i)
      values[stage.segment.outputs[i]] = std::move(outputs[i]);
    run_control(stage, values, sizes, workspace);
    for (const ir::ValueId id : stage.dead_after) values.erase(id);
  }
  run_segment(stages_.back(), look_up(stages_.back().segment.inputs, values), sizes, workspace,
              make_output, outputs);
}

}  // namespace plait::compiler

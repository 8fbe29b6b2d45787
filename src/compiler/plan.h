// A stretch of a graph, prepared for one set of sizes.
#pragma once

#include "backend/gpu/lowering.h"
#include "base/memory.h"
#include "compiler/pace.h"
#include "ir/graph.h"

namespace plait::compiler {

/// Nodes that follow one another with no control flow and no new sizes between them.
struct Segment {
  int first = 0;
  int last = 0;  ///< one past the end
  std::vector<ir::ValueId> inputs;
  std::vector<ir::ValueId> outputs;
  /// Those whose sizes are first all known here.
  std::vector<const Guard*> guards;
};

using Arrays = std::span<const Array* const>;

/// What one run needs for itself.
struct Workspace {
  Scratch arena;
  Array device_arena;
  // Kept only for their capacity, so that a warm run allocates nothing.
  std::vector<const Layout*> layouts;
  std::vector<std::byte*> bases;
  std::vector<std::byte*> operands;
  // How far the current plan has come.
  size_t step = 0;
  TaskProgress tasks;
  /// The work on a device for which a run with a pace is waiting.
  std::unique_ptr<gpu::Pending> queued;
};

class Plan {
 public:
  /// `uses` lets the plan choose layouts and methods; without it, each op runs as it does eagerly.
  Plan(const ir::Graph& graph, const ir::Uses* uses, const Segment& segment, Bindings sizes,
       std::span<const Layout* const> inputs, cpu::PackedConstants& packed,
       const gpu::Target& target);

  /// The outputs are row-major, of these types, and overlap nothing.
  const std::vector<Layout>& outputs() const { return outputs_; }
  /// On a device, every input and output is there, at a multiple of `gpu::widest_access`.
  void start(Arrays inputs, std::span<const Array> outputs, Workspace& workspace) const;
  /// After `start`: has the system supply its fresh pages now, which may take longer than a step.
  void touch_memory(std::span<const Array> outputs, const Workspace& workspace) const;
  /// Goes on to the end, unless there is a `pace` and it says to stop. True at the end,
  /// where a device may still have work queued unless there is a deadline.
  bool resume(std::span<const Array> outputs, Workspace& workspace, Pace* pace) const;

  /// The kernels of the node at this position; past the last node, those that copy results out.
  std::string describe(int position) const;
  int64_t arena_bytes() const { return arena_bytes_; }

 private:
  /// Bases are the arena, then the inputs, then the outputs; a constant has none.
  struct Address {
    int base;
    int64_t offset;
    std::byte* constant;
  };
  struct Step {
    std::shared_ptr<const cpu::Kernel> kernel;
    size_t first_operand;
    int position;
    /// The positions of earlier nodes whose work it does too.
    std::vector<int> joined = {};
  };
  friend class Planner;

  void chain_launches();
  bool resume_on_device(Workspace& workspace, Pace* pace) const;
  void report(const Step& step, const Pace& pace, Clock::time_point began) const;

  Device device_;
  const ir::Graph* graph_;
  int end_;  ///< the position of the steps that copy results out
  std::vector<Layout> outputs_;
  std::vector<Step> steps_;
  /// On a device: the same, with each run of launches as one.
  std::vector<Step> chained_steps_;
  std::vector<Address> operands_;
  std::vector<detail::StorageRef> constants_;
  int64_t arena_bytes_ = 0;
};

}  // namespace plait::compiler

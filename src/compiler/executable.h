// Running a graph, with its control flow and its sizes that depend on data.
//
// The graph is cut at each node that picks a branch, loops or reads sizes. What lies between is
// planned once the sizes are known, and the plans are cached. Values that cross a cut live outside
// the arena.
#pragma once

#include <list>

#include "base/fork_safe_mutex.h"
#include "compiler/loop_run.h"
#include "compiler/plan.h"

namespace plait::compiler {

/// Where a run of one graph stands. Nothing of it is on the call stack, so a run can pause
/// anywhere.
struct Frame {
  enum class Phase : std::uint8_t { planning, computing, choosing, nested };

  size_t stage = 0;
  Phase phase = Phase::planning;
  Bindings sizes;
  std::map<ir::ValueId, Array> values;  ///< those that cross a cut
  std::vector<const Array*> inputs;     ///< of the current segment or control node
  std::list<Array> moved;               ///< those of them that had to be copied to a device
  std::shared_ptr<const Plan> plan;
  std::vector<Array> outputs;    ///< likewise, and at the end the graph's
  std::unique_ptr<Frame> inner;  ///< of a branch or a loop's body
  LoopRun loop;
  /// For the second of two loops that run at once.
  std::unique_ptr<Frame> twin;
  std::unique_ptr<Workspace> twins_workspace;

  /// Lets go of every array.
  void clear();
};

class Executable {
 public:
  /// What the graphs of one model share.
  struct Shared {
    bool chooses_layouts = true;
    gpu::Target target;
    ForkSafeMutex mutex;  ///< over `packed` and every cache of plans
    cpu::PackedConstants packed;
  };

  Executable(std::shared_ptr<const ir::Graph> graph, Shared& shared);

  /// Called with the type of each output, and returns row-major memory for it on the model's
  /// device. An empty one allocates.
  using OutputMaker = std::function<Array(size_t index, const Layout&)>;

  /// `sizes` has the named sizes of the inputs, and of any graphs around this one. The inputs must
  /// outlive the run.
  void start(Frame& frame, Arrays inputs, const Bindings& sizes) const;
  /// After `start`: does now what no short step would have the time for.
  void get_ready(Frame& frame, Workspace& workspace) const;
  /// Goes on to the end, unless there is a `pace` and it says to stop. True at the end.
  bool resume(Frame& frame, Workspace& workspace, const OutputMaker& make_output, Pace* pace) const;

  /// Plans as far as the inputs' sizes allow.
  std::shared_ptr<const Plan> prepare(std::span<const Layout* const> inputs,
                                      const Bindings& sizes) const;

  const ir::Graph& graph() const { return *graph_; }

 private:
  struct CachedPlan {
    std::vector<int64_t> key;
    std::shared_ptr<const Plan> plan;
  };
  /// A segment, and the node after it, if any.
  struct Stage {
    Segment segment;
    std::vector<Executable> branches;  ///< or a loop's body
    std::vector<ir::ValueId> dead_after;
    bool has_twin = false;  ///< whether the next stage is only a loop that may run beside this one
    mutable std::list<CachedPlan> plans;  ///< the most recently used first
  };

  void cut_into_stages();
  std::shared_ptr<const Plan> plan_for(const Stage& stage, std::span<const Layout* const> inputs,
                                       const Bindings& sizes) const;
  void start_segment(Frame& frame, Workspace& workspace, const OutputMaker& make_output) const;
  void move_inputs(Frame& frame) const;
  void start_control(Frame& frame) const;
  bool resume_control(Frame& frame, Workspace& workspace, Pace* pace) const;
  void start_trip(Frame& frame, Workspace& workspace) const;
  void run_twin_loops(Frame& frame, Workspace& workspace) const;
  void finish_control(Frame& frame) const;
  void look_up(std::span<const ir::ValueId> ids, Frame& frame) const;

  std::shared_ptr<const ir::Graph> graph_;
  ir::Uses uses_;
  Shared* shared_;
  std::vector<Stage> stages_;
};

}  // namespace plait::compiler

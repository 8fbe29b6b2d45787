// Running a graph, with its control flow and its sizes that depend on data.
//
// The graph is cut at each node that picks a branch, loops or reads sizes. What lies between is
// planned once the sizes are known, and the plans are cached. Values that cross a cut live outside
// the arena.
#pragma once

#include <list>

#include "base/fork_safe_mutex.h"
#include "compiler/plan.h"

namespace plait::compiler {

class Executable {
 public:
  /// What the graphs of one model share.
  struct Shared {
    bool chooses_layouts = true;
    ForkSafeMutex mutex;  ///< over `packed` and every cache of plans
    cpu::PackedConstants packed;
  };

  Executable(std::shared_ptr<const ir::Graph> graph, Shared& shared);

  /// Called with the type of each output, and returns row-major memory for it.
  using OutputMaker = std::function<Array(size_t index, const Layout&)>;

  /// `sizes` has the named sizes of the inputs, and of any graphs around this one. `outputs` is
  /// replaced by the results.
  void run(Arrays inputs, Bindings sizes, Workspace& workspace, const OutputMaker& make_output,
           std::vector<Array>& outputs) const;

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
    mutable std::list<CachedPlan> plans;  ///< the most recently used first
  };
  using Values = std::map<ir::ValueId, Array>;

  void cut_into_stages();
  std::shared_ptr<const Plan> plan_for(const Stage& stage, std::span<const Layout* const> inputs,
                                       const Bindings& sizes) const;
  void run_segment(const Stage& stage, Arrays inputs, const Bindings& sizes, Workspace& workspace,
                   const OutputMaker& make_output, std::vector<Array>& outputs) const;
  void run_control(const Stage& stage, Values& values, Bindings& sizes, Workspace& workspace) const;
  std::vector<Array> run_loop(const ir::Loop& loop, const Executable& body, Arrays inputs,
                              const Bindings& sizes, Workspace& workspace) const;
  std::vector<const Array*> look_up(std::span<const ir::ValueId> ids, const Values& values) const;

  std::shared_ptr<const ir::Graph> graph_;
  ir::Uses uses_;
  Shared* shared_;
  std::vector<Stage> stages_;
};

}  // namespace plait::compiler

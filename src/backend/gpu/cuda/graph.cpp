// A whole plan as one CUDA graph.
#include <algorithm>
#include <mutex>

#include "backend/gpu/cuda/api.h"

namespace plait::gpu {
namespace {

class CudaGraph {
 public:
  explicit CudaGraph(CUcontext context) : context_(context) {}
  CudaGraph(const CudaGraph&) = delete;
  CudaGraph& operator=(const CudaGraph&) = delete;
  ~CudaGraph() {
    const InContext inside(context_);
    if (instance_ != nullptr) cuda().cuGraphExecDestroy(instance_);
    if (graph_ != nullptr) cuda().cuGraphDestroy(graph_);
  }

  void build(std::span<const Launch> launches, std::byte* const* operands, bool overlaps) {
    const InContext inside(context_);
    require_cuda(cuda().cuGraphCreate(&graph_, 0), "make a graph");
    CUgraphEdgeData edge{};
    if (overlaps) {
      edge.from_port = CU_GRAPH_KERNEL_NODE_PORT_PROGRAMMATIC;
      edge.type = CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC;
    }
    for (const Launch& launch : launches) {
      CUgraphNode node = nullptr;
      const CudaLaunch call(launch, operands);
      require_cuda(cuda().cuGraphAddKernelNode(&node, graph_, nullptr, 0, &call.parameters),
                   "add a kernel to a graph");
      if (!nodes_.empty()) {
        require_cuda(cuda().cuGraphAddDependencies(graph_, &nodes_.back().handle, &node, &edge, 1),
                     "order a graph");
      }
      nodes_.push_back({node, launch, {operands, operands + launch.operands}});
      operands += launch.operands;
    }
    require_cuda(cuda().cuGraphInstantiate(&instance_, graph_, 0), "prepare a graph");
  }

  /// Only the kernels whose operands have moved are changed: mostly the first and the last.
  void run(std::byte* const* operands) {
    const std::lock_guard lock(mutex_);
    const InContext inside(context_);
    for (auto& [handle, launch, last] : nodes_) {
      if (!std::equal(last.begin(), last.end(), operands)) {
        const CudaLaunch call(launch, operands);
        require_cuda(cuda().cuGraphExecKernelNodeSetParams(instance_, handle, &call.parameters),
                     "update a graph");
        std::copy_n(operands, last.size(), last.begin());
      }
      operands += last.size();
    }
    require_cuda(cuda().cuGraphLaunch(instance_, cuda_queue), "run a graph");
  }

 private:
  struct Node {
    CUgraphNode handle;
    Launch launch;
    std::vector<std::byte*> operands;
  };

  CUcontext context_;
  CUgraph graph_ = nullptr;
  CUgraphExec instance_ = nullptr;
  std::mutex mutex_;
  std::vector<Node> nodes_;
};

}  // namespace

Replay record_graph(CUcontext context, std::span<const Launch> launches, std::byte* const* operands,
                    bool overlaps) {
  auto graph = std::make_shared<CudaGraph>(context);
  graph->build(launches, operands, overlaps);
  return [graph](std::byte* const* now) { graph->run(now); };
}

}  // namespace plait::gpu

// A whole plan as one CUDA graph.
#include <algorithm>
#include <mutex>

#include "backend/gpu/cuda/libraries.h"

namespace plait::gpu {
namespace {

const CudaLibraryCall* library_call(const Launch& launch) {
  return dynamic_cast<const CudaLibraryCall*>(launch.code);
}

class CudaGraph {
 public:
  explicit CudaGraph(CUcontext context) : context_(context) {}
  CudaGraph(const CudaGraph&) = delete;
  CudaGraph& operator=(const CudaGraph&) = delete;
  ~CudaGraph() {
    const InContext inside(context_);
    if (instance_ != nullptr) cuda().cuGraphExecDestroy(instance_);
    if (graph_ != nullptr) cuda().cuGraphDestroy(graph_);
    if (capturing_ != nullptr) cuda().cuStreamDestroy(capturing_);
  }

  void build(std::span<const Launch> launches, std::byte* const* operands, bool overlaps) {
    const InContext inside(context_);
    require_cuda(cuda().cuGraphCreate(&graph_, 0), "make a graph");
    for (const Launch& launch : launches) {
      CUgraphNode node = add_node(launch, operands);
      if (!nodes_.empty()) {
        CUgraphEdgeData edge{};
        if (overlaps && library_call(launch) == nullptr &&
            library_call(nodes_.back().launch) == nullptr) {
          edge.from_port = CU_GRAPH_KERNEL_NODE_PORT_PROGRAMMATIC;
          edge.type = CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC;
        }
        require_cuda(cuda().cuGraphAddDependencies(graph_, &nodes_.back().handle, &node, &edge, 1),
                     "order a graph");
      }
      nodes_.push_back({node, launch, {operands, operands + launch.operands}});
      operands += launch.operands;
    }
    require_cuda(cuda().cuGraphInstantiate(&instance_, graph_, 0), "prepare a graph");
  }

  /// Only the kernels whose operands have moved are changed: mostly the first and the last. False,
  /// with nothing queued, if a library would do other work at the new addresses.
  bool run(std::byte* const* operands) {
    const std::lock_guard lock(mutex_);
    const InContext inside(context_);
    for (auto& [handle, launch, last] : nodes_) {
      if (!std::equal(last.begin(), last.end(), operands)) {
        const CUresult status = update(handle, launch, operands);
        if (status != CUDA_SUCCESS && library_call(launch) != nullptr) return false;
        require_cuda(status, "update a graph");
        std::copy_n(operands, last.size(), last.begin());
      }
      operands += last.size();
    }
    require_cuda(cuda().cuGraphLaunch(instance_, cuda_queue), "run a graph");
    return true;
  }

 private:
  struct Node {
    CUgraphNode handle;
    Launch launch;
    std::vector<std::byte*> operands;
  };

  using OwnedGraph = Owned<CUgraph, CUresult>;

  /// What a library would queue, as a graph of its own.
  CUgraph capture(const CudaLibraryCall& call, std::byte* const* operands, OwnedGraph& graph) {
    if (capturing_ == nullptr)
      require_cuda(cuda().cuStreamCreate(&capturing_, CU_STREAM_NON_BLOCKING), "make a stream");
    require_cuda(cuda().cuStreamBeginCapture(capturing_, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL),
                 "record a library's work");
    try {
      call.enqueue(operands, capturing_);
    } catch (...) {
      cuda().cuStreamEndCapture(capturing_, graph.out());
      throw;
    }
    require_cuda(cuda().cuStreamEndCapture(capturing_, graph.out()), "record a library's work");
    return graph.get();
  }

  CUgraphNode add_node(const Launch& launch, std::byte* const* operands) {
    CUgraphNode node = nullptr;
    OwnedGraph child(cuda().cuGraphDestroy);
    const CudaLibraryCall* const call = library_call(launch);
    require_cuda(call != nullptr ? cuda().cuGraphAddChildGraphNode(&node, graph_, nullptr, 0,
                                                                   capture(*call, operands, child))
                                 : cuda().cuGraphAddKernelNode(&node, graph_, nullptr, 0,
                                                               CudaLaunch(launch, operands).get()),
                 "add a kernel to a graph");
    return node;
  }

  CUresult update(CUgraphNode node, const Launch& launch, std::byte* const* operands) {
    OwnedGraph child(cuda().cuGraphDestroy);
    if (const CudaLibraryCall* const call = library_call(launch))
      return cuda().cuGraphExecChildGraphNodeSetParams(instance_, node,
                                                       capture(*call, operands, child));
    return cuda().cuGraphExecKernelNodeSetParams(instance_, node,
                                                 CudaLaunch(launch, operands).get());
  }

  CUcontext context_;
  CUstream capturing_ = nullptr;
  CUgraph graph_ = nullptr;
  CUgraphExec instance_ = nullptr;
  std::mutex mutex_;
  std::vector<Node> nodes_;
};

}  // namespace

Replay record_graph(CUcontext context, std::span<const Launch> launches, std::byte* const* operands,
                    bool overlaps) {
  auto graph = std::make_shared<CudaGraph>(context);
  try {
    graph->build(launches, operands, overlaps);
  } catch (const Error&) {
    // A library's work need not be such that it can be recorded.
    if (std::ranges::any_of(launches, library_call)) return {};
    throw;
  }
  return [graph](std::byte* const* now) { return graph->run(now); };
}

}  // namespace plait::gpu

#include "onnx/node.h"

namespace plait::onnx {

void add_control_ops(OpTable& table) {
  table["If"] = [](Node& node) {
    return cond(node[0], node.graph("then_branch"), node.graph("else_branch"),
                std::vector<Tensor>())
        .tensors();
  };
}

}  // namespace plait::onnx

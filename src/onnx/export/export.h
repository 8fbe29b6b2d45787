// A recorded graph as a standard ONNX file.
#pragma once

#include <plait/model.h>

#include "ir/graph.h"

namespace plait::onnx {

/// The graph has had no passes. What ONNX cannot express is an error that names it.
void write_model(const ir::Graph& graph, const std::vector<Spec>& inputs,
                 const std::vector<Spec>& outputs, const std::filesystem::path& path);

}  // namespace plait::onnx

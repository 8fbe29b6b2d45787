// Taking a large batch through several layers a few images at a time, so that what passes between
// the layers stays in cache.
#pragma once

#include "ir/graph.h"
#include "shape/symbols.h"

namespace plait::compiler {

/// Nodes that follow one another and keep the images along their first axis apart.
struct SlicedLayers {
  int first = 0;
  int last = 0;  ///< one past the end
  int64_t batch = 0;
  int64_t images = 0;  ///< in each slice but perhaps the last
};

/// Those among the nodes from `first` up to `last`, in order. They depend on sizes alone.
std::vector<SlicedLayers> find_sliced_layers(const ir::Graph& graph, const ir::Uses& uses,
                                             int first, int last, const Bindings& sizes);

/// For a node of such layers: whether this input has a part for each image.
bool has_images(const ir::Graph& graph, const ir::Node& node, size_t input, const Bindings& sizes);

/// Makes the op of such a node work on this many images.
void set_images(ir::Op& op, int64_t images);

}  // namespace plait::compiler

// What a Model was made from, and which of its weights are its alone.
#pragma once

#include <memory>

#include "backend/cpu/own_weights.h"
#include "ir/graph.h"

namespace plait {

namespace onnx {
class Import;
}

struct Origin {
  /// As recorded, with no rewrites: the form that is inlined and saved. Empty for a model of forms.
  ir::Graph graph;
  /// Null unless it was loaded.
  std::shared_ptr<const onnx::Import> import;
};

/// Adopts the constants that only products read in `planned`, and that nothing holds but that graph
/// and the origin. No other thread may be reading either.
void adopt_weights(const Origin& origin, const ir::Graph& planned, cpu::OwnWeights& weights);

/// Points the origin at plain elements, which will never be reordered.
void make_plain(Origin& origin, cpu::OwnWeights& weights);

}  // namespace plait

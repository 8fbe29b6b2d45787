// Rewrites of a graph. Each keeps the graph's meaning for every value of its named sizes, and
// matches only structure.
//
// Constants need no pass: an op whose inputs are all known runs while it is being recorded.
#pragma once

#include <plait/model.h>

#include "ir/graph.h"

namespace plait::compiler {

/// The graph after the passes that the options ask for, and its nested graphs likewise.
ir::Graph optimize(ir::Graph graph, const ModelOptions& options);

/// On the CPU, has products read the codes of what is dequantised for them, in nested graphs too.
/// Constants that nothing reads so are dequantised now.
void use_codes(ir::Graph& graph, Device device);

/// Whether the node sums integers.
bool is_exact_product(const ir::Node& node);

/// Makes quantising cheaper, in a graph that has such nodes.
void simplify_rounding(ir::Graph& graph);

/// Has the products and dense convolutions with constant weights take bfloat16.
void round_operands(ir::Graph& graph);

/// Drops the nodes whose results nothing needs, and the constants that only they read.
void remove_dead_code(ir::Graph& graph);

/// Has a convolution pad its own input, where a border of zeros was added before it.
void fold_pads(ir::Graph& graph);

/// Folds a constant scale and shift for each channel, such as a batch norm, into the weights and
/// the bias of the convolution before it; and a shift into a matrix product's bias.
void fold_affine(ir::Graph& graph);

/// Moves a convolution of one pixel to after an average pool, or to before a resize that enlarges.
void shrink_pixelwise(ir::Graph& graph);

/// Turns inputs of one constant element into constants within their programs.
void inline_scalars(ir::Graph& graph);

enum class Fusion : std::uint8_t {
  /// Only chains of elementwise ops with one result, which can then become epilogues.
  chains,
  /// The same, but a chain ends where it makes codes.
  chains_to_codes,
  all,
};

/// Merges tile programs with those that feed them.
void fuse_tiles(ir::Graph& graph, Fusion fusion);
/// Why the Tile nodes at these positions do not merge, or null if they do.
const char* merge_obstacle(const ir::Graph& graph, const ir::Uses& uses, int producer, int consumer,
                           Fusion fusion);

/// Moves the program that feeds a pad or a resize behind it, so that it needs no tensor of its own.
void fuse_maps(ir::Graph& graph);

/// Moves a reshape or a slice of the rows of a product with one matrix to before the product.
void lift_views(ir::Graph& graph);

/// Where a loop's body takes row `trip` of a captured value, the body gets an input for the row,
/// and the loop one for all the rows. Only such inputs differ in rank between the two.
void feed_rows(ir::Graph& graph);

/// Moves the elementwise program that follows a product or a convolution into it.
void fuse_epilogues(ir::Graph& graph);
/// Why a Tile node does not move into the product that it reads, or null if it does.
const char* epilogue_obstacle(const ir::Graph& graph, const ir::Uses& uses, int product,
                              int reader);

/// Makes one wide product of those that multiply one value by constant matrices.
void merge_siblings(ir::Graph& graph);

/// Turns GELU's spelled-out forms into its opcode.
void recognize_gelu(ir::Graph& graph);

/// Multiplies a convolution's weights, where its much larger input was multiplied by a factor for
/// each channel, as in squeeze and excite.
void move_gates(ir::Graph& graph);

/// Makes Attention nodes. It comes before epilogues are fused.
void fuse_attention(ir::Graph& graph);

/// Has products and attention skip the rows that reach no output, such as padded tokens. No pass
/// that follows it may move work between rows.
void skip_dead_rows(ir::Graph& graph);

/// Makes ConvPair nodes.
void pair_convolutions(ir::Graph& graph);

/// Averages each line of a large image first, and then the lines, as a squeeze and excite block
/// asks. The first part can go by strips with the convolution before it.
void split_averages(ir::Graph& graph);

/// Moves twin loops next to each other.
void pair_loops(ir::Graph& graph);
/// Whether they are loops of equal work, of which the second does not read the first's results.
bool are_twin_loops(const ir::Node& first, const ir::Node& second);

/// Makes equal programs one object, so that a plan lowers a repeated layer once.
void share_programs(ir::Graph& graph);

}  // namespace plait::compiler

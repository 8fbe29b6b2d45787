// The primitives. Every public op is one of these, or a composition of them.
#pragma once

#include <plait/detail/shape_rules.h>
#include <plait/sampling.h>

#include <functional>
#include <span>
#include <variant>

#include "base/array.h"
#include "ir/program.h"
#include "ir/routines.h"
#include "kernels/softmax.h"

namespace plait::ir {

using detail::AxisMask;
using kernels::EmptyRows;
struct Graph;

/// Says which elements along one axis of an input a Tile reads at each of its own positions.
struct AxisMap {
  struct Pad {
    Size before;
    PadMode mode = PadMode::edge;
  };
  struct Resize {
    Sampling sampling;
    double scale = 0;  ///< 0 for `to / from`
  };

  int input = 0;
  size_t axis = 0;  ///< of the domain
  Size from;
  Size to;
  std::variant<Pad, Resize> rule;

  /// Whether a position blends several elements. A load through such a map has a float type, to
  /// which it converts the input.
  bool interpolates() const {
    const auto* resize = std::get_if<Resize>(&rule);
    return resize != nullptr && resize->sampling.filter != Sampling::Filter::nearest;
  }
};

/// Runs a program at every index of a domain. The inputs broadcast to it.
struct Tile {
  ProgramRef program;
  Shape domain;
  AxisMask reduced = 0;
  /// An input's maps apply in this order, from the input to the domain.
  std::vector<AxisMap> maps = {};
};

// Views: they move no elements. The exception is a Reshape that the strides do not allow.

struct Permute {
  Ints order;
};
struct Reshape {
  Shape shape;
};
struct Broadcast {
  Shape shape;
};
struct Narrow {
  size_t axis = 0;
  detail::Stretch stretch;
};

/// Each new axis walks along old ones, as a diagonal or a sliding window does.
struct Restride {
  struct Step {
    size_t new_axis;
    size_t old_axis;
    int64_t length;
  };
  Shape shape;
  detail::SmallVector<Step, 6> steps;
  bool repeats = false;  ///< whether two indices may reach one element
};
/// Complex numbers as real ones, with a last axis of their two parts.
struct Parts {};
/// The same bits as another type of their width.
struct Reinterpret {
  DType dtype;
};

struct Concat {
  size_t axis = 0;
  /// The first input has room after it along the axis, and the result is a view of that memory.
  bool in_place = false;
};

/// What the ops that keep sums in registers have in common. Their inputs are their own,
/// then the bias if there is one, then those of the epilogue.
struct Summing {
  enum class Terms : std::uint8_t {
    floats,
    /// uint8 times int8. The sums and the bias are int32, and wrap around.
    integers,
    /// float32 that hold small integers, whose sums are exact. No pass may scale them.
    whole_floats,
    // Only the passes and eager calls make the next two, and only for the CPU.
    /// bfloat16 times float32 that is rounded to that. The sums are float32.
    rounded,
    /// For a MatMul of float32: the second operand is transposed, and is the three inputs of a
    /// Decode.
    coded,
  };

  size_t operand_count() const { return terms == Terms::coded ? 4 : 2; }
  bool is_plain() const { return terms == Terms::floats; }
  bool is_exact() const { return terms == Terms::integers || terms == Terms::whole_floats; }
  DType sum_type(DType first_operand) const {
    return is_plain() ? first_operand : terms == Terms::integers ? int32 : float32;
  }

  /// One term for each output channel: the last axis of a MatMul, and axis 1 of the others.
  bool has_bias = false;
  /// Null, or a program that only loads and computes. Its input 0 is the op's plain result.
  ProgramRef epilogue = nullptr;
  Terms terms = Terms::floats;
};

/// Both operands have two or more axes.
struct MatMul : Summing {
  /// The last input is a bool vector over the result's rows. A row whose flag is clear is not read
  /// later, and may be left unwritten.
  bool has_live_rows = false;
  kernels::Coding coding = {};
};

struct Conv : Summing {
  Window window;
  int64_t groups = 1;
  /// What the padding holds, for integers.
  std::uint8_t fill = 0;
};

struct Pool {
  enum class Kind : std::uint8_t { maximum, average, average_with_padding };
  Kind kind = Kind::maximum;
  Window window;
};

// Only the passes make the next two, and the first only for the CPU.

/// A convolution, and a depthwise one of its result. The inputs are the first's, and then the
/// second's from its weights on.
struct ConvPair {
  Conv first;
  Conv second;
  int first_inputs = 0;

  Shape between(const Shape& input, const Shape& weights) const {
    return detail::conv_shape(input, weights, first.window, first.groups);
  }
};

/// softmax(scale * queries @ keys + mask) @ values, in float32. The inputs come in the order
/// queries, keys, values, and then those that the flags name.
struct Attention {
  float scale = 1;
  EmptyRows empty_rows = EmptyRows::nan;
  bool has_mask = false;
  /// Bool vectors, over the first axis and then the queries or the keys. A query whose flag is
  /// clear may have no result written, and such a key has no weight and is not read.
  bool has_live_queries = false;
  bool has_live_keys = false;
};

/// No inputs: a small tensor whose elements are sizes.
struct SizeValues {
  TensorType type;
  Shape elements;
};

/// No outputs: gives these symbols the elements of its int64 input.
struct ReadSizes {
  Shape symbols;
};

/// What the nodes that run between plans have in common.
struct Control {
  /// A size that only the run can tell: a new symbol, which the run binds.
  struct OpenSize {
    size_t result;
    size_t axis;
  };

  std::vector<TensorType> results;
  std::vector<OpenSize> open_sizes;

  Size symbol(OpenSize open) const { return results[open.result].shape[open.axis]; }
};

/// Runs one of two graphs. Its inputs are the predicate, then the first graph's inputs, then the
/// second's. A size in which the graphs' outputs differ is open.
struct Cond : Control {
  std::array<std::shared_ptr<const Graph>, 2> branches;  ///< if true, if false
};

/// Runs a graph again and again. Its inputs are whether to start, the carried values, and what the
/// body captures. The body takes the trip's number and then the same but the first. It gives
/// whether to go on, the carried values, and values to stack along a new first axis. A carried size
/// that changes is open, and the body knows it by the same symbol.
struct Loop : Control {
  std::shared_ptr<const Graph> body;
  size_t carried = 0;
  Size trips;  ///< the most
};

/// Plain C++, for the ops that make text: new text needs an owner, which a plan cannot be.
struct Host : Control {
  std::function<std::vector<Array>(std::span<const Array* const>)> function;
  /// The ONNX op that does the same, and its attributes as the fields of a NodeProto.
  std::string op_type;
  std::string attributes;
};

using Op = std::variant<Tile, Permute, Reshape, Broadcast, Narrow, Restride, Parts, Reinterpret,
                        Concat, MatMul, Conv, Pool, ConvPair, Attention, Routine, SizeValues,
                        ReadSizes, Cond, Loop, Host>;

template <class... Cases>
struct Overloaded : Cases... {
  using Cases::operator()...;
};
template <class... Cases>
Overloaded(Cases...) -> Overloaded<Cases...>;

/// The op's Summing part, or null.
const Summing* summing(const Op& op);
Summing* summing(Op& op);

/// The op's Control part, or null.
const Control* control(const Op& op);

/// The types of an op's results. It checks the inputs' shapes with the shape rules.
std::vector<TensorType> result_types(const Op& op, std::span<const Layout* const> inputs);

/// Calls `visit` on each size among the op's attributes, those of its graphs aside.
void for_each_size(Op& op, const std::function<void(Size&)>& visit);

std::string name_of(const Op& op);

}  // namespace plait::ir

// The primitives that run an algorithm of their own, and so fuse with nothing.
//
// Each has a `name`, the types of its `results`, and a `key` of its attributes. A member called
// `count` is a size that may be named. The public op has checked the inputs.
#pragma once

#include <plait/detail/shape_rules.h>

#include <memory>
#include <span>
#include <variant>
#include <vector>

#include "base/array.h"
#include "base/random_source.h"
#include "kernels/codes.h"
#include "kernels/opcodes.h"

namespace plait::ir {

struct TensorType {
  DType dtype = float32;
  Shape shape;
};
using Types = std::vector<TensorType>;
using Layouts = std::span<const Layout* const>;

/// Running sums or products, in order, of 64-bit integers or of floats of 32 bits or more.
struct Accumulate {
  static constexpr const char* name = "accumulate";
  Opcode opcode = Opcode::add;
  int64_t axis = 0;

  Types results(Layouts inputs) const { return {{inputs[0]->dtype, inputs[0]->shape}}; }
  Ints key() const { return {static_cast<int64_t>(opcode), axis}; }
};

/// The first `count` of each line in stable order, with NaN as the largest. The input has a real
/// register type or is of strings. Values come only of whole lines of numbers.
struct Sort {
  static constexpr const char* name = "sort";
  int64_t axis = 0;
  Size count;
  bool descending = false;
  bool gives_indices = false;

  Types results(Layouts inputs) const {
    Shape shape = inputs[0]->shape;
    shape[axis] = count;
    return {{gives_indices ? int64 : inputs[0]->dtype, shape}};
  }
  Ints key() const { return {axis, count, descending, gives_indices}; }
};

/// Along the last axis, which shrinks to 1: the position of the first NaN, or else of the first
/// largest or least element. The input has a real register type, or is of uint8.
struct Extreme {
  static constexpr const char* name = "extreme";
  bool largest = true;

  Types results(Layouts inputs) const {
    Shape shape = inputs[0]->shape;
    shape.back() = 1;
    return {{int64, shape}};
  }
  Ints key() const { return {largest}; }
};

/// For sorted rows [rows, m] and values [rows, n], of the types that Sort takes: how many of its
/// row come before each value.
struct Search {
  static constexpr const char* name = "searchsorted";
  bool after_equals = false;

  Types results(Layouts inputs) const { return {{int64, inputs[1]->shape}}; }
  Ints key() const { return {after_equals}; }
};

/// The elements of the second input where the first, a mask of its shape, is true; with no second
/// input, their row-major positions. `count` is how many there are.
struct Compress {
  static constexpr const char* name = "compress";
  Size count;

  Types results(Layouts inputs) const {
    return {{inputs.size() > 1 ? inputs[1]->dtype : int64, {count}}};
  }
  Ints key() const { return {count}; }
};

/// The first input with updates written or combined, in order. Then come the updates, and for each
/// of `axes` int64 indices of one shape. The updates have that shape and then the other axes'
/// sizes.
struct Scatter {
  static constexpr const char* name = "scatter";
  Ints axes;
  /// add, multiply, maximum or minimum; nothing to overwrite.
  std::optional<Opcode> combines = {};
  /// The output is the first input itself. This is never recorded.
  bool in_place = false;

  Types results(Layouts inputs) const { return {{inputs[0]->dtype, inputs[0]->shape}}; }
  Ints key() const {
    Ints all = axes;
    all.append(Ints{combines ? static_cast<int64_t>(*combines) : -1, in_place});
    return all;
  }
};

/// No inputs: a key and a stream for random numbers, new on each run.
struct Draw {
  static constexpr const char* name = "draw";
  std::shared_ptr<detail::RandomSource> source;

  Types results(Layouts /*inputs*/) const { return {{uint64, {2}}}; }
  Ints key() const { return {reinterpret_cast<std::intptr_t>(source.get())}; }
};

/// A discrete Fourier transform along one axis, of a signal of `count` points, in 32 or 64 bits.
struct Fourier {
  static constexpr const char* name = "fft";
  /// A real signal's spectrum keeps only its first `count / 2 + 1` points.
  enum class Kind : std::uint8_t { complex, from_real, to_real };
  Kind kind = Kind::complex;
  int64_t axis = 0;
  Size count;
  bool inverse = false;
  /// The result is divided by the root of `count` this many times.
  int64_t root_divisions = 0;

  Types results(Layouts inputs) const;
  Ints key() const { return {static_cast<int64_t>(kind), axis, count, inverse, root_divisions}; }
};

/// A factorisation of each matrix in the last two axes, or what is worked out from one.
struct Decompose {
  static constexpr const char* name = "decompose";
  /// The kinds are listed in ir/decompositions.h.
  enum class Kind : std::uint8_t;
  Kind kind = {};

  Types results(Layouts inputs) const;
  Ints key() const { return {static_cast<int64_t>(kind)}; }
};

/// For float32 or float64 boxes [n, 4] from the best down, their int64 groups [n], and a threshold
/// of their type: whether each is kept, since no kept box of its group overlaps it by more than
/// that.
struct Suppress {
  static constexpr const char* name = "nms";
  /// Once this many are kept, no more are.
  Size count;

  Types results(Layouts inputs) const { return {{bool_, {inputs[0]->shape[0]}}}; }
  Ints key() const { return {count}; }
};

/// The float32 values of codes in blocks along the last axis. The inputs are the codes' bytes, and
/// float32 scales and zero points with an entry for each block. There may be just one zero point.
struct Decode {
  static constexpr const char* name = "dequantize";
  kernels::Coding coding;
  Size count;

  Types results(Layouts inputs) const {
    Shape shape = inputs[0]->shape;
    shape.back() = count;
    return {{float32, shape}};
  }
  Ints key() const { return {coding.bits, coding.block, count}; }
};

using Routine = std::variant<Accumulate, Sort, Extreme, Search, Compress, Scatter, Draw, Fourier,
                             Decompose, Suppress, Decode>;

}  // namespace plait::ir

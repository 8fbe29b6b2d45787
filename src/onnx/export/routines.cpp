// The routines as ONNX nodes.
#include <plait/creation.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "onnx/export/nodes.h"

namespace plait::onnx::writing {
namespace {

Term comparable(const Term& x) { return x.dtype == bool_ ? plain_cast(x, int32) : x; }

Term taken_along(const Term& x, const Term& indices, int64_t axis) {
  return call("GatherElements", {x, indices}, With().integer("axis", axis));
}

struct RoutineWriter {
  Term operator()(const ir::Accumulate& op) const {
    if (op.opcode == Opcode::multiply) {
      if (is_complex(inputs[0].dtype)) refuse("cumulative_prod of complex numbers");
      writer.require_opset(26);
    }
    return call(op.opcode == Opcode::add ? "CumSum" : "CumProd",
                {inputs[0].term(), writer.scalar(op.axis)});
  }

  Term operator()(const ir::Sort& op) const {
    const auto order = [&](const Term& keys, Size count) {
      const Terms results = {writer.fresh(keys.dtype), writer.fresh(int64)};
      writer.add_node("TopK", {keys, writer.sizes({count})}, results,
                      With().integer("axis", op.axis).integer("largest", op.descending));
      return results[1];
    };
    const Term x = inputs[0].term();
    Term indices;
    // TopK says nothing of NaN, so it needs a key above infinity, or else a sort of its own.
    if (x.dtype == float32) {
      const Term wide = plain_cast(x, float64);
      indices = order(choose(is_nan(x), wide.like(HUGE_VAL), call("Min", {wide, wide.like(1e300)})),
                      op.count);
    } else if (x.dtype == float64) {
      const Term first = order(plain_cast(is_nan(x), int32), inputs[0].shape[op.axis]);
      const Term keys = taken_along(choose(is_nan(x), x.like(HUGE_VAL), x), first, op.axis);
      indices = taken_along(first, order(keys, op.count), op.axis);
    } else {
      indices = order(x.dtype == string ? text_ranks({x})[0] : comparable(x), op.count);
    }
    return op.gives_indices ? indices : taken_along(x, indices, op.axis);
  }

  Term operator()(const ir::Extreme& op) const {
    const auto first = [&](const char* name, const Term& x) {
      return writer.node(name, {comparable(x)}, int64, With().integer("axis", -1));
    };
    const Term x = inputs[0].term();
    Term place = first(op.largest ? "ArgMax" : "ArgMin", x);
    if (!is_floating(x.dtype)) return place;
    return choose(folded(Opcode::maximum, is_nan(x), {-1}), first("ArgMax", is_nan(x)), place);
  }

  /// A binary search, with a step for each bit of the length.
  Term operator()(const ir::Search& op) const {
    Terms both = {comparable(inputs[0].term()), comparable(inputs[1].term())};
    if (both[0].dtype == string) both = text_ranks(both);
    const auto is_before = [](const Term& a, const Term& b) {
      return is_floating(a.dtype) ? (a < b) | (is_nan(b) & !is_nan(a)) : a < b;
    };
    const Size length = inputs[0].shape[1];
    const Term last = writer.scalar(length);
    const Term row = padded(both[0], {0, 1}, {0, 0}, both[0].like(0));
    Term count = expanded(last.like(0), inputs[1].shape);
    constexpr int longest_bits = 36;
    for (int bit = length.is_number()
                       ? static_cast<int>(std::bit_width(static_cast<std::uint64_t>(length)))
                       : longest_bits;
         bit-- > 0;) {
      const Term next = call("Min", {count + std::ldexp(1, bit), last});
      const Term element = taken_along(row, next, 1);
      count = choose(op.after_equals ? !is_before(both[1], element) : is_before(element, both[1]),
                     next, count);
    }
    return count;
  }

  Term operator()(const ir::Compress& op) const {
    Shape flat = {element_count(inputs[0].shape)};
    Term places =
        reshaped(writer.node("NonZero", {reshaped(inputs[0].term(), flat)}, int64), {op.count});
    if (inputs.size() == 1) return places;
    if (is_complex(inputs[1].dtype)) flat.push_back(2);
    return gathered(reshaped(inputs[1].term(), flat), places, 0);
  }

  Term operator()(const ir::Scatter& op) const {
    const bool has_parts = is_complex(inputs[0].dtype);
    if (has_parts && op.combines == Opcode::multiply) refuse("prod of complex numbers");
    Ints order = op.axes;
    for (int64_t axis = 0; axis < std::ssize(inputs[0].shape) + (has_parts ? 1 : 0); ++axis) {
      if (std::ranges::count(op.axes, axis) == 0) order.push_back(axis);
    }
    Ints back = order;
    for (size_t i = 0; i < order.size(); ++i) back[order[i]] = static_cast<int64_t>(i);
    Terms indices;
    for (const Input& list : inputs.subspan(2))
      indices.push_back(call("Unsqueeze", {list.term(), writer.sizes({-1})}));
    const char* reduction = !op.combines                      ? "none"
                            : op.combines == Opcode::add      ? "add"
                            : op.combines == Opcode::multiply ? "mul"
                            : op.combines == Opcode::maximum  ? "max"
                                                              : "min";
    return permuted(call("ScatterND",
                         {permuted(inputs[0].term(), order), joined(indices, -1), inputs[1].term()},
                         With().text("reduction", reduction)),
                    back);
  }

  /// What reads the key draws numbers of its own.
  Term operator()(const ir::Draw& /*op*/) const { return writer.constant(zeros({2}, uint64)); }

  Term operator()(const ir::Fourier& op) const {
    using enum ir::Fourier::Kind;
    const auto axis = static_cast<size_t>(op.axis);
    Term x = inputs[0].term();
    if (op.kind == from_real) x = call("Unsqueeze", {x, writer.sizes({-1})});
    if (op.kind == to_real) {
      // The second half of the spectrum is the conjugate of the first, backwards.
      const Term places = positions(writer, op.count);
      const Term mirrored = writer.scalar(op.count) - places;
      x = gathered(x, call("Min", {places, mirrored}), axis);
      Shape along(inputs[0].shape.size() - axis, 1);
      along[0] = op.count;
      x = from_parts(
          part_of(x, 0),
          part_of(x, 1) * reshaped(choose(mirrored < places, x.like(-1), x.like(1)), along));
    }
    Term y =
        call("DFT", {x, Term(), writer.scalar(op.axis)}, With().integer("inverse", op.inverse));
    if (op.kind == from_real) y = gathered(y, positions(writer, op.count / 2 + 1), axis);
    if (op.kind == to_real) y = part_of(y, 0);
    const double power = (op.inverse ? 1 : 0) - static_cast<double>(op.root_divisions) / 2;
    return power == 0
               ? y
               : y * call("Pow", {plain_cast(writer.scalar(op.count), y.dtype), y.like(power)});
  }

  Term operator()(const ir::Decompose& /*op*/) const {
    refuse("matrix decompositions and solvers");
  }

  /// Each group is a class, in which the other groups' boxes score too low to count.
  Term operator()(const ir::Suppress& op) const {
    const Size count = inputs[0].shape[0];
    const Terms unique = {writer.fresh(int64)};
    writer.add_node("Unique", {joined({inputs[1].term(), writer.sizes({0})}, 0)}, unique);
    const Term is_member = equals(reshaped(unique[0], {1, -1, 1}), inputs[1].term());
    const Term merits = plain_cast(writer.scalar(count) - positions(writer, count), float32);
    const Term boxes = reshaped(plain_cast(inputs[0].term(), float32), {1, count, 4});
    const Term overlap = plain_cast(inputs[2].term(), float32);
    const Term chosen =
        writer.node("NonMaxSuppression",
                    {boxes, choose(is_member, merits, merits.like(0)), writer.sizes({count}),
                     reshaped(overlap, {1}), reshaped(merits.like(0.5), {1})},
                    int64);
    const Term places = gathered(chosen, writer.scalar(2), 1);
    const Term kept =
        call("ScatterElements", {expanded(places.like(0), {count}), places, places * 0 + 1});
    return (0 < kept) & !(writer.scalar(op.count) < call("CumSum", {kept, writer.scalar(0)}));
  }

  Term operator()(const ir::Decode& op) const { return write_decode(writer, op, inputs); }

  Writer& writer;
  NodeInputs inputs;
};

}  // namespace

Term write_routine(Writer& writer, const ir::Routine& routine, NodeInputs inputs) {
  return std::visit(RoutineWriter{writer, inputs}, routine);
}

}  // namespace plait::onnx::writing

#include "tensor/size_folding.h"

#include <algorithm>
#include <cstring>

#include "base/fail.h"
#include "tensor/recording.h"

namespace plait {
namespace {

using ir::Instruction;
using Kind = Instruction::Kind;
using Known = std::optional<Size>;

constexpr int64_t most_elements = 2 * max_rank;

bool holds_sizes(DType dtype) { return dtype == int64 || dtype == int32 || dtype == bool_; }

bool is_small(const Shape& shape) {
  return is_static(shape) && element_count(shape) <= most_elements;
}

// Truth is 1 or 0, so that a comparison which cannot be decided yet is still an expression.
Size is_less(Size a, Size b) { return detail::is_negative(a - b); }
Size differs(Size a, Size b) { return larger(is_less(a, b), is_less(b, a)); }

Known compute(Opcode opcode, DType dtype, Size a, Size b, Size c) {
  switch (opcode) {
    case Opcode::abs: return larger(a, -a);
    case Opcode::negative: return -a;
    case Opcode::add: return a + b;
    case Opcode::subtract: return a - b;
    case Opcode::multiply: return a * b;
    case Opcode::floor_divide: return b.is(0) ? b : a / b;
    case Opcode::fmod:
      if (!provably_at_least(a, 0) || !provably_at_least(b, 0)) return {};
      [[fallthrough]];
    case Opcode::remainder: return b.is(0) ? b : differs(b, 0) * (a % b);
    case Opcode::maximum: return larger(a, b);
    case Opcode::minimum: return smaller(a, b);
    case Opcode::equal: return 1 - differs(a, b);
    case Opcode::not_equal: return differs(a, b);
    case Opcode::less: return is_less(a, b);
    case Opcode::less_equal: return 1 - is_less(b, a);
    case Opcode::where: return c + a * (b - c);
    case Opcode::bitwise_invert: return dtype == bool_ ? 1 - a : -1 - a;
    case Opcode::bitwise_and: return dtype == bool_ ? Known(smaller(a, b)) : Known();
    case Opcode::bitwise_or: return dtype == bool_ ? Known(larger(a, b)) : Known();
    default: return {};
  }
}

/// Evaluates a tile program on sizes, one element at a time.
class SizeInterpreter {
 public:
  SizeInterpreter(const ir::Tile& tile, Inputs inputs, const std::vector<Shape>& elements)
      : tile_(tile), inputs_(inputs), elements_(elements), index_(tile.domain.size(), 0) {}

  std::optional<Shape> run() {
    const ir::Program::Output output = tile_.program->outputs[0];
    Shape results;
    const bool known = for_each_index(output.reduced ? ~tile_.reduced : ~ir::AxisMask{0}, [&] {
      const Known value = evaluate(output.value);
      if (value) results.push_back(*value);
      return value.has_value();
    });
    return known ? std::optional(results) : std::nullopt;
  }

 private:
  /// Moves the index over these axes, for as long as `visit` returns true.
  template <class Visit>
  bool for_each_index(ir::AxisMask axes, const Visit& visit, size_t axis = 0) {
    if (axis == index_.size()) return visit();
    if (!detail::has_axis(axes, axis)) return for_each_index(axes, visit, axis + 1);
    const int64_t saved = index_[axis];
    bool going = true;
    for (index_[axis] = 0; going && index_[axis] < tile_.domain[axis]; ++index_[axis]) {
      going = for_each_index(axes, visit, axis + 1);
    }
    index_[axis] = saved;
    return going;
  }

  /// The current index as a position among the input's first `rank` axes.
  int64_t flat_position(const Shape& shape, size_t rank) const {
    int64_t position = 0;
    for (size_t axis = 0; axis < rank; ++axis) {
      position =
          position * shape[axis] + (shape[axis] == 1 ? 0 : index_[index_.size() - rank + axis]);
    }
    return position;
  }

  Known gather(int input, Size index) const {
    const Shape& shape = inputs_[input]->shape();
    const int64_t count = shape.back();
    if (!index.is_number() || index < -count || index >= count) return {};  // the run reports it
    return elements_[input]
                    [flat_position(shape, shape.size() - 1) * count + (index + count) % count];
  }

  Known reduce(const Instruction& instruction) {
    Known total;
    const bool known = for_each_index(tile_.reduced, [&] {
      const Known term = evaluate(instruction.operands[0]);
      total =
          total && term ? compute(instruction.opcode, instruction.dtype, *total, *term, 0) : term;
      return total.has_value();
    });
    return known ? total : Known();
  }

  Known evaluate(int id) {
    const Instruction& instruction = tile_.program->code[id];
    if (!holds_sizes(instruction.dtype)) return {};
    if (instruction.kind == Kind::reduce) return reduce(instruction);
    std::array<Size, 3> operands;
    for (size_t i = 0; i < operands.size() && instruction.operands[i] >= 0; ++i) {
      const Known operand = evaluate(instruction.operands[i]);
      if (!operand) return {};
      operands[i] = *operand;
    }
    switch (instruction.kind) {
      case Kind::load: {
        const Shape& shape = inputs_[instruction.input]->shape();
        return elements_[instruction.input][flat_position(shape, shape.size())];
      }
      case Kind::gather: return gather(instruction.input, operands[0]);
      case Kind::constant: return read_element(instruction.dtype, instruction.bits.data()).size();
      case Kind::position: return index_[instruction.input];
      case Kind::cast: return instruction.dtype == bool_ ? differs(operands[0], 0) : operands[0];
      case Kind::compute:
        // A product soon outgrows int32, where a tensor wraps around and a size does not.
        if (instruction.dtype == int32 && instruction.is(Opcode::multiply)) return {};
        return compute(instruction.opcode, instruction.dtype, operands[0], operands[1],
                       operands[2]);
      default: return {};
    }
  }

  const ir::Tile& tile_;
  Inputs inputs_;
  const std::vector<Shape>& elements_;
  Ints index_;
};

/// A Size is eight plain bytes, so the ops that only move elements can move it as an int64.
Shape move_sizes(const ir::Op& op, Inputs inputs, const std::vector<Shape>& elements) {
  std::vector<Tensor> stand_ins;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Array bits = allocate(int64, inputs[i]->shape());
    std::memcpy(bits.data, elements[i].data(), elements[i].size() * sizeof(Size));
    stand_ins.emplace_back(bits);
  }
  const Array moved = dense_copy(apply(op, pointers_to(stand_ins)).array());
  const auto* first = reinterpret_cast<const Size*>(moved.data);
  return {first, first + int64_t{element_count(moved.shape)}};
}

}  // namespace

std::optional<Shape> known_elements(const Tensor& x) {
  if (x.is_recorded()) return x.recorded()->elements;
  if (!holds_sizes(x.dtype()) || !is_small(x.shape())) return {};
  const Array wide = allocate(int64, x.shape());
  copy_elements(x.to_device(Device::cpu).array(), wide);
  Shape elements;
  for (const int64_t value : std::span(reinterpret_cast<const int64_t*>(wide.data), x.size())) {
    if (!Size(value).is(value)) return {};
    elements.push_back(value);
  }
  return elements;
}

std::optional<Shape> fold_sizes(const ir::Op& op, Inputs inputs, const ir::TensorType& result) {
  if (!holds_sizes(result.dtype) || !is_small(result.shape)) return {};
  if (const auto* values = std::get_if<ir::SizeValues>(&op)) return values->elements;
  std::vector<Shape> elements;
  for (const Tensor* input : inputs) {
    const std::optional<Shape> known = known_elements(*input);
    if (!known) return {};
    elements.push_back(*known);
  }
  if (const auto* tile = std::get_if<ir::Tile>(&op)) {
    if (!tile->maps.empty() || !is_small(tile->domain)) return {};
    try {
      return SizeInterpreter(*tile, inputs, elements).run();
    } catch (const Error&) {
      return {};  // an overflow, which tensors wrap around
    }
  }
  const auto* narrow = std::get_if<ir::Narrow>(&op);
  if (narrow != nullptr && !narrow->stretch.first.is_number()) return {};
  if (!ir::is_view(op) && !std::holds_alternative<ir::Concat>(op)) return {};
  return move_sizes(op, inputs, elements);
}

Tensor size_tensor(const ir::TensorType& type, const Shape& elements) {
  if (Recording* recording = Recording::current(); recording != nullptr && !is_static(elements)) {
    return recording->add_node(ir::SizeValues{type, elements}, {}, {type}, elements)[0];
  }
  const Array array = allocate(type.dtype, type.shape);
  for (int64_t i = 0; i < std::ssize(elements); ++i) {
    write_element(type.dtype, array.data + i * itemsize(type.dtype), elements[i]);
  }
  return Tensor(array);
}

}  // namespace plait
